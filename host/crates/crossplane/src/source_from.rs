//! `spec.sourceFrom`: a program that lies in the cluster.

mod config_map;
mod view;

use crate::Input;
use crate::decode::{Decode, Fields, Mistake};
use crate::value::{Map, Value};
pub use view::{Lookup, View};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceFrom {
    /// The Composition's author chose it.
    ConfigMap { namespace: String, name: String },
    /// This field of the XR names a ConfigMap in the XR's namespace.
    NameField(String),
    /// This field of the XR holds the code.
    Field(String),
}

impl SourceFrom {
    /// The field by which the tenant chooses the code, if the tenant does.
    pub(crate) fn tenants_field(&self) -> Option<&str> {
        match self {
            Self::ConfigMap { .. } => None,
            Self::NameField(path) | Self::Field(path) => Some(path),
        }
    }
}

/// `spec.sourceFrom` as it is written.
#[derive(Debug, Default)]
pub(crate) struct Written {
    config_map: Option<WrittenConfigMap>,
    field: Option<String>,
}

#[derive(Debug, Default)]
struct WrittenConfigMap {
    name: Option<String>,
    namespace: Option<String>,
    name_field: Option<String>,
}

impl Decode<'_> for Written {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let written = Self { config_map: fields.take("configMap")?, field: fields.take("field")? };
        fields.refuse_others().map(|()| written)
    }
}

impl Decode<'_> for WrittenConfigMap {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let (name, namespace) = (fields.take("name")?, fields.take("namespace")?);
        let written = Self { name, namespace, name_field: fields.take("nameField")? };
        fields.refuse_others().map(|()| written)
    }
}

impl Written {
    /// Checks it against the rest of its input.
    pub fn check(self, input: &Input) -> Result<SourceFrom, String> {
        let from = match (self.config_map, self.field) {
            (Some(config_map), None) => config_map.check()?,
            (None, Some(path)) => SourceFrom::Field(field_path(path)?),
            _ => return Err("expected either configMap or field".into()),
        };
        if !input.source.is_empty() {
            Err("source and sourceFrom are both set; keep one".into())
        } else if from.tenants_field().is_some() && !input.step_credentials.is_empty() {
            Err("a tenant's code is given no credentials; remove spec.stepCredentials".into())
        } else {
            Ok(from)
        }
    }
}

impl WrittenConfigMap {
    fn check(self) -> Result<SourceFrom, String> {
        match (self.name, self.namespace, self.name_field) {
            (Some(name), Some(namespace), None) => {
                if let Some(text) = [&name, &namespace].into_iter().find(|it| !is_name(it)) {
                    return Err(format!("{text:?} is not a valid name"));
                }
                Ok(SourceFrom::ConfigMap { namespace, name })
            }
            (None, None, Some(path)) => field_path(path).map(SourceFrom::NameField),
            _ => Err("expected configMap to have name and namespace, or nameField alone".into()),
        }
    }
}

fn field_path(path: String) -> Result<String, String> {
    if path.split('.').any(|key| key.is_empty() || key.contains(['[', ']'])) {
        return Err(format!("expected keys joined by dots, such as spec.code, found {path:?}"));
    }
    Ok(path)
}

/// An absent field is an error: to run nothing would delete what the code has composed.
fn text_at<'a>(xr: &Map<'a>, path: &str) -> Result<&'a str, String> {
    match xr.at(&path.split('.').collect::<Vec<_>>()).unwrap_or_default() {
        Value::String("") | Value::Null => Err(format!("the XR's {path} is not set")),
        Value::String(text) => Ok(text),
        other => Err(format!("the XR's {path} is {}, not a string", other.describe())),
    }
}

/// Whether Kubernetes might allow an object this name.
fn is_name(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}
