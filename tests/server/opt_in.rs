//! What Crossplane offers and function-kcl lacks. A program gets each only by asking.

use fkw_crossplane::proto::{
    CredentialData, Credentials, Ready, RunFunctionRequest, RunFunctionResponse, Schema, credentials,
};
use prost::Message;
use serde_json::json;

use crate::support::*;

fn meta(kind: &str, body: &str) -> String {
    format!(r#"{{apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "{kind}", {body}}}"#)
}

fn with_credentials(mut call: Call, names: &[&str]) -> Call {
    for name in names {
        let data = [("token".to_owned(), format!("{name}-secret").into())].into();
        let source = Some(credentials::Source::CredentialData(CredentialData { data }));
        call.rest.credentials.insert((*name).to_owned(), Credentials { source });
    }
    call
}

#[tokio::test]
async fn an_operation_gets_its_output_and_is_a_tenant_of_its_own() {
    let server = Server::start(&[]).await;
    let source = format!("print(1)\nitems = [{}]", meta("Output", r#"data.xr = option("params").oxr"#));
    let request = RunFunctionRequest { observed: None, ..Call::new(&source).message() };
    let response = server.client().send(request.encode_to_vec()).await.unwrap();
    assert_eq!(RunFunctionResponse::decode(response).unwrap().output, Some(encode(&json!({"xr": {}}))));
    assert_eq!(server.logged("the program printed").await["xr"], "Operation");
    server.await_metric(r#"function_kcl_calls_total{tenant="Operation",result="ok"}"#, 1).await;
}

#[tokio::test]
async fn a_program_may_choose_the_ttl_and_the_xrs_readiness() {
    let server = Server::start(&[]).await;
    let chosen = [meta("TTL", "seconds = 10 * 60"), meta("CompositeReadiness", "ready = 1 < 2")].join(", ");
    for (items, expected) in [(chosen.as_str(), (600, Ready::True)), ("", (60, Ready::Unspecified))] {
        let response = server.client().run(&Call::new(&format!("items = [{items}]"))).await;
        assert_eq!(composed(&response), json!({}));
        let (ttl, xr) = (response.meta.unwrap().ttl.unwrap(), response.desired.unwrap().composite.unwrap());
        assert_eq!((ttl.seconds, xr.ready()), expected);
    }
}

#[tokio::test]
async fn a_program_asks_for_schemas_and_then_sees_them() {
    let server = Server::start(&[]).await;
    let ask = meta("RequiredSchemas", r#"requirements.pod = {apiVersion = "v1", kind = "Pod"}"#);
    let out = r#"{metadata.name = "out", data = option("params").requiredSchemas or "not yet"}"#;
    let mut call = Call::new(&format!("items = [{ask}, {out}]"));
    let first = server.client().run(&call).await;
    assert_eq!(composed(&first)["out"]["data"], "not yet");
    let selector = &first.requirements.unwrap().schemas["pod"];
    assert_eq!((selector.api_version.as_str(), selector.kind.as_str()), ("v1", "Pod"));

    let pod = json!({"type": "object", "description": "A long one. ".repeat(100)});
    call.rest.required_schemas =
        [("pod".into(), Schema { openapi_v3: Some(encode(&pod)) }), ("unknown".into(), Schema::default())]
            .into();
    assert_eq!(server.client().value(&call).await, json!({"pod": pod, "unknown": {}}));
}

#[tokio::test]
async fn a_program_sees_only_the_credentials_that_its_input_names() {
    let server = Server::start(&[]).await;
    let call = with_credentials(Call::evaluating(r#"option("params").credentials"#), &["dns", "vault"]);
    let asking = |names| call.clone().spec("stepCredentials", names);
    let seen = server.client().value(&asking(json!(["dns"]))).await;
    assert_eq!(seen, json!({"dns": {"token": "ZG5zLXNlY3JldA=="}}));

    for (name, advice) in [("valut", r#"did you mean "vault"?"#), ("cloud", "add it to the step's")] {
        let response = server.client().run(&asking(json!([name]))).await;
        let cause = format!("spec.stepCredentials: the step has no credential {name:?}; {advice}");
        assert_contains(fatal(&response), &cause);
    }
}

#[tokio::test]
async fn a_program_that_asks_for_nothing_sees_what_function_kcl_shows() {
    let server = Server::start(&[]).await;
    let call = Call::evaluating(r#"[option("params"), option("resource_list")]"#);
    let call = call.spec("params", json!({"credentials": "its own", "requiredSchemas": "its own"}));
    let seen = server.client().value(&with_credentials(call.clone(), &["dns"])).await;
    assert_eq!(seen, server.client().value(&call).await);
    assert_eq!([&seen[0]["credentials"], &seen[0]["requiredSchemas"]], ["its own"; 2]);
}
