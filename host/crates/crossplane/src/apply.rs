//! What each target does with a program's documents.

mod composed;
mod kind;
mod losses;
mod meta;

use crate::decode::{Fields, decode};
use crate::documents::Document;
use crate::input::Base;
use crate::proto::{Resource, RunFunctionResponse, State};
use crate::readiness::{self, Rules};
use crate::request::{composite, fatal};
use crate::value::{Map, Value, deep_merge, set_leaves};
use crate::{Input, Notice, Request, Target, annotations, order};
use composed::Composed;
use kind::Kind;
use losses::Incomplete;
use meta::Meta;

/// The error is the text of a fatal result.
pub(crate) fn respond<'a>(
    request: &'a Request,
    input: &'a Input,
    documents: Vec<Document<'a>>,
    notices: &mut Vec<Notice>,
) -> Result<RunFunctionResponse, String> {
    let mut desired = Desired {
        request,
        xr: request.desired_xr(),
        composed: Composed::new(&request.message().desired),
        meta: Meta::default(),
        incomplete: None,
        notices,
    };
    let applied = match input.target {
        Target::Default => desired.route(documents),
        Target::Resources => desired.merge_resources(documents),
        Target::PatchDesired => desired.patch_resources(documents),
        Target::PatchResources => {
            input.resources.iter().try_for_each(|base| desired.add_base(base))?;
            desired.patch_resources(documents)
        }
        Target::Xr => desired.patch_xr(documents),
    };
    applied.map_err(apply_failure)?;
    let incomplete = desired.incomplete.take();
    let mut response = desired.into_response();
    if let Some(desired) = response.desired.as_mut().filter(|_| input.auto_ready) {
        readiness::mark(&request.message().observed, desired, Rules::Extended);
    }
    order::apply(request, input, &mut response, notices).map_err(apply_failure)?;
    losses::check_deletions(request, input, &response, incomplete, notices).map_err(apply_failure)?;
    Ok(response)
}

fn apply_failure(cause: String) -> String {
    format!("cannot process xr and state with the pipeline output in *v1.RunFunctionResponse: {cause}")
}

/// The desired state, and whatever else the documents have asked for so far.
struct Desired<'a, 'n> {
    request: &'a Request,
    xr: Map<'a>,
    composed: Composed<'a>,
    meta: Meta<'a>,
    /// The first composed resource that lacks a kind or a name.
    incomplete: Option<Incomplete<'a>>,
    notices: &'n mut Vec<Notice>,
}

