//! The statements of a top level or a schema, numbered in the order of their turns.

use std::ops::Range;

use kcl_diagnostic::Place;
use kcl_ir::{Name, Statement, StatementKind};
use kcl_value::Key;

/// One statement. The steps of an `if`'s branches follow its own, which stands for its condition.
///
/// Distances are relative, so a schema's plan can be its parent's, its own and its mixins' end to end.
#[derive(Clone, Copy)]
pub struct Step {
    pub statement: &'static Statement,
    unit: u32,
    /// How far back the nearest enclosing `if` is, or 0 if there is none.
    to_guard: u32,
    /// How far ahead the `else` branch starts.
    to_otherwise: u32,
    /// How far ahead the next step outside this statement is.
    to_end: u32,
}

#[derive(Default)]
pub struct Plan {
    steps: Vec<Step>,
}

/// The steps that assign one name.
#[derive(Clone, Default)]
pub struct Setters {
    /// In order.
    pub steps: Vec<u32>,
    /// The last step whose value does not depend on the previous one.
    pub last_overwrite: Option<u32>,
}

impl Setters {
    pub fn push(&mut self, step: u32, statement: &Statement) {
        self.steps.push(step);
        self.last_overwrite = statement.overwrites().then_some(step).or(self.last_overwrite);
    }

    /// Adds the setters of a plan that was appended at `start`.
    pub fn append(&mut self, other: &Setters, start: u32) {
        self.steps.extend(other.steps.iter().map(|step| start + step));
        self.last_overwrite = other.last_overwrite.map(|step| start + step).or(self.last_overwrite);
    }

    #[inline]
    pub fn are_before(&self, end: u32) -> bool {
        self.steps.last().is_none_or(|&last| last < end)
    }

    /// Splits the steps into those before `end` and the rest.
    pub fn split_at(&self, end: u32) -> (&[u32], &[u32]) {
        self.steps.split_at(self.steps.partition_point(|&step| step < end))
    }
}

/// A name that a statement assigns.
#[derive(Clone, Copy)]
pub enum Assigned {
    Name(&'static Name),
    Declaration(&'static Key),
}

impl Assigned {
    pub fn key(self) -> &'static Key {
        match self {
            Assigned::Name(name) => &name.key,
            Assigned::Declaration(key) => key,
        }
    }
}

pub fn assigned_by(statement: &'static Statement) -> impl Iterator<Item = Assigned> {
    let (targets, other) = match &statement.kind {
        StatementKind::Assign { targets, .. } => (targets.as_slice(), None),
        StatementKind::Update { target, .. } => (std::slice::from_ref(target), None),
        StatementKind::Unify { name, .. } => (&[][..], Some(Assigned::Name(name))),
        StatementKind::Attribute(attribute) => (&[][..], Some(Assigned::Declaration(&attribute.key))),
        _ => (&[][..], None),
    };
    targets.iter().map(|target| Assigned::Name(&target.name)).chain(other)
}

impl Plan {
    /// Appends a body, and returns its steps.
    pub fn add(&mut self, unit: u32, statements: &'static [Statement]) -> Range<u32> {
        let start = self.end();
        self.steps.reserve(statements.len());
        self.add_block(unit, statements, None);
        start..self.end()
    }

    fn add_block(&mut self, unit: u32, statements: &'static [Statement], guard: Option<u32>) {
        for statement in statements {
            let at = self.end();
            let to_guard = guard.map_or(0, |guard| at - guard);
            self.steps.push(Step { statement, unit, to_guard, to_otherwise: 1, to_end: 1 });
            if let StatementKind::If { then, otherwise, .. } = &statement.kind {
                self.add_block(unit, then, Some(at));
                self.steps[at as usize].to_otherwise = self.end() - at;
                self.add_block(unit, otherwise, Some(at));
                self.steps[at as usize].to_end = self.end() - at;
            }
        }
    }

    pub fn append(&mut self, other: &Plan) {
        self.steps.extend(&other.steps);
    }

    /// The number of steps.
    #[inline]
    pub fn end(&self) -> u32 {
        self.steps.len() as u32
    }

    #[inline]
    pub fn statement(&self, step: u32) -> &'static Statement {
        self.steps[step as usize].statement
    }

    pub fn place(&self, step: u32) -> Place {
        let Step { unit, statement, .. } = self.steps[step as usize];
        Place { unit, span: statement.span }
    }

    /// The first step after this statement and its branches.
    #[inline]
    pub fn after(&self, step: u32) -> u32 {
        step + self.steps[step as usize].to_end
    }

    /// The steps that an `if` leads to when its condition has this value.
    pub fn branch(&self, step: u32, holds: bool) -> Range<u32> {
        let otherwise = step + self.steps[step as usize].to_otherwise;
        if holds { step + 1..otherwise } else { otherwise..self.after(step) }
    }

    /// The enclosing `if`s, innermost first, each with the value of its condition that leads here.
    pub fn guards(&self, step: u32) -> impl Iterator<Item = (u32, bool)> {
        let guard_of = |&(step, _): &(u32, bool)| {
            let guard = step - self.steps[step as usize].to_guard;
            (guard != step).then(|| (guard, self.branch(guard, true).contains(&step)))
        };
        std::iter::successors(guard_of(&(step, true)), guard_of)
    }
}
