//! The YAML files that `render` is given.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::Args;
use super::requirements::Selector;

/// The annotation that ties a composed resource to its name among the desired ones.
pub const RESOURCE_NAME: &str = "crossplane.io/composition-resource-name";

pub struct Inputs {
    pub xr: Object,
    pub steps: Vec<Step>,
    pub observed: BTreeMap<String, Object>,
    pub required: Vec<Object>,
}

/// A Kubernetes object.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Object(pub serde_json::Map<String, Json>);

impl Object {
    /// The string at a path of keys. It is empty if something else is there, or nothing.
    pub fn text(&self, path: &[&str]) -> &str {
        let (first, rest) = path.split_first().unwrap_or((&"", &[]));
        let found = self.0.get(*first).and_then(|top| rest.iter().try_fold(top, |json, key| json.get(key)));
        found.and_then(Json::as_str).unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.text(&["kind"])
    }

    pub fn metadata(&self, field: &str) -> &str {
        self.text(&["metadata", field])
    }

    pub fn encode(&self) -> bytes::Bytes {
        fkw_crossplane::value::from_json(&self.0)
    }
}

#[derive(Deserialize)]
pub struct Step {
    #[serde(rename = "step")]
    pub name: String,
    #[serde(default)]
    pub input: Option<Object>,
    #[serde(default)]
    pub requirements: Option<StepRequirements>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepRequirements {
    #[serde(default)]
    pub required_resources: Vec<Selector>,
}

impl Inputs {
    pub fn read(args: &Args) -> Result<Self> {
        let (mut xr_path, mut composition_path) = (&args.xr, &args.composition);
        let (mut xrs, mut compositions) = (objects(xr_path)?, objects(composition_path)?);
        if xrs.iter().any(is_composition) && !compositions.iter().any(is_composition) {
            (xr_path, composition_path, xrs, compositions) = (composition_path, xr_path, compositions, xrs);
        }
        let composition = only(compositions, is_composition, "Composition", composition_path)?;
        let wanted = |field| composition.text(&["spec", "compositeTypeRef", field]);
        let is_xr =
            |it: &Object| it.text(&["apiVersion"]) == wanted("apiVersion") && it.kind() == wanted("kind");
        let steps = steps(&composition).with_context(|| composition_path.display().to_string())?;
        let what = format!("{} of {}, which the Composition is for", wanted("kind"), wanted("apiVersion"));
        let xr = only(xrs, is_xr, &what, xr_path)?;
        ensure!(!xr.metadata("name").is_empty(), "{}: the XR has no metadata.name", xr_path.display());
        Ok(Self {
            xr,
            steps,
            observed: args.observed_resources.as_deref().map(observed).transpose()?.unwrap_or_default(),
            required: args
                .required_resources
                .as_deref()
                .map(objects_beneath)
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

fn is_composition(object: &Object) -> bool {
    object.kind() == "Composition"
}

fn only(
    objects: Vec<Object>,
    is_wanted: impl Fn(&Object) -> bool,
    what: &str,
    path: &Path,
) -> Result<Object> {
    let (mut wanted, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_wanted);
    let found = match (wanted.len(), others.first()) {
        (1, _) => return Ok(wanted.remove(0)),
        (0, None) => "no document".to_owned(),
        (0, Some(other)) => format!("kind {:?} of {:?}", other.kind(), other.text(&["apiVersion"])),
        (count, _) => count.to_string(),
    };
    bail!("{}: expected one {what}, but found {found}", path.display())
}

fn steps(composition: &Object) -> Result<Vec<Step>> {
    for field in ["apiVersion", "kind"] {
        let is_set = !composition.text(&["spec", "compositeTypeRef", field]).is_empty();
        ensure!(is_set, "the Composition has no spec.compositeTypeRef.{field}");
    }
    let steps = composition.0.get("spec").and_then(|spec| spec.get("pipeline")?.as_array());
    let steps = steps.filter(|steps| !steps.is_empty()).context("the Composition has no spec.pipeline")?;
    let step = |(index, json)| Step::deserialize(json).with_context(|| format!("spec.pipeline[{index}]"));
    steps.iter().enumerate().map(step).collect()
}

fn observed(path: &Path) -> Result<BTreeMap<String, Object>> {
    let mut named = BTreeMap::new();
    for object in objects_beneath(path)? {
        let name = object.text(&["metadata", "annotations", RESOURCE_NAME]).to_owned();
        let place = format!("{}: {}/{}", path.display(), object.kind(), object.metadata("name"));
        ensure!(!name.is_empty(), "{place} lacks the annotation {RESOURCE_NAME}");
        if named.insert(name.clone(), object).is_some() {
            bail!("{place} is the second resource whose {RESOURCE_NAME} is {name:?}");
        }
    }
    Ok(named)
}

/// Those of a file, or of the YAML files in a directory.
fn objects_beneath(path: &Path) -> Result<Vec<Object>> {
    if !path.is_dir() {
        return objects(path);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml"));
    files.sort();
    Ok(files.iter().map(|file| objects(file)).collect::<Result<Vec<_>>>()?.concat())
}

/// Every document that is not empty. A `List` stands for its items.
fn objects(path: &Path) -> Result<Vec<Object>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let documents = parse(&bytes).with_context(|| path.display().to_string())?;
    let items = documents.into_iter().flat_map(|mut document| {
        let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match document.get_mut("items") {
            Some(Json::Array(items)) if is_list => std::mem::take(items),
            _ => vec![document],
        }
    });
    let object = |item| match item {
        Json::Object(fields) if fields.contains_key("kind") => Ok(Object(fields)),
        _ => Err(anyhow!("{}: expected Kubernetes objects, but a document has no kind", path.display())),
    };
    items.filter(|item| !item.is_null()).map(object).collect()
}

/// As Kubernetes reads YAML: `yes` is true, and `0644` is octal.
fn parse(bytes: &[u8]) -> Result<Vec<Json>> {
    let options = serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
    Ok(serde_saphyr::from_str_multiple_with_options(&text(bytes)?, options)?)
}

/// Windows PowerShell saves a command's output as UTF-16.
fn text(bytes: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).context("it starts as UTF-16, but is not")
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(str::to_owned).map_err(|error| {
            let line = 1 + rest[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            anyhow!("line {line} is not UTF-8; save the file as UTF-8")
        }),
    }
}
