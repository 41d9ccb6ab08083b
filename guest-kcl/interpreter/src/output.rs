//! From a program's result to its documents, and from those to bytes.

use kcl_compatibility::{Switch, Switches};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_encoding::{Options, json, yaml};
use kcl_library::Stream;
use kcl_value::{Depth, Entries, Value};

use crate::{last_newline, protobuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Protobuf,
    Json,
    Yaml,
}

/// The fields of `evaluation` in `wit/evaluator.wit` that shape the output.
pub struct Output {
    pub format: Format,
    pub selectors: Vec<String>,
    pub focus: Vec<String>,
    pub sort_keys: bool,
    pub show_hidden: bool,
    pub disable_none: bool,
    pub include_schema_type_path: bool,
    pub is_inline_source: bool,
    pub max_bytes: usize,
}

impl Output {
    pub(crate) fn write(
        &self,
        result: &Value,
        stream: Option<Stream>,
        switches: Switches,
    ) -> Result<Vec<u8>> {
        // KCL's own tests pin the digits of the YAML that it prints.
        let rounds_floats = self.format == Format::Yaml;
        let unfiltered =
            Options { rounds_floats, max_bytes: Some(self.max_bytes), switches, ..Options::default() };
        if let Some(stream) = stream {
            return self.write_stream(&stream, &unfiltered);
        }
        let options = Options {
            sort_keys: self.sort_keys,
            ignore_private: !self.show_hidden,
            spare_request_keys: true,
            ignore_none: self.disable_none,
            ..unfiltered
        };
        let mut result = self.select(result, &options)?;
        if self.include_schema_type_path {
            result = with_type_paths(&options, &result, Depth::TOP)?;
            return self
                .finish(self.documents(result, &options), &Options { ignore_private: false, ..options });
        }
        self.finish(self.documents(result, &options), &options)
    }

    /// A stream is YAML text with any separator, and its values are what that text reads as.
    fn write_stream(&self, stream: &Stream, options: &Options) -> Result<Vec<u8>> {
        if self.format == Format::Protobuf && stream.separator.trim_matches('\n') == "---" {
            return self.finish(flattened(&stream.documents), options);
        }
        let has_lists = stream.documents.iter().any(|document| matches!(document, Value::List(_)));
        let is_flat = has_lists && (self.format != Format::Yaml || options.switches.meet(Switch::FlatStream));
        let documents = if is_flat { &flattened(&stream.documents) } else { &stream.documents };
        let mut text = String::new();
        for (position, document) in documents.iter().enumerate() {
            if position > 0 {
                text.extend(["\n", &stream.separator, "\n"]);
            }
            let encoded = yaml::encode(document, options)?;
            text += encoded.strip_suffix('\n').unwrap_or(&encoded);
            options.check_length(text.len())?;
        }
        if self.format == Format::Yaml {
            text += if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            return Ok(text.into_bytes());
        }
        let documents = match yaml::decode_all(&text)?.as_slice() {
            [] => vec![Value::None],
            [only] => self.documents(only.clone(), options),
            several => {
                several.iter().filter(|document| matches!(document, Value::Dict(_))).cloned().collect()
            }
        };
        self.finish(documents, options)
    }

    fn finish(&self, mut documents: Vec<Value>, options: &Options) -> Result<Vec<u8>> {
        if self.format == Format::Protobuf {
            self.cut_last_newlines(&mut documents, options);
        }
        let focused = match documents.as_slice() {
            [only] => self.focused(only, options),
            _ => None,
        };
        self.encode(focused.as_ref().map_or(&documents, std::slice::from_ref), options)
    }

