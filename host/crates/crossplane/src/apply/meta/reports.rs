//! `Conditions` and `Events`: what a program tells the XR's users.

use std::collections::BTreeSet;

use super::body;
use crate::decode::{Decode, Fields, Mistake, advice};
use crate::proto::{self, RunFunctionResponse, Severity, Status};
use crate::value::{Map, Value};

/// The conditions that Crossplane sets itself.
const RESERVED_CONDITIONS: [&str; 3] = ["Ready", "Synced", "Healthy"];
/// Other fields are ignored unless they look misspelt, since a condition is often copied from a resource.
const CONDITION_FIELDS: [&str; 4] = ["type", "status", "reason", "message"];
const EVENT_FIELDS: [&str; 3] = ["type", "reason", "message"];

#[derive(Default)]
pub(super) struct Reports<'a> {
    conditions: Vec<Targeted<Condition<'a>>>,
    events: Vec<Targeted<Event<'a>>>,
}

impl<'a> Reports<'a> {
    pub fn add_conditions(&mut self, document: Map<'a>) -> Result<(), String> {
        self.conditions.append(&mut body(document, "conditions", "condition resources")?);
        Ok(())
    }

    pub fn add_events(&mut self, document: Map<'a>) -> Result<(), String> {
        self.events.append(&mut body(document, "events", "event resources")?);
        Ok(())
    }

    /// Stops at the first that is bad.
    pub fn move_into(&mut self, response: &mut RunFunctionResponse) -> Result<(), String> {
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

impl<'a, T: Decode<'a>> Targeted<T> {
    /// `known` are the fields of the body, which is under `field`.
    fn read(value: Value<'a>, field: &'static str, known: &[&'static str]) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let absent = fields.absent(known);
        if let Some(misplaced) = known.iter().find(|name| !absent.contains(name)) {
            return Err(Mistake::new(format!("unknown field {misplaced:?}; it belongs under {field}")));
        }
        let target = match fields.take("target")? {
            "" | "Composite" => proto::Target::Composite,
            "CompositeAndClaim" => proto::Target::CompositeAndClaim,
            other => {
                let advice = advice(other, "targets", &["Composite", "CompositeAndClaim"]);
                return Err(Mistake::new(format!("unknown target {other:?}; {advice}")).under_key("target"));
            }
        };
        let targeted = Self { target, force: fields.take("force")?, body: fields.take(field)? };
        fields.refuse_others().map(|()| targeted)
    }
}

impl<'a> Decode<'a> for Targeted<Condition<'a>> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        Self::read(value, "condition", &CONDITION_FIELDS)
    }
}

impl<'a> Decode<'a> for Targeted<Event<'a>> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        Self::read(value, "event", &EVENT_FIELDS)
    }
}

#[derive(Default)]
struct Condition<'a> {
    kind: &'a str,
    status: Status,
    reason: String,
    message: Option<String>,
}

impl<'a> Decode<'a> for Condition<'a> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let mut fields = Fields::decode(value)?;
        let absent = fields.absent(&CONDITION_FIELDS);
        let condition = Self {
            kind: fields.take("type")?,
            status: fields.take("status")?,
            reason: fields.take("reason")?,
            message: fields.take("message")?,
        };
        fields.refuse_misspelt(&absent).map(|()| condition)
    }
}

impl Decode<'_> for Status {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        let word = <&str>::decode(value)?;
        for (name, status) in [("True", Self::ConditionTrue), ("False", Self::ConditionFalse)] {
            if word == name {
                return Ok(status);
            } else if word.eq_ignore_ascii_case(name) {
                return Err(Mistake::new(format!("{word:?} would mean Unknown; write {name:?}")));
            }
        }
        Ok(Self::ConditionUnknown)
    }
}

impl Condition<'_> {
    fn into_message(self, target: proto::Target) -> proto::Condition {
        let status = match self.status {
            Status::ConditionUnspecified => Status::ConditionUnknown,
            status => status,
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
        let absent = fields.absent(&EVENT_FIELDS);
        let event = Self {
            kind: fields.take("type")?,
            reason: fields.take("reason")?,
            message: fields.take("message")?,
        };
        fields.refuse_misspelt(&absent).map(|()| event)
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
