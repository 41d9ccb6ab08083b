//! What an instance of a schema remembers, so that its body can run again.

use std::any::Any;
use std::rc::Rc;

use kcl_diagnostic::Place;
use rustc_hash::FxHashSet;

use crate::{CallArguments, Key};

/// A schema, as far as a value needs to know it. The interpreter supplies the rest.
pub trait SchemaType: Any {
    fn name(&self) -> &str;
    /// The dotted path of the package that defines it, or `__main__`.
    fn package(&self) -> &str;
}

#[derive(Clone)]
pub struct Instance {
    pub schema: Rc<dyn SchemaType>,
    /// The keys that a config set, as opposed to the schema's own body.
    pub configured: Vec<Key>,
    /// None if the schema was called without arguments.
    pub arguments: Option<Rc<CallArguments>>,
    /// Where the config was written.
    pub place: Place,
}

impl Instance {
    /// Adds to the configured keys those that are not among them yet.
    pub fn configure(&mut self, keys: impl IntoIterator<Item = Key>) {
        let mut known: FxHashSet<Key> = self.configured.iter().cloned().collect();
        self.configured.extend(keys.into_iter().filter(|key| known.insert(key.clone())));
    }
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.schema.name())
    }
}
