//! Documents that are instructions, not resources. Their unknown fields are ignored.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;

use crate::Notice;
use crate::decode::{Decode, Fields, Mistake, closest};
use crate::proto::resource_selector::Match;
use crate::proto::{
    self, MatchLabels, Requirements, ResourceSelector, RunFunctionResponse, Severity, Status,
};
use crate::value::{Entries, Map, Value};

pub(super) const API_VERSION: &str = "meta.krm.kcl.dev/v1alpha1";
const KINDS: [&str; 6] =
    ["CompositeConnectionDetails", "Conditions", "Context", "Events", "ExtraResources", "RequiredResources"];
/// The conditions that Crossplane sets itself.
const RESERVED_CONDITIONS: [&str; 3] = ["Ready", "Synced", "Healthy"];

#[derive(Default)]
pub(super) struct Meta<'a> {
    pub connection_details: BTreeMap<String, Bytes>,
    pub context: Entries<'a>,
    requirements: Requirements,
    conditions: Vec<Targeted<Condition<'a>>>,
    events: Vec<Targeted<Event<'a>>>,
}

impl<'a> Meta<'a> {
    pub fn add(&mut self, kind: &str, document: Map<'a>, notices: &mut Vec<Notice>) -> Result<(), String> {
        match kind {
            "CompositeConnectionDetails" => self.add_connection_details(&document, notices),
            "Conditions" => self.conditions.append(&mut body(document, "conditions", "condition resources")?),
            "Events" => self.events.append(&mut body(document, "events", "event resources")?),
            "Context" => match body::<Option<Map<'a>>>(document, "data", "context resource")? {
                Some(data) => self.context.extend(data.into_entries()),
                None => self.context.clear(),
            },
            "ExtraResources" => EXTRA.add(document, &mut self.requirements.extra_resources)?,
            "RequiredResources" => REQUIRED.add(document, &mut self.requirements.resources)?,
            _ => {
                let advice = match closest(kind, KINDS) {
                    Some(meant) => format!("did you mean {meant:?}?"),
                    None => format!("must be one of {}", KINDS.join(", ")),
                };
                return Err(format!("invalid kind {kind:?} for apiVersion {API_VERSION:?} - {advice}"));
            }
        }
        Ok(())
    }

    /// A bad value is not fatal, because programs give `None` until a resource has been observed.
    fn add_connection_details(&mut self, document: &Map<'a>, notices: &mut Vec<Notice>) {
        let Some(Value::Map(data)) = document.get("data") else { return };
        let mut details = Vec::new();
        for (key, value) in data.into_entries() {
            let Value::String(text) = value else {
                return notices.push(Notice::DetailNotText(key.to_owned()));
            };
            details.push((key, text));
        }
        for (key, text) in details {
            let (secret, is_whole) = decode_base64_prefix(text);
            if !is_whole {
                notices.push(Notice::DetailNotBase64(key.to_owned()));
            }
            self.connection_details.insert(key.to_owned(), secret.into());
        }
    }

    /// Moves the requirements, conditions and events into the response, up to the first that is bad.
    pub fn report(&mut self, response: &mut RunFunctionResponse) -> Result<(), String> {
        let requirements = std::mem::take(&mut self.requirements);
        response.requirements = (requirements != Requirements::default()).then_some(requirements);

        let mut seen = BTreeSet::new();
        for Targeted { target, force, body: condition } in self.conditions.drain(..) {
            let kind = condition.kind;
            if RESERVED_CONDITIONS.contains(&kind) {
                return Err(format!(
                    "cannot set ClaimCondition type: {kind} is a reserved Crossplane Condition"
                ));
            }
            if seen.insert(kind) || force {
                response.conditions.push(condition.into_message(target));
            }
        }
        for Targeted { target, body: event, .. } in self.events.drain(..) {
            response.results.push(event.into_message(target)?);
        }
        Ok(())
    }
}

fn body<'a, T: Decode<'a>>(document: Map<'a>, field: &'static str, what: &str) -> Result<T, String> {
    Fields::from(document).require(field).map_err(|mistake| format!("cannot get {what}: {mistake}"))
}

/// Decodes up to the first group of four that is not base64, and says whether that was all.
fn decode_base64_prefix(text: &str) -> (Vec<u8>, bool) {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let text: Vec<u8> = text.bytes().filter(|byte| !b"\r\n".contains(byte)).collect();
    let symbols = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
    let end = match (symbols % 4, &text[symbols..]) {
        (2, [b'=', b'=', ..]) => symbols + 2,
        (3, [b'=', ..]) => symbols + 1,
        (partial, _) => symbols - partial,
    };
    (ENGINE.decode(&text[..end]).unwrap_or_default(), end == text.len())
}

