//! The place of a field in an object, as a message writes it: `spec.ports[0]["a.b"]`.

use std::fmt;

/// The steps to the field, innermost first, since a path is built on the way out of a walk.
#[derive(Debug, Default)]
pub(crate) struct FieldPath(Vec<String>);

impl FieldPath {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn under_key(mut self, key: &str) -> Self {
        let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        self.0.push(if is_word { format!(".{key}") } else { format!("[{key:?}]") });
        self
    }

    pub fn under_index(mut self, index: usize) -> Self {
        self.0.push(format!("[{index}]"));
        self
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: String = self.0.iter().rev().map(String::as_str).collect();
        formatter.write_str(path.trim_start_matches('.'))
    }
}
