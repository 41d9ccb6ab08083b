//! Reads `kcl.mod`, and the body of a `[dependencies]` table.

use std::collections::BTreeMap;

use fkw_fetch::{Error, Result, line_at};
use fkw_program::{Options, Switches, split_pair};
use toml::{Table, Value};

use super::{Declaration, Syntax};

#[derive(Debug, Default)]
pub(crate) struct Manifest {
    pub name: String,
    pub version: String,
    /// Sorted by key.
    pub dependencies: Vec<Declaration>,
    /// `[profile] entries`
    pub entries: Vec<String>,
    /// The rest of `[profile]`.
    pub options: Options,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self> {
        let file = parse_table(text)?;
        let [package, profile, dependencies] =
            ["package", "profile", "dependencies"].map(|name| Fields(&file).table(name));
        let (package, profile) = (package?, profile?);
        let (package, profile) = (Fields(&package), Fields(&profile));
        Ok(Self {
            name: package.text("name")?.unwrap_or_default(),
            version: package.text("version")?.unwrap_or_default(),
            dependencies: declarations(&dependencies?)?,
            entries: profile.texts("entries")?,
            options: Options {
                arguments: profile.texts("arguments")?.iter().filter_map(|pair| split_pair(pair)).collect(),
                overrides: profile.texts("overrides")?,
                selectors: profile.texts("selectors")?,
                switches: Switches {
                    disable_none: profile.switch("disable_none")?,
                    sort_keys: profile.switch("sort_keys")?,
                    ..Switches::default()
                },
            },
        })
    }
}

/// The body of a `[dependencies]` table, sorted by key. It may repeat the table's heading.
pub(crate) fn parse_dependencies(text: &str) -> Result<Vec<Declaration>> {
    let mut table = parse_table(text)?;
    if text.lines().any(|line| line.trim() == "[dependencies]") {
        let headed = Fields(&table).table("dependencies")?;
        table.remove("dependencies");
        table.extend(headed);
    }
    declarations(&table)
}

fn declarations(table: &Table) -> Result<Vec<Declaration>> {
    let mut keys = BTreeMap::new();
    let mut declarations = Vec::new();
    for (key, value) in table {
        let declaration =
            Declaration::parse(key, value).map_err(|error| error.about(format_args!("dependency {key}")))?;
        let name = declaration.import_name();
        if let Some(other) = keys.insert(name.clone(), key) {
            return Err(Error::invalid(format!(
                "dependencies {other} and {key} would both be imported as {name}"
            )));
        }
        declarations.push(declaration);
    }
    declarations.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(declarations)
}

pub(super) fn parse_table(text: &str) -> Result<Table> {
    Syntax::Toml.check_length(text.len())?;
    // The parser's own text quotes the line, which can hold a URL with a password.
    text.parse().map_err(|error: toml::de::Error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        Error::invalid(format!("line {line} is not valid TOML: {}", error.message()))
    })
}

/// Typed fields of a table, with errors that name the key and never quote the value.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a Table);

impl Fields<'_> {
    /// An empty string counts as none.
    pub fn text(self, key: &str) -> Result<Option<String>> {
        let text = self.typed(key, "a quoted string", |value| value.as_str().map(str::to_owned))?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    fn texts(self, key: &str) -> Result<Vec<String>> {
        let texts =
            |value: &Value| value.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect();
        Ok(self.typed(key, "a list of strings", texts)?.unwrap_or_default())
    }

    fn switch(self, key: &str) -> Result<bool> {
        Ok(self.typed(key, "true or false", Value::as_bool)?.unwrap_or_default())
    }

    pub fn table(self, key: &str) -> Result<Table> {
        Ok(self.typed(key, "a table", |value| value.as_table().cloned())?.unwrap_or_default())
    }

    fn typed<T>(self, key: &str, expected: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else { return Ok(None) };
        let wrong = || Error::invalid(format!("{key}: expected {expected}, found {}", value.type_str()));
        read(value).ok_or_else(wrong).map(Some)
    }
}
