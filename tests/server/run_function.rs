use fkw_crossplane::proto::{METHODS, RequestMeta, Resource, State};
use prost::Message;
use serde_json::json;

use crate::support::*;

fn with_earlier_steps(mut call: Call) -> Call {
    let earlier = Resource { resource: Some(encode(&json!({"kind": "Earlier"}))), ..Default::default() };
    call.rest.desired = Some(State { resources: [("earlier".into(), earlier)].into(), composite: None });
    call.rest.context = Some(encode(&json!({"region": "north"})));
    call.rest.meta = Some(RequestMeta { tag: "tag".into(), ..Default::default() });
    call
}

#[tokio::test]
async fn both_versions_run_a_program_on_the_request() {
    let server = Server::start(&[]).await;
    let call = Call::evaluating(r#"[option("params").oxr.metadata.name, option("params").ctx.region]"#);
    let call = with_earlier_steps(call);
    for method in METHODS {
        let response = Client { method, ..server.client() }.run(&call).await;
        let out = json!({"kind": "Out", "metadata": {"name": "out"}, "data": ["app", "north"]});
        assert_eq!(composed(&response), json!({"earlier": {"kind": "Earlier"}, "out": out}));
        assert_eq!(response.meta.unwrap().tag, "tag");
        assert_eq!((response.context, response.results), (call.rest.context.clone(), vec![]));
    }
}

#[tokio::test]
async fn a_bad_input_or_program_is_fatal_and_changes_nothing() {
    let server = Server::start(&[]).await;
    let cases = [
        (Call::new("items = []").spec("taget", "XR"), r#"unknown field "taget"; did you mean "target"?"#),
        (Call::new(""), "kcl source cannot be empty"),
        (Call::new("a = 1\nb = = 2"), "prog.k:2"),
        (Call::new("a = 1\nassert a == 2, \"not two\""), "not two"),
        (Call::new("items = [[{}]]"), "a document is a list, in items[0]"),
    ];
    for (call, cause) in cases {
        let call = with_earlier_steps(call);
        let response = server.client().run(&call).await;
        assert_contains(fatal(&response), cause);
        assert_eq!((response.desired, response.context), (call.rest.desired, call.rest.context));
    }
}

#[tokio::test]
async fn equal_requests_get_equal_bytes() {
    let server = Server::start(&[]).await;
    let request =
        Call::new("items = [{metadata.name = str(i)} for i in range(50)]").message().encode_to_vec();
    let first = server.client().send(request.clone()).await.unwrap();
    assert!(first.len() > 1000);
    assert_eq!(Server::start(&[]).await.client().send(request).await.unwrap(), first);
}

#[tokio::test]
async fn large_state_goes_in_and_large_output_comes_out() {
    let server = Server::start(&[]).await;
    let mut call = Call::evaluating(r#"{name: it.Resource.text for name, it in option("params").ocds}"#);
    let text = "x".repeat(10_000);
    let resource = Resource { resource: Some(encode(&json!({"text": text}))), ..Default::default() };
    let resources = (0..300).map(|index| (index.to_string(), resource.clone())).collect();
    call.rest.observed = Some(State { resources, composite: None });
    let expected: serde_json::Value = (0..300).map(|index| (index.to_string(), text.clone())).collect();
    assert!(server.client().value(&call).await == expected);
}

#[tokio::test]
async fn arguments_are_honoured_but_built_in_options_win() {
    let server = Server::start(&[]).await;
    let call = Call::evaluating(r#"[option("size"), option("params").oxr.kind]"#);
    let call = call.spec("config", json!({"arguments": ["size=3", "params=1"]}));
    assert_eq!(server.client().value(&call).await, json!([3, "XApp"]));
}

#[tokio::test]
async fn a_program_sees_only_the_listed_variables() {
    let mut command = Server::command();
    command.args(["--insecure", "--allow-env", "REGION,UNSET"]).env("REGION", "north").env("TOKEN", "secret");
    let server = Server::spawn(&mut command).await;
    let mut call = Call::evaluating(r#"[option("env"), file.read_env("REGION")]"#);
    call.input["spec"]["source"] =
        format!("import file\n{}", call.input["spec"]["source"].as_str().unwrap()).into();
    assert_eq!(server.client().value(&call).await, json!([{"REGION": "north"}, "north"]));
    let response =
        server.client().run(&Call::new("import file\nitems = [{a = file.read_env(\"TOKEN\")}]")).await;
    assert!(!format!("{response:?}").contains("secret"));
}

#[tokio::test]
async fn debug_with_overrides_leaves_the_source_alone() {
    let text = "_size = 1\nitems = [{metadata.name = \"out\", data = _size}]\n";
    let root = directory(&[("main.k", text)]);
    let server = Server::start(&["--source-root", root.path().to_str().unwrap()]).await;
    let plain = Call::new(root.path().join("main.k").to_str().unwrap());
    let overridden = plain.clone().spec("config", json!({"debug": true, "overrides": ["_size=2"]}));
    assert_eq!(server.client().value(&overridden).await, 2);
    assert_eq!(server.client().value(&plain).await, 1);
    assert_eq!(std::fs::read_to_string(root.path().join("main.k")).unwrap(), text);
}
