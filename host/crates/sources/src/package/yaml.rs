//! Reads YAML into a tree whose scalars are still text, because their types depend on who reads them.

use std::collections::HashMap;
use std::rc::Rc;

use fkw_fetch::{Error, Result};
use granit_parser::{Event, Parser, ScalarStyle, StrInput};

const MAX_DEPTH: usize = 128;
/// How many times its own size a document may grow to through aliases, beyond a first MiB.
const MAX_GROWTH: usize = 4;

pub(super) enum Yaml {
    /// Unquoted, so it may be a number, a boolean or null.
    Plain(String),
    Text(String),
    List(Vec<Rc<Node>>),
    /// Every key is a scalar.
    Map(Vec<[Rc<Node>; 2]>),
}

pub(super) struct Node {
    pub value: Yaml,
    pub line: usize,
    /// Roughly its length, and exactly its depth, with every alias written out.
    size: usize,
    depth: usize,
}

impl Node {
    pub fn error(&self, message: &str) -> Error {
        error_at(self.line, message)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Yaml::Plain(text) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Yaml::Plain(text) | Yaml::Text(text) => Some(text),
            Yaml::List(_) | Yaml::Map(_) => None,
        }
    }
}

/// The one document in `text`, if it has any.
pub(super) fn parse(text: &str) -> Result<Option<Rc<Node>>> {
    let max_size = text.len() * MAX_GROWTH + (1 << 20);
    let mut reader = Reader { parser: Parser::new_from_str(text), anchors: HashMap::new(), max_size };
    let document = reader.node(0)?;
    while let Some(further) = reader.node(0)? {
        if !further.is_null() {
            return Err(further.error("expected one document, found another"));
        }
    }
    Ok(document)
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Rc<Node>>,
    max_size: usize,
}

impl Reader<'_> {
    /// The next node, or none at the end of a list, a map or the text.
    fn node(&mut self, level: usize) -> Result<Option<Rc<Node>>> {
        let (event, line) = loop {
            match self.parser.next() {
                None => return Ok(None),
                Some(Err(error)) => {
                    return Err(error_at(
                        error.marker().line(),
                        &format!("not valid YAML: {}", error.info()),
                    ));
                }
                Some(Ok((
                    Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. },
                    _,
                ))) => {}
                Some(Ok((event, span))) => break (event, span.start.line()),
            }
        };
        let too_deep = || error_at(line, &format!("values are more than {MAX_DEPTH} deep"));
        if level > MAX_DEPTH {
            return Err(too_deep());
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(&anchor_id).cloned();
                return target.ok_or_else(|| error_at(line, "an alias is inside its own anchor")).map(Some);
            }
            Event::Scalar { value: text, style, tag, .. } => match tag {
                Some(tag) if !tag.is_yaml_core_schema() => {
                    return Err(error_at(line, "custom tags are not supported"));
                }
                Some(tag) if tag.suffix() == "str" => Yaml::Text(text.into_owned()),
                None if !matches!(style, ScalarStyle::Plain { .. }) => Yaml::Text(text.into_owned()),
                _ => Yaml::Plain(text.into_owned()),
            },
            Event::SequenceStart { .. } => Yaml::List(self.items(level)?),
            Event::MappingStart { .. } => Yaml::Map(self.entries(level)?),
            _ => return Ok(None),
        };
        let (own, children) = match &value {
            Yaml::Plain(text) | Yaml::Text(text) => (text.len(), [].as_slice()),
            Yaml::List(items) => (0, items.as_slice()),
            Yaml::Map(entries) => (0, entries.as_flattened()),
        };
        let size = children.iter().fold(own + 1, |size, child| size.saturating_add(child.size));
        let depth = children.iter().map(|child| child.depth + 1).max().unwrap_or(0);
        if size > self.max_size {
            return Err(error_at(line, "aliases make the file too large"));
        } else if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let node = Rc::new(Node { value, line, size, depth });
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        Ok(Some(node))
    }

    fn items(&mut self, level: usize) -> Result<Vec<Rc<Node>>> {
        std::iter::from_fn(|| self.node(level + 1).transpose()).collect()
    }

    fn entries(&mut self, level: usize) -> Result<Vec<[Rc<Node>; 2]>> {
        let entries = self.items(level)?.as_chunks().0.to_vec();
        match entries.iter().find(|[key, _]| key.scalar().is_none()) {
            Some([key, _]) => Err(key.error("a key must be a string or a number")),
            None => Ok(entries),
        }
    }
}

fn error_at(line: usize, message: &str) -> Error {
    Error::invalid(format!("line {line}: {message}"))
}
