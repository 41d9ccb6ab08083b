//! The OpenAPI schemas that steps may ask for, as `kubectl get --raw /openapi/v3/GROUP/VERSION` saves them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fkw_crossplane::proto::{Schema, SchemaSelector};
use fkw_crossplane::value::from_json;
use serde_json::{Map, Value as Json, json};

use crate::manifest::{self, Object};

const DEFINITIONS: [&str; 2] = ["components", "schemas"];
const REFERENCE_PREFIX: &str = "#/components/schemas/";
/// References can multiply, and a request has room for far fewer schemas than this.
const MAX_INLINED: usize = 1 << 18;
const MAX_NESTING: usize = 64;

#[derive(Default)]
pub struct Schemas(Vec<Object>);

impl Schemas {
    /// From a file, or the JSON files anywhere beneath a directory.
    pub fn read(path: &Path) -> Result<Self> {
        let files = Self::paths(path)?.into_iter().filter(|path| !path.is_dir());
        let documents = files.map(|file| manifest::documents(&file)).collect::<Result<Vec<_>>>()?;
        let documents: Vec<_> = documents.into_iter().flatten().collect();
        let is_any = documents.iter().any(|document| document.get(&DEFINITIONS).is_some());
        ensure!(is_any, "{}: found no OpenAPI v3 document with components.schemas", path.display());
        Ok(Self(documents))
    }

    /// The files that [`Self::read`] reads, and the directories that it lists.
    pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let mut paths = manifest::directories(path)?;
        for directory in paths.clone() {
            let is_json = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "json");
            paths.extend(manifest::entries(&directory)?.into_iter().filter(is_json));
        }
        Ok(paths)
    }

    /// A type that no document has gets an empty answer.
    pub(super) fn find(&self, selector: &SchemaSelector) -> Result<Schema> {
        Ok(Schema { openapi_v3: self.json(selector)?.as_ref().and_then(Json::as_object).map(from_json) })
    }

    pub fn json(&self, selector: &SchemaSelector) -> Result<Option<Json>> {
        for document in &self.0 {
            let Some(Json::Object(definitions)) = document.get(&DEFINITIONS) else { continue };
            if let Some((name, _)) = definitions.iter().find(|(_, schema)| describes(schema, selector)) {
                let mut inliner = Inliner { definitions, open: Vec::new(), count: 0 };
                let place = document.place(&[DEFINITIONS[0], DEFINITIONS[1], name]);
                let schema = inliner.definition(name).with_context(|| format!("{place}: schema {name}"))?;
                return Ok(Some(schema));
            }
        }
        Ok(None)
    }
}

fn describes(schema: &Json, selector: &SchemaSelector) -> bool {
    let (group, version) = selector.api_version.split_once('/').unwrap_or(("", &selector.api_version));
    let Some([only]) = schema["x-kubernetes-group-version-kind"].as_array().map(Vec::as_slice) else {
        return false;
    };
    let is =
        |field: &str, wanted: &str| only[field].as_str().unwrap_or_default().eq_ignore_ascii_case(wanted);
    is("group", group) && is("version", version) && only["kind"] == selector.kind
}

/// Writes each reference out in its place.
struct Inliner<'a> {
    definitions: &'a Map<String, Json>,
    /// The definitions that are being written out.
    open: Vec<String>,
    count: usize,
}

impl Inliner<'_> {
    fn definition(&mut self, name: &str) -> Result<Json> {
        if self.open.iter().any(|open| open == name) {
            return Ok(json!({"type": "object"}));
        }
        let mut schema =
            self.definitions.get(name).with_context(|| format!("{name} is not defined"))?.clone();
        self.open.push(name.to_owned());
        self.inline(&mut schema)?;
        self.open.pop();
        Ok(schema)
    }

    fn inline(&mut self, schema: &mut Json) -> Result<()> {
        self.count += 1;
        ensure!(
            self.count <= MAX_INLINED && self.open.len() <= MAX_NESTING,
            "its references make it too large"
        );
        // Kubernetes wraps a reference in `allOf` to give it a description.
        let wrapped = schema["allOf"].as_array().into_iter().flatten();
        let reference = [&*schema].into_iter().chain(wrapped).find_map(|it| it["$ref"].as_str());
        if let Some(reference) = reference {
            *schema = self.definition(reference.trim_start_matches(REFERENCE_PREFIX))?;
            return Ok(());
        }
        for (key, child) in schema.as_object_mut().into_iter().flatten() {
            match (key.as_str(), child) {
                ("properties", Json::Object(all)) => all.values_mut().try_for_each(|it| self.inline(it))?,
                ("items" | "additionalProperties", child) => self.inline(child)?,
                _ => {}
            }
        }
        Ok(())
    }
}
