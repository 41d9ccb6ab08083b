//! The statements that assign a name, which a read may run before their turn.

use kcl_diagnostic::Result;
use kcl_ir::{Name, Statement, StatementKind, Symbol};
use kcl_value::Key;

use crate::machine::{Frame, Machine};
use crate::statement::Block;

#[derive(Clone, Copy)]
pub struct Setter {
    /// The statement of the top level or the schema's body: the assignment, or an `if` around it.
    pub outermost: &'static Statement,
    /// The position of that statement.
    pub turn: u32,
    pub assignment: &'static Statement,
    /// Which value of the outermost `if`'s condition leads to the assignment.
    branch: bool,
}

pub struct Assigned {
    pub key: &'static Key,
    /// None for an attribute's declaration.
    pub symbol: Option<Symbol>,
}

pub fn for_each_setter(body: &'static [Statement], mut found: impl FnMut(Assigned, Setter)) {
    for (turn, outermost) in (0..).zip(body) {
        let mut search = |statements: &'static [Statement], branch| {
            for_each_assignment(statements, &mut |assigned, assignment| {
                found(assigned, Setter { outermost, turn, assignment, branch });
            });
        };
        match &outermost.kind {
            StatementKind::If { then, otherwise, .. } => {
                search(then, true);
                search(otherwise, false);
            }
            _ => search(std::slice::from_ref(outermost), true),
        }
    }
}

fn for_each_assignment(
    statements: &'static [Statement],
    found: &mut impl FnMut(Assigned, &'static Statement),
) {
    let named = |name: &'static Name| Assigned { key: &name.key, symbol: Some(name.symbol) };
    for statement in statements {
        match &statement.kind {
            StatementKind::Assign { targets, .. } => {
                targets.iter().for_each(|target| found(named(&target.name), statement));
            }
            StatementKind::Update { target, .. } => found(named(&target.name), statement),
            StatementKind::Unify { name, .. } => found(named(name), statement),
            StatementKind::Attribute(attribute) => {
                found(Assigned { key: &attribute.key, symbol: None }, statement)
            }
            StatementKind::If { then, otherwise, .. } => {
                for_each_assignment(then, found);
                for_each_assignment(otherwise, found);
            }
            StatementKind::Assert(_) | StatementKind::Expression(_) | StatementKind::Output(_) => {}
        }
    }
}

impl Machine {
    /// Runs a setter, with all that comes before it in its `if`. It sees the reader's locals.
    pub fn run_early(&self, setter: Setter, block: Block<'_>, frame: &Frame<'_>) -> Result<()> {
        let outermost = std::slice::from_ref(setter.outermost);
        self.nested(|| self.execute_until(outermost, &setter, block, frame).map(drop))
    }

    /// Whether the assignment now ending is this setter. One whose value ran any statement, early or in a
    /// lambda or a schema, is not recognised.
    pub fn is_ending(&self, setter: &Setter) -> bool {
        self.last_begun.get().is_some_and(|latest| std::ptr::eq(latest, setter.assignment))
    }

    /// Gives whether it reached the setter's assignment.
    fn execute_until(
        &self,
        statements: &'static [Statement],
        setter: &Setter,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<bool> {
        for statement in statements {
            let reached = match &statement.kind {
                StatementKind::If { condition, then, otherwise } => {
                    self.last_begun.set(Some(statement));
                    let holds = self.test(condition, frame)?;
                    // The outermost `if` skips the branch without the setter. It is told by being the last
                    // statement begun, so a condition that runs statements can hide it or pose as it.
                    let is_outermost =
                        self.last_begun.get().is_some_and(|it| std::ptr::eq(it, setter.outermost));
                    let is_skipped = is_outermost && holds != setter.branch;
                    !is_skipped
                        && self.execute_until(if holds { then } else { otherwise }, setter, block, frame)?
                }
                _ => self
                    .execute(statement, block, frame)
                    .map(|_| std::ptr::eq(statement, setter.assignment))?,
            };
            if reached {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
