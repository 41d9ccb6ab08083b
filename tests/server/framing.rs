//! Request bodies that no gRPC library would send, or would not send in these pieces.

use std::convert::Infallible;

use bytes::Bytes;
use fkw_crossplane::proto::METHODS;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use prost::Message;
use serde_json::json;
use tonic::codegen::Service;
use tonic::codegen::tokio_stream::{self, Stream, StreamExt};
use tonic::{Code, Status};

use crate::support::*;

fn prefix(length: usize) -> Vec<u8> {
    [&[0][..], &u32::try_from(length).unwrap().to_be_bytes()].concat()
}

/// Sends each piece in an HTTP/2 frame of its own.
async fn post(
    server: &Server,
    timeout: &str,
    pieces: impl Stream<Item = Vec<u8>> + Send + 'static,
) -> Status {
    let body = StreamBody::new(pieces.map(|piece| Ok::<_, Infallible>(Frame::data(Bytes::from(piece)))));
    let request = hyper::Request::post(METHODS[0]).header("grpc-timeout", timeout);
    let mut channel = server.client().channel;
    std::future::poll_fn(|context| channel.poll_ready(context)).await.unwrap();
    let response = channel.call(request.body(tonic::body::Body::new(body)).unwrap()).await.unwrap();
    match Status::from_header_map(response.headers()) {
        Some(status) => status,
        None => Status::from_header_map(response.collect().await.unwrap().trailers().unwrap()).unwrap(),
    }
}

#[tokio::test]
async fn a_body_must_be_one_whole_message_in_any_pieces() {
    let server = Server::start(&[]).await;
    let message = Call::evaluating("1").message().encode_to_vec();
    let whole = [prefix(message.len()), message].concat();
    let cases = [
        ("1H", whole.iter().map(|byte| vec![*byte]).collect(), Code::Ok),
        ("1H", vec![], Code::InvalidArgument),
        ("1H", vec![whole[..whole.len() - 1].to_vec()], Code::InvalidArgument),
        ("1H", vec![whole.clone(), whole.clone()], Code::InvalidArgument),
        ("1H", vec![vec![1, 0, 0, 0, 0]], Code::Unimplemented),
        ("1H", vec![prefix(u32::MAX as usize)], Code::ResourceExhausted),
        ("1x", vec![whole.clone()], Code::InvalidArgument),
        ("99999999H", vec![whole.clone()], Code::Ok),
    ];
    for (index, (timeout, pieces, code)) in cases.into_iter().enumerate() {
        assert_eq!(post(&server, timeout, tokio_stream::iter(pieces)).await.code(), code, "case {index}");
    }
}

#[tokio::test]
async fn large_requests_that_are_still_arriving_are_bounded_and_keep_out_no_small_one() {
    let server = Server::start(&["--memory-budget", "128MiB"]).await;
    let client = server.client();
    let large = Call::evaluating("1").spec("params", json!({"padding": "x".repeat(1 << 20)}));
    let stall = async {
        // It is refused itself if it comes while the other large request is arriving.
        loop {
            post(&server, "1H", tokio_stream::once(prefix(16 << 20)).chain(tokio_stream::pending())).await;
        }
    };
    let checks = async {
        let status = eventually("a refusal", async || client.try_run(&large).await.err()).await;
        assert_eq!(status.message(), "too many large requests are arriving (--memory-budget)");
        assert_eq!(client.value(&Call::evaluating("1")).await, 1);
    };
    tokio::select! {
        _ = stall => {}
        () = checks => {}
    }
}
