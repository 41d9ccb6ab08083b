//! The compiled units that a unit imports, directly or not.

use std::cell::OnceCell;
use std::rc::Rc;

use kcl_diagnostic::{Result, Span};
use kcl_ir::{Artifact, Export};
use kcl_value::{Inputs, Key};
use rustc_hash::FxHashMap;

use crate::{Compilation, ImportRequest};

pub struct Dependencies {
    units: Vec<Dependency>,
    /// Indexes into `units`, by the span of the import statement.
    imported: FxHashMap<Span, u32>,
}

pub struct Dependency {
    pub name: Key,
    pub artifact: Artifact,
    exports: OnceCell<FxHashMap<Key, Export>>,
}

impl Dependencies {
    pub fn open(
        inputs: &Rc<dyn Inputs>,
        compilation: &Compilation,
        requests: &[ImportRequest],
    ) -> Result<Dependencies> {
        let units = compilation.dependencies.iter().map(|(name, input)| {
            let artifact = Artifact::open(inputs.clone(), *input)?;
            Ok(Dependency { name: name.as_str().into(), artifact, exports: OnceCell::new() })
        });
        let imported = requests.iter().zip(&compilation.imports);
        Ok(Dependencies {
            units: units.collect::<Result<_>>()?,
            imported: imported.filter_map(|(request, unit)| Some((request.span, (*unit)?))).collect(),
        })
    }

    /// The unit that the import statement with this span resolved to.
    pub fn imported_by(&self, import: Span) -> Option<&Dependency> {
        self.units.get(*self.imported.get(&import)? as usize)
    }

    pub fn named(&self, name: &str) -> Option<&Dependency> {
        self.units.iter().find(|unit| &*unit.name == name)
    }
}

impl Dependency {
    pub fn exports(&self) -> Result<&FxHashMap<Key, Export>> {
        if let Some(exports) = self.exports.get() {
            return Ok(exports);
        }
        let exports =
            self.artifact.exports()?.into_iter().map(|export| (export.name.clone(), export)).collect();
        Ok(self.exports.get_or_init(|| exports))
    }

    pub fn export(&self, name: &str) -> Result<Option<&Export>> {
        Ok(self.exports()?.get(&Key::from(name)))
    }
}

impl kcl_checker::Imports for Dependencies {
    fn unit_of(&self, import: Span) -> Option<&str> {
        self.imported_by(import).map(|unit| &*unit.name)
    }

    fn symbol(&self, unit: &str, name: &str) -> Option<Vec<u8>> {
        let unit = self.named(unit)?;
        unit.artifact.raw(unit.export(name).ok()??.checked_type?).ok()
    }

    fn names(&self, unit: &str) -> Vec<String> {
        let exports = self.named(unit).and_then(|unit| unit.exports().ok());
        exports.into_iter().flat_map(|exports| exports.keys()).map(|name| name.to_string()).collect()
    }
}
