//! The schemas that CRDs and XRDs define.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use fkw_program::Place;
use serde_json::{Value as Json, json};

use crate::edit::{merge, slot};
use crate::manifest::{self, Object};

/// The fields that Crossplane adds to an XRD's schema.
static ADDED: LazyLock<Json> = LazyLock::new(|| {
    manifest::parse_value("crossplane.yaml", include_str!("definition/crossplane.yaml"))
        .expect("the file is valid")
});

/// One version of one kind.
pub struct Definition {
    pub group: String,
    pub version: String,
    pub kind: String,
    /// OpenAPI v3, as a CRD holds it.
    pub schema: Json,
    pub place: Place,
}

pub fn is_xrd(object: &Object) -> bool {
    object.is("apiextensions.crossplane.io", "CompositeResourceDefinition")
}

/// Whether an XRD's XRs keep Crossplane's own fields in `spec`, and not in `spec.crossplane`.
pub fn is_legacy(xrd: &Object) -> bool {
    match xrd.text(&["spec", "scope"]) {
        "" => xrd.api_version().ends_with("/v1"),
        scope => scope == "LegacyCluster",
    }
}

impl Definition {
    /// Returns every version of a CRD, or of an XRD and its claim. Any other object defines nothing.
    pub fn all_in(object: &Object) -> Result<Vec<Self>> {
        if !is_xrd(object) && !object.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            return Ok(Vec::new());
        }
        let own_fields = is_xrd(object).then(|| if is_legacy(object) { "legacy" } else { "modern" });
        let mut kinds = vec![(object.required_text(&["spec", "names", "kind"])?, own_fields)];
        kinds.extend(
            object
                .get(&["spec", "claimNames", "kind"])
                .and_then(Json::as_str)
                .map(|kind| (kind, Some("claim"))),
        );
        let Some(Json::Array(versions)) = object.get(&["spec", "versions"]) else {
            bail!("{}: spec.versions must be a list", object.place(&["spec", "versions"]))
        };
        let mut definitions = Vec::new();
        for (index, version) in versions.iter().enumerate() {
            let path = ["spec", "versions", &index.to_string(), "name"];
            for &(kind, added) in &kinds {
                let mut schema = version["schema"]["openAPIV3Schema"].clone();
                if let Some(added) = added.filter(|_| !schema.is_null()) {
                    add_fields(&mut schema, added);
                }
                close_objects(&mut schema);
                definitions.push(Self {
                    group: object.required_text(&["spec", "group"])?.to_owned(),
                    version: object.required_text(&path)?.to_owned(),
                    kind: kind.to_owned(),
                    schema,
                    place: object.place(&path),
                });
            }
        }
        Ok(definitions)
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }
}

/// In a CRD, unlike in other OpenAPI documents, an object that lists no properties may have none.
fn close_objects(schema: &mut Json) {
    let Json::Object(keywords) = schema else { return };
    if keywords.get("type").is_some_and(|it| it == "object") {
        keywords.entry("properties").or_insert(json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(all)) => all.values_mut().for_each(close_objects),
            ("items" | "additionalProperties", inner) => close_objects(inner),
            _ => {}
        }
    }
}

fn add_fields(schema: &mut Json, variant: &str) {
    for (part, added) in [("spec", variant), ("status", "status")] {
        merge(slot(schema, &["properties", part]), json!({"type": "object", "properties": ADDED[added]}));
    }
}
