//! A map from a file: a Kubernetes object, or a part of one.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use fkw_program::Place;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::node::{Node, Value};
use super::position::{self, Position};
use super::text::Text;

/// In a path of keys, a list's item is its index. It is shown as `Kind/namespace/name`.
#[derive(Clone, Debug)]
pub struct Object {
    pub fields: Map<String, Json>,
    text: Arc<Text>,
    node: Arc<Node>,
}

impl Object {
    pub(super) fn new(text: Arc<Text>, node: Arc<Node>) -> Result<Self> {
        match node.to_json() {
            Json::Object(fields) => Ok(Self { fields, text, node }),
            other => {
                bail!("{}: expected a map of fields, but found {}", text.place(node.line), type_of(&other))
            }
        }
    }

    /// Returns an object with other fields. Its places, [`Self::part`] and [`Self::list`] still follow the file.
    pub fn with_fields(&self, fields: Json) -> Self {
        let fields = if let Json::Object(fields) = fields { fields } else { Map::new() };
        Self { fields, text: self.text.clone(), node: self.node.clone() }
    }

    pub fn to_json(&self) -> Json {
        self.fields.clone().into()
    }

    /// Fails on a field that is not in `known`, and suggests the nearest.
    pub fn refuse_unknown(&self, known: &[&str]) -> Result<()> {
        let Some(field) = self.fields.keys().find(|field| !known.contains(&field.as_str())) else {
            return Ok(());
        };
        let advice = fkw_crossplane::closest(field, known.iter().copied()).map_or_else(
            || format!("the fields are {}", known.join(", ")),
            |meant| format!("did you mean {meant:?}?"),
        );
        bail!("{}: unknown field {field:?}; {advice}", self.place(&[field]))
    }

    /// A field that is null is not there.
    pub fn get(&self, path: &[&str]) -> Option<&Json> {
        let (first, rest) = path.split_first()?;
        let found = rest.iter().try_fold(self.fields.get(*first)?, |json, key| match json {
            Json::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => json.get(key),
        });
        found.filter(|json| !json.is_null())
    }

    /// The string at a path. It is empty if something else is there, or nothing.
    pub fn text(&self, path: &[&str]) -> &str {
        self.get(path).and_then(Json::as_str).unwrap_or_default()
    }

    /// A string that must be there.
    pub fn required_text(&self, path: &[&str]) -> Result<&str> {
        match self.get(path) {
            Some(Json::String(text)) if !text.is_empty() => Ok(text),
            None | Some(Json::String(_)) => bail!("{}: {} is missing", self.place(path), path.join(".")),
            Some(other) => Err(self.mismatch(path, "a string", other)),
        }
    }

    /// The field at a path, or its type's default if there is none.
    pub fn parse<T: DeserializeOwned + Default>(&self, path: &[&str]) -> Result<T> {
        let parsed = self.get(path).map_or_else(|| Ok(T::default()), T::deserialize);
        parsed.map_err(|error| anyhow!("{}: {}: {error}", self.place(path), path.join(".")))
    }

    /// The map at a path, as it was written.
    pub fn part(&self, path: &[&str]) -> Result<Option<Self>> {
        self.node_at(path).map(|node| Self::new(self.text.clone(), node)).transpose()
    }

    /// The list of maps at a path, as it was written. It is empty if there is none.
    pub fn list(&self, path: &[&str]) -> Result<Vec<Self>> {
        let Some(node) = self.node_at(path) else { return Ok(Vec::new()) };
        match &node.value {
            Value::List(items) => {
                items.iter().map(|item| Self::new(self.text.clone(), item.clone())).collect()
            }
            _ => Err(self.mismatch(path, "a list", &node.to_json())),
        }
    }

    pub fn api_version(&self) -> &str {
        self.text(&["apiVersion"])
    }

    pub fn kind(&self) -> &str {
        self.text(&["kind"])
    }

    pub fn metadata(&self, field: &str) -> &str {
        self.text(&["metadata", field])
    }

    /// Whether it has this kind, in any version of this group.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.api_version().rsplit_once('/').unwrap_or_default().0 == group
    }

    /// Encodes the fields as a protobuf `Struct`.
    pub fn encode(&self) -> Bytes {
        fkw_crossplane::value::from_json(&self.fields)
    }

    /// The line of a field, or of as much of its path as was written.
    pub fn place(&self, path: &[&str]) -> Place {
        let (mut line, mut node) = (self.node.line, self.node.clone());
        for key in path {
            let Some(field) = node.child(key) else { break };
            (line, node) = (field.line, field.node);
        }
        self.text.place(line)
    }

    /// Where a line and column of the string at a path were written.
    pub fn place_in_string(&self, path: &[&str], position: Position) -> Option<Place> {
        let node = self.node_at(path)?;
        let Value::Scalar { json, style, written } = &node.value else { return None };
        let found = position::in_file(&self.text.contents, written.clone(), *style, json.as_str()?, position);
        found.map(|(line, column)| Place { column, ..self.text.place(line) })
    }

    fn node_at(&self, path: &[&str]) -> Option<Arc<Node>> {
        self.get(path)?;
        path.iter().try_fold(self.node.clone(), |node, key| Some(node.child(key)?.node))
    }

    fn mismatch(&self, path: &[&str], expected: &str, found: &Json) -> anyhow::Error {
        anyhow!("{}: {}: expected {expected}, but found {}", self.place(path), path.join("."), type_of(found))
    }
}

fn type_of(json: &Json) -> &'static str {
    match json {
        Json::Null => "nothing",
        Json::Bool(_) => "a boolean",
        Json::Number(_) => "a number",
        Json::String(_) => "a string",
        Json::Array(_) => "a list",
        Json::Object(_) => "a map",
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.kind(), self.metadata("namespace"), self.metadata("name")];
        formatter.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }
}