/// How one of the two kinds of requirement is spelt.
struct Spelling {
    adjective: &'static str,
    name: &'static str,
    namespace: &'static str,
}

const REQUIRED: Spelling = Spelling { adjective: "required", name: "name", namespace: "namespace" };
const EXTRA: Spelling = Spelling { adjective: "extra", name: "matchName", namespace: "matchNamespace" };

impl Spelling {
    fn add(
        &self,
        document: Map<'_>,
        selectors: &mut BTreeMap<String, ResourceSelector>,
    ) -> Result<(), String> {
        let what = format!("{} resources requirements", self.adjective);
        for (key, fields) in body::<BTreeMap<String, Fields<'_>>>(document, "requirements", &what)? {
            let selector = self.selector(fields).map_err(|mistake| {
                format!("cannot get {what}: {}", mistake.under_key(&key).under_key("requirements"))
            })?;
            if selectors.contains_key(&key) {
                return Err(format!("duplicate {} resource key {key:?}", self.adjective));
            }
            selectors.insert(key, selector);
        }
        Ok(())
    }

    fn selector(&self, mut fields: Fields<'_>) -> Result<ResourceSelector, Mistake> {
        let name: String = fields.take(self.name)?;
        let namespace: String = fields.take(self.namespace)?;
        let labels = MatchLabels { labels: fields.take("matchLabels")? };
        Ok(ResourceSelector {
            api_version: fields.take("apiVersion")?,
            kind: fields.take("kind")?,
            namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
            r#match: Some(if name.is_empty() { Match::MatchLabels(labels) } else { Match::MatchName(name) }),
        })
    }
}

/// A condition or an event, with whom it is for.
struct Targeted<T> {
    target: proto::Target,
    /// Whether a condition is added even after another of its type.
    force: bool,
    body: T,
}

impl<T: Default> Default for Targeted<T> {
    fn default() -> Self {
        Self { target: proto::Target::Composite, force: false, body: T::default() }
    }
}

fn take_target(fields: &mut Fields<'_>) -> Result<proto::Target, Mistake> {
    Ok(match fields.take("target")? {
        "CompositeAndClaim" => proto::Target::CompositeAndClaim,
        _ => proto::Target::Composite,
    })
}

impl<'a> Decode<'a> for Targeted<Condition<'a>> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let target = take_target(&mut fields)?;
        Ok(Self { target, force: fields.take("force")?, body: fields.take("condition")? })
    }
}

impl<'a> Decode<'a> for Targeted<Event<'a>> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        Ok(Self { target: take_target(&mut fields)?, force: false, body: fields.take("event")? })
    }
}

#[derive(Default)]
struct Condition<'a> {
    kind: &'a str,
    status: &'a str,
    reason: String,
    message: Option<String>,
}

impl<'a> Decode<'a> for Condition<'a> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        Ok(Self {
            kind: fields.take("type")?,
            status: fields.take("status")?,
            reason: fields.take("reason")?,
            message: fields.take("message")?,
        })
    }
}

impl Condition<'_> {
    fn into_message(self, target: proto::Target) -> proto::Condition {
        let status = match self.status {
            "True" => Status::ConditionTrue,
            "False" => Status::ConditionFalse,
            _ => Status::ConditionUnknown,
        };
        proto::Condition {
            r#type: self.kind.to_owned(),
            status: status.into(),
            reason: self.reason,
            message: self.message,
            target: Some(target.into()),
        }
    }
}

#[derive(Default)]
struct Event<'a> {
    kind: Option<&'a str>,
    reason: Option<String>,
    message: String,
}

impl<'a> Decode<'a> for Event<'a> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        Ok(Self {
            kind: fields.take("type")?,
            reason: fields.take("reason")?,
            message: fields.take("message")?,
        })
    }
}

impl Event<'_> {
    fn into_message(self, target: proto::Target) -> Result<proto::Result, String> {
        let severity = match self.kind {
            None | Some("Normal") => Severity::Normal,
            Some("Warning") => Severity::Warning,
            Some(other) => return Err(format!("invalid type {other}, must be one of [Normal, Warning]")),
        };
        let Self { reason, message, .. } = self;
        Ok(proto::Result { severity: severity.into(), message, reason, target: Some(target.into()) })
    }
}
