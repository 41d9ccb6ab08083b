//! Requests and responses as JSON.

use bytes::Bytes;
use fkw_crossplane::proto::{Resource, RunFunctionRequest, RunFunctionResponse, State};
use fkw_crossplane::value::{Map, Value, from_json, to_json};
use serde_json::{Value as Json, json};

/// A request under construction. Its XR is the `XApp` named `app`.
#[derive(Clone)]
pub struct Call {
    pub xr: Json,
    pub input: Json,
    /// All else. The XR and the input are added when it is sent.
    pub rest: RunFunctionRequest,
}

impl Call {
    pub fn new(source: &str) -> Self {
        Self {
            xr: json!({"apiVersion": "example.org/v1", "kind": "XApp", "metadata": {"name": "app"}}),
            input: json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}}),
            rest: RunFunctionRequest::default(),
        }
    }

    /// A program whose one resource, `out`, has the expression's value as its `data`.
    pub fn evaluating(expression: &str) -> Self {
        Self::new(&format!("items = [{{kind = \"Out\", metadata.name = \"out\", data = {expression}}}]"))
    }

    /// Sets a field of the input's `spec`.
    pub fn spec(mut self, field: &str, value: impl Into<Json>) -> Self {
        self.input["spec"][field] = value.into();
        self
    }

    pub fn tenant(mut self, namespace: &str) -> Self {
        self.xr["metadata"]["namespace"] = namespace.into();
        self
    }

    pub fn message(&self) -> RunFunctionRequest {
        let composite = Some(Resource { resource: Some(encode(&self.xr)), ..Default::default() });
        let observed = Some(State { composite, ..self.rest.observed.clone().unwrap_or_default() });
        RunFunctionRequest { observed, input: Some(encode(&self.input)), ..self.rest.clone() }
    }
}

pub fn encode(object: &Json) -> Bytes {
    from_json(object.as_object().unwrap())
}

fn decode(bytes: &[u8]) -> Json {
    to_json(Value::Map(Map::parse(bytes).unwrap()))
}

/// The desired composed resources by name. The response must have no fatal result.
#[track_caller]
pub fn composed(response: &RunFunctionResponse) -> Json {
    assert_eq!(response.fatal_message(), None);
    let resources = &response.desired.as_ref().unwrap().resources;
    resources.iter().map(|(name, resource)| (name.clone(), decode(resource.body()))).collect()
}

#[track_caller]
pub fn fatal(response: &RunFunctionResponse) -> &str {
    response.fatal_message().expect("a fatal result")
}
