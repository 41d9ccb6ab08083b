use std::sync::Arc;

use bytes::Bytes;
use fkw_crossplane::proto::{Ready, Resource, Resources, RunFunctionRequest};
use fkw_crossplane::{Call, Settings};
use prost::Message;
use serde_json::{Value as Json, json};

use crate::support::*;

/// The messages of `wit/value.proto`.
#[derive(Message)]
struct Value {
    #[prost(double, optional, tag = "2")]
    number: Option<f64>,
    #[prost(string, optional, tag = "3")]
    string: Option<String>,
    #[prost(bool, optional, tag = "4")]
    flag: Option<bool>,
    #[prost(message, optional, tag = "5")]
    sorted: Option<Struct>,
    #[prost(message, optional, tag = "6")]
    list: Option<List>,
    #[prost(message, optional, tag = "100")]
    ordered: Option<Struct>,
    #[prost(message, optional, tag = "101")]
    input: Option<Input>,
}

#[derive(Message)]
struct Struct {
    #[prost(message, repeated, tag = "1")]
    fields: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: Value,
}

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Value>,
}

#[derive(Message)]
struct Input {
    #[prost(uint32, tag = "1")]
    index: u32,
    #[prost(uint32, tag = "2")]
    length: u32,
}

/// What a program would see. A map that keeps its order becomes a string of its keys, and the map.
fn seen(value: Value, inputs: &[Bytes]) -> Json {
    let map =
        |map: Struct| map.fields.into_iter().map(|entry| (entry.key, seen(entry.value, inputs))).collect();
    match value {
        Value { number: Some(number), .. } => (number as i64).into(),
        Value { string: Some(text), .. } => text.into(),
        Value { flag: Some(flag), .. } => flag.into(),
        Value { sorted: Some(fields), .. } => map(fields),
        Value { list: Some(list), .. } => list.values.into_iter().map(|item| seen(item, inputs)).collect(),
        Value { ordered: Some(fields), .. } => {
            let keys: Vec<_> = fields.fields.iter().map(|entry| entry.key.clone()).collect();
            json!([keys.join(" "), map(fields)])
        }
        Value { input: Some(input), .. } => {
            let bytes = inputs[input.index as usize].clone();
            assert_eq!(bytes.len(), input.length as usize);
            map(Struct::decode(bytes).unwrap())
        }
        _ => Json::Null,
    }
}

fn option_of(call: &Call, name: &str, inline: bool) -> Option<(Json, Vec<Bytes>)> {
    let mut inputs = Vec::new();
    let bytes = call.option(name, inline, &mut |bytes| {
        inputs.push(bytes);
        inputs.len() as u32 - 1
    })?;
    Some((seen(Value::decode(bytes).unwrap(), &inputs), inputs))
}

fn option(request: &RunFunctionRequest, name: &str, inline: bool) -> Json {
    option_of(&call(request).unwrap(), name, inline).unwrap().0
}

#[test]
fn the_built_in_parameters_are_always_there_and_win() {
    let request = with_input(json!({"spec": {"source": "a", "params": {"ctx": 1, "custom": null}}}));
    let expected = json!({
        "custom": null, "ctx": {}, "oxr": xr(), "dxr": {"apiVersion": "example.org/v1", "kind": "XApp"},
        "ocds": {}, "dcds": {}, "extraResources": {}, "requiredResources": {},
    });
    assert_eq!(option(&request, "params", true), expected);
}

#[test]
fn only_an_inline_program_sees_the_resource_first() {
    let mut request = with_desired("", "a", Resource { ready: Ready::True.into(), ..Default::default() });
    let observed =
        Resource { connection_details: [("key".into(), "abc".into())].into(), ..resource(named("a")) };
    request.observed.as_mut().unwrap().resources.insert("a".into(), observed);
    request.required_resources.insert("none".into(), Resources::default());
    request.extra_resources.insert("one".into(), Resources { items: vec![resource(named("b"))] });

    let observed = json!({"Resource": named("a"), "ConnectionDetails": {"key": "YWJj"}});
    let params = option(&request, "params", false);
    assert_eq!(params["ocds"], json!({"a": observed}));
    assert_eq!(params["dcds"], json!({"a": {"Resource": {}, "Ready": "True"}}));
    assert_eq!(params["requiredResources"], json!({"none": []}));
    assert_eq!(params["extraResources"], json!({"one": [{"Resource": named("b")}]}));
    assert_eq!(
        option(&request, "params", true)["ocds"]["a"],
        json!(["Resource ConnectionDetails", observed])
    );
}

#[test]
fn a_large_resource_is_referred_to_and_not_copied() {
    let large = json!({"data": "x".repeat(10_000)});
    let call = call(&with_desired("", "a", resource(large.clone()))).unwrap();
    let (params, inputs) = option_of(&call, "params", false).unwrap();
    assert_eq!(params["dcds"]["a"]["Resource"], large);
    let original = call.request().message().desired.as_ref().unwrap().resources["a"].body();
    assert_eq!(inputs.iter().map(|input| input.as_ptr()).collect::<Vec<_>>(), [original.as_ptr()]);
}

#[test]
fn the_resource_list_holds_the_input_without_its_credentials() {
    let request = with_input(json!({
        "metadata": {"name": "input", "labels": {}},
        "spec": {
            "config": {"sortKeys": true, "vendor": false},
            "credentials": {"url": "example.org", "username": "me", "password": "secret"},
            "dependencies": "own",
        },
    }));
    let settings =
        Settings { default_source: "/src".into(), dependencies: "base".into(), ..Default::default() };
    let call = Call::new(checked(&request), Arc::new(settings)).unwrap();
    let spec = json!({
        "source": "/src", "config": {"sortKeys": true}, "credentials": {"username": "", "password": ""},
        "dependencies": "base\nown", "params": option_of(&call, "params", false).unwrap().0, "target": "Default",
    });
    let config = json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLRun", "metadata": {"name": "input"}, "spec": spec});
    let expected = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [], "functionConfig": config});
    assert_eq!(option_of(&call, "resource_list", false).unwrap().0, expected);
}

#[test]
fn the_environment_is_only_what_the_operator_lists() {
    let settings = Settings { variables: [("REGION".into(), "north".into())].into(), ..Default::default() };
    let call = Call::new(checked(&request("")), Arc::new(settings)).unwrap();
    let option = |name| option_of(&call, name, true).map(|(json, _)| json);
    assert_eq!(option("env"), Some(json!({"REGION": "north"})));
    assert_eq!(option("PATH"), Some(json!("")));
    assert_eq!(option("items"), Some(json!([])));
    assert_eq!(option("oxr"), None);
}
