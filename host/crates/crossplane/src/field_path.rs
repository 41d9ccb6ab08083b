//! The place of a field in an object, as a message writes it: `spec.ports[0]["a.b"]`.

use std::fmt;

/// Each key and its spelling, innermost first, since a path is built on the way out of a walk.
#[derive(Debug, Default)]
pub(crate) struct FieldPath(Vec<(String, String)>);

impl FieldPath {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(self) -> impl Iterator<Item = String> {
        self.0.into_iter().rev().map(|(key, _)| key)
    }

    pub fn under_key(mut self, key: &str) -> Self {
        let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let written = if is_word { format!(".{key}") } else { format!("[{key:?}]") };
        self.0.push((key.to_owned(), written));
        self
    }

    pub fn under_index(mut self, index: usize) -> Self {
        self.0.push((index.to_string(), format!("[{index}]")));
        self
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: String = self.0.iter().rev().map(|(_, written)| &**written).collect();
        formatter.write_str(path.trim_start_matches('.'))
    }
}
