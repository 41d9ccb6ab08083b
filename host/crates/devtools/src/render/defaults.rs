//! Fills in an XR's defaults from its XRD, as the API server would.

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use crate::definition::is_legacy;
use crate::manifest::Object;

const UPDATE_POLICY: &str = "compositionUpdatePolicy";

/// `origin` names the file of the XRDs.
pub fn apply(xr: &mut Object, xrds: &[Object], origin: &str) -> Result<()> {
    let (group, version) = xr.api_version().rsplit_once('/').unwrap_or_default();
    let defines_it = |xrd: &&Object| {
        (xrd.text(&["spec", "group"]), xrd.text(&["spec", "names", "kind"])) == (group, xr.kind())
    };
    let xrd = xrds.iter().find(defines_it);
    let xrd = xrd.with_context(|| format!("{origin}: found no XRD for kind {} of {group}", xr.kind()))?;
    let served = xrd.list(&["spec", "versions"])?.into_iter().find(|it| it.text(&["name"]) == version);
    let served = served
        .with_context(|| format!("{}: the XRD has no version {version}", xrd.place(&["spec", "versions"])))?;

    // Crossplane keeps only the properties of these two, so neither has a default of its own.
    let properties = |field| served.get(&["schema", "openAPIV3Schema", "properties", field, "properties"]);
    for field in ["spec", "status"] {
        if let Some(value) = xr.fields.get_mut(field) {
            fill(value, &json!({"properties": properties(field)}));
        }
    }
    if let Some(spec) = xr.fields.get_mut("spec") {
        let own = json!({"properties": {UPDATE_POLICY: {"default": xrd.get(&["spec", "defaultCompositionUpdatePolicy"])}}});
        fill(spec, &if is_legacy(xrd) { own } else { json!({"properties": {"crossplane": own}}) });
    }
    Ok(())
}

/// A missing field gets its default, and so does a null that is not allowed. Defaults get their own in turn.
pub fn fill(value: &mut Json, schema: &Json) {
    if value.is_null() && schema["nullable"] != true {
        *value = schema["default"].clone();
    }
    match value {
        Json::Object(fields) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if !fields.contains_key(name) && !property["default"].is_null() {
                    fields.insert(name.clone(), property["default"].clone());
                }
            }
            for (name, field) in fields {
                fill(field, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]));
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| fill(item, &schema["items"])),
        _ => {}
    }
}
