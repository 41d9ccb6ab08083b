//! Sorts the objects saved from a cluster: which are XRs, and what Crossplane would observe for each.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use bytes::Bytes;
use serde_json::Value as Json;

use super::credentials;
use crate::manifest::Object;
use crate::pipeline::{self, ClusterState, Pipeline, RESOURCE_NAME, Step};

/// The group, kind, namespace and name.
type Identity<'a> = [&'a str; 4];
pub type ConnectionDetails = BTreeMap<String, Bytes>;

pub struct Cluster {
    compositions: Vec<Object>,
    others: Vec<Object>,
}

/// One XR, with all that Crossplane would gather to reconcile it.
pub struct Case<'a> {
    pub xr: &'a Object,
    /// Or the revision that the XR names.
    pub composition: &'a Object,
    pub pipeline: Pipeline,
    /// Both are by the resource's name in the desired state.
    pub observed: BTreeMap<&'a str, &'a Object>,
    pub connection_details: BTreeMap<&'a str, ConnectionDetails>,
}

impl Cluster {
    /// `kubectl` lists an object once for each category that it is in. One that is repeated counts once.
    pub fn new(objects: impl Iterator<Item = Object>) -> Self {
        let mut unique: Vec<Object> = Vec::new();
        let mut latest = HashMap::new();
        for object in objects {
            let earlier = latest.entry(identity(&object).map(str::to_owned)).or_insert(unique.len());
            match unique.get_mut(*earlier) {
                Some(earlier) if is_same(earlier, &object) => *earlier = object,
                _ => {
                    *earlier = unique.len();
                    unique.push(object);
                }
            }
        }
        let (compositions, others) = unique.into_iter().partition(pipeline::is_composition);
        Self { compositions, others }
    }

    /// What every XR shares.
    pub fn state(&self) -> ClusterState {
        let secrets = self.others.iter().filter(|object| object.is("", "Secret")).cloned().collect();
        ClusterState {
            required: [&self.others[..], &self.compositions].concat(),
            secrets,
            ..ClusterState::default()
        }
    }

    /// Each XR with a wanted step, and an error for each XR whose pipeline cannot be read.
    pub fn cases(&self, is_wanted: impl Fn(&Step) -> bool) -> Vec<(&Object, Result<Case<'_>>)> {
        let xrs: Vec<_> = self.others.iter().filter(|object| self.is_xr(object)).collect();
        let index = Index::new(&self.others, if let [only] = xrs[..] { Some(only) } else { None });
        let case = |xr| {
            let composition = match index.revision_of(xr) {
                Some(revision) => revision,
                None => self.composition_of(xr)?,
            };
            // Crossplane v1 also had Compositions of patches, which call no function.
            if composition.get(&["spec", "pipeline"]).is_none()
                && composition.get(&["spec", "resources"]).is_some()
            {
                return Ok(None);
            }
            let pipeline = Pipeline::of(composition)?;
            pipeline.steps.iter().any(&is_wanted).then(|| index.case(xr, composition, pipeline)).transpose()
        };
        xrs.into_iter().filter_map(|xr| Some((xr, case(xr).transpose()?))).collect()
    }

    /// Returns the XR with this `NAME`, `NAMESPACE/NAME` or `KIND/[NAMESPACE/]NAME`, or with a claim of that name.
    pub fn case_named(&self, wanted: &str) -> Result<Case<'_>> {
        let xrs: Vec<_> = self.others.iter().filter(|object| self.is_xr(object)).collect();
        let is_named = |[kind, namespace, name]: [&str; 3]| match wanted.split('/').collect::<Vec<_>>()[..] {
            [only] => only == name,
            [first, last] => (first == namespace || first.eq_ignore_ascii_case(kind)) && last == name,
            [first, middle, last] => first.eq_ignore_ascii_case(kind) && [middle, last] == [namespace, name],
            _ => false,
        };
        let mut found = xrs.clone();
        found.retain(|xr| is_named([xr.kind(), xr.metadata("namespace"), xr.metadata("name")]));
        if found.is_empty() {
            let claim = |xr: &&Object| {
                is_named(["kind", "namespace", "name"].map(|it| xr.text(&["spec", "claimRef", it])))
            };
            found = xrs.iter().copied().filter(claim).collect();
        }
        let xr = match found[..] {
            [only] => only,
            [] => {
                let meant = fkw_crossplane::closest(wanted, xrs.iter().map(|xr| xr.metadata("name")));
                let advice = meant.map(|meant| format!("; did you mean {meant:?}?")).unwrap_or_default();
                bail!("--xr: none of the {} XRs in the files is named {wanted:?}{advice}", xrs.len())
            }
            _ => {
                let choices: Vec<_> = found.iter().map(|xr| format!("{xr} ({})", xr.place(&[]))).collect();
                bail!("--xr: several XRs are named {wanted:?}; choose one of {}", choices.join(", "))
            }
        };
        let index = Index::new(&self.others, Some(xr).filter(|_| xrs.len() == 1));
        let composition = index.revision_of(xr).map_or_else(|| self.composition_of(xr), Ok)?;
        index.case(xr, composition, Pipeline::of(composition)?)
    }

    /// One whose Composition is missing has to be reported too. A claim has the same fields, and a `resourceRef`.
    fn is_xr(&self, object: &Object) -> bool {
        let is_composed_by = |composition: &Object| {
            let wanted = |field| composition.text(&["spec", "compositeTypeRef", field]);
            object.is(group(wanted("apiVersion")), wanted("kind"))
        };
        let names_one =
            !reference(object, "compositionRef").is_empty() && object.get(&["spec", "resourceRef"]).is_none();
        names_one || self.compositions.iter().any(is_composed_by)
    }

    /// Crossplane would never use another than the one that the XR names.
    fn composition_of(&self, xr: &Object) -> Result<&Object> {
        let name = reference(xr, "compositionRef");
        if !name.is_empty() && !self.compositions.iter().any(|it| it.metadata("name") == name) {
            bail!("{}: its Composition {name:?} is not in the files", xr.place(&[]));
        }
        pipeline::composition_for(xr, &self.compositions)
    }
}