impl<'a> Desired<'a, '_> {
    /// The `Default` target: a document's type says what it is for.
    fn route(&mut self, documents: Vec<Document<'a>>) -> Result<(), String> {
        let xr_kind = Kind::of(&self.xr);
        for Document { index, body: mut document } in documents {
            let kind = Kind::of(&document);
            if kind == xr_kind {
                losses::check_is_xr(self.request, index, &document)?;
                if annotations::has_ready(&document) {
                    self.notices.push(Notice::ReadyOnXr { index });
                }
                self.merge_status(document)?;
            } else if kind.api_version == meta::API_VERSION {
                self.meta.add(kind.name, document, self.notices)?;
            } else {
                let ready = annotations::take_ready(&mut document)?.unwrap_or_default();
                let name = self.composed.claim_name(index, &mut document, self.notices)?;
                self.check_replacement(name, kind)?;
                self.note_incomplete(index, name, kind);
                self.composed.replace(name, document, ready);
            }
        }
        Ok(())
    }

    fn check_replacement(&mut self, name: &str, kind: Kind<'_>) -> Result<(), String> {
        match self.composed.kind(name) {
            Some(earlier) => losses::check_replacement(self.request, name, earlier, kind, self.notices),
            None => Ok(()),
        }
    }

    fn note_incomplete(&mut self, index: usize, name: &str, kind: Kind<'a>) {
        self.incomplete = self.incomplete.take().or_else(|| Incomplete::of(index, name, kind));
    }

    fn merge_status(&mut self, document: Map<'a>) -> Result<(), String> {
        let slot = self.xr.entries_mut().entry("status").or_default();
        let mut status = decode(std::mem::take(slot))
            .map_err(|mistake| format!("cannot get desired composite status: {mistake}"))?;
        let update = Fields::from(document)
            .take("status")
            .map_err(|mistake| format!("cannot get templated composite status: {mistake}"))?;
        deep_merge(&mut status, update);
        *slot = Value::Map(status);
        Ok(())
    }

    fn merge_resources(&mut self, documents: Vec<Document<'a>>) -> Result<(), String> {
        for Document { index, body: mut document } in documents {
            let name = self.composed.claim_name(index, &mut document, self.notices)?;
            if let Some(earlier) = self.composed.body_mut(name)? {
                losses::check_merge(index, name, Kind::of(earlier), Kind::of(&document))?;
                earlier.entries_mut().extend(document.into_entries());
                document = std::mem::take(earlier);
            }
            self.note_incomplete(index, name, Kind::of(&document));
            self.composed.replace(name, document, Default::default());
        }
        self.composed.take_ready_annotations()
    }

    fn add_base(&mut self, base: &'a Base) -> Result<(), String> {
        let body: Map<'a> = decode(base.value().unwrap_or_default()).map_err(|mistake| {
            format!(
                "cannot parse data resources from the pipeline output in *v1.RunFunctionResponse: \
                 the base of {:?}: {mistake}",
                base.name
            )
        })?;
        self.check_replacement(&base.name, Kind::of(&body)).map_err(apply_failure)?;
        self.composed.replace(&base.name, body, Default::default());
        Ok(())
    }

    fn patch_resources(&mut self, mut documents: Vec<Document<'a>>) -> Result<(), String> {
        let names = documents.iter_mut().map(|patch| annotations::take_name(&mut patch.body));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let mut unmatched = names.iter().filter(|name| !self.composed.contains(name));
        if let Some(first) = unmatched.next() {
            let (all, matched) = (names.len(), names.len() - 1 - unmatched.count());
            return Err(format!(
                "failed to match all resources, found {matched} / {all} patches: \
                 no desired resource is named {first:?}"
            ));
        }
        for (name, Document { body: mut patch, .. }) in names.into_iter().zip(documents) {
            drop_identity(&mut patch);
            if let Some(body) = self.composed.body_mut(name)? {
                set_leaves(body, patch).map_err(|mistake| {
                    format!("cannot set data existing desired composed object: {mistake}, in {name:?}")
                })?;
            }
        }
        self.composed.take_ready_annotations()
    }

    fn patch_xr(&mut self, documents: Vec<Document<'a>>) -> Result<(), String> {
        for Document { index, body: patch } in documents {
            losses::check_xr_patch(index, Kind::of(&self.xr), Kind::of(&patch))?;
            set_leaves(&mut self.xr, patch).map_err(|mistake| format!("cannot set data on xr: {mistake}"))?;
        }
        Ok(())
    }

    fn into_response(mut self) -> RunFunctionResponse {
        let request = self.request;
        let mut response = request.empty_response();
        let earlier = &request.message().desired;
        if let Err(message) = self.meta.report(&mut response) {
            // What came before the bad condition or event stays in the response.
            response.results.push(fatal(message));
            response.desired = earlier.clone();
            return response;
        }
        if !self.meta.context.is_empty() {
            let mut context = request.context();
            deep_merge(&mut context, self.meta.context.into());
            response.context = Some(context.encode());
        }
        if let (Some(meta), Some(ttl)) = (&mut response.meta, self.meta.ttl) {
            meta.ttl = Some(prost_types::Duration { seconds: ttl.seconds.into(), nanos: 0 });
        }
        response.output = self.meta.output.map(|output| output.encode());
        let mut xr =
            Resource { resource: Some(self.xr.encode()), ..composite(earlier).cloned().unwrap_or_default() };
        xr.connection_details.extend(self.meta.connection_details);
        xr.ready = self.meta.ready.map_or(xr.ready, Into::into);
        response.desired = Some(State { composite: Some(xr), resources: self.composed.finish() });
        response
    }
}

/// A patch may not change what a resource is, or its name.
fn drop_identity(patch: &mut Map<'_>) {
    let drop_leaf = |map: &mut Map<'_>, key: &str| {
        if map.entries_mut().get(key).is_some_and(Value::is_leaf) {
            map.entries_mut().remove(key);
        }
    };
    drop_leaf(patch, "apiVersion");
    drop_leaf(patch, "kind");
    if let Some(metadata) = patch.map_mut("metadata") {
        drop_leaf(metadata, "name");
    }
}
