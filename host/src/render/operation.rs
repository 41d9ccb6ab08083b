//! The documents for an Operation: its status, and the resources that it would apply.

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use crate::manifest::{Object, decode};
use crate::pipeline::Outcome;

/// A CronOperation or a WatchOperation is shown as the Operation that it would make.
pub fn documents(given: &Object, outcome: &Outcome, with_spec: bool) -> Result<Vec<Json>> {
    let template = given.part(&["spec", "operationTemplate"])?;
    let template = template.as_ref().unwrap_or(given);
    let mut metadata = template.part(&["metadata"])?.map(|metadata| metadata.fields).unwrap_or_default();
    metadata.extend(given.get(&["metadata", "name"]).map(|name| ("name".to_owned(), name.clone())));

    let resources = outcome.desired.resources.iter();
    let resources =
        resources.map(|(name, it)| decode(it.body()).with_context(|| format!("desired resource {name:?}")));
    let resources = resources.collect::<Result<Vec<_>>>()?;
    let outputs = outcome.outputs.iter().map(|(step, output)| {
        let output = decode(output).with_context(|| format!("the output of step {step:?}"))?;
        Ok(json!({"step": step, "output": output}))
    });
    let mut operation = json!({
        "apiVersion": given.api_version(),
        "kind": "Operation",
        "metadata": metadata,
        "status": {
            "appliedResourceRefs": resources.iter().map(reference).collect::<Json>(),
            "pipeline": outputs.collect::<Result<Json>>()?,
        },
    });
    if with_spec {
        operation["spec"] = template.fields["spec"].clone();
    }
    Ok([operation].into_iter().chain(resources).collect())
}

fn reference(resource: &Json) -> Json {
    let text = |pointer| resource.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
    let mut reference =
        json!({"apiVersion": text("/apiVersion"), "kind": text("/kind"), "name": text("/metadata/name")});
    if let namespace = text("/metadata/namespace")
        && !namespace.is_empty()
    {
        reference["namespace"] = namespace.into();
    }
    reference
}
