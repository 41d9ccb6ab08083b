//! The annotations by which a document sets its name, its readiness and its dependencies.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::Notice;
use crate::decode::closest;
use crate::proto::Ready;
use crate::value::{Map, Value};

pub(crate) const NAME: &str = "krm.kcl.dev/composition-resource-name";
pub(crate) const READY: &str = "krm.kcl.dev/ready";
pub(crate) const DEPENDS_ON: &str = "krm.kcl.dev/depends-on";
/// Crossplane overwrites it with the name that we return.
pub(crate) const CROSSPLANE_NAME: &str = "crossplane.io/composition-resource-name";
const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];

/// The document's key among the desired resources: its annotation, else `metadata.name`, else `""`.
pub(crate) fn take_name<'a>(document: &mut Map<'a>) -> Result<&'a str, String> {
    Ok(take(document, NAME)?.unwrap_or_else(|| document.text(&["metadata", "name"])))
}

pub(crate) fn take_ready(document: &mut Map<'_>) -> Result<Option<Ready>, String> {
    if !has_ready(document) {
        return Ok(None);
    }
    let name = take(document, READY)?.unwrap_or_default();
    match ready_named(name) {
        Some(ready) => Ok(Some(ready)),
        None => Err(format!(
            "invalid function input: invalid {READY:?} annotation value {name:?}: \
             must be True, False, or Unspecified"
        )),
    }
}

pub(crate) fn has_ready(document: &Map<'_>) -> bool {
    document.at(&[ANNOTATIONS[0], ANNOTATIONS[1], READY]).is_some()
}

/// False if the encoded resource cannot have the ready annotation, which saves reading it.
pub(crate) fn may_have_ready(resource: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(READY));
    FINDER.find(resource).is_some()
}

/// The same for [`DEPENDS_ON`].
pub(crate) fn may_depend(resource: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(DEPENDS_ON));
    FINDER.find(resource).is_some()
}

/// Warns of annotations that look like ours but have no effect. Call it before [`take_name`].
pub(crate) fn check_spelling(index: usize, document: &Map<'_>, notices: &mut Vec<Notice>) {
    const OURS: [&str; 3] = [NAME, READY, DEPENDS_ON];
    let Some(Value::Map(annotations)) = document.at(&ANNOTATIONS) else { return };
    let is_named = annotations.get(NAME).is_some();
    annotations.for_each(|key, value| {
        let meant = match key.split_once('/') {
            _ if OURS.contains(&key) => None,
            _ if key == CROSSPLANE_NAME => {
                let agrees =
                    matches!(value, Value::String(name) if name == document.text(&["metadata", "name"]));
                (!is_named && !agrees).then_some(NAME)
            }
            Some((prefix, word)) if prefix.contains("kcl") || prefix.contains("krm") => {
                let is_like = |ours: &&str| {
                    let (our_prefix, our_word) = ours.split_once('/').unwrap_or_default();
                    (our_prefix.ends_with(prefix) || closest(prefix, [our_prefix]).is_some())
                        && (our_word.ends_with(word) || closest(word, [our_word]).is_some())
                };
                OURS.into_iter().find(is_like)
            }
            _ => None,
        };
        notices.extend(meant.map(|meant| Notice::WrongAnnotation { index, written: key.to_owned(), meant }));
    });
}

pub(crate) fn ready_named(name: &str) -> Option<Ready> {
    [Ready::True, Ready::False, Ready::Unspecified].into_iter().find(|&ready| ready_name(ready) == name)
}

pub(crate) fn ready_name(ready: Ready) -> &'static str {
    match ready {
        Ready::True => "True",
        Ready::False => "False",
        Ready::Unspecified => "Unspecified",
    }
}

/// Removes an annotation, and turns those that are null into `""`. A map left empty stays.
pub(crate) fn take<'a>(document: &mut Map<'a>, key: &'a str) -> Result<Option<&'a str>, String> {
    let Some(Value::Map(mut metadata)) = document.get("metadata") else { return Ok(None) };
    let Some(Value::Map(mut annotations)) = metadata.get("annotations") else { return Ok(None) };
    let changed = !annotations.is_plainly_all_text() && make_all_text(&mut annotations, document)?;
    let taken = match annotations.get(key) {
        Some(Value::String(text)) => Some(text),
        _ => None,
    };
    if changed || taken.is_some() {
        annotations.set(key, None);
        metadata.set("annotations", Some(Value::Map(annotations)));
        document.set("metadata", Some(Value::Map(metadata)));
    }
    Ok(taken)
}

/// Says whether any was null.
fn make_all_text(annotations: &mut Map<'_>, document: &Map<'_>) -> Result<bool, String> {
    let mut changed = false;
    for (name, value) in annotations.entries_mut() {
        match value {
            Value::String(_) => {}
            Value::Null => (*value, changed) = (Value::String(""), true),
            other => {
                let (label, found) = (label(document), other.describe());
                return Err(format!("annotation {name:?} of {label} must be a string, but is {found}"));
            }
        }
    }
    Ok(changed)
}

/// `KIND/NAME`, by which a message points at a document.
pub(crate) fn label(document: &Map<'_>) -> String {
    format!("{}/{}", document.text(&["kind"]), document.text(&["metadata", "name"]))
}
