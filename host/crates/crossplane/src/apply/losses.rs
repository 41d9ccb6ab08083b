//! Outputs with which function-kcl would lose a resource and say nothing. Each error names the fix.

use super::kind::Kind;
use crate::annotations::NAME;
use crate::proto::RunFunctionResponse;
use crate::value::Map;
use crate::{Input, Notice, Request, Target, observed};

/// A composed resource that lacks a kind or a name, and so cannot be what its author meant.
pub(super) struct Incomplete<'a> {
    index: usize,
    kind: Kind<'a>,
}

impl<'a> Incomplete<'a> {
    pub fn of(index: usize, name: &str, kind: Kind<'a>) -> Option<Self> {
        (name.is_empty() || kind.name.is_empty()).then_some(Self { index, kind })
    }
}

/// Fails if an observed resource would be deleted, and a mistake in this step is the likely cause.
pub(super) fn check_deletions(
    request: &Request,
    input: &Input,
    response: &RunFunctionResponse,
    incomplete: Option<Incomplete<'_>>,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    let has_unused_bases =
        !input.resources.is_empty() && matches!(input.target, Target::Default | Target::Resources);
    if has_unused_bases {
        notices.push(Notice::UnusedBases);
    }
    if incomplete.is_none() && !has_unused_bases || !observed::takes_effect(request, response) {
        return Ok(());
    }
    if let Some(incomplete) = incomplete
        && let Some(name) = observed::undesired(request, response).next()
    {
        let (cause, fix) = explain(incomplete, notices);
        return Err(format!("{cause}, and the observed resource {name:?} would be deleted; {fix}"));
    }
    let (observed, desired) = (&request.message().observed, &response.desired);
    let is_deleted = |name: &&String| {
        observed::resources(observed).contains_key(*name) && !observed::resources(desired).contains_key(*name)
    };
    match input.resources.iter().map(|base| &base.name).find(is_deleted) {
        Some(name) => Err(format!(
            "the target {} ignores spec.resources, and the observed resource {name:?} would be deleted; \
             set spec.target to PatchResources",
            input.target.name()
        )),
        None => Ok(()),
    }
}

/// The cause and the fix.
fn explain(Incomplete { index, kind }: Incomplete<'_>, notices: &[Notice]) -> (String, String) {
    let missing_items = notices.iter().find_map(|notice| match notice {
        Notice::MissingItems { near_miss } => Some(near_miss),
        _ => None,
    });
    match missing_items {
        Some(Some(name)) => ("the program sets no `items`".into(), format!("rename {name:?} to `items`")),
        Some(None) => (
            "the program sets no `items`, so its output is one resource with no kind".into(),
            "set `items` to the list of resources".into(),
        ),
        None if kind.name.is_empty() => (
            format!("items[{index}] has no kind"),
            "give it an apiVersion, a kind and a name, or take it out of `items`".into(),
        ),
        None => (
            format!("items[{index}], of {kind}, has no name"),
            format!("set metadata.name or the annotation {NAME}"),
        ),
    }
}

/// Under `Default`, only the status of a document of the XR's kind counts. So it must not be a child.
pub(super) fn check_is_xr(request: &Request, index: usize, document: &Map<'_>) -> Result<(), String> {
    if document.get("spec").is_none_or(|spec| spec.is_null()) {
        return Ok(());
    }
    let xr = request.xr();
    let places: [&[&str]; 3] =
        [&["metadata", "name"], &["metadata", "annotations", NAME], &["metadata", "generateName"]];
    let Some(name) = places.into_iter().map(|path| document.text(path)).find(|name| !name.is_empty()) else {
        return Ok(());
    };
    let namespace = document.text(&["metadata", "namespace"]);
    let difference = if name != xr.name {
        format!("another name, {name:?}")
    } else if !namespace.is_empty() && !xr.namespace.is_empty() && namespace != xr.namespace {
        format!("another namespace, {namespace:?}")
    } else {
        return Ok(());
    };
    Err(if Kind::of(document).name.is_empty() {
        format!(
            "items[{index}], named {name:?}, has no kind and would be dropped; set its apiVersion and kind"
        )
    } else {
        format!(
            "items[{index}] has the XR's own kind, a spec and {difference}, so all but its status would be \
             dropped; to compose it, return it from a step with `target: Resources`; to set the XR's status, \
             leave out its spec"
        )
    })
}

/// Under `Resources`, a merge of two kinds would leave one resource with the fields of both.
pub(super) fn check_merge(index: usize, name: &str, earlier: Kind<'_>, kind: Kind<'_>) -> Result<(), String> {
    if !kind.conflicts_with(earlier) {
        return Ok(());
    }
    Err(format!(
        "items[{index}], of {kind}, would be merged over an earlier step's resource {name:?}, of {earlier}; \
         give it another name with the annotation {NAME}"
    ))
}

pub(super) fn check_xr_patch(index: usize, xr: Kind<'_>, kind: Kind<'_>) -> Result<(), String> {
    if !kind.conflicts_with(xr) {
        return Ok(());
    }
    Err(format!(
        "items[{index}], of {kind}, would be merged over the XR, of {xr}; \
         return it from a step with `target: Default`"
    ))
}

/// A step may put another kind in the place of an earlier step's resource, unless that resource exists.
pub(super) fn check_replacement(
    request: &Request,
    name: &str,
    earlier: Kind<'_>,
    kind: Kind<'_>,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    if !kind.conflicts_with(earlier) {
        return Ok(());
    }
    let observed = observed::resources(&request.message().observed).get(name);
    let observed = observed.and_then(|resource| Map::parse(resource.body()).ok());
    if observed
        .map(|body| Kind::of(&body))
        .is_some_and(|it| it.conflicts_with(kind) && !it.conflicts_with(earlier))
    {
        return Err(format!(
            "a resource of {kind} would take the place of the observed resource {name:?}, of {earlier}, \
             which an earlier step composes; give it another name with the annotation {NAME}"
        ));
    }
    notices.push(Notice::ReplacedOtherKind { name: name.to_owned() });
    Ok(())
}
