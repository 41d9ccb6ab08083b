//! Assignments. A variable keeps the type of the first value that says anything about it.

use kcl_diagnostic::Result;
use kcl_syntax::ast::{self, BinaryOperator, Expr, ExprKind, Name, Step, Target};

use crate::Checker;
use crate::declare::{assigned_again, type_changed};
use crate::scope::Scope;
use crate::types::Type;

impl Checker<'_> {
    pub fn declare_open(&mut self, name: &Name) {
        if self.scopes.in_innermost(&name.text).is_none() {
            self.scopes.set(&name.text, Type::Any);
        }
    }

    /// The type that a value assigned to the name has to have. In a lambda, this makes the name a local.
    fn variable(&mut self, name: &Name) -> Type {
        self.declare_open(name);
        let attribute = self.own_attribute(&name.text).filter(|ty| *ty != Type::Any);
        let attribute = attribute.filter(|_| self.scopes.innermost() == Some(Scope::Schema));
        attribute.or_else(|| self.scopes.in_innermost(&name.text).cloned()).unwrap_or(Type::Any)
    }

    /// The type of what `a.b[0]` names.
    fn place(&mut self, target: &Target) -> Result<Type> {
        let mut ty = self.read(&target.name)?;
        // A lambda that changes a name from outside it makes a local, whose type is not checked.
        if self.scopes.in_innermost(&target.name.text).is_none() {
            ty = Type::Unknown;
            self.scopes.set(&target.name.text, Type::Unknown);
        }
        for step in &target.steps {
            ty = match step {
                Step::Member(name) => self.member_of(&ty, name)?,
                Step::Index(index) => self.index(target.span, &ty, index)?,
            };
        }
        Ok(ty)
    }

    pub fn assign(
        &mut self,
        targets: &[Target],
        annotation: &Option<ast::Type>,
        value: &Expr,
    ) -> Result<Type> {
        let mut found = None;
        for target in targets {
            let name = &target.name;
            let (expected, context) = match annotation {
                _ if !target.steps.is_empty() => (self.place(target)?, Type::Any),
                None => (self.variable(name), self.variable(name)),
                Some(annotation) => match (self.variable(name), self.annotation(annotation)?) {
                    (Type::Any, annotated) => {
                        self.scopes.set(&name.text, annotated.clone());
                        (annotated, Type::Any)
                    }
                    // A variable keeps its type, whatever a later annotation says.
                    (old, annotated)
                        if old.schema_name().is_some() || self.catalog.fits(&old, &annotated) =>
                    {
                        (old.clone(), old)
                    }
                    (old, annotated) => return Err(type_changed(name, &old, &annotated)),
                },
            };
            // Inferring once for each target would be exponential in the nesting.
            let found = match &mut found {
                Some(found) => found,
                empty => empty.insert(self.infer_as(value, &context)?),
            };
            self.require_assignable(target, found, &expected)?;
            if self.scopes.innermost().is_none() {
                self.scopes.assigned.insert(name.text.clone());
            }
            if expected == Type::Any && annotation.is_none() && target.steps.is_empty() {
                self.scopes.set(&name.text, self.catalog.widen(found));
            }
        }
        Ok(found.unwrap_or(Type::Any))
    }

    pub fn update(&mut self, target: &Target, operator: BinaryOperator, value: &Expr) -> Result<Type> {
        let name = &target.name;
        // Even a parameter or an attribute may not be updated, once a global has its name.
        let is_global = self.scopes.assigned.contains(&name.text);
        let is_exempt = name.text.starts_with('_') || matches!(value.kind, ExprKind::Instance { .. });
        if is_global && !is_exempt {
            return Err(assigned_again(name));
        }
        let expected = self.place(target)?;
        let right = self.infer(value)?;
        let found = self.binary(target.span, &expected, operator, &right)?;
        self.require_assignable(target, &found, &expected)?;
        Ok(found)
    }

    fn require_assignable(&self, target: &Target, found: &Type, expected: &Type) -> Result<()> {
        self.require_fit(target.span, found, expected, format_args!("'{}'", describe(target))).map_err(
            |error| {
                error.with_note("a variable keeps the type of its annotation, or else of its first value")
            },
        )
    }

    /// `name: S {...}`
    pub fn unify(&mut self, name: &Name, value: &Expr) -> Result<()> {
        let expected = self.variable(name);
        let found = self.infer(value)?;
        self.require_fit(name.span, &found, &expected, format_args!("'{}'", name.text))?;
        if expected == Type::Any {
            self.scopes.set(&name.text, found);
        }
        Ok(())
    }
}

fn describe(target: &Target) -> impl std::fmt::Display {
    std::fmt::from_fn(move |formatter| {
        formatter.write_str(&target.name.text)?;
        target.steps.iter().try_for_each(|step| match step {
            Step::Member(name) => write!(formatter, ".{}", name.text),
            Step::Index(_) => formatter.write_str("[...]"),
        })
    })
}
