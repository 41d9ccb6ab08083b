//! Lets a connection's calls take what has been read before more is.
//!
//! HTTP/2 reads for as long as there is input. All of a large request would then wait in its queue, in
//! a hundred allocations that have left the processor's cache by the time that they are joined.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};

/// Yields to other tasks after each read that fills its buffer.
pub struct Paced<R> {
    reader: R,
    must_yield: bool,
}

impl<R> Paced<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, must_yield: false }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Paced<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.must_yield) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let poll = Pin::new(&mut self.reader).poll_read(context, buffer);
        self.must_yield = poll.is_ready() && buffer.remaining() == 0;
        poll
    }
}

#[tokio::test]
async fn another_task_runs_after_each_full_read_and_no_byte_is_lost() {
    use tokio::io::AsyncReadExt;

    let (mut reader, mut buffer, mut reads) = (Paced::new(&b"abcde"[..]), [0; 2], Vec::new());
    for _ in 0..4 {
        let other = tokio::spawn(async {});
        let length = reader.read(&mut buffer).await.unwrap();
        reads.push((String::from_utf8_lossy(&buffer[..length]).into_owned(), other.is_finished()));
    }
    let expected = [("ab", false), ("cd", true), ("e", true), ("", false)];
    assert_eq!(reads, expected.map(|(text, other_ran)| (text.to_owned(), other_ran)));
}
