//! Visits every node of a tree, parents first.

use crate::ast::*;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    /// Keys are expressions too, even bare names.
    Expr(&'a Expr),
    /// A name that has to be a type: in an annotation, or as a parent, mixin or protocol.
    TypeName(&'a DottedName),
}

pub fn statements<'a>(statements: &'a [Statement], mut visit: impl FnMut(Node<'a>)) {
    Walker(&mut visit).statements(statements);
}

pub fn expr<'a>(expr: &'a Expr, mut visit: impl FnMut(Node<'a>)) {
    Walker(&mut visit).expr(expr);
}

struct Walker<'a, 'v>(&'v mut dyn FnMut(Node<'a>));

impl<'a> Walker<'a, '_> {
    fn statements(&mut self, statements: &'a [Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &'a Statement) {
        self.0(Node::Statement(statement));
        match &statement.kind {
            StatementKind::Import(_) => {}
            StatementKind::TypeAlias { aliased, .. } => self.types([aliased]),
            StatementKind::Schema(schema) => {
                self.decorators(&schema.decorators);
                self.parameters(&schema.parameters);
                self.type_names(schema.parent.iter().chain(&schema.protocol).chain(&schema.mixins));
                if let Some(signature) = &schema.index_signature {
                    self.types([&signature.key, &signature.value]);
                    self.exprs(&signature.default);
                }
                self.statements(&schema.body);
                schema.checks.iter().for_each(|check| self.condition(check));
            }
            StatementKind::Rule(rule) => {
                self.decorators(&rule.decorators);
                self.parameters(&rule.parameters);
                self.type_names(rule.parents.iter().chain(&rule.protocol));
                rule.checks.iter().for_each(|check| self.condition(check));
            }
            StatementKind::Attribute(attribute) => {
                self.decorators(&attribute.decorators);
                self.types([&attribute.annotation]);
                self.exprs(attribute.default.iter().map(|default| &default.value));
            }
            StatementKind::Assign { targets, annotation, value } => {
                targets.iter().for_each(|target| self.target(target));
                self.types(annotation);
                self.expr(value);
            }
            StatementKind::Update { target, value, .. } => {
                self.target(target);
                self.expr(value);
            }
            StatementKind::Unify { value, .. } | StatementKind::Expression(value) => self.expr(value),
            StatementKind::Assert(condition) => self.condition(condition),
            StatementKind::If { condition, then, otherwise } => {
                self.expr(condition);
                self.statements(then);
                self.statements(otherwise);
            }
        }
    }

    fn target(&mut self, target: &'a Target) {
        for step in &target.steps {
            if let Step::Index(index) = step {
                self.expr(index);
            }
        }
    }

    fn condition(&mut self, condition: &'a Condition) {
        self.expr(&condition.test);
        self.exprs(condition.guard.iter().chain(&condition.message));
    }

    fn decorators(&mut self, decorators: &'a [Decorator]) {
        decorators.iter().for_each(|decorator| self.arguments(&decorator.arguments));
    }

    fn parameters(&mut self, parameters: &'a [Parameter]) {
        for parameter in parameters {
            self.types(&parameter.annotation);
            self.exprs(&parameter.default);
        }
    }

    fn arguments(&mut self, arguments: &'a Arguments) {
        self.exprs(&arguments.positional);
        self.exprs(arguments.keywords.iter().map(|(_, value)| value));
    }

    fn type_names(&mut self, names: impl IntoIterator<Item = &'a DottedName>) {
        names.into_iter().for_each(|name| self.0(Node::TypeName(name)));
    }

    fn types(&mut self, types: impl IntoIterator<Item = &'a Type>) {
        for each in types {
            match &each.kind {
                TypeKind::Named(name) => self.0(Node::TypeName(name)),
                TypeKind::List(item) => self.types(item.as_deref()),
                TypeKind::Dict(key, value) => {
                    self.types(key.as_deref());
                    self.types(value.as_deref());
                }
                TypeKind::Union(members) => self.types(members),
                TypeKind::Function { parameters, result } => {
                    self.types(parameters);
                    self.types(result.as_deref());
                }
                _ => {}
            }
        }
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &'a Expr) {
        self.0(Node::Expr(expr));
        match &expr.kind {
            ExprKind::Undefined
            | ExprKind::None
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Quantity(..)
            | ExprKind::Str(_)
            | ExprKind::Name(_) => {}
            ExprKind::Interpolation(parts) => {
                for part in parts {
                    if let StringPart::Value(value, _) = part {
                        self.expr(value);
                    }
                }
            }
            ExprKind::Parenthesized(value) | ExprKind::Unary(_, value) | ExprKind::Member { value, .. } => {
                self.expr(value);
            }
            ExprKind::List(items) => self.items(items),
            ExprKind::Config(entries) => self.entries(entries),
            ExprKind::ListComprehension { item, clauses } => {
                self.clauses(clauses);
                self.expr(item);
            }
            ExprKind::DictComprehension { entry, clauses } => {
                self.clauses(clauses);
                self.exprs([&entry.key, &entry.value]);
            }
            ExprKind::Instance { arguments, entries, .. } => {
                self.arguments(arguments);
                self.entries(entries);
            }
            ExprKind::Lambda(lambda) => {
                self.parameters(&lambda.parameters);
                self.types(&lambda.result);
                self.statements(&lambda.body);
            }
            ExprKind::Quantifier(quantifier) => {
                self.exprs([&quantifier.iterable, &quantifier.test]);
                self.exprs(&quantifier.guard);
            }
            ExprKind::Index { value, index, .. } => self.exprs([&**value, index]),
            ExprKind::Slice { value, bounds, .. } => {
                self.expr(value);
                self.exprs(bounds.iter().flatten());
            }
            ExprKind::Call { callee, arguments } => {
                self.expr(callee);
                self.arguments(arguments);
            }
            ExprKind::Binary(first, rest) => {
                self.expr(first);
                self.exprs(rest.iter().map(|(_, operand)| operand));
            }
            ExprKind::Compare(first, rest) => {
                self.expr(first);
                self.exprs(rest.iter().map(|(_, operand)| operand));
            }
            ExprKind::As(value, target) => {
                self.expr(value);
                self.types([&**target]);
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.exprs([&**condition, then, otherwise])
            }
        }
    }

    fn clauses(&mut self, clauses: &'a [Clause]) {
        for clause in clauses {
            self.expr(&clause.iterable);
            self.exprs(&clause.conditions);
        }
    }

    fn items(&mut self, items: &'a [Item]) {
        for item in items {
            match item {
                Item::Value(value) | Item::Unpack(value) => self.expr(value),
                Item::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.items(then);
                    self.items(otherwise);
                }
            }
        }
    }

    fn entries(&mut self, entries: &'a [Entry]) {
        for entry in entries {
            match entry {
                Entry::KeyValue(pair) => self.exprs([&pair.key, &pair.value]),
                Entry::Unpack(value) => self.expr(value),
                Entry::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.entries(then);
                    self.entries(otherwise);
                }
            }
        }
    }
}
