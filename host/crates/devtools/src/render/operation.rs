//! The parts of `render` for an Operation: its watched resource, its status, and what it would apply.

use anyhow::{Context, Result};
use fkw_crossplane::proto::ResourceSelector;
use fkw_crossplane::proto::resource_selector::Match;
use serde_json::{Value as Json, json};

use crate::edit::{set, slot};
use crate::manifest::{Object, decode};
use crate::pipeline::{Outcome, Pipeline};

/// The requirement under which a WatchOperation's steps get the resource that changed.
const WATCHED_RESOURCE: &str = "ops.crossplane.io/watched-resource";

/// Makes every step require the watched resource, in the pipeline and in the spec that is printed.
pub fn watch(watched: &Object, operation: &mut Object, pipeline: &mut Pipeline) -> Result<()> {
    let selector = ResourceSelector {
        api_version: watched.required_text(&["apiVersion"])?.to_owned(),
        kind: watched.kind().to_owned(),
        namespace: watched.parse(&["metadata", "namespace"])?,
        r#match: Some(Match::MatchName(watched.required_text(&["metadata", "name"])?.to_owned())),
    };
    for step in &mut pipeline.steps {
        step.requirements.resources.insert(WATCHED_RESOURCE.to_owned(), selector.clone());
    }
    let mut written = reference(&watched.fields.clone().into());
    written["requirementName"] = WATCHED_RESOURCE.into();
    let path = Pipeline::path_in(operation);
    let steps = operation.fields.get_mut(path[0]).and_then(|spec| slot(spec, &path[1..]).as_array_mut());
    for step in steps.into_iter().flatten() {
        match slot(step, &["requirements", "requiredResources"]) {
            Json::Array(required) => required.push(written.clone()),
            absent => *absent = json!([written]),
        }
    }
    Ok(())
}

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
        let spec = given.get(&["spec", "operationTemplate", "spec"]).or(given.get(&["spec"]));
        operation["spec"] = spec.cloned().into();
    }
    Ok([operation].into_iter().chain(resources).collect())
}

pub fn reference(resource: &Json) -> Json {
    let text = |pointer| resource.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
    let mut reference =
        json!({"apiVersion": text("/apiVersion"), "kind": text("/kind"), "name": text("/metadata/name")});
    set(&mut reference, &["namespace"], text("/metadata/namespace"));
    reference
}
