//! The annotation `krm.kcl.dev/depends-on`: withholds a new resource until others are ready.

mod graph;
mod usages;

use std::collections::BTreeSet;

use crate::annotations::DEPENDS_ON;
use crate::proto::{Condition, Ready, RunFunctionResponse, State, Status};
use crate::readiness::{self, Rules};
use crate::value::{Entries, Map, Value};
use crate::{Input, Notice, Request, observed};
use graph::Graph;

pub(crate) const CONDITION: &str = "DependenciesReady";
/// The context key that tells later steps what is withheld, and what each of those waits for.
const WAITING: &str = "krm.kcl.dev/waiting";
const WAITING_TTL_SECONDS: i64 = 10;
const MAX_SHOWN: usize = 8;

/// The names of the resources that earlier steps have withheld.
pub fn withheld_earlier(request: &Request) -> impl Iterator<Item = &str> {
    let Some(Value::Map(waiting)) = request.context().get(WAITING) else { return Entries::new().into_keys() };
    waiting.into_entries().into_keys()
}

/// The error is the text of a fatal result.
pub(crate) fn apply(
    request: &Request,
    input: &Input,
    response: &mut RunFunctionResponse,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    // A program that still waits for its required resources may have left some resources out.
    let is_final = observed::takes_effect(request, response);
    let Some(desired) = response.desired.as_mut().filter(|_| is_final) else { return Ok(()) };
    let graph = Graph::take_from(desired)?;
    if graph.0.is_empty() {
        return Ok(());
    }
    let state = &request.message().observed;
    if crate::request::composite(state).is_none() {
        return Err(format!("{DEPENDS_ON} needs an XR, since an Operation runs only once"));
    }
    let context = response.context.clone().unwrap_or_default();
    let mut context = Map::parse(&context).map_err(|fault| format!("cannot read the context: {fault}"))?;
    let mut waiting = match context.get(WAITING) {
        Some(Value::Map(earlier)) => earlier.into_entries(),
        _ => Default::default(),
    };
    waiting.retain(|name, _| !desired.resources.contains_key(*name));
    graph.check(&desired.resources.keys().map(String::as_str).chain(waiting.keys().copied()).collect())?;
    if input.order_deletion {
        usages::add(&graph, state, desired, notices)?;
    }

    let withheld = withheld(&graph, state, desired);
    for (name, blockers) in &withheld {
        desired.resources.remove(*name);
        waiting.insert(name, Value::String(blockers));
    }
    let sentences = waiting.iter().filter_map(|(name, blockers)| match blockers {
        Value::String(blockers) => Some(format!("{name} waits for {blockers}")),
        _ => None,
    });
    let message = summary(sentences.collect(), "; ");
    let is_waiting = !waiting.is_empty();
    if is_waiting {
        desired.composite.get_or_insert_default().set_ready(Ready::False);
        let ttl = response.meta.as_mut().and_then(|meta| meta.ttl.as_mut());
        // Zero is for ever.
        if let Some(ttl) = ttl.filter(|ttl| !(1..WAITING_TTL_SECONDS).contains(&ttl.seconds)) {
            ttl.seconds = WAITING_TTL_SECONDS;
        }
    }
    if !input.runs_tenants_code() && (is_waiting || context.get(WAITING).is_some()) {
        context.set(WAITING, is_waiting.then(|| Value::Map(waiting.into())));
        response.context = Some(context.encode());
    }
    let (status, reason) =
        if is_waiting { (Status::ConditionFalse, "Waiting") } else { (Status::ConditionTrue, "Available") };
    response.conditions.push(Condition {
        r#type: CONDITION.into(),
        status: status.into(),
        reason: reason.into(),
        message: is_waiting.then_some(message),
        target: None,
    });
    Ok(())
}

/// Returns each resource that has to wait, with the names that it waits for. One that exists never waits,
/// because Crossplane would delete it.
fn withheld<'a>(graph: &'a Graph, state: &Option<State>, desired: &State) -> Vec<(&'a str, String)> {
    let observed = observed::resources(state);
    let is_ready = |name: &&String| match (desired.resources.get(*name), observed.get(*name)) {
        (Some(desired), Some(observed)) => match desired.ready() {
            Ready::Unspecified => readiness::is_ready(observed.body(), Rules::Extended),
            declared => declared == Ready::True,
        },
        _ => false,
    };
    let needed: BTreeSet<_> = graph.0.values().flatten().collect();
    let ready: BTreeSet<_> = needed.into_iter().filter(is_ready).collect();
    let new = graph.0.iter().filter(|(name, _)| !observed.contains_key(*name));
    new.filter_map(|(name, needs)| {
        let blockers: Vec<_> = needs.iter().filter(|need| !ready.contains(need)).cloned().collect();
        (!blockers.is_empty()).then(|| (name.as_str(), summary(blockers, ", ")))
    })
    .collect()
}

fn summary(mut parts: Vec<String>, separator: &str) -> String {
    if parts.len() > MAX_SHOWN {
        let more = parts.split_off(MAX_SHOWN).len();
        parts.push(format!("and {more} more"));
    }
    parts.join(separator)
}
