//! Lists a unit's imports, and whether each is used.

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
/// lean on a sibling's import. A local that shadows the name is not told apart.
pub fn imports(modules: &[Module]) -> Vec<ImportUse<'_>> {
    let mut qualifiers: FxHashSet<&str> = FxHashSet::default();
    let mut found = Vec::new();
    for module in modules {
        walk::statements(&module.statements, |node| match node {
            Node::Expr(Expr { kind: ExprKind::Member { value, .. }, .. }) => {
                if let ExprKind::Name(name) = &value.kind {
                    qualifiers.insert(&name.text);
                }
            }
            Node::TypeName(names)
            | Node::Expr(Expr { kind: ExprKind::Instance { schema: names, .. }, .. }) => {
                if let [qualifier, _, ..] = &names[..] {
                    qualifiers.insert(&qualifier.text);
                }
            }
            _ => {}
        });
        found.extend(module.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Import(import) => Some((import, statement.span)),
            _ => None,
        }));
    }
    let is_used = |import: &Import| qualifiers.contains(&*import.name().text);
    found.into_iter().map(|(import, span)| ImportUse { import, span, referenced: is_used(import) }).collect()
}
