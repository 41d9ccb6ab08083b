//! A gRPC client. It is tonic's, and shares no code with the server's own framing.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use fkw_crossplane::proto::{METHODS, RunFunctionResponse};
use prost::Message;
use serde_json::Value as Json;
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;

use super::{Call, PATIENCE, composed};

/// Clones share one connection.
#[derive(Clone)]
pub struct Client {
    pub channel: Channel,
    pub method: &'static str,
    pub timeout: Duration,
}

impl Client {
    pub fn new(channel: Channel) -> Self {
        Self { channel, method: METHODS[0], timeout: PATIENCE }
    }

    /// The call must get a response, though that may hold a fatal result.
    pub async fn run(&self, call: &Call) -> RunFunctionResponse {
        self.try_run(call).await.unwrap()
    }

    /// The value of a [`Call::evaluating`].
    pub async fn value(&self, call: &Call) -> Json {
        composed(&self.run(call).await)["out"]["data"].take()
    }

    pub async fn try_run(&self, call: &Call) -> Result<RunFunctionResponse, Status> {
        Ok(RunFunctionResponse::decode(self.send(call.message().encode_to_vec()).await?).unwrap())
    }

    pub async fn send(&self, message: Vec<u8>) -> Result<Bytes, Status> {
        let mut grpc = tonic::client::Grpc::new(self.channel.clone());
        grpc.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
        let mut request = tonic::Request::new(message);
        request.set_timeout(self.timeout);
        Ok(grpc.unary(request, self.method.parse().unwrap(), Raw).await?.into_inner())
    }
}

/// Passes messages as bytes, so that a test can send any.
struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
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

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
