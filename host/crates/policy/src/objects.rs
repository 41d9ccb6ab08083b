//! The objects that one composed resource stands for: itself, and those that it wraps.

use fkw_crossplane::value::{Map, Value};

use crate::Kind;

/// Of provider-kubernetes' cluster-scoped and namespaced `Object`.
const OBJECT_GROUPS: [&str; 2] = ["kubernetes.crossplane.io", "kubernetes.m.crossplane.io"];
const MANIFEST: [&str; 3] = ["spec", "forProvider", "manifest"];

pub(crate) struct Object<'a> {
    pub body: Map<'a>,
    pub kind: Kind<'a>,
    pub is_wrapped: bool,
}

/// The resource comes first.
pub(crate) fn within(resource: Map<'_>) -> impl Iterator<Item = Object<'_>> {
    let (mut first, mut waiting) = (Some(resource), Vec::new());
    std::iter::from_fn(move || {
        let is_wrapped = first.is_none();
        let body = first.take().or_else(|| waiting.pop())?;
        let object = Object { kind: Kind::of(&body), body, is_wrapped };
        waiting.extend(object.wrapped());
        Some(object)
    })
}

impl<'a> Object<'a> {
    pub fn text(&self, path: &[&str]) -> &'a str {
        self.body.text(path)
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

    /// The kind and namespace of each object from which the provider copies a value.
    pub fn reads(&self) -> Vec<(Kind<'a>, &'a str)> {
        if !self.is_provider_object() {
            return Vec::new();
        }
        let patched_from = self.patches().map(|(from, _)| {
            // The provider's schema fills these in.
            let Kind { name, group } = Kind::of(&from);
            let kind = Kind {
                name: if name.is_empty() { "Object" } else { name },
                group: if from.text(&["apiVersion"]).is_empty() { self.kind.group } else { group },
            };
            (kind, from.text(&["namespace"]))
        });
        let details = maps(self.body.at(&["spec", "connectionDetails"]));
        patched_from.chain(details.iter().map(|from| (Kind::of(from), from.text(&["namespace"])))).collect()
    }

    /// A path in the manifest that the provider fills in later, and that could change what is checked here.
    pub fn unchecked_patch(&self) -> Option<&'a str> {
        if !self.is_provider_object() {
            return None;
        }
        let inner = Kind::of(&self.manifest());
        let wraps_more = is_provider_object(inner) || inner.item().is_some();
        self.patches().map(|(_, path)| path).find(|path| wraps_more || reaches_identity(path))
    }

    /// Each `patchesFrom`, with the path that it writes.
    fn patches(&self) -> impl Iterator<Item = (Map<'a>, &'a str)> + use<'a> {
        maps(self.body.at(&["spec", "references"])).into_iter().filter_map(|reference| {
            let Some(Value::Map(from)) = reference.get("patchesFrom") else { return None };
            let path = match reference.get("toFieldPath") {
                Some(Value::String(path)) => path,
                _ => from.text(&["fieldPath"]),
            };
            Some((from, path))
        })
    }
}

fn is_provider_object(kind: Kind<'_>) -> bool {
    kind.name.eq_ignore_ascii_case("Object")
        && OBJECT_GROUPS.iter().any(|group| group.eq_ignore_ascii_case(kind.group))
}

/// Whether a field path leads to, or above, a field that says what an object is or whose it is.
fn reaches_identity(path: &str) -> bool {
    let mut segments = path.split(['.', '[', ']', '\'', '"']).filter(|segment| !segment.is_empty());
    match [segments.next(), segments.next()] {
        [None | Some("apiVersion" | "kind"), _]
        | [Some("metadata"), None | Some("namespace" | "name")]
        | [Some("spec"), None | Some("claimRef")] => true,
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
