//! YAML as a tree that knows where each value was written.
//!
//! A serde deserializer would lose those places, and would read keys and merges as YAML 1.2 does.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};
use serde_json::Value as Json;

use super::scalar;
use super::text::Text;
use crate::terminal;

const MAX_DEPTH: usize = 128;
/// Aliases may make a file this many times its own size, beyond a first allowance.
const MAX_GROWTH: usize = 8;
const GROWTH_ALLOWANCE: usize = 4 << 20;
const LINES_TO_SUSPECT: usize = 3;

#[derive(Debug)]
pub(super) struct Node {
    pub value: Value,
    pub line: usize,
    /// Roughly its length, and exactly its depth, with every alias written out.
    size: usize,
    depth: usize,
}

#[derive(Debug)]
pub(super) enum Value {
    Scalar { json: Json, style: ScalarStyle, written: Range<usize> },
    List(Vec<Arc<Node>>),
    Map(BTreeMap<String, Field>),
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The line of the key.
    pub line: usize,
    pub node: Arc<Node>,
}

impl Node {
    /// A list's items have their indices as keys.
    pub fn child(&self, key: &str) -> Option<Field> {
        match &self.value {
            Value::Map(fields) => fields.get(key).cloned(),
            Value::List(items) => {
                let node = items.get(key.parse::<usize>().ok()?)?;
                Some(Field { line: node.line, node: node.clone() })
            }
            Value::Scalar { .. } => None,
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar { json, .. } => json.clone(),
            Value::List(items) => items.iter().map(|item| item.to_json()).collect(),
            Value::Map(fields) => fields.iter().map(|(key, field)| (key, field.node.to_json())).collect(),
        }
    }
}

/// Every document that is not empty.
pub(super) fn parse(text: &Text) -> Result<Vec<Arc<Node>>> {
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str(&text.contents),
        anchors: HashMap::new(),
        alias_budget: text.contents.len() * MAX_GROWTH + GROWTH_ALLOWANCE,
    };
    let mut documents = reader.items(0)?;
    documents.retain(|node| !matches!(node.value, Value::Scalar { json: Json::Null, .. }));
    Ok(documents)
}