    /// The items under the first key of `focus` are documents to function-kcl, so they are cut too.
    fn cut_last_newlines(&self, documents: &mut [Value], options: &Options) {
        if let ([Value::Dict(only)], Some(key)) = (&mut *documents, self.focus.first())
            && let Some(Value::List(items)) = only.get_str(key)
        {
            let items = items.borrow();
            let last = items.iter().rposition(|item| options.keeps(item)).unwrap_or(0);
            let cut = |position| last_newline::cut(&items[position], options, Depth::TOP);
            if let Some(first) = (0..last).find(|&position| cut(position).is_some()) {
                let (mut items, mut entries) = (items.clone(), only.borrow().clone());
                last_newline::cut_each(&mut items[first..last], options);
                entries.set(key.as_str().into(), items.into());
                documents[0] = entries.into();
            }
        }
        let count = documents.len().saturating_sub(usize::from(!self.is_inline_source));
        last_newline::cut_each(&mut documents[..count], options);
    }

    fn focused(&self, document: &Value, options: &Options) -> Option<Value> {
        let Value::Dict(dict) = document else { return None };
        let entries = dict.borrow();
        let kept = |key: &String| entries.get_str(key).filter(|value| options.keeps(value));
        self.focus.first().and_then(kept)?;
        let focused = self.focus.iter().filter_map(|key| Some((key.as_str(), kept(key)?.clone())));
        Some(focused.collect::<Entries>().into())
    }

    fn select(&self, result: &Value, options: &Options) -> Result<Value> {
        let pick = |selector: &String| {
            let path = selector.rsplit(':').next().unwrap_or(selector);
            let found = path.split('.').try_fold(result.clone(), |value, key| match value {
                Value::Dict(dict) if self.show_hidden || !key.starts_with('_') => {
                    dict.borrow().get_str(key).filter(|value| options.keeps(value)).cloned()
                }
                _ => None,
            });
            found.ok_or_else(|| {
                Diagnostic::evaluation(format!("the result has nothing at the selector '{selector}'"))
            })
        };
        match self.selectors.as_slice() {
            [] => Ok(result.clone()),
            [selector] => pick(selector),
            several => several.iter().map(pick).collect::<Result<Vec<_>>>().map(Value::from),
        }
    }

    /// A list of dicts is a stream. Anything else is one document.
    fn documents(&self, result: Value, options: &Options) -> Vec<Value> {
        match &result {
            Value::List(list) => {
                let items: Vec<_> = list.iter().filter(|item| options.keeps(item)).collect();
                if items.iter().all(|item| matches!(item, Value::Dict(_))) { items } else { vec![result] }
            }
            _ => vec![result],
        }
    }

    fn encode(&self, documents: &[Value], options: &Options) -> Result<Vec<u8>> {
        if self.format == Format::Protobuf {
            return protobuf::encode(documents, options);
        }
        let mut text = String::new();
        for (position, document) in documents.iter().enumerate() {
            if self.format == Format::Json {
                text.extend([&json::encode(document, options)?, "\n"]);
            } else {
                if position > 0 {
                    text += "---\n";
                }
                text += &yaml::encode(document, options)?;
            }
            options.check_length(text.len())?;
        }
        Ok(text.into_bytes())
    }
}

/// The values, with each list among them replaced by its items at any depth. A stream's depth is bounded.
fn flattened(values: &[Value]) -> Vec<Value> {
    let items = |value: &Value| match value {
        Value::List(list) => flattened(&list.borrow()),
        other => vec![other.clone()],
    };
    values.iter().flat_map(items).collect()
}

/// A copy in which each instance has its schema's full name under `_type`.
fn with_type_paths(options: &Options, value: &Value, depth: Depth) -> Result<Value> {
    match value {
        Value::List(list) => list
            .iter()
            .map(|item| with_type_paths(options, &item, depth.deeper()?))
            .collect::<Result<Vec<_>>>()
            .map(Value::from),
        Value::Dict(dict) => {
            let mut entries = Entries::default();
            for entry in dict.iter().filter(|entry| !options.hides(&entry.key)) {
                entries.set(entry.key, with_type_paths(options, &entry.value, depth.deeper()?)?);
            }
            if let Some(instance) = dict.instance() {
                let path = match instance.schema.package() {
                    "__main__" => instance.schema.name().to_owned(),
                    package => format!("{package}.{}", instance.schema.name()),
                };
                entries.set("_type".into(), path.into());
            }
            Ok(entries.into())
        }
        scalar => Ok(scalar.clone()),
    }
}
