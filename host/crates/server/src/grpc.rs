//! What admission needs to know before tonic reads a call: its length and its deadline.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::HeaderMap;
use hyper::body::{Frame, Incoming};
use hyper::header::HeaderValue;
use tonic::Status;
use tonic::body::Body;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::codegen::tokio_stream::{self, StreamExt};

/// One byte that says whether the message is compressed, and four of length.
const PREFIX_BYTES: usize = 5;

/// Returns the length of the body's first message, and the whole body, which fails if it has any more.
pub async fn peek_length(body: Incoming) -> Result<(usize, Body), Status> {
    let (mut rest, mut parts, mut prefix) = (body.into_data_stream(), Vec::new(), Vec::new());
    while prefix.len() < PREFIX_BYTES {
        let part =
            rest.next().await.ok_or_else(|| Status::invalid_argument("the gRPC message is missing"))?;
        let part = part.map_err(|error| Status::cancelled(error.to_string()))?;
        prefix.extend(part.iter().take(PREFIX_BYTES));
        parts.extend((!part.is_empty()).then_some(Ok(part)));
    }
    let length = (&prefix[1..]).get_u32() as usize;
    let whole = StreamBody::new(tokio_stream::iter(parts).chain(rest).map(|part| part.map(Frame::data)));
    let limited = Limited::new(whole, PREFIX_BYTES + length)
        .map_err(|error| Status::invalid_argument(error.to_string()));
    Ok((length, Body::new(limited)))
}

/// Leaves messages encoded, because decoding them is their tenant's work.
pub struct RawCodec;

impl Codec for RawCodec {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for RawCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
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
