//! Git's packet lines.

use bytes::Bytes;
use fkw_scheduler::checkpoint;
use gix_packetline::PacketLineRef;
use gix_packetline::decode::{Stream, streaming};

use crate::body::Body;
use crate::error::{Error, Result};

pub(super) const FLUSH: &str = "0000";
pub(super) const DELIMITER: &str = "0001";

pub(super) fn line(text: &str) -> String {
    format!("{:04x}{text}\n", text.len() + 5)
}

/// Returns the data of the first line, which may be none, and that line's length.
fn first_line(bytes: &[u8]) -> Result<(&[u8], usize)> {
    match streaming(bytes) {
        Ok(Stream::Complete { line: PacketLineRef::Data(data), bytes_consumed }) => {
            Ok((data, bytes_consumed))
        }
        Ok(Stream::Complete { bytes_consumed, .. }) => Ok((&[], bytes_consumed)),
        _ => Err(malformed()),
    }
}

/// A line that is not UTF-8 cannot be a name that anyone asked for, and is returned empty.
/// `on_error` is given the text of a line that reports an error.
pub(super) fn text_lines(
    mut bytes: &[u8],
    on_error: fn(&[u8]) -> Error,
) -> impl Iterator<Item = Result<&str>> {
    std::iter::from_fn(move || {
        let line = (!bytes.is_empty()).then(|| first_line(bytes))?;
        bytes = line.as_ref().map_or(&[], |(_, length)| &bytes[*length..]);
        Some(line.and_then(|(data, _)| match data.strip_prefix(b"ERR ") {
            Some(message) => Err(on_error(message)),
            None => Ok(str::from_utf8(data).unwrap_or_default().trim_end_matches('\n')),
        }))
    })
}

/// The pack comes in lines of band 1, after some lines of text and among progress and errors.
/// It is moved to the front of the response, which spares a second copy.
/// The inner error is one that the server reported.
pub(super) async fn demultiplex(mut response: Body) -> Result<Result<Bytes>> {
    let (mut read, mut written) = (0, 0);
    while read < response.len() {
        checkpoint().await;
        // A server without bands sends the pack as it is.
        if written == 0 && response[read..].starts_with(b"PACK") {
            return Ok(Ok(response.into_bytes().slice(read..)));
        }
        let (data, length) = first_line(&response[read..])?;
        read += length;
        match data {
            [1, pack @ ..] => {
                let count = pack.len();
                response.copy_within(read - count..read, written);
                written += count;
            }
            [3, message @ ..] | [b'E', b'R', b'R', b' ', message @ ..] => return Ok(Err(reported(message))),
            _ => {}
        }
    }
    if written == 0 {
        return Ok(Err(Error::unavailable("the git server sent no pack")));
    }
    Ok(Ok(response.into_bytes().slice(..written)))
}

pub(super) fn malformed() -> Error {
    Error::unavailable("the git server's answer is cut off or malformed")
}

pub(super) fn reported(message: &[u8]) -> Error {
    let message = String::from_utf8_lossy(message);
    if message.contains("not our ref") {
        return Error::not_found("the repository has no such commit");
    } else if message.starts_with("want ") && message.trim_end().ends_with("not valid") {
        // JGit, unless it is set to serve more than what refs point to.
        return Error::refused("the git server serves no such commit by its id");
    }
    Error::unavailable("the git server reports an error").quoting(message.trim_end_matches('\0').trim())
}
