//! Request bodies that no gRPC library would send, or would not send in these pieces.

use std::convert::Infallible;
use std::time::Duration;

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
        ("1H", vec![whole[..whole.len() - 1].to_vec()], Code::Internal),
        ("1H", vec![whole.clone(), whole.clone()], Code::InvalidArgument),
        ("1H", vec![vec![1, 0, 0, 0, 0]], Code::Internal),
        ("1H", vec![prefix(u32::MAX as usize)], Code::ResourceExhausted),
        ("1x", vec![whole.clone()], Code::InvalidArgument),
        ("99999999H", vec![whole.clone()], Code::Ok),
    ];
    for (index, (timeout, pieces, code)) in cases.into_iter().enumerate() {
        assert_eq!(post(&server, timeout, tokio_stream::iter(pieces)).await.code(), code, "case {index}");
    }
}

#[tokio::test]
async fn a_large_request_waits_for_room_and_keeps_out_no_small_one() {
    let server = Server::start(&["--memory-budget", "128MiB"]).await;
    let stalled = || tokio_stream::once(prefix(16 << 20)).chain(tokio_stream::pending());
    let large = Call::evaluating("1").spec("params", json!({"padding": "x".repeat(15 << 20)}));
    let checks = async {
        server.await_metric("function_kcl_request_memory_bytes", (16 << 20) + (16 << 10)).await;
        let second = tokio::time::timeout(Duration::from_millis(50), post(&server, "1H", stalled()));
        assert!(second.await.is_err(), "a second large request was refused");
        assert_eq!(server.client().value(&Call::evaluating("1")).await, 1);
    };
    let (hang_up, has_hung_up) = tokio::sync::mpsc::channel::<Vec<u8>>(1);
    hang_up.send(prefix(16 << 20)).await.unwrap();
    let holder = post(&server, "1H", tokio_stream::wrappers::ReceiverStream::new(has_hung_up));
    let waiter = async {
        checks.await;
        let client = server.client();
        tokio::join!(client.value(&large), async move { drop(hang_up) }).0
    };
    assert_eq!(tokio::join!(holder, waiter).1, 1);
}
