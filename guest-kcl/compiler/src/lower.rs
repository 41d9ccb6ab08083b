//! Lowers a checked unit, and holds the state that the other lowering files share.

use std::rc::Rc;

use kcl_checker::{BorrowedTypes, Symbols};
use kcl_compatibility::Switch;
use kcl_diagnostic::{Result, Span};
use kcl_ir::{Export, Link, Meaning, Unit, Writer};
use kcl_syntax::ast::{Module, StatementKind};
use kcl_value::Key;
use rustc_hash::FxHashMap;

use crate::dependencies::{Dependencies, Dependency};
use crate::names::Names;
use crate::scan::standard_module;
use crate::statement::Block;

pub struct Lowering<'a> {
    pub unit_name: Key,
    pub names: Names<'a>,
    pub writer: Writer,
    /// The index of the module being lowered.
    pub module: usize,
    /// The parameters, locals and loop variables in scope. They hide an import of the same name.
    pub locals: Vec<Rc<str>>,
    /// The names in the conditions of the `if`s around the statement being lowered.
    pub tested: Vec<Rc<str>>,
    pub borrowed_types: BorrowedTypes,
    pub dependencies: &'a Dependencies,
    /// The parser's differences that no expression has taken yet.
    pub differences: FxHashMap<Span, Switch>,
}

/// What an import's name stands for.
pub enum Package<'a> {
    Unit(&'a Dependency),
    /// An index into the library's modules.
    Standard(usize),
}

/// Without `checked_types`, the unit exports nothing.
pub fn lower(
    name: &str,
    modules: &[Module],
    dependencies: &Dependencies,
    checked_types: Option<Symbols>,
    borrowed_types: BorrowedTypes,
) -> Result<Vec<u8>> {
    let differences = || modules.iter().flat_map(|module| &module.differences).copied();
    let mut lowering = Lowering {
        unit_name: name.into(),
        names: Names::collect(modules),
        writer: Writer::default(),
        module: 0,
        locals: Vec::new(),
        tested: Vec::new(),
        borrowed_types,
        dependencies,
        differences: differences().map(|(switch, span)| (span, switch)).collect(),
    };
    let (mut statements, mut schemas) = (Vec::new(), Vec::new());
    for (index, module) in modules.iter().enumerate() {
        lowering.module = index;
        for statement in &module.statements {
            let schema = match &statement.kind {
                StatementKind::Schema(schema) => lowering.schema(schema)?,
                StatementKind::Rule(rule) => lowering.rule(rule)?,
                _ => {
                    statements.extend(lowering.statement(statement, Block::TopLevel)?);
                    continue;
                }
            };
            schemas.push(lowering.writer.schema(&schema));
        }
    }
    let exports = checked_types.map(|types| lowering.exports(types)).transpose()?.unwrap_or_default();
    let Lowering { names, writer, differences: left, .. } = lowering;
    let unit = Unit {
        symbol_count: names.symbol_count(),
        lists_instances: names.lists_instances,
        globals: names.globals,
        statements,
        differences: differences().filter(|(_, span)| left.contains_key(span)).collect(),
    };
    Ok(writer.finish(&schemas, exports, &unit))
}

impl<'a> Lowering<'a> {
    /// The package that `name` refers to in a module. A file may use the imports of its siblings.
    pub fn package(&self, module: usize, name: &str) -> Option<Package<'a>> {
        let imports = self.names.imports[module].iter().rev().chain(self.names.imports.iter().flatten());
        imports.filter(|(_, import)| &*import.name().text == name).find_map(|(span, import)| {
            let unit = self.dependencies.imported_by(*span).map(Package::Unit);
            unit.or_else(|| standard_module(import).map(Package::Standard))
        })
    }

    /// Runs `lower` in a scope of its own.
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let lowered = lower(self);
        self.locals.truncate(outer);
        lowered
    }

    pub fn each<'n, Node: 'n, T>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
        mut lower: impl FnMut(&mut Self, &Node) -> Result<T>,
    ) -> Result<Vec<T>> {
        let nodes = nodes.into_iter();
        // `collect` would leave room for at least four.
        let mut lowered = Vec::with_capacity(nodes.size_hint().0);
        for node in nodes {
            lowered.push(lower(self, node)?);
        }
        Ok(lowered)
    }

    fn exports(&mut self, checked_types: Symbols) -> Result<Vec<Export>> {
        let mut meanings: Vec<(Key, Meaning)> = Vec::new();
        meanings.extend(
            (0..).zip(&self.names.globals).map(|(symbol, key)| (key.clone(), Meaning::Variable(symbol))),
        );
        meanings.extend(
            self.names.schemas.iter().map(|(name, &index)| (Key::interned(name), Meaning::Schema(index))),
        );
        for (name, &(module, aliased)) in &self.names.aliases {
            meanings.push((Key::interned(name), Meaning::Alias(self.annotation_in(module, aliased)?)));
        }
        let export = |(name, meaning): (Key, Meaning)| {
            let checked_type = checked_types.get(&*name).map(|bytes| self.writer.raw(bytes));
            Export { name, meaning, checked_type }
        };
        Ok(meanings.into_iter().map(export).collect())
    }
}

pub fn link(unit: &Key, index: u32) -> Link {
    Link { unit: unit.clone(), index, found: Default::default() }
}
