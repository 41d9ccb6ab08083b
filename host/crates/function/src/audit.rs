//! What a call ran, made and asked for. It holds names, and no values.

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
        let named = |key: &str, kind: Kind<'_>, namespace: &str, name: &str| {
            let [key, kind, namespace, name] = [key, &kind.to_string(), namespace, name].map(|text| {
                // A secret that the cut would split is still masked.
                let mut text = text[..text.floor_char_boundary(2 * MAX_NAME_BYTES)].to_owned();
                masker.mask(&mut text);
                text.truncate(text.floor_char_boundary(MAX_NAME_BYTES));
                text
            });
            Named { key, kind, namespace, name }
        };
        let mut resources = fkw_policy::composed(request, response);
        let composed = resources.by_ref().take(MAX_LISTED).map(|(key, body)| {
            named(
                key,
                Kind::of(&body),
                body.text(&["metadata", "namespace"]),
                body.text(&["metadata", "name"]),
            )
        });
        let composed = composed.collect();
        let mut selectors =
            response.requirements.iter().flat_map(|it| it.resources.iter().chain(&it.extra_resources));
        let required = selectors.by_ref().take(MAX_LISTED).map(|(key, selector)| {
            let name = if let Some(Match::MatchName(name)) = &selector.r#match { name.as_str() } else { "" };
            named(key, Kind::new(&selector.api_version, &selector.kind), selector.namespace(), name)
        });
        Self { composed, required: required.collect(), omitted: resources.count() + selectors.count() }
    }
}