struct Reader<'a> {
    text: &'a Text,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Arc<Node>>,
    alias_budget: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, line: usize, cause: &str) -> Error {
        anyhow!("{}: {cause}", self.text.place(line))
    }

    fn event(&mut self) -> Result<Option<(Event<'a>, Span)>> {
        let is_frame = |event: &Event<'_>| {
            matches!(
                event,
                Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }
            )
        };
        let next =
            self.parser.find(|next| !next.as_ref().is_ok_and(|(event, _)| is_frame(event))).transpose();
        next.map_err(|error| {
            let line = error.marker().line();
            let cause = likely_cause(&self.text.contents, line).unwrap_or_default();
            self.error(line, &format!("not valid YAML: {}{cause}", error.info()))
        })
    }

    /// The nodes up to the end of a list, a map or the text.
    fn items(&mut self, level: usize) -> Result<Vec<Arc<Node>>> {
        std::iter::from_fn(|| self.node(level).transpose()).collect()
    }

    fn node(&mut self, level: usize) -> Result<Option<Arc<Node>>> {
        let Some((event, span)) = self.event()? else { return Ok(None) };
        let (line, anchor) = (span.start.line(), event.anchor_id());
        let value = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, line, level).map(Some),
            Event::Scalar { value, style, tag, .. } => {
                let json =
                    scalar_value(&value, style, tag.as_deref()).map_err(|why| self.error(line, why))?;
                Value::Scalar { json, style, written: span.byte_range().unwrap_or_default() }
            }
            Event::SequenceStart { .. } => Value::List(self.contents(line, level)?),
            Event::MappingStart { .. } => {
                let keys_and_values = self.contents(line, level)?;
                Value::Map(self.fields(keys_and_values.as_chunks().0)?)
            }
            _ => return Ok(None),
        };
        let add =
            |(size, depth): (usize, usize), child: &Node| (size + child.size, depth.max(child.depth + 1));
        let (size, depth) = match &value {
            Value::Scalar { written, .. } => (1 + written.len(), 0),
            Value::List(items) => items.iter().map(Arc::as_ref).fold((1, 0), add),
            Value::Map(fields) => {
                let keys = fields.keys().map(String::len).sum::<usize>();
                fields.values().map(|field| &*field.node).fold((1 + keys, 0), add)
            }
        };
        let node = Arc::new(Node { value, line, size, depth });
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        Ok(Some(node))
    }

    fn contents(&mut self, line: usize, level: usize) -> Result<Vec<Arc<Node>>> {
        self.check_depth(line, level + 1)?;
        self.items(level + 1)
    }

    fn check_depth(&self, line: usize, depth: usize) -> Result<()> {
        match depth {
            ..=MAX_DEPTH => Ok(()),
            _ => Err(self.error(line, &format!("values are nested more than {MAX_DEPTH} deep"))),
        }
    }

    fn alias(&mut self, anchor: usize, line: usize, level: usize) -> Result<Arc<Node>> {
        let node = self.anchors.get(&anchor).cloned();
        let node = node.ok_or_else(|| self.error(line, "an alias is inside its own anchor"))?;
        self.check_depth(line, level + node.depth)?;
        let room = self.alias_budget.checked_sub(node.size);
        self.alias_budget = room.ok_or_else(|| self.error(line, "aliases make the file too large"))?;
        Ok(node)
    }

    /// As in Kubernetes, whatever is written later wins, even if it is a merge.
    fn fields(&self, pairs: &[[Arc<Node>; 2]]) -> Result<BTreeMap<String, Field>> {
        let (mut fields, mut written) = (BTreeMap::new(), HashSet::new());
        for [key, node] in pairs {
            let name = match &key.value {
                Value::Scalar { json, style: ScalarStyle::Plain { .. }, .. } if json == "<<" => {
                    self.merge(node, &mut fields)?;
                    continue;
                }
                Value::Scalar { json: Json::String(name), .. } => name.clone(),
                Value::Scalar { json: json @ (Json::Bool(_) | Json::Number(_)), .. } => json.to_string(),
                _ => {
                    return Err(self.error(key.line, "a key must be a string; is this an unfilled template?"));
                }
            };
            if !written.insert(name.clone()) {
                let place = self.text.place(key.line);
                terminal::warn(format_args!(
                    "{place}: the key {name:?} is repeated, so its earlier value is lost"
                ));
            }
            fields.insert(name, Field { line: key.line, node: node.clone() });
        }
        Ok(fields)
    }

    fn merge(&self, source: &Node, fields: &mut BTreeMap<String, Field>) -> Result<()> {
        match &source.value {
            Value::Map(merged) => fields.extend(merged.clone()),
            Value::List(maps) => maps.iter().rev().try_for_each(|map| self.merge(map, fields))?,
            Value::Scalar { .. } => return Err(self.error(source.line, "<< takes a map, or a list of maps")),
        }
        Ok(())
    }
}

/// Some mistakes are hard to see, and confuse the parser only a line or two later.
fn likely_cause(text: &str, line: usize) -> Option<String> {
    let mut recent = (1..=line).zip(text.lines()).skip(line.saturating_sub(LINES_TO_SUSPECT));
    recent.find_map(|(number, text)| match text.trim_start_matches([' ', '\t']) {
        text if text.contains('\u{a0}') => Some(format!("; line {number} has a no-break space")),
        text if text.starts_with("//") => Some(format!("; line {number} starts a comment with //, not #")),
        text if text.starts_with("```") => Some(format!("; line {number} is a Markdown fence")),
        _ => None,
    })
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, &'static str> {
    match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")).as_ref().map(Option::as_deref) {
        None if !matches!(style, ScalarStyle::Plain { .. }) => Ok(text.into()),
        None | Some(Some("null" | "bool" | "int" | "float")) => {
            scalar::resolve(text).ok_or("Kubernetes has no infinity or NaN; quote it to make it a string")
        }
        Some(Some("binary")) => match BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
            Err(_) => Err("a !!binary value must be base64"),
        },
        Some(_) => Ok(text.into()),
    }
}
