//! `Conditions` and `Events`: what a program tells the XR's users.

use std::collections::BTreeSet;

use super::body;
use crate::decode::{Decode, Fields, Mistake};
use crate::proto::{self, RunFunctionResponse, Severity, Status};
use crate::value::{Map, Value};

/// The conditions that Crossplane sets itself.
const RESERVED_CONDITIONS: [&str; 3] = ["Ready", "Synced", "Healthy"];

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
