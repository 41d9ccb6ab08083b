//! KCL's type checker: one pass over a unit, which changes nothing in the tree.
//!
//! It infers the types that the official checker infers, oddities included, because they decide which
//! programs are accepted. Where official versions disagree, or a type grows too large to follow, it
//! accepts: a program wrongly rejected is worse than one that fails when it runs.

mod access;
mod annotation;
mod assignment;
mod builtin;
mod call;
mod catalog;
mod config;
mod declare;
mod definition;
mod display;
mod expression;
mod iteration;
mod operator;
mod relation;
mod scope;
mod statement;
mod types;

use std::cell::RefCell;
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Kind, Result, Span};
use kcl_syntax::ast::Module;
use rustc_hash::FxHashMap;

use catalog::{Catalog, Symbol};
use scope::Scopes;
pub use types::Type;

/// What the checker may know of other units.
pub trait Imports {
    /// The name, such as `k8s.api.core.v1`, of the unit that the import statement with this span
    /// resolved to. `None` for a standard module or an unreferenced import.
    fn unit_of(&self, import: Span) -> Option<&str>;

    /// That name's entry in [`Checked::symbols`] of that unit, which may be an indirect dependency.
    fn symbol(&self, unit: &str, name: &str) -> Option<Vec<u8>>;

    /// For "did you mean".
    fn names(&self, unit: &str) -> Vec<String>;
}

/// A unit that has passed the checker.
pub struct Checked<'a>(Checker<'a>);

/// The type of each top-level name, in the checker's own encoding.
pub type Symbols = FxHashMap<Rc<str>, Vec<u8>>;

/// The types for which annotations name a variable or an attribute, by the span of that name.
pub type BorrowedTypes = FxHashMap<Span, Type>;

/// Stops at the first error.
pub fn check<'a>(unit_name: &str, modules: &[Module], imports: &'a dyn Imports) -> Result<Checked<'a>> {
    let mut checker = Checker {
        catalog: Catalog::new(unit_name, imports),
        scopes: Scopes::default(),
        borrowed_types: RefCell::default(),
    };
    checker.declare(modules)?;
    for module in modules {
        checker.statements(&module.statements)?;
    }
    Ok(Checked(checker))
}

struct Checker<'a> {
    catalog: Catalog<'a>,
    scopes: Scopes,
    borrowed_types: RefCell<BorrowedTypes>,
}

impl Checked<'_> {
    pub fn into_borrowed_types(self) -> BorrowedTypes {
        self.0.borrowed_types.into_inner()
    }

    /// A type refers to a schema by unit and name, so an importer loads only the schemas that it uses.
    pub fn symbols(&self) -> Result<Symbols> {
        let Checker { catalog, scopes, .. } = &self.0;
        let encode = |(name, ty): (&Rc<str>, &Type)| {
            let symbol = Symbol { ty: ty.clone(), definition: catalog.own_definition(name) };
            let bytes = postcard::to_allocvec(&symbol).map_err(|error| {
                Diagnostic::new(Kind::Compile, format!("cannot store the type of '{name}': {error}"))
            })?;
            Ok((name.clone(), bytes))
        };
        scopes.globals().map(encode).collect()
    }
}
