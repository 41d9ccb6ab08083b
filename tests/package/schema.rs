//! Holds the input's published schemas to what the server reads.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::{Value as Json, json};

use super::{documents, text};
use crate::support::*;

const UNREADABLE: &str = "cannot get Function input";
const FOR_EDITORS: &str = "package/schema/composition.schema.json";

fn schema() -> Json {
    let mut crd = documents(&text("package/schema/kclinput.crd.yaml")).remove(0);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()
}

/// A place in the input, and what the schema says of it.
struct Place {
    /// `None` is a list's first item.
    path: Vec<Option<String>>,
    schema: Json,
}

impl Place {
    fn all() -> Vec<Self> {
        let (mut places, mut unvisited) = (Vec::new(), vec![Self { path: Vec::new(), schema: schema() }]);
        while let Some(place) = unvisited.pop() {
            let fields = place.schema["properties"].as_object().into_iter().flatten();
            let fields = fields.map(|(name, schema)| (Some(name.clone()), schema));
            for (step, schema) in fields.chain(place.schema.get("items").map(|schema| (None, schema))) {
                unvisited.push(Self { path: [&place.path[..], &[step]].concat(), schema: schema.clone() });
            }
            places.push(place);
        }
        places
    }

    /// Why the server cannot read an input that has only this value, at this place.
    async fn objection(&self, server: &Server, value: Json) -> Option<String> {
        let input = self.path.iter().rfold(value, |inner, step| match step {
            Some(name) => json!({name: inner}),
            None => json!([inner]),
        });
        let response = server.client().run(&Call { input, ..Call::new("") }).await;
        response.fatal_message().filter(|message| message.starts_with(UNREADABLE)).map(str::to_owned)
    }
}

fn listed_after<'a>(message: &'a str, words: &str) -> BTreeSet<&'a str> {
    let (_, list) = message.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {message:?}"));
    list.split('"').next().unwrap().split(", ").collect()
}

#[tokio::test]
async fn the_schema_has_exactly_the_fields_that_the_server_knows() {
    let server = Server::start(&[]).await;
    for place in Place::all() {
        let objection = place.objection(&server, json!({"no-such-field": 1})).await;
        if let Some(fields) = place.schema["properties"].as_object() {
            let fields: BTreeSet<_> = fields.keys().map(String::as_str).collect();
            assert_eq!(listed_after(&objection.unwrap(), "; the fields are "), fields, "at {:?}", place.path);
        } else if place.schema["x-kubernetes-preserve-unknown-fields"] == true {
            assert_eq!(objection, None, "at {:?}", place.path);
        }
    }
}

#[tokio::test]
async fn the_server_takes_the_schemas_type_for_each_field_and_no_other() {
    let server = Server::start(&[]).await;
    let samples = json!({"string": "", "boolean": true, "number": 1, "array": [], "object": {}});
    for place in Place::all().iter().filter(|place| !place.path.is_empty()) {
        for (name, sample) in samples.as_object().unwrap() {
            let is_allowed = place.schema.get("type").is_none_or(|allowed| allowed == name);
            let objection = place.objection(&server, sample.clone()).await;
            assert_eq!(objection.is_none(), is_allowed, "{sample} at {:?}: {objection:?}", place.path);
        }
    }
}

#[tokio::test]
async fn the_schema_has_exactly_the_targets_that_the_server_knows() {
    let server = Server::start(&[]).await;
    let response = server.client().run(&Call::new("items = []").spec("target", "no-such-target")).await;

    let schema = schema();
    let targets = schema["properties"]["spec"]["properties"]["target"]["enum"].as_array().unwrap();
    let listed = listed_after(fatal(&response), "; the targets are ");
    assert_eq!(listed, targets.iter().filter_map(Json::as_str).collect());
}

/// A CRD refuses unknown fields without saying so. Plain JSON Schema has to be told.
fn close(schema: &mut Json) {
    schema.as_object_mut().unwrap().remove("x-kubernetes-preserve-unknown-fields");
    if let Some(items) = schema.get_mut("items") {
        close(items);
    }
    if let Some(Json::Object(fields)) = schema.get_mut("properties") {
        fields.values_mut().for_each(close);
        schema["additionalProperties"] = false.into();
    }
}

/// `UPDATE_GOLDEN=1` rewrites it.
#[test]
fn the_schema_for_editors_is_made_from_the_crd() {
    let mut input = schema();
    close(&mut input);
    let is_ours = json!({"required": ["kind"], "properties": {"kind": {"const": "KCLInput"}}});
    let step = json!({"properties": {"input": {"if": is_ours, "then": {"$ref": "#/definitions/KCLInput"}}}});
    let made = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Generated from kclinput.crd.yaml by tests/package/schema.rs.",
        "title": "The KCLInput steps of a Composition or an Operation",
        "properties": {"spec": {"properties": {"pipeline": {"items": step}}}},
        "definitions": {"KCLInput": input},
    });
    if env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(repository().join(FOR_EDITORS), format!("{made:#}\n")).unwrap();
    }
    assert_eq!(serde_json::from_str::<Json>(&text(FOR_EDITORS)).unwrap(), made);
}
