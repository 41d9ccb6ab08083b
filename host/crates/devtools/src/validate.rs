//! Checks an object against an OpenAPI schema, as the API server would. CEL rules and formats are not checked.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use boon::{Compiler, Draft, ErrorKind, InstanceToken, SchemaIndex, Schemas, ValidationError};
use fkw_crossplane::closest;
use serde_json::{Map, Value as Json, json};

use crate::edit::path_text;

const URL: &str = "urn:kubernetes:schema";
/// The keywords that mean the same in JSON Schema draft 4. `$ref` is left out, so nothing is loaded.
const SHARED_KEYWORDS: [&str; 14] = [
    "type",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];
const TYPE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub struct Violation {
    pub path: Vec<String>,
    /// Whether required fields are absent, which is no fault in a patch.
    pub is_missing: bool,
    cause: String,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match path_text(&self.path) {
            path if path.is_empty() => formatter.write_str(&self.cause),
            path => write!(formatter, "{path}: {}", self.cause),
        }
    }
}

/// Fails only if the schema itself is invalid.
pub fn violations(schema: &Json, mut object: Json) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    prune(&mut object, schema, &mut Vec::new(), &mut found);
    // Go accepts some patterns that Rust does not, such as `[\w-.]`. Those are not checked.
    let is_supported = |pattern: &Json| compile(json!({"pattern": pattern})).is_ok();
    let (schemas, compiled) =
        compile(json_schema(schema, &|_| true)).or_else(|_| compile(json_schema(schema, &is_supported)))?;
    if let Err(error) = schemas.validate(&object, compiled) {
        collect(&error, &object, &mut found);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

fn compile(schema: Json) -> Result<(Schemas, SchemaIndex)> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.set_default_draft(Draft::V4);
    let invalid = |error| anyhow!("the schema is not valid: {error:#}");
    compiler.add_resource(URL, schema).map_err(invalid)?;
    let compiled = compiler.compile(URL, &mut schemas).map_err(invalid)?;
    Ok((schemas, compiled))
}

/// Reports unknown fields, and drops nulls as the API server does.
fn prune(value: &mut Json, schema: &Json, path: &mut Vec<String>, found: &mut Vec<Violation>) {
    let is_resource = path.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
    let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true
        || schema.get("additionalProperties").is_some_and(|it| it != false);
    let known = schema["properties"].as_object().filter(|_| !is_open);
    let children: Vec<(String, &mut Json, &Json)> = match value {
        Json::Array(items) => items
            .iter_mut()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item, &schema["items"]))
            .collect(),
        Json::Object(fields) => {
            fields.retain(|key, value| !value.is_null() || schema["properties"][key]["nullable"] == true);
            let own =
                fields.iter_mut().filter(|(key, _)| !(is_resource && TYPE_FIELDS.contains(&key.as_str())));
            own.map(|(key, value)| {
                (key.clone(), value, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]))
            })
            .collect()
        }
        _ => return,
    };
    for (key, child, child_schema) in children {
        let unknown = known.filter(|known| schema["type"] != "array" && !known.contains_key(&key));
        let meant = unknown.and_then(|known| closest(&key, known.keys().map(String::as_str)));
        path.push(key);
        match unknown {
            Some(_) => found.push(Violation {
                path: path.clone(),
                is_missing: false,
                cause: format!("unknown field{}", advice(meant)),
            }),
            None => prune(child, child_schema, path, found),
        }
        path.pop();
    }
}

fn json_schema(schema: &Json, keeps_pattern: &dyn Fn(&Json) -> bool) -> Json {
    let inner = |schema| json_schema(schema, keeps_pattern);
    let mut converted = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match (keyword.as_str(), value) {
            (_, Json::Null) => continue,
            (_, Json::Array(items)) if items.is_empty() => continue,
            ("properties", Json::Object(all)) => all.iter().map(|(key, it)| (key, inner(it))).collect(),
            ("allOf" | "anyOf" | "oneOf", Json::Array(all)) => all.iter().map(inner).collect(),
            ("items" | "additionalProperties" | "not", Json::Object(_)) => inner(value),
            ("type", _) if schema["format"] == "int-or-string" => json!(["integer", "string"]),
            ("type", _) if schema["nullable"] == true => json!([value, "null"]),
            ("pattern", _) if !keeps_pattern(value) => continue,
            // Kubernetes allows an item to be repeated, and JSON Schema does not.
            ("enum" | "required", Json::Array(all)) => {
                let null = (keyword == "enum" && schema["nullable"] == true).then_some(&Json::Null);
                let mut seen = HashSet::new();
                all.iter().chain(null).filter(|&item| seen.insert(item)).cloned().collect()
            }
            (keyword, _) if SHARED_KEYWORDS.contains(&keyword) => value.clone(),
            _ => continue,
        };
        converted.insert(keyword.clone(), value);
    }
    converted.into()
}

fn collect(error: &ValidationError<'_, '_>, object: &Json, found: &mut Vec<Violation>) {
    if !error.causes.is_empty() && !matches!(error.kind, ErrorKind::AnyOf | ErrorKind::OneOf(_)) {
        return error.causes.iter().for_each(|cause| collect(cause, object, found));
    }
    let key = |token: &InstanceToken<'_>| match token {
        InstanceToken::Prop(name) => name.to_string(),
        InstanceToken::Item(index) => index.to_string(),
    };
    let meant = match (&error.kind, object.pointer(&error.instance_location.to_string())) {
        (ErrorKind::Enum { want }, Some(Json::String(given))) => {
            closest(given, want.iter().filter_map(Json::as_str))
        }
        _ => None,
    };
    found.push(Violation {
        path: error.instance_location.tokens.iter().map(key).collect(),
        is_missing: matches!(error.kind, ErrorKind::Required { .. }),
        cause: format!("{}{}", error.kind, advice(meant)),
    });
}

fn advice(meant: Option<&str>) -> String {
    meant.map(|meant| format!("; did you mean {meant:?}?")).unwrap_or_default()
}
