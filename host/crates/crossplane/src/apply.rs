//! What each target does with a program's documents.

mod composed;
mod meta;

use crate::decode::{Fields, decode};
use crate::documents::Document;
use crate::input::Base;
use crate::proto::{Resource, RunFunctionResponse, State};
use crate::request::{composite, fatal};
use crate::value::{Map, Value, deep_merge, set_leaves};
use crate::{Input, Notice, Request, Target, annotations};
use composed::Composed;
use meta::Meta;

/// The error is the text of a fatal result.
pub(crate) fn respond<'a>(
    request: &'a Request,
    input: &'a Input,
    documents: Vec<Document<'a>>,
    notices: &mut Vec<Notice>,
) -> Result<RunFunctionResponse, String> {
    let mut desired = Desired {
        xr: request.desired_xr(),
        composed: Composed::new(&request.message().desired),
        meta: Meta::default(),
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
    applied.map_err(|cause| {
        format!("cannot process xr and state with the pipeline output in *v1.RunFunctionResponse: {cause}")
    })?;
    Ok(desired.into_response(request))
}

/// The desired state, and whatever else the documents have asked for so far.
struct Desired<'a, 'n> {
    xr: Map<'a>,
    composed: Composed<'a>,
    meta: Meta<'a>,
    notices: &'n mut Vec<Notice>,
}

impl<'a> Desired<'a, '_> {
    /// The `Default` target: a document's type says what it is for.
    fn route(&mut self, documents: Vec<Document<'a>>) -> Result<(), String> {
        let xr_type = type_of(&self.xr);
        for Document { index, body: mut document } in documents {
            match type_of(&document) {
                found if found == xr_type => {
                    if annotations::has_ready(&document) {
                        self.notices.push(Notice::ReadyOnXr { index });
                    }
                    self.merge_status(document)?
                }
                (meta::API_VERSION, kind) => self.meta.add(kind, document, self.notices)?,
                _ => {
                    let ready = annotations::take_ready(&mut document)?.unwrap_or_default();
                    let name = self.composed.claim_name(index, &mut document, self.notices)?;
                    self.composed.replace(name, document, ready);
                }
            }
        }
        Ok(())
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
                earlier.entries_mut().extend(document.into_entries());
                document = std::mem::take(earlier);
            }
            self.composed.replace(name, document, Default::default());
        }
        self.composed.take_ready_annotations()
    }

    fn add_base(&mut self, base: &'a Base) -> Result<(), String> {
        let body = decode(base.value().unwrap_or_default()).map_err(|mistake| {
            format!(
                "cannot parse data resources from the pipeline output in *v1.RunFunctionResponse: \
                 the base of {:?}: {mistake}",
                base.name
            )
        })?;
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
        let patched = documents.into_iter().try_for_each(|patch| set_leaves(&mut self.xr, patch.body));
        patched.map_err(|mistake| format!("cannot set data on xr: {mistake}"))
    }

    fn into_response(mut self, request: &'a Request) -> RunFunctionResponse {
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

fn type_of<'a>(document: &Map<'a>) -> (&'a str, &'a str) {
    (document.text(&["apiVersion"]), document.text(&["kind"]))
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
