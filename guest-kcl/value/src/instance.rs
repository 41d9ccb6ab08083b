//! What an instance of a schema remembers, so that its body can run again.

use std::any::Any;
use std::rc::Rc;

use kcl_diagnostic::Place;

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
    /// None if it was given none.
    pub arguments: Option<Rc<CallArguments>>,
    /// Where the config was written.
    pub place: Option<Place>,
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.schema.name())
    }
}
