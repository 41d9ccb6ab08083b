//! Stops a call that would delete or change what an older function-kcl release evidently made.
//!
//! It is for a call that declares no compatibility and meets a difference between releases. The caller
//! runs the program again as each release that differs, and passes both responses to [`check`].

mod fields;

use std::fmt;

use fkw_program::Compatibility;

use crate::input::COMPATIBILITY_ANNOTATION;
use crate::proto::{Resource, RunFunctionResponse};
use crate::request::composite;
use crate::{Request, observed};

/// How many differences a message names.
const MAX_DIFFERENCES: usize = 3;

/// A point at which the default's run could have got another value from an older release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The switch, as the migration page names it.
    pub name: String,
    /// Such as `prog.k:3`. A switch that is met while the result is written has none.
    pub place: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.place.iter().try_for_each(|place| write!(formatter, " at {place}"))
    }
}

/// If false, the XR is new and no older release needs to run.
pub fn has_observed_resources(request: &Request) -> bool {
    !observed::resources(&request.message().observed).is_empty()
}

/// Whether [`check`] can fail for this response of the default: the XR has observed resources, and
/// Crossplane would act on the response.
pub fn applies(request: &Request, default: &RunFunctionResponse) -> bool {
    has_observed_resources(request) && observed::takes_effect(request, default)
}

/// `older` is the response under `release`, and `differences` are those that concern that release.
///
/// The error is the text of a fatal result. It quotes no value of a resource.
pub fn check(
    request: &Request,
    default: &RunFunctionResponse,
    older: &RunFunctionResponse,
    release: Compatibility,
    differences: &[Difference],
) -> Result<(), String> {
    // A release on which the program fails has made nothing.
    if !applies(request, default) || older.fatal_message().is_some() {
        return Ok(());
    }
    let Some(loss) = deletion(request, default, older).or_else(|| change(request, default, older)) else {
        return Ok(());
    };
    Err(format!(
        "{loss}: it is as function-kcl {release} renders it, and this program's result depends on the \
         release{}. To keep it, add `{COMPATIBILITY_ANNOTATION}: {release}` to the input's metadata.annotations; \
         to accept the change, add `{COMPATIBILITY_ANNOTATION}: none`",
        summary(differences)
    ))
}

fn deletion(request: &Request, default: &RunFunctionResponse, older: &RunFunctionResponse) -> Option<String> {
    let older = observed::resources(&older.desired);
    let mut names = observed::undesired(request, default).filter(|name| older.contains_key(*name));
    let first = names.next()?;
    Some(match names.count() {
        0 => format!("the observed resource {first:?} would be deleted"),
        more => format!("the observed resource {first:?} would be deleted, with {more} more"),
    })
}

fn change(request: &Request, default: &RunFunctionResponse, older: &RunFunctionResponse) -> Option<String> {
    let states = [&request.message().observed, &default.desired, &older.desired];
    let [observed, by_default, by_older] = states.map(observed::resources);
    let composed = observed.iter().find_map(|(name, observed)| {
        let field = fields::of_composed(observed, by_default.get(name)?, by_older.get(name)?)?;
        Some(format!("the field {field} of the observed resource {name:?} would change"))
    });
    composed.or_else(|| {
        let [observed, default, older] = states.map(composite);
        xr_change(observed?, default?, older?)
    })
}

fn xr_change(observed: &Resource, default: &Resource, older: &Resource) -> Option<String> {
    if let Some(field) = fields::of_xr(observed, default, older) {
        return Some(format!("the field {field} of the XR would change"));
    }
    let (key, _) = older.connection_details.iter().find(|&(key, value)| {
        observed.connection_details.get(key) == Some(value)
            && default.connection_details.get(key) != Some(value)
    })?;
    Some(format!("the connection detail {key:?} of the XR would change"))
}

fn summary(differences: &[Difference]) -> String {
    let mut parts: Vec<_> = differences.iter().take(MAX_DIFFERENCES).map(Difference::to_string).collect();
    if differences.len() > MAX_DIFFERENCES {
        parts.push(format!("and {} more", differences.len() - MAX_DIFFERENCES));
    }
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}
