//! The desired composed resources. Those that nothing touches are never read.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::kind::Kind;
use crate::proto::{Ready, Resource, State};
use crate::value::{Map, Writer};
use crate::{Notice, annotations};

pub(super) struct Composed<'a>(BTreeMap<&'a str, Slot<'a>>);

struct Slot<'a> {
    body: Body<'a>,
    ready: Ready,
    /// Whether one of this program's documents has taken the name.
    claimed: bool,
    /// What an earlier step gave it, unless it has been replaced.
    connection_details: Option<&'a BTreeMap<String, Bytes>>,
}

enum Body<'a> {
    /// From an earlier step, and not yet checked.
    Unread(&'a Resource),
    Read(Map<'a>),
}

impl<'a> Body<'a> {
    fn read(&mut self, name: &str) -> Result<&mut Map<'a>, String> {
        match self {
            Self::Read(map) => Ok(map),
            Self::Unread(resource) => {
                let map = Map::parse(resource.body());
                *self = Self::Read(
                    map.map_err(|fault| format!("cannot read desired resource {name:?}: {fault}"))?,
                );
                self.read(name)
            }
        }
    }
}

impl<'a> Composed<'a> {
    pub fn new(earlier: &'a Option<State>) -> Self {
        let slots = earlier.iter().flat_map(|state| &state.resources).map(|(name, resource)| {
            let (ready, connection_details) = (resource.ready(), Some(&resource.connection_details));
            (name.as_str(), Slot { body: Body::Unread(resource), ready, claimed: false, connection_details })
        });
        Self(slots.collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn body_mut(&mut self, name: &str) -> Result<Option<&mut Map<'a>>, String> {
        self.0.get_mut(name).map(|slot| slot.body.read(name)).transpose()
    }

    /// The kind of the resource of this name. One that cannot be read has none.
    pub fn kind(&mut self, name: &str) -> Option<Kind<'a>> {
        self.body_mut(name).ok().flatten().map(|body| Kind::of(body))
    }

    /// Takes the document's name, which no resource that was put here by `replace` may have.
    pub fn claim_name(
        &self,
        index: usize,
        document: &mut Map<'a>,
        notices: &mut Vec<Notice>,
    ) -> Result<&'a str, String> {
        annotations::check_spelling(index, document, notices);
        let name = annotations::take_name(document)?;
        if let Some(Slot { claimed: true, body: Body::Read(first), .. }) = self.0.get(name) {
            return Err(format!(
                "multiple composed resources with name {name:?} returned: {} and {}. \
                 Set different metadata.name or metadata.annotations.{:?} to distinguish them.",
                annotations::label(first),
                annotations::label(document),
                annotations::NAME,
            ));
        }
        if name.is_empty() && !notices.iter().any(|notice| matches!(notice, Notice::MissingItems { .. })) {
            notices.push(Notice::UnnamedResource { index, kind: document.text(&["kind"]).to_owned() });
        }
        Ok(name)
    }

    pub fn replace(&mut self, name: &'a str, body: Map<'a>, ready: Ready) {
        self.0.insert(name, Slot { body: Body::Read(body), ready, claimed: true, connection_details: None });
    }

    /// Sets each resource's readiness from its annotation, whichever step wrote that.
    pub fn take_ready_annotations(&mut self) -> Result<(), String> {
        for (name, slot) in &mut self.0 {
            if matches!(slot.body, Body::Unread(resource) if !annotations::may_have_ready(resource.body())) {
                continue;
            }
            slot.ready = annotations::take_ready(slot.body.read(name)?)?.unwrap_or(slot.ready);
        }
        Ok(())
    }

    pub fn finish(self) -> BTreeMap<String, Resource> {
        // They share one buffer, which saves two allocations for each.
        let mut lengths = Vec::with_capacity(self.0.len());
        let mut encoded = Writer::collect(|writer| {
            for slot in self.0.values() {
                let start = writer.len();
                if let Body::Read(map) = &slot.body {
                    writer.entries_of(map);
                }
                lengths.push(writer.len() - start);
            }
        });
        let resources = self.0.into_iter().zip(lengths).map(|((name, slot), length)| {
            let body = match slot.body {
                Body::Unread(resource) => resource.resource.clone().unwrap_or_default(),
                Body::Read(_) => encoded.split_to(length),
            };
            let connection_details = slot.connection_details.cloned().unwrap_or_default();
            (name.to_owned(), Resource { resource: Some(body), ready: slot.ready.into(), connection_details })
        });
        resources.collect()
    }
}
