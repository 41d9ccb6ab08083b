//! Reads a settings file, such as `kcl.yaml`.

use std::collections::BTreeMap;
use std::rc::Rc;

use fkw_fetch::Result;
use fkw_program::Switches;

use super::option_text::{Dialect, option_text};
use super::yaml::{self, Node, Yaml};

/// `None` means not mentioned, which differs from empty when files are merged.
#[derive(Debug, Default)]
pub(crate) struct SettingsFile {
    pub files: Vec<String>,
    pub arguments: BTreeMap<String, String>,
    pub overrides: Option<Vec<String>>,
    pub selectors: Option<Vec<String>>,
    /// `package_maps`: names and paths of external packages.
    pub packages: BTreeMap<String, String>,
    switches: [Option<bool>; SWITCHES.len()],
}

type SwitchField = fn(&mut Switches) -> &mut bool;

const SWITCHES: [(&str, SwitchField); 5] = [
    ("sort_keys", |switches| &mut switches.sort_keys),
    ("show_hidden", |switches| &mut switches.show_hidden),
    ("disable_none", |switches| &mut switches.disable_none),
    ("strict_range_check", |switches| &mut switches.strict_range_check),
    ("include_schema_type_path", |switches| &mut switches.include_schema_type_path),
];

impl SettingsFile {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        let mut settings = Self::default();
        let Some(document) = yaml::parse(text)? else { return Ok(settings) };
        if let Some(configs) = field(&document, "kcl_cli_configs")? {
            settings.read_configs(configs)?;
        }
        let sort_keys = settings.applied_to(Switches::default()).sort_keys;
        for option in field(&document, "kcl_options")?.map_or(Ok([].as_slice()), items)? {
            let key = field(option, "key")?.and_then(Node::scalar);
            let value = entries(option)?.iter().rfind(|[name, _]| name.scalar() == Some("value"));
            let (Some(key), Some([_, value])) = (key, value) else {
                return Err(option.error("expected an option with a key and a value"));
            };
            settings.arguments.insert(key.to_owned(), option_text(value, dialect, sort_keys)?);
        }
        Ok(settings)
    }

    /// The length of all its texts.
    pub fn length(&self) -> usize {
        let pairs = self.arguments.iter().chain(&self.packages).flat_map(|(name, text)| [name, text]);
        let lists = self.overrides.iter().chain(&self.selectors).flatten();
        pairs.chain(lists).map(|text| size_of::<String>() + text.len()).sum()
    }

    /// `switches`, with those that the file mentions set as it says.
    pub fn applied_to(&self, mut switches: Switches) -> Switches {
        for ((_, switch), given) in SWITCHES.iter().zip(self.switches) {
            let switch = switch(&mut switches);
            *switch = given.unwrap_or(*switch);
        }
        switches
    }

    fn read_configs(&mut self, configs: &Node) -> Result<()> {
        let list = |name| field(configs, name)?.map(texts).transpose();
        self.files = [list("file")?, list("files")?].into_iter().flatten().flatten().collect();
        self.overrides = list("overrides")?;
        self.selectors = list("path_selector")?;
        for ((name, _), given) in SWITCHES.iter().zip(&mut self.switches) {
            *given = field(configs, name)?.map(switch).transpose()?;
        }
        for [name, path] in field(configs, "package_maps")?.map_or(Ok([].as_slice()), entries)? {
            self.packages.insert(text(name)?, text(path)?);
        }
        Ok(())
    }
}

fn entries(node: &Node) -> Result<&[[Rc<Node>; 2]]> {
    match &node.value {
        Yaml::Map(entries) => Ok(entries),
        _ if node.is_null() => Ok(&[]),
        _ => Err(node.error("expected a map")),
    }
}

/// A field that is null counts as absent.
fn field<'a>(node: &'a Node, name: &str) -> Result<Option<&'a Node>> {
    let entry = entries(node)?.iter().rfind(|[key, _]| key.scalar() == Some(name));
    Ok(entry.map(|[_, value]| &**value).filter(|value| !value.is_null()))
}

fn items(node: &Node) -> Result<&[Rc<Node>]> {
    match &node.value {
        Yaml::List(items) => Ok(items),
        _ => Err(node.error("expected a list")),
    }
}

fn text(node: &Node) -> Result<String> {
    node.scalar().map(str::to_owned).ok_or_else(|| node.error("expected a string"))
}

fn texts(node: &Node) -> Result<Vec<String>> {
    items(node)?.iter().map(|item| text(item)).collect()
}

fn switch(node: &Node) -> Result<bool> {
    match node.scalar().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "y" | "on") => Ok(true),
        Some("false" | "no" | "n" | "off") => Ok(false),
        _ => Err(node.error("expected true or false")),
    }
}
