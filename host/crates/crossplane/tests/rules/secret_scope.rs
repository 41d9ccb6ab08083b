//! Which Secrets a program may require.

use std::sync::Arc;

use fkw_crossplane::proto::{Resources, RunFunctionRequest, RunFunctionResponse};
use fkw_crossplane::{Call, Settings};
use serde_json::{Value as Json, json};

use crate::support::*;

fn namespaced() -> RunFunctionRequest {
    with_xr(json!({"kind": "XApp", "metadata": {"namespace": "own"}}))
}

fn secret_in(namespace: &str) -> Json {
    json!({"apiVersion": "v1", "kind": "Secret", "name": "db", "namespace": namespace})
}

/// The responses to the selector in each kind of document that can hold it.
fn require(request: &RunFunctionRequest, allowed: &[&str], selector: &Json) -> [RunFunctionResponse; 2] {
    let secret_namespaces = allowed.iter().map(|&name| name.to_owned()).collect();
    let settings = Settings { secret_namespaces, ..Settings::default() };
    let call = Call::new(checked(request), Arc::new(settings)).unwrap();
    ["RequiredResources", "ExtraResources"].map(|kind| {
        let document =
            json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": kind, "requirements": {"s": selector}});
        call.answer(&output(json!([document]))).response
    })
}

#[track_caller]
fn assert_allowed(responses: [RunFunctionResponse; 2]) {
    for response in responses {
        assert_eq!(response.fatal_message(), None);
        assert!(response.requirements.is_some());
    }
}

#[track_caller]
fn assert_refused(responses: [RunFunctionResponse; 2], ending: &str) {
    for response in responses {
        assert_fatal(&response, ending);
        assert_eq!(response.requirements, None);
    }
}

#[test]
fn secrets_outside_the_xrs_namespace_are_fatal() {
    for request in [
        namespaced(),
        with_xr(json!({"kind": "XApp", "spec": {"claimRef": {"namespace": "own"}}})),
        with_xr(json!({"kind": "XApp", "metadata": {"labels": {"crossplane.io/claim-namespace": "own"}}})),
    ] {
        assert_allowed(require(&request, &[], &secret_in("own")));
        assert_refused(require(&request, &[], &secret_in("other")), "--allow-secret-namespace other");
        let by_labels = json!({"apiVersion": "v1", "kind": "Secret", "matchLabels": {"app": "db"}});
        for selector in [secret_in(""), by_labels] {
            assert_refused(require(&request, &[], &selector), "--allow-secret-namespace '*'");
        }
    }
}

#[test]
fn every_spelling_of_the_core_kind_counts_and_no_other_kind_does() {
    let typed = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "namespace": "other"});
    for (api_version, kind) in [("v1", "secret"), ("/v1", "SECRET"), ("", "Secret"), ("v1", "SecretList")] {
        assert_refused(require(&namespaced(), &[], &typed(api_version, kind)), "other");
    }
    for (api_version, kind) in [("v1", "ConfigMap"), ("vault.example/v1", "Secret"), ("v1", "SecretStore")] {
        assert_allowed(require(&namespaced(), &[], &typed(api_version, kind)));
    }
}

#[test]
fn a_namespace_that_crossplane_is_not_given_does_not_count() {
    let selector =
        json!({"apiVersion": "v1", "kind": "Secret", "matchLabels": {"a": "b"}, "matchNamespace": "own"});
    let [required, extra] = require(&namespaced(), &[], &selector);
    assert_mentions(required.fatal_message(), &["every namespace", "set `namespace`"]);
    assert_eq!(extra.fatal_message(), None);
}

#[test]
fn the_operator_allows_some_namespaces_or_all() {
    let request = namespaced();
    assert_allowed(require(&request, &["a", "b"], &secret_in("b")));
    assert_refused(require(&request, &["a", "b"], &secret_in("c")), "--allow-secret-namespace c");
    assert_refused(require(&request, &["a", "b"], &secret_in("")), "'*'");
    assert_allowed(require(&request, &["*"], &secret_in("c")));
    assert_allowed(require(&request, &["*"], &secret_in("")));
}

#[test]
fn cluster_scoped_xrs_and_operations_may_require_any_secret() {
    for request in [request(""), RunFunctionRequest { observed: None, ..request("") }] {
        assert_allowed(require(&request, &[], &secret_in("other")));
    }
}

#[test]
fn what_the_step_declares_still_arrives() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "platform"}});
    let mut request = namespaced();
    request.required_resources.insert("s".into(), Resources { items: vec![resource(secret.clone())] });
    let params = call(&request).unwrap().option("params", true, &mut |_| unreachable!()).unwrap();
    assert!(memchr::memmem::find(&params, &encode(secret)).is_some());
    assert_eq!(respond(&request, json!([])).fatal_message(), None);
}
