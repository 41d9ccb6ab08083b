use std::sync::Arc;

use bytes::Bytes;
use fkw_crossplane::proto::{Resource, RunFunctionRequest, RunFunctionResponse, State};
use fkw_crossplane::value::{Map, Value, from_json, to_json};
use fkw_crossplane::{Answer, Call, Request, Settings};
use prost::Message;
use serde_json::{Value as Json, json};

pub fn encode(object: Json) -> Bytes {
    from_json(object.as_object().unwrap())
}

pub fn decode(bytes: &[u8]) -> Json {
    to_json(Value::Map(Map::parse(bytes).unwrap()))
}

pub fn resource(object: Json) -> Resource {
    Resource { resource: Some(encode(object)), ..Default::default() }
}

pub fn xr() -> Json {
    json!({"apiVersion": "example.org/v1", "kind": "XApp", "metadata": {"name": "app"}})
}

pub fn request(target: &str) -> RunFunctionRequest {
    with_input(json!({"spec": {"source": "items = []", "target": target}}))
}

pub fn with_input(input: Json) -> RunFunctionRequest {
    RunFunctionRequest {
        observed: Some(State { composite: Some(resource(xr())), ..Default::default() }),
        desired: Some(State::default()),
        input: Some(encode(input)),
        ..Default::default()
    }
}

pub fn with_desired(target: &str, name: &str, resource: Resource) -> RunFunctionRequest {
    let mut request = request(target);
    request.desired.as_mut().unwrap().resources.insert(name.to_owned(), resource);
    request
}

/// The request, with these composed resources observed.
pub fn observing(mut request: RunFunctionRequest, resources: Json) -> RunFunctionRequest {
    let resources =
        resources.as_object().unwrap().iter().map(|(name, it)| (name.clone(), resource(it.clone())));
    request.observed.as_mut().unwrap().resources.extend(resources);
    request
}

pub fn with_xr(xr: Json) -> RunFunctionRequest {
    let observed = State { composite: Some(resource(xr)), ..Default::default() };
    RunFunctionRequest { observed: Some(observed), ..request("") }
}

pub fn checked(request: &RunFunctionRequest) -> Arc<Request> {
    let request = Request::decode(request.encode_to_vec().into()).unwrap();
    request.check().unwrap();
    Arc::new(request)
}

pub fn call(request: &RunFunctionRequest) -> Result<Call, String> {
    Call::new(checked(request), Arc::new(Settings::default())).map_err(|problem| problem.text)
}

/// The answer when the program's result is this stream of documents.
pub fn answer(request: &RunFunctionRequest, stream: Json) -> Answer {
    call(request).unwrap().answer(&output(stream))
}

/// A stream of documents as the guest returns it.
pub fn output(stream: Json) -> Vec<u8> {
    let holder = prost_types::Struct::decode(encode(json!({"stream": stream}))).unwrap();
    let Some(prost_types::value::Kind::ListValue(list)) = &holder.fields["stream"].kind else { panic!() };
    list.encode_to_vec()
}

/// The response when the program sets `items` to these.
pub fn respond(request: &RunFunctionRequest, items: Json) -> RunFunctionResponse {
    answer(request, json!([{"items": items}])).response
}

/// The desired composed resources of a response that has no fatal result.
pub fn composed(response: &RunFunctionResponse) -> Json {
    assert_eq!(response.fatal_message(), None);
    let resources = &response.desired.as_ref().unwrap().resources;
    resources.iter().map(|(name, resource)| (name.clone(), decode(resource.body()))).collect()
}

pub fn composite(response: &RunFunctionResponse) -> &Resource {
    assert_eq!(response.fatal_message(), None);
    response.desired.as_ref().unwrap().composite.as_ref().unwrap()
}

#[track_caller]
pub fn assert_fatal(response: &RunFunctionResponse, ending: &str) {
    let message = response.fatal_message().expect("a fatal result");
    assert!(message.ends_with(ending), "{message}");
}

#[track_caller]
pub fn assert_mentions(message: Option<&str>, parts: &[&str]) {
    let message = message.expect("a fatal result");
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

pub fn named(name: &str) -> Json {
    json!({"kind": "Thing", "metadata": {"name": name}})
}
