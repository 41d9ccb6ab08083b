//! Kubernetes objects in files: read as `kubectl` reads them, with the line of every field.

mod node;
mod object;
mod position;
mod scalar;
mod text;
mod write;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use fkw_crossplane::value::{Map, Value, to_json};
use serde_json::Value as Json;

use crate::terminal;
pub use object::Object;
use text::Text;
pub use write::{yaml, yaml_stream};

pub const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The objects in a file, or in the YAML and JSON files of a directory. A `List` stands for its items.
pub fn read(path: &Path) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for file in files_at(path)? {
        let documents = documents(&file)?;
        if documents.is_empty() {
            warn_of_empty(&file);
        }
        for document in documents {
            let is_list = document.kind().ends_with("List") && document.fields.contains_key("items");
            objects.extend(if is_list { document.list(&["items"])? } else { vec![document] });
        }
    }
    if let Some(object) = objects.iter().find(|object| object.kind().is_empty()) {
        bail!("{}: expected a Kubernetes object, but it has no kind", object.place(&[]));
    }
    Ok(objects)
}

/// Each document of a file that is not empty, whether or not it has a kind.
pub fn documents(file: &Path) -> Result<Vec<Object>> {
    parse(Text::read(file)?)
}

/// The same for a download, which messages call `name`.
pub fn documents_in(name: &str, bytes: &[u8]) -> Result<Vec<Object>> {
    parse(Text::decode(name.to_owned(), bytes)?)
}

/// An object that a program computed. Its place is `name`, with no line.
pub fn from_json(name: String, json: &Json) -> Result<Object> {
    let text = Text { has_lines: false, ..Text::new(name.clone(), &yaml(json)?) };
    parse(text)?.pop().with_context(|| format!("{name}: expected a map of fields, but found nothing"))
}

fn parse(text: Text) -> Result<Vec<Object>> {
    let text = Arc::new(text);
    node::parse(&text)?.into_iter().map(|node| Object::new(text.clone(), node)).collect()
}

/// Reads a text file that is not YAML.
pub fn read_text(file: &Path) -> Result<String> {
    Ok(Text::read(file)?.contents)
}

/// The YAML and JSON files anywhere beneath a directory, or the file itself.
pub fn files_beneath(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let listed = directories(path)?.iter().map(|directory| entries(directory)).collect::<Result<Vec<_>>>()?;
    Ok(listed.into_iter().flatten().filter(|file| is_manifest(file) && file.is_file()).collect())
}

pub fn is_manifest(file: &Path) -> bool {
    EXTENSIONS.iter().any(|it| file.extension() == Some(it.as_ref()))
}

/// The one value in a file, of any type.
pub fn read_value(file: &Path) -> Result<Json> {
    let value = only_value(&Text::read(file)?)?;
    if value.is_null() {
        warn_of_empty(file);
    }
    Ok(value)
}

/// A failed `kubectl get >FILE` leaves an empty file, which must not look like an empty cluster.
fn warn_of_empty(file: &Path) {
    terminal::warn(format_args!("{}: the file holds nothing", file.display()));
}

/// The same for a text on the command line, which messages call `name`.
pub fn parse_value(name: &str, text: &str) -> Result<Json> {
    only_value(&Text::new(name.to_owned(), text))
}

fn only_value(text: &Text) -> Result<Json> {
    match &node::parse(text)?[..] {
        [] => Ok(Json::Null),
        [only] => Ok(only.to_json()),
        [_, second, ..] => bail!("{}: expected one document, but found another", text.place(second.line)),
    }
}

/// The file itself, or those that [`read`] takes from a directory, in the order of their names.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = entries(path)?;
    files.retain(|file| is_manifest(file) && file.is_file());
    ensure!(!files.is_empty(), "{}: the directory has no .yaml, .yml or .json file", path.display());
    Ok(files)
}

/// What a directory holds, in the order of names. Hidden entries, such as an editor's, are left out.
pub fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.with_context(|| format!("cannot read {}", directory.display()))?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

/// A directory, and then all those beneath it. No link is followed.
pub fn directories(top: &Path) -> Result<Vec<PathBuf>> {
    let mut found = vec![top.to_owned()];
    for entry in entries(top)?.iter().filter(|entry| entry.is_dir() && !entry.is_symlink()) {
        found.extend(directories(entry)?);
    }
    Ok(found)
}

/// Decodes a protobuf `Struct`.
pub fn decode(bytes: &[u8]) -> Result<Json> {
    Ok(to_json(Value::Map(Map::parse(bytes)?)))
}
