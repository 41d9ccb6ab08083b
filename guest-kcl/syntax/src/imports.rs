//! Lists a unit's imports, and whether each is used.

use std::cell::LazyCell;

use kcl_diagnostic::Span;
use rustc_hash::FxHashSet;

use crate::ast::{Expr, ExprKind, Import, Module, StatementKind};
use crate::walk::{self, Node};

#[derive(Clone, Copy, Debug)]
pub struct ImportUse<'a> {
    pub import: &'a Import,
    /// The whole statement.
    pub span: Span,
    /// An import that is not referenced has to exist and parse, but is neither checked nor run.
    pub referenced: bool,
}

/// The top-level import statements, in order.
///
/// An import is referenced if any file of the unit has `name.member` for its name, since a file may
/// use a sibling's import. A local that shadows the name is not told apart.
pub fn imports(modules: &[Module]) -> Vec<ImportUse<'_>> {
    let statements = modules.iter().flat_map(|module| &module.statements);
    let qualifiers = LazyCell::new(|| qualifiers(modules));
    let found = statements.filter_map(|statement| {
        let StatementKind::Import(import) = &statement.kind else { return None };
        Some(ImportUse {
            import,
            span: statement.span,
            referenced: qualifiers.contains(&*import.name().text),
        })
    });
    found.collect()
}

/// Each `name` of a `name.member`.
fn qualifiers(modules: &[Module]) -> FxHashSet<&str> {
    let mut qualifiers = FxHashSet::default();
    for module in modules {
        walk::statements(&module.statements, |node| match node {
            Node::Expr(Expr { kind: ExprKind::Member { value, .. }, .. }) => {
                if let ExprKind::Name(name) = &value.kind {
                    qualifiers.insert(&*name.text);
                }
            }
            Node::TypeName(names)
            | Node::Expr(Expr { kind: ExprKind::Instance { schema: names, .. }, .. }) => {
                if let [qualifier, _, ..] = &names[..] {
                    qualifiers.insert(&*qualifier.text);
                }
            }
            _ => {}
        });
    }
    qualifiers
}