struct Index<'a> {
    by_identity: HashMap<Identity<'a>, &'a Object>,
    /// Composed resources, by their controller.
    by_owner: HashMap<Identity<'a>, Vec<&'a Object>>,
}

impl<'a> Index<'a> {
    /// Files written by hand name no owners, which is clear enough if there is only one XR.
    fn new(objects: &'a [Object], only_xr: Option<&'a Object>) -> Self {
        let by_identity: HashMap<_, _> = objects.iter().map(|object| (identity(object), object)).collect();
        let owner = |object: &'a Object| match controller(object) {
            Some(owner) if by_identity.contains_key(&owner) => Some(owner),
            Some([group, kind, _, name]) => Some([group, kind, "", name]),
            None => only_xr.filter(|&xr| !std::ptr::eq(xr, object)).map(identity),
        };
        let mut by_owner: HashMap<_, Vec<_>> = HashMap::new();
        for object in objects.iter().filter(|object| !resource_name(object).is_empty()) {
            if let Some(owner) = owner(object) {
                by_owner.entry(owner).or_default().push(object);
            }
        }
        Self { by_identity, by_owner }
    }

    fn revision_of(&self, xr: &'a Object) -> Option<&'a Object> {
        let name = reference(xr, "compositionRevisionRef");
        self.by_identity.get(&["apiextensions.crossplane.io", "CompositionRevision", "", name]).copied()
    }

    fn case(&self, xr: &'a Object, composition: &'a Object, pipeline: Pipeline) -> Result<Case<'a>> {
        let mut case = Case {
            xr,
            composition,
            pipeline,
            observed: BTreeMap::new(),
            connection_details: BTreeMap::new(),
        };
        for &resource in self.by_owner.get(&identity(xr)).into_iter().flatten() {
            let name = resource_name(resource);
            if let Some(first) = case.observed.insert(name, resource) {
                bail!("{}: {resource} and {first} are both its resource {name:?}", resource.place(&[]));
            }
            if let Some(secret) = self.connection_secret_of(resource) {
                case.connection_details.insert(name, credentials::data(secret)?);
            }
        }
        Ok(case)
    }

    fn connection_secret_of(&self, resource: &'a Object) -> Option<&'a Object> {
        let field = |name| resource.text(&["spec", "writeConnectionSecretToRef", name]);
        let namespace =
            [resource.metadata("namespace"), field("namespace")].into_iter().find(|it| !it.is_empty())?;
        self.by_identity.get(&["", "Secret", namespace, field("name")]).copied()
    }
}

/// Files written by hand may hold several variants under one name, and each of them is worth comparing.
fn is_same(one: &Object, other: &Object) -> bool {
    one.fields == other.fields
        || (!one.metadata("uid").is_empty() && one.metadata("uid") == other.metadata("uid"))
}

fn identity(object: &Object) -> Identity<'_> {
    [group(object.api_version()), object.kind(), object.metadata("namespace"), object.metadata("name")]
}

/// An owner is in the object's own namespace, or in none.
fn controller(object: &Object) -> Option<Identity<'_>> {
    let owners = object.get(&["metadata", "ownerReferences"]).and_then(Json::as_array)?;
    let owner = owners.iter().find(|owner| owner["controller"] == true)?;
    let text = |field: &str| owner[field].as_str().unwrap_or_default();
    Some([group(text("apiVersion")), text("kind"), object.metadata("namespace"), text("name")])
}

fn group(api_version: &str) -> &str {
    api_version.rsplit_once('/').unwrap_or_default().0
}

fn resource_name(object: &Object) -> &str {
    object.text(&["metadata", "annotations", RESOURCE_NAME])
}

/// Crossplane v2 keeps its own fields under `spec.crossplane`.
pub(super) fn reference<'a>(xr: &'a Object, field: &str) -> &'a str {
    let name = xr.get(&["spec", "crossplane", field, "name"]).or_else(|| xr.get(&["spec", field, "name"]));
    name.and_then(Json::as_str).unwrap_or_default()
}
