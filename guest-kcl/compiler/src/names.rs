//! The names that a unit defines and reads.
//!
//! KCL finds a local by name among those of every caller, so a name cannot be tied to one
//! definition here. Each gets a number instead, under which the interpreter keeps its nearest local.

use std::rc::Rc;

use kcl_diagnostic::Span;
use kcl_ir::{Outer, Symbol};
use kcl_syntax::ast::{self, ExprKind, Module, Statement, StatementKind};
use kcl_syntax::walk::{self, Node};
use kcl_value::Key;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Names<'a> {
    /// Every name that some code reads or assigns.
    symbols: FxHashMap<Rc<str>, Symbol>,
    pub globals: Vec<Key>,
    pub schemas: FxHashMap<Rc<str>, u32>,
    /// With the index of the module that defines each.
    pub aliases: FxHashMap<Rc<str>, (usize, &'a ast::Type)>,
    /// For each module, its import statements.
    pub imports: Vec<Vec<(Span, &'a ast::Import)>>,
    pub lists_instances: bool,
}

impl<'a> Names<'a> {
    pub fn collect(modules: &'a [Module]) -> Names<'a> {
        let mut names = Names::default();
        let mut schema_count = 0;
        for (index, module) in modules.iter().enumerate() {
            names.imports.push(Vec::new());
            for statement in &module.statements {
                match &statement.kind {
                    StatementKind::Import(import) => names.imports[index].push((statement.span, import)),
                    StatementKind::TypeAlias { name, aliased } => {
                        names.aliases.insert(name.text.clone(), (index, aliased));
                    }
                    _ => names.add_globals(statement),
                }
                if let Some(name) = defined_schema(statement) {
                    names.schemas.insert(name.text.clone(), schema_count);
                    schema_count += 1;
                }
            }
        }
        for module in modules {
            walk::statements(&module.statements, |node| {
                if let Node::Expr(expression) = node {
                    names.add_reads(expression);
                }
            });
        }
        names
    }

    fn add_globals(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Assign { targets, .. } => {
                targets.iter().for_each(|target| self.add_global(&target.name))
            }
            StatementKind::Update { target, .. } => self.add_global(&target.name),
            StatementKind::Unify { name, .. } => self.add_global(name),
            StatementKind::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).for_each(|statement| self.add_globals(statement));
            }
            _ => {}
        }
    }

    fn add_global(&mut self, name: &ast::Name) {
        if self.symbol(&name.text) as usize == self.globals.len() {
            self.globals.push(Key::interned(&name.text));
        }
    }

    fn add_reads(&mut self, expression: &ast::Expr) {
        match &expression.kind {
            ExprKind::Name(name) => _ = self.symbol(&name.text),
            ExprKind::Instance { schema, .. } => _ = self.symbol(&schema[0].text),
            ExprKind::Member { name, .. } => self.lists_instances |= &*name.text == "instances",
            _ => {}
        }
    }

    pub fn symbol(&mut self, name: &Rc<str>) -> Symbol {
        let next = self.symbol_count();
        *self.symbols.entry(name.clone()).or_insert(next)
    }

    pub fn known_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.get(name).copied()
    }

    pub fn symbol_count(&self) -> u32 {
        self.symbols.len() as u32
    }

    pub fn outer(&self, name: &str) -> Outer {
        if self.known_symbol(name).is_some_and(|symbol| (symbol as usize) < self.globals.len()) {
            Outer::Global
        } else if let Some(&index) = self.schemas.get(name) {
            Outer::Schema(index)
        } else {
            let builtin = kcl_library::globals().iter().position(|builtin| builtin.name == name);
            builtin.map_or(Outer::Nothing, |index| Outer::Builtin(index as u32))
        }
    }
}

fn defined_schema(statement: &Statement) -> Option<&ast::Name> {
    match &statement.kind {
        StatementKind::Schema(schema) => Some(&schema.name),
        StatementKind::Rule(rule) => Some(&rule.name),
        _ => None,
    }
}
