//! The compatibility settings that might leave a step with no difference.

use anyhow::Result;
use fkw_crossplane::COMPATIBILITY_ANNOTATION;
use fkw_crossplane::proto::RunFunctionRequest;
use fkw_crossplane::value::{Map, Value, from_json, to_json};
use fkw_program::Compatibility;

pub const SETTINGS: [Compatibility; 3] =
    [Compatibility::UpToV0122, Compatibility::V0123, Compatibility::None];

/// Returns the request as it would be if its input declared `setting`.
pub fn declaring(setting: Compatibility, request: &RunFunctionRequest) -> Result<RunFunctionRequest> {
    let mut input = to_json(Value::Map(Map::parse(request.input.as_deref().unwrap_or_default())?));
    let annotations = ["metadata", "annotations"].into_iter().try_fold(&mut input, |object, key| {
        Some(object.as_object_mut()?.entry(key).or_insert_with(|| serde_json::json!({})))
    });
    if let Some(annotations) = annotations.and_then(serde_json::Value::as_object_mut) {
        annotations.insert(COMPATIBILITY_ANNOTATION.to_owned(), setting.to_string().into());
    }
    Ok(RunFunctionRequest { input: input.as_object().map(from_json), ..request.clone() })
}

pub fn advice(settings: &[Compatibility]) -> Option<String> {
    let values = settings.iter().map(Compatibility::to_string).collect::<Vec<_>>().join(" or ");
    (!values.is_empty()).then(|| {
        format!("the annotation {COMPATIBILITY_ANNOTATION}: {values} on the input leaves no difference")
    })
}
