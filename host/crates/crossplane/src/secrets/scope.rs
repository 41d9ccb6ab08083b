//! Which Secrets a program may require.
//!
//! Crossplane fetches a requirement with its own rights, which cover every namespace. This does not limit
//! what the step itself declares, nor the program of an XR that belongs to no namespace.

use crate::proto::{ResourceSelector, RunFunctionResponse};
use crate::{Request, Settings};

const FLAG: &str = "--allow-secret-namespace";
const ALL_NAMESPACES: &str = "*";

/// Fails if a selector reaches Secrets outside the XR's namespace and those that the operator allows.
pub(crate) fn check(
    request: &Request,
    settings: &Settings,
    response: &RunFunctionResponse,
    is_exempt: &dyn Fn(&ResourceSelector) -> bool,
) -> Result<(), String> {
    let Some(wanted) = &response.requirements else { return Ok(()) };
    let allowed = &settings.secret_namespaces;
    let selectors = wanted.resources.iter().chain(&wanted.extra_resources);
    let mut selectors =
        selectors.filter(|(_, selector)| selects_secrets(selector) && !is_exempt(selector)).peekable();
    if selectors.peek().is_none() || allowed.contains(ALL_NAMESPACES) {
        return Ok(());
    }
    let Some(own) = request.namespace() else { return Ok(()) };
    selectors.try_for_each(|(key, selector)| match selector.namespace.as_deref() {
        Some(namespace) if namespace == own || allowed.contains(namespace) => Ok(()),
        Some(namespace) => Err(format!(
            "the requirement {key:?} asks for Secrets of the namespace {namespace:?}, but this XR may read \
             only those of {own:?}; the operator can allow it with {FLAG} {}",
            namespace.escape_debug()
        )),
        None => Err(format!(
            "the requirement {key:?} asks for Secrets of every namespace, but this XR may read only those \
             of {own:?}; set `namespace` in the selector, or the operator can allow it with {FLAG} '*'"
        )),
    })
}

/// Kubernetes' clients also resolve a kind in lower case, and a list's kind to that of its items.
fn selects_secrets(selector: &ResourceSelector) -> bool {
    let group = selector.api_version.split_once('/').map_or("", |(group, _)| group);
    matches!(group, "" | "core") && selector.kind.to_ascii_lowercase().trim_end_matches("list") == "secret"
}
