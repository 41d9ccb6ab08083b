//! Documents that are instructions, not resources.

mod connection_details;
mod reports;
mod requirements;

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::decode::{Decode, Fields, Mistake, closest};
use crate::proto::{Ready, Requirements, RunFunctionResponse};
use crate::value::{Entries, Map, Value, deep_merge};
use crate::{Notice, annotations};
use reports::Reports;

pub(super) const API_VERSION: &str = "meta.krm.kcl.dev/v1alpha1";
/// For the message about an unknown kind. `Meta::add` handles each.
const KINDS: [&str; 10] = [
    "CompositeConnectionDetails",
    "CompositeReadiness",
    "Conditions",
    "Context",
    "Events",
    "ExtraResources",
    "Output",
    "RequiredResources",
    "RequiredSchemas",
    "TTL",
];

#[derive(Default)]
pub(super) struct Meta<'a> {
    pub connection_details: BTreeMap<String, Bytes>,
    pub context: Entries<'a>,
    pub output: Option<Map<'a>>,
    /// Of the XR.
    pub ready: Option<Ready>,
    pub ttl: Option<Ttl>,
    requirements: Requirements,
    reports: Reports<'a>,
}

impl<'a> Meta<'a> {
    pub fn add(&mut self, kind: &str, document: Map<'a>, notices: &mut Vec<Notice>) -> Result<(), String> {
        match kind {
            "CompositeConnectionDetails" => connection_details::add(document, &mut self.connection_details)?,
            "CompositeReadiness" => self.ready = Some(body(document, "ready", "composite readiness")?),
            "Conditions" => self.reports.add_conditions(document)?,
            "Context" => match body::<Option<Map<'a>>>(document, "data", "context resource")? {
                Some(data) => self.context.extend(data.into_entries()),
                None => self.context.clear(),
            },
            "Events" => self.reports.add_events(document)?,
            "ExtraResources" => requirements::add_extra_resources(document, &mut self.requirements, notices)?,
            "Output" => deep_merge(self.output.get_or_insert_default(), body(document, "data", "output")?),
            "RequiredResources" => requirements::add_resources(document, &mut self.requirements, notices)?,
            "RequiredSchemas" => requirements::add_schemas(document, &mut self.requirements)?,
            "TTL" => self.ttl = Ttl::sooner(self.ttl, body(document, "seconds", "TTL")?),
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

    /// Moves the requirements, conditions and events into the response, up to the first that is bad.
    /// `Desired::into_response` writes the other fields.
    pub fn report(&mut self, response: &mut RunFunctionResponse) -> Result<(), String> {
        let requirements = std::mem::take(&mut self.requirements);
        response.requirements = (requirements != Requirements::default()).then_some(requirements);
        self.reports.move_into(response)
    }
}

fn body<'a, T: Decode<'a>>(document: Map<'a>, field: &'static str, what: &str) -> Result<T, String> {
    Fields::from(document).require(field).map_err(|mistake| format!("cannot get {what}: {mistake}"))
}

/// A boolean, or what the ready annotation may be.
impl Decode<'_> for Ready {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        const WANTED: &str = r#"a boolean, "True", "False" or "Unspecified""#;
        match value {
            Value::Bool(true) => Ok(Self::True),
            Value::Bool(false) => Ok(Self::False),
            Value::String(name) => annotations::ready_named(name)
                .ok_or_else(|| Mistake::new(format!("expected {WANTED}, found {name:?}"))),
            other => Err(Mistake::expected(WANTED, &other)),
        }
    }
}

/// How long Crossplane waits before it calls again, if nothing changes. Zero is for ever.
#[derive(Clone, Copy, Default)]
pub(super) struct Ttl {
    pub seconds: u32,
}

impl Ttl {
    /// Crossplane chooses among a pipeline's steps in the same way.
    fn sooner(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min_by_key(|ttl| (ttl.seconds == 0, ttl.seconds))
    }
}

impl Decode<'_> for Ttl {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let number = f64::decode(value)?;
        let seconds = number as u32;
        if f64::from(seconds) != number {
            return Err(Mistake::new(format!(
                "expected a whole number from 0 to {}, found {number}",
                u32::MAX
            )));
        }
        Ok(Self { seconds })
    }
}
