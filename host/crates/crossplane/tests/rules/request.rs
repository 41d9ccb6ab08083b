//! What is known of a request before it is checked, and what the check refuses.

use std::sync::Arc;

use fkw_crossplane::proto::RunFunctionRequest;
use fkw_crossplane::{Call, Request};
use prost::Message;
use serde_json::json;

use crate::support::*;

#[test]
fn the_tenant_is_the_namespace_else_the_claims_else_the_kind() {
    let labels = json!({"crossplane.io/claim-namespace": "claim"});
    let claimed = json!({"claimRef": {"namespace": "referred"}});
    let cases = [
        (json!({"namespace": "own", "labels": labels}), claimed.clone(), "own".to_owned()),
        (json!({"labels": labels}), claimed, "referred".to_owned()),
        (json!({"labels": labels}), json!({}), "claim".to_owned()),
        (json!({"namespace": 3}), json!({"claimRef": "a"}), "XApp".to_owned()),
        (json!({"namespace": "é".repeat(100)}), json!({}), "é".repeat(31)),
    ];
    for (metadata, spec, tenant) in cases {
        let request = with_xr(json!({"kind": "XApp", "metadata": metadata, "spec": spec}));
        assert_eq!(checked(&request).tenant(), tenant);
    }
}

fn namespaced() -> RunFunctionRequest {
    with_xr(json!({"kind": "XApp", "metadata": {"name": "app", "namespace": "own"}}))
}

#[test]
fn a_malformed_request_has_a_tenant_but_fails_the_check_and_makes_no_call() {
    let bad_context = RunFunctionRequest { context: Some(b"\x0a\x05ab".as_slice().into()), ..namespaced() };
    let bad_desired = [namespaced().encode_to_vec(), b"\x1a\x01\xff".into()].concat();
    for (bytes, cause) in [
        (bad_context.encode_to_vec(), "cannot read the request's context: it is not a valid protobuf Struct"),
        (bad_desired, "RunFunctionRequest.desired"),
    ] {
        let request = Arc::new(Request::decode(bytes.into()).unwrap());
        assert_eq!((request.tenant(), request.xr().name), ("own", "app"));
        assert_mentions(
            Call::new(request.clone(), Arc::default()).err().map(|problem| problem.text).as_deref(),
            &[cause],
        );
        assert_mentions(Some(&request.check().unwrap_err().to_string()), &[cause]);
        assert_eq!(request.fail("why".into()).fatal_message(), Some("why"));
    }
}

#[test]
fn the_unchecked_xr_is_the_one_that_the_program_sees() {
    // Of two occurrences of a field, protobuf takes the later.
    let twice = [request("").encode_to_vec(), namespaced().encode_to_vec()].concat();
    let mut compared = 0;
    for (at, byte) in (0..twice.len()).flat_map(|at| [0, 0x0a, 0x12, 0x7f, 0xff].map(|byte| (at, byte))) {
        let mut bytes = twice.clone();
        bytes[at] = byte;
        let Ok(request) = Request::decode(bytes.into()) else { continue };
        let namespace = request.xr().namespace;
        if request.check().is_ok() {
            let xr = request.message().observed.as_ref().and_then(|state| state.composite.as_ref());
            let xr = decode(xr.map_or(&[], |xr| xr.body()));
            assert_eq!(namespace, xr["metadata"]["namespace"].as_str().unwrap_or_default());
            compared += 1;
        }
    }
    assert!(compared > twice.len());
}
