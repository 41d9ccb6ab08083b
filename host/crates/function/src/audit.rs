//! What a call ran, made and asked for. It holds names, and no values.

use std::collections::BTreeSet;
use std::sync::Arc;

use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::{Masker, Request};
use fkw_policy::{Entry, Kind, Mode, Violation};
use fkw_program::{Origin, Program};

/// No call may fill the log.
const MAX_LISTED: usize = 256;
/// Longer than any name that Kubernetes allows.
const MAX_NAME_BYTES: usize = 256;

#[derive(Debug, Default)]
pub struct Audit {
    pub entry: Option<Arc<Entry>>,
    /// Each with whether it was refused, or only noted.
    pub violations: Vec<(Violation, Mode)>,
    /// Empty without `--audit-log`.
    pub listing: Listing,
    pub(crate) program: Option<Arc<Program>>,
}

/// What the program's output led to, even if it was then refused.
#[derive(Debug, Default)]
pub struct Listing {
    pub composed: Vec<Named>,
    pub required: Vec<Named>,
    /// How many more there are of both.
    pub omitted: usize,
}

/// Any part may be empty. A requirement by labels has no name.
#[derive(Debug)]
pub struct Named {
    /// The name of the composed resource, or of the requirement.
    pub key: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Audit {
    /// The source, and then its dependencies. Empty if the call ended before they were found.
    pub fn origins(&self) -> &[Origin] {
        self.program.as_ref().map_or(&[], |program| program.origins())
    }
}

impl Listing {
    pub(crate) fn of(request: &Arc<Request>, response: &RunFunctionResponse) -> Self {
        let masker = Masker::new(request.clone());
        let named = |(key, kind, namespace, name): Item<'_>| {
            let [key, kind, namespace, name] = [key, &kind.to_string(), namespace, name].map(|text| {
                // A secret that the cut would split is still masked.
                let mut text = text[..text.floor_char_boundary(2 * MAX_NAME_BYTES)].to_owned();
                masker.mask(&mut text);
                text.truncate(text.floor_char_boundary(MAX_NAME_BYTES));
                text
            });
            Named { key, kind, namespace, name }
        };
        let mut omitted = 0;
        let objects = fkw_policy::composed(request, response)
            .flat_map(|(key, resource)| fkw_policy::within(resource).map(move |object| (key, object)));
        let composed = objects.map(|(key, object)| (key, object.kind, object.namespace(), object.name));
        let composed = shorten(composed, &mut omitted).into_iter().map(named).collect();
        let selectors =
            response.requirements.iter().flat_map(|it| it.resources.iter().chain(&it.extra_resources));
        let required = selectors.map(|(key, selector)| {
            let name = if let Some(Match::MatchName(name)) = &selector.r#match { name.as_str() } else { "" };
            (key.as_str(), Kind::new(&selector.api_version, &selector.kind), selector.namespace(), name)
        });
        let required = shorten(required, &mut omitted).into_iter().map(named).collect();
        Self { composed, required, omitted }
    }
}

/// An object's key, kind, namespace and name.
type Item<'a> = (&'a str, Kind<'a>, &'a str, &'a str);

/// Keeps the first items, and then the first of each other kind, so that a long list hides no kind.
fn shorten<'a>(items: impl Iterator<Item = Item<'a>>, omitted: &mut usize) -> Vec<Item<'a>> {
    let (mut kept, mut kinds) = (Vec::new(), BTreeSet::new());
    for item in items {
        if kept.len() < 2 * MAX_LISTED && (kinds.insert(item.1) || kept.len() < MAX_LISTED) {
            kept.push(item);
        } else {
            *omitted += 1;
        }
    }
    kept
}
