//! The framing of a unary gRPC call.
//!
//! `RunFunction` does not go through tonic, so that a message's length is known before it is buffered,
//! and one that arrives in a single frame is never copied.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Frame, Incoming};
use hyper::header::HeaderValue;
use tonic::Status;

pub const CONTENT_TYPE: HeaderValue = HeaderValue::from_static("application/grpc");
/// One byte that says whether the message is compressed, and four of length.
const PREFIX_BYTES: usize = 5;

pub fn frame(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// Reads the one message of a request or a response, and then what follows it.
pub struct Reader {
    body: Incoming,
    unread: Bytes,
    trailers: Option<HeaderMap>,
}

impl Reader {
    pub fn new(body: Incoming) -> Self {
        Self { body, unread: Bytes::new(), trailers: None }
    }

    /// The length of the message, which has yet to be read.
    pub async fn length(&mut self) -> Result<usize, Status> {
        let mut prefix = self.read(PREFIX_BYTES).await?;
        match prefix.get_u8() {
            0 => Ok(prefix.get_u32() as usize),
            _ => Err(Status::unimplemented("compressed messages are not supported")),
        }
    }

    pub async fn read(&mut self, length: usize) -> Result<Bytes, Status> {
        let mut joined = BytesMut::new();
        while joined.len() < length {
            if !self.fill().await? {
                return Err(Status::invalid_argument("the gRPC message is missing or cut short"));
            }
            let part = self.unread.split_to(self.unread.len().min(length - joined.len()));
            if part.len() == length {
                return Ok(part);
            }
            joined.reserve(length - joined.len());
            joined.extend_from_slice(&part);
        }
        Ok(joined.freeze())
    }

    /// Waits for the end of the stream, and gives its trailers.
    pub async fn finish(&mut self) -> Result<Option<HeaderMap>, Status> {
        if self.fill().await? {
            return Err(Status::invalid_argument("a unary call has only one message"));
        }
        Ok(self.trailers.take())
    }

    /// False at the end of the stream.
    async fn fill(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            let Some(frame) = self.body.frame().await else { return Ok(false) };
            match frame.map_err(|error| Status::cancelled(error.to_string()))?.into_data() {
                Ok(data) => self.unread = data,
                Err(frame) => self.trailers = frame.into_trailers().ok(),
            }
        }
        Ok(true)
    }
}

/// The body of a successful response: one message, and then the status OK.
pub struct Reply {
    message: Option<Bytes>,
    is_done: bool,
}

impl Reply {
    pub fn new(message: &[u8]) -> Self {
        Self { message: Some(frame(message)), is_done: false }
    }
}

impl Body for Reply {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let frame = match self.message.take() {
            Some(message) => Frame::data(message),
            None if self.is_done => return Poll::Ready(None),
            None => {
                self.is_done = true;
                Frame::trailers(HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))]))
            }
        };
        Poll::Ready(Some(Ok(frame)))
    }
}

/// The `grpc-timeout` header: up to eight digits, and a unit.
pub fn timeout(headers: &HeaderMap) -> Result<Option<Duration>, Status> {
    let parse = |value: &HeaderValue| {
        let (unit, digits) = value.as_bytes().split_last().filter(|(_, digits)| digits.len() <= 8)?;
        let unit = match unit {
            b'H' => Duration::from_secs(60 * 60),
            b'M' => Duration::from_secs(60),
            b'S' => Duration::from_secs(1),
            b'm' => Duration::from_millis(1),
            b'u' => Duration::from_micros(1),
            b'n' => Duration::from_nanos(1),
            _ => return None,
        };
        Some(unit * str::from_utf8(digits).ok()?.parse::<u32>().ok()?)
    };
    let malformed = || Status::invalid_argument("the grpc-timeout header is malformed");
    headers.get("grpc-timeout").map(|value| parse(value).ok_or_else(malformed)).transpose()
}
