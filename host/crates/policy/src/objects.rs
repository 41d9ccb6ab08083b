//! The objects that one composed resource stands for: itself, and those that it wraps.

use fkw_crossplane::CLAIM_NAMESPACE_LABEL;
use fkw_crossplane::value::{Map, Value};

use crate::Kind;

/// Of provider-kubernetes' cluster-scoped and namespaced `Object`.
const OBJECT_GROUPS: [&str; 2] = ["kubernetes.crossplane.io", "kubernetes.m.crossplane.io"];
const MANIFEST: [&str; 3] = ["spec", "forProvider", "manifest"];
const USAGE_GROUP: &str = "protection.crossplane.io";

/// The fields by which a nested XR would pass for another tenant's.
const CLAIM_PATHS: [&[&str]; 2] =
    [&["spec", "claimRef", "namespace"], &["metadata", "labels", CLAIM_NAMESPACE_LABEL]];
/// The fields by which a Usage would block a deletion in another namespace.
const USAGE_PATHS: [&[&str]; 2] =
    [&["spec", "of", "resourceRef", "namespace"], &["spec", "of", "resourceSelector", "namespace"]];
const CONNECTION_SECRET: &str = "writeConnectionSecretToRef";

pub struct Object<'a> {
    body: Map<'a>,
    pub kind: Kind<'a>,
    /// A manifest that has no name takes its wrapper's.
    pub name: &'a str,
    pub is_wrapped: bool,
}

/// The resource comes first.
pub fn within(resource: Map<'_>) -> impl Iterator<Item = Object<'_>> {
    let (mut first, mut waiting) = (Some((resource, "")), Vec::new());
    std::iter::from_fn(move || {
        let is_wrapped = first.is_none();
        let (body, outer_name) = first.take().or_else(|| waiting.pop())?;
        let name =
            Some(body.text(&["metadata", "name"])).filter(|name| !name.is_empty()).unwrap_or(outer_name);
        let object = Object { kind: Kind::of(&body), name, body, is_wrapped };
        waiting.extend(object.wrapped().into_iter().map(|inner| (inner, name)));
        Some(object)
    })
}

impl<'a> Object<'a> {
    pub fn namespace(&self) -> &'a str {
        self.body.text(&["metadata", "namespace"])
    }

    /// The namespaces that it acts on or for, wherever it lies itself. Any may be empty.
    pub(crate) fn target_namespaces(&self) -> impl Iterator<Item = &'a str> {
        let is_usage = self.kind.group.eq_ignore_ascii_case(USAGE_GROUP);
        let usage_paths = USAGE_PATHS.into_iter().filter(move |_| is_usage);
        CLAIM_PATHS.into_iter().chain(usage_paths).map(|path| self.body.text(path))
    }

    /// The namespace that its connection Secret names, if it has one. Crossplane reads that Secret,
    /// whoever owns it, and passes it to the next call as the resource's connection details.
    pub(crate) fn connection_secret_namespace(&self) -> Option<&'a str> {
        let Value::Map(reference) = self.body.at(&["spec", CONNECTION_SECRET])? else { return None };
        Some(reference.text(&["namespace"]))
    }

    fn is_provider_object(&self) -> bool {
        is_provider_object(self.kind)
    }

    fn wrapped(&self) -> Vec<Map<'a>> {
        if self.is_provider_object() {
            vec![self.manifest()]
        } else if self.kind.item().is_some() {
            maps(self.body.get("items"))
        } else {
            Vec::new()
        }
    }

    /// One that is missing, or is no map, is an object of no kind.
    fn manifest(&self) -> Map<'a> {
        map(self.body.at(&MANIFEST))
    }

    /// The kind and namespace of each object that the provider copies a value from, or adds a finalizer to.
    pub(crate) fn reads(&self) -> Vec<(Kind<'a>, &'a str)> {
        if !self.is_provider_object() {
            return Vec::new();
        }
        let references = maps(self.body.at(&["spec", "references"]));
        let targets = references.iter().flat_map(|it| ["patchesFrom", "dependsOn"].map(|key| it.get(key)));
        let referenced =
            targets.filter(|target| matches!(target, Some(Value::Map(_)))).map(map).map(|from| {
                // The provider's schema fills these in.
                let Kind { name, group } = Kind::of(&from);
                let kind = Kind {
                    name: if name.is_empty() { "Object" } else { name },
                    group: if from.text(&["apiVersion"]).is_empty() { self.kind.group } else { group },
                };
                (kind, from.text(&["namespace"]))
            });
        let details = maps(self.body.at(&["spec", "connectionDetails"]));
        referenced.chain(details.iter().map(|from| (Kind::of(from), from.text(&["namespace"])))).collect()
    }

    /// A path in the manifest that the provider fills in later, and that could change what is checked here.
    pub(crate) fn unchecked_patch(&self) -> Option<&'a str> {
        if !self.is_provider_object() {
            return None;
        }
        let inner = Kind::of(&self.manifest());
        let wraps_more = is_provider_object(inner) || inner.item().is_some();
        self.patched_paths().find(|path| wraps_more || reaches_checked_field(path))
    }

    /// The path that each `patchesFrom` writes.
    fn patched_paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        maps(self.body.at(&["spec", "references"])).into_iter().filter_map(|reference| {
            let Some(Value::Map(from)) = reference.get("patchesFrom") else { return None };
            match reference.get("toFieldPath") {
                Some(Value::String(path)) => Some(path),
                _ => Some(from.text(&["fieldPath"])),
            }
        })
    }
}

fn is_provider_object(kind: Kind<'_>) -> bool {
    kind.name.eq_ignore_ascii_case("Object")
        && OBJECT_GROUPS.iter().any(|group| group.eq_ignore_ascii_case(kind.group))
}

/// Whether a field path leads to, or above, a field that the policy checks.
fn reaches_checked_field(path: &str) -> bool {
    let mut segments = path.split(['.', '[', ']', '\'', '"']).filter(|segment| !segment.is_empty());
    match [segments.next(), segments.next()] {
        [None | Some("apiVersion" | "kind"), _]
        | [Some("metadata"), None | Some("namespace" | "name")]
        | [Some("spec"), None | Some("claimRef" | "of" | CONNECTION_SECRET)] => true,
        [Some("metadata"), Some("labels")] => segments.next().is_none() || path.contains("claim-namespace"),
        _ => false,
    }
}

fn map(value: Option<Value<'_>>) -> Map<'_> {
    if let Some(Value::Map(map)) = value { map } else { Map::default() }
}

fn maps(value: Option<Value<'_>>) -> Vec<Map<'_>> {
    let Some(Value::List(list)) = value else { return Vec::new() };
    list.into_items().into_iter().map(|item| map(Some(item))).collect()
}
