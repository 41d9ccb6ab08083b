//! Lowers statements.

use kcl_diagnostic::Result;
use kcl_ir::{Condition, Statement, StatementKind, Step, Target};
use kcl_syntax::ast::{self, StatementKind as Syntax};
use kcl_syntax::walk::{self, Node};
use kcl_value::Key;

use crate::lower::Lowering;

/// What holds a statement, however many `if`s lie between.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    TopLevel,
    Schema,
    Lambda,
}

impl Lowering<'_> {
    pub fn block(&mut self, statements: &[ast::Statement], block: Block) -> Result<Vec<Statement>> {
        // A docstring is nobody's value, so it does not matter how a release reads it.
        let unused = &statements[..statements.len().saturating_sub(usize::from(block == Block::Lambda))];
        for statement in unused.iter().filter(|_| block != Block::TopLevel) {
            if let Syntax::Expression(value) = &statement.kind {
                self.differences.remove(&value.span);
            }
        }
        statements.iter().filter_map(|statement| self.statement(statement, block).transpose()).collect()
    }

    /// None for a statement that only defines something.
    pub fn statement(&mut self, statement: &ast::Statement, block: Block) -> Result<Option<Statement>> {
        let kind = match &statement.kind {
            Syntax::Import(_) | Syntax::TypeAlias { .. } | Syntax::Schema(_) | Syntax::Rule(_) => {
                return Ok(None);
            }
            Syntax::Attribute(attribute) => StatementKind::Attribute(self.attribute(attribute)?),
            Syntax::Assign { targets, annotation, value } => StatementKind::Assign {
                mentions_target: block != Block::Lambda && self.mentions_any(value, targets),
                value: self.expression(value)?,
                annotation: annotation
                    .as_ref()
                    .map(|found| self.annotation(found).map(Box::new))
                    .transpose()?,
                targets: self.each(targets, |this, target| this.target(target, block))?,
            },
            Syntax::Update { target, operator, value } => StatementKind::Update {
                value: self.expression(value)?,
                operator: *operator,
                target: self.target(target, block)?,
            },
            Syntax::Unify { name, value } => {
                StatementKind::Unify { value: self.expression(value)?, name: self.name(name) }
            }
            Syntax::Assert(condition) => StatementKind::Assert(Box::new(self.condition(condition)?)),
            Syntax::If { condition, then, otherwise } => {
                let (lowered, outer) = (self.expression(condition)?, self.tested.len());
                for_each_name(condition, |name| self.tested.push(name.text.clone()));
                let (then, otherwise) = (self.block(then, block)?, self.block(otherwise, block)?);
                self.tested.truncate(outer);
                StatementKind::If { condition: lowered, then, otherwise }
            }
            Syntax::Expression(value)
                if block == Block::TopLevel && !matches!(value.kind, ast::ExprKind::Call { .. }) =>
            {
                StatementKind::Output(self.expression(value)?)
            }
            Syntax::Expression(value) => StatementKind::Expression(self.expression(value)?),
        };
        Ok(Some(Statement { kind, span: statement.span }))
    }

    pub fn condition(&mut self, condition: &ast::Condition) -> Result<Condition> {
        Ok(Condition {
            test: self.expression(&condition.test)?,
            guard: self.optional_expression(condition.guard.as_ref())?,
            message: self.optional_expression(condition.message.as_ref())?,
        })
    }

    fn target(&mut self, target: &ast::Target, block: Block) -> Result<Target> {
        if block == Block::Lambda && target.steps.is_empty() {
            self.declare(&target.name);
        }
        let steps = self.each(&target.steps, |this, step| match step {
            ast::Step::Member(name) => Ok(Step::Member(Key::interned(&name.text))),
            ast::Step::Index(index) => this.expression(index).map(Step::Index),
        })?;
        Ok(Target { name: self.name(&target.name), steps })
    }

    fn mentions_any(&self, value: &ast::Expr, targets: &[ast::Target]) -> bool {
        let mut found = targets.iter().any(|target| self.tested.contains(&target.name.text));
        for_each_name(value, |name| found |= targets.iter().any(|target| target.name.text == name.text));
        found
    }
}

fn for_each_name(value: &ast::Expr, mut visit: impl FnMut(&ast::Name)) {
    walk::expr(value, |node| {
        if let Node::Expr(ast::Expr { kind: ast::ExprKind::Name(name), .. }) = node {
            visit(name);
        }
    });
}
