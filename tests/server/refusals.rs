use std::time::Duration;

use fkw_crossplane::proto::{Resource, State};
use prost::Message;
use serde_json::json;
use tonic::Code;

use crate::support::*;

/// A `Struct` of maps inside one another, each under the empty key.
fn nested(depth: usize) -> bytes::Bytes {
    let mut reversed = Vec::new();
    for tag in [0x2a, 0x12, 0x0a].repeat(depth) {
        let mut header = vec![tag];
        prost::encoding::encode_varint(reversed.len() as u64, &mut header);
        reversed.extend(header.into_iter().rev());
    }
    reversed.into_iter().rev().collect()
}

#[tokio::test]
async fn a_malformed_or_deep_request_is_refused() {
    let server = Server::start(&[]).await;
    let client = server.client();
    let mut deep = Call::evaluating("1");
    deep.rest.context = Some(nested(10_000));
    let cases = [
        (vec![0x12, 0xff, 0xff], "failed to decode"),
        // Unknown fields of the old kind that nests without lengths.
        (vec![0x7b; 100_000], "recursion limit"),
        (deep.message().encode_to_vec(), "the request's context: it is nested more than 256 deep"),
    ];
    for (request, cause) in cases {
        let status = client.send(request).await.unwrap_err();
        assert_eq!(status.code(), Code::InvalidArgument);
        assert_contains(status.message(), cause);
    }
    assert_eq!(client.value(&Call::evaluating("1")).await, 1);
}

#[tokio::test]
async fn a_deep_resource_is_fatal_to_whoever_reads_it() {
    let server = Server::start(&[]).await;
    let deep = Resource { resource: Some(nested(10_000)), ..Default::default() };
    let state = Some(State { resources: [("out".into(), deep)].into(), composite: None });

    let mut copied = Call::evaluating(r#"option("params").ocds"#);
    copied.rest.observed = state.clone();
    assert_contains(fatal(&server.client().run(&copied).await), "256");

    let mut patched = Call::evaluating("1").spec("target", "PatchDesired");
    patched.rest.desired = state;
    assert_contains(fatal(&server.client().run(&patched).await), "\"out\": it is nested more than 256 deep");
}

#[tokio::test]
async fn no_damage_to_a_request_harms_the_server() {
    let server = Server::start(&[]).await;
    let client = server.client();
    let call = Call::evaluating(r#"option("params")"#).spec("params", json!({"a": [1, {"b": null}]}));
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut request = call.message().encode_to_vec();
        let at = rng.usize(..request.len());
        request[at] = rng.u8(..);
        if let Err(status) = client.send(request).await {
            assert_eq!(status.code(), Code::InvalidArgument, "seed {seed}: {status}");
        }
    }
    assert_eq!(client.value(&call).await["a"], json!([1, {"b": null}]));
}

#[tokio::test]
async fn a_request_past_the_size_limit_is_refused() {
    let server = Server::start(&["--max-recv-message-size", "1"]).await;
    let client = server.client();
    let sized = |size| Call::evaluating("1").spec("params", json!({"padding": "x".repeat(size)}));
    let status = client.try_run(&sized(3 << 20)).await.unwrap_err();
    assert_eq!(status.code(), Code::ResourceExhausted);
    assert_eq!(status.message(), "the request is 3.0MiB, past the limit of 1MiB (--max-recv-message-size)");
    assert_eq!(client.value(&sized(1_000_000)).await, 1);
}

#[tokio::test]
async fn a_response_past_the_size_limit_names_the_largest_resources() {
    let server = Server::start(&["--max-response-size", "64KiB"]).await;
    let sized = |sizes| {
        Call::new(&format!("items = [{{metadata.name = str(n), data = \"x\" * n * 1024}} for n in {sizes}]"))
    };
    let response = server.client().run(&sized("[1, 20, 50, 2]")).await;
    assert_contains(fatal(&response), "4 resources, past the limit of 64KiB (--max-response-size)");
    assert_contains(fatal(&response), r#"the largest are "50" (50.0KiB), "20" (20.0KiB), "2" (2.0KiB)"#);
    let response = server.client().run(&sized("[1000]")).await;
    assert_contains(fatal(&response), "limit of 64KiB (--max-response-size)");
}

#[tokio::test]
async fn a_long_message_is_cut_whoever_wrote_it() {
    let server = Server::start(&["--max-error-size", "1KiB"]).await;
    for source in ["assert False, \"é\" * 100000", "items = [{metadata.name = \"é\" * 100000}] * 2"] {
        let response = server.client().run(&Call::new(source)).await;
        assert!(fatal(&response).len() < 1500);
        assert_contains(fatal(&response), "--max-error-size");
    }
}

#[tokio::test]
async fn a_limit_is_a_flag_and_a_variable() {
    let by_flag = Server::start(&["--max-cpu-time", "50ms"]).await;
    let by_variable =
        Server::spawn(Server::command().arg("--insecure").env("FUNCTION_KCL_MAX_CPU_TIME", "50ms")).await;
    for server in [by_flag, by_variable] {
        assert_contains(fatal(&server.client().run(&Call::new(ENDLESS)).await), "50ms (--max-cpu-time)");
    }
}

#[tokio::test]
async fn a_deadline_or_a_cancellation_stops_the_program() {
    let server = Server::start(&["--max-cpu-time", "1h"]).await;
    let hurried = Client { timeout: Duration::from_millis(200), ..server.client() };
    let status = hurried.try_run(&Call::new(ENDLESS)).await.unwrap_err();
    assert!(matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled), "{status}");
    server.await_metric("function_kcl_running_calls", 0).await;

    let patient = Client { timeout: PATIENCE * 10, ..server.client() };
    let endless = Call::new(ENDLESS);
    tokio::select! {
        response = patient.run(&endless) => panic!("{response:?}"),
        () = server.await_metric("function_kcl_running_calls", 1) => {}
    }
    server.await_metric("function_kcl_running_calls", 0).await;
}

#[tokio::test]
async fn a_full_queue_refuses_its_own_tenant_only() {
    let server = Server::start(&["--max-queued-calls", "1", "--max-cpu-time", "1h"]).await;
    let client = server.client();
    let endless = Call::new(ENDLESS).tenant("noisy");
    let checks = async {
        server.await_metric("function_kcl_running_calls", 1).await;
        let status = client.try_run(&endless).await.unwrap_err();
        assert_eq!(status.code(), Code::ResourceExhausted);
        assert_contains(status.message(), "--max-queued-calls");
        assert_eq!(client.value(&Call::evaluating("1").tenant("quiet")).await, 1);
    };
    tokio::select! {
        biased;
        response = client.run(&endless) => panic!("{response:?}"),
        () = checks => {}
    }
}
