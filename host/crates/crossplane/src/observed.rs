//! The composed resources that exist, and which of them a response would have Crossplane delete.

use std::collections::BTreeMap;

use crate::Request;
use crate::proto::{Resource, RunFunctionResponse, State};

pub(crate) fn resources(state: &Option<State>) -> &BTreeMap<String, Resource> {
    static NONE: BTreeMap<String, Resource> = BTreeMap::new();
    state.as_ref().map_or(&NONE, |state| &state.resources)
}

/// Whether Crossplane goes on with this response. It does not after a fatal result, nor if it first has
/// to fetch something and call again.
pub(crate) fn takes_effect(request: &Request, response: &RunFunctionResponse) -> bool {
    response.fatal_message().is_none() && request.has_all_required_by(response)
}

/// The names of the observed resources that the response leaves out. A later step may still add them.
pub(crate) fn undesired<'a>(
    request: &'a Request,
    response: &RunFunctionResponse,
) -> impl Iterator<Item = &'a String> {
    // Both are in order, so one pass over each is enough.
    let mut desired = resources(&response.desired).keys().peekable();
    resources(&request.message().observed).keys().filter(move |&name| {
        while desired.next_if(|&other| other < name).is_some() {}
        desired.next_if_eq(&name).is_none()
    })
}
