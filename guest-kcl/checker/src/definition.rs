//! Reads the headings and attributes of schemas and rules into the catalog, and checks them.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_syntax::ast::{self, Expr, ExprKind, Name, Rule, Schema, SchemaKeyword, Statement, StatementKind};
use rustc_hash::FxHashMap;

use crate::Checker;
use crate::catalog::{Attribute, Definition, IndexSignature, Role};
use crate::types::{STR, SchemaName, Type};

pub fn defined_name(statement: &Statement) -> Option<&Name> {
    match &statement.kind {
        StatementKind::Schema(schema) => Some(&schema.name),
        StatementKind::Rule(rule) => Some(&rule.name),
        _ => None,
    }
}

/// A name's suffix, such as `Mixin`, decides the role as the keyword does.
fn role_of(schema: &Schema) -> Role {
    match schema.keyword {
        SchemaKeyword::Protocol => Role::Protocol,
        _ if schema.name.text.ends_with("Protocol") => Role::Protocol,
        SchemaKeyword::Mixin => Role::Mixin,
        _ if schema.name.text.ends_with("Mixin") => Role::Mixin,
        SchemaKeyword::Schema => Role::Schema,
    }
}

fn last_name(names: &[Name]) -> &Name {
    &names[names.len() - 1]
}

impl Checker<'_> {
    pub fn define_all(&mut self, statements: &[&Statement]) -> Result<()> {
        for statement in statements {
            match &statement.kind {
                StatementKind::Schema(schema) => {
                    self.catalog.define(&schema.name.text, self.read_schema(schema)?)
                }
                StatementKind::Rule(rule) => self.catalog.define(&rule.name.text, self.read_rule(rule)?),
                _ => {}
            }
        }
        self.require_no_cycle(statements.iter().copied().filter_map(defined_name))?;
        statements.iter().try_for_each(|statement| match &statement.kind {
            StatementKind::Schema(schema) => {
                self.check_schema_heading(schema).and_then(|()| self.check_attributes(schema))
            }
            StatementKind::Rule(rule) => {
                self.require_roles(&rule.parents, &[Role::Rule], "a rule to inherit from")?;
                self.require_roles(&rule.protocol, &[Role::Protocol], "a protocol after 'for'")
            }
            _ => Ok(()),
        })
    }

    /// Leaves out what is not a schema. `require_roles` reports that.
    fn schemas_named<'n>(
        &self,
        names: impl IntoIterator<Item = &'n ast::DottedName>,
    ) -> Result<Vec<SchemaName>> {
        let types = names.into_iter().map(|name| self.named_type(name)).collect::<Result<Vec<_>>>()?;
        Ok(types.iter().filter_map(Type::schema_name).cloned().collect())
    }

    fn read_rule(&self, rule: &Rule) -> Result<Definition> {
        Ok(Definition {
            role: Role::Rule,
            parameters: self.parameters(&rule.parameters)?,
            parents: self.schemas_named(&rule.parents)?,
            protocol: self.schemas_named(&rule.protocol)?.pop(),
            ..Definition::default()
        })
    }

    fn read_schema(&self, schema: &Schema) -> Result<Definition> {
        let mut definition = Definition {
            role: role_of(schema),
            parameters: self.parameters(&schema.parameters)?,
            parents: self.schemas_named(&schema.parent)?,
            mixins: self.schemas_named(&schema.mixins)?,
            protocol: self.schemas_named(&schema.protocol)?.pop(),
            ..Definition::default()
        };
        if let Some(signature) = &schema.index_signature {
            let (key, value) = (self.annotation(&signature.key)?, self.annotation(&signature.value)?);
            if !key.is_key() || key == Type::Any {
                let message = format!(
                    "expected string keys in the index signature of '{}', found {key}",
                    schema.name.text
                );
                return Err(Diagnostic::compile(schema.name.span, message));
            }
            // The official checker does not check the other keys against a named type.
            let is_named = matches!(signature.key.kind, ast::TypeKind::Named(_));
            let key = if signature.others_only && is_named { STR } else { key };
            definition.index_signature =
                Some(IndexSignature { key, value, others_only: signature.others_only });
        }
        for statement in &schema.body {
            let Some((name, attribute)) = self.declared_attribute(statement)? else { continue };
            match definition.attributes.get(&name.text) {
                Some(earlier) => self.require_refinement(name, earlier, &attribute)?,
                None => drop(definition.attributes.insert(name.text.clone(), Box::new(attribute))),
            }
        }
        Ok(definition)
    }

    fn declared_attribute<'s>(&self, statement: &'s Statement) -> Result<Option<(&'s Name, Attribute)>> {
        Ok(match &statement.kind {
            StatementKind::Attribute(attribute) => Some((
                &attribute.name,
                Attribute { ty: self.annotation(&attribute.annotation)?, optional: Some(attribute.optional) },
            )),
            StatementKind::Unify { name, value: Expr { kind: ExprKind::Instance { schema, .. }, .. } } => {
                Some((name, Attribute { ty: self.named_type(schema)?, optional: None }))
            }
            _ => None,
        })
    }

    /// An attribute that is declared again may only get narrower.
    fn require_refinement(&self, name: &Name, old: &Attribute, new: &Attribute) -> Result<()> {
        let message = if new.ty != Type::Unknown && !self.catalog.is_subtype(&new.ty, &old.ty) {
            format!("expected attribute '{}' to keep the type {}, found {}", name.text, old.ty, new.ty)
        } else if (old.optional, new.optional) == (Some(false), Some(true)) {
            format!("attribute '{}' is required and cannot be made optional", name.text)
        } else {
            return Ok(());
        };
        Err(Diagnostic::compile(name.span, message))
    }

    /// Follows first parents. Each definition is visited once, marked with where its walk began.
    fn require_no_cycle<'n>(&self, names: impl Iterator<Item = &'n Name>) -> Result<()> {
        let names: Vec<_> = names.collect();
        let own_parent = |name: &Rc<str>| {
            let parent = self.catalog.own_definition(name)?.parents.first()?.clone();
            (parent == self.catalog.own_name(&parent.name) && parent.name != *name).then_some(parent.name)
        };
        let mut visited = FxHashMap::default();
        for (walk, start) in names.iter().enumerate() {
            let mut next = Some(start.text.clone());
            while let Some(current) = next.take_if(|name| !visited.contains_key(name)) {
                next = own_parent(&current);
                visited.insert(current, walk);
            }
            if let Some(repeated) = next.filter(|name| visited[name] == walk) {
                let name = names.iter().find(|name| name.text == repeated).unwrap_or(start);
                let parent = own_parent(&repeated).unwrap_or_default();
                return Err(Diagnostic::compile(
                    name.span,
                    format!("'{repeated}' inherits from itself, through '{parent}'"),
                ));
            }
        }
        Ok(())
    }

    fn require_roles<'n>(
        &self,
        names: impl IntoIterator<Item = &'n ast::DottedName>,
        roles: &[Role],
        expected: &str,
    ) -> Result<()> {
        for name in names {
            let ty = self.named_type(name)?;
            let found = match ty.schema_name().map(|schema| self.catalog.definition(schema).role) {
                Some(role) if roles.contains(&role) => continue,
                None if ty == Type::Unknown => continue,
                Some(Role::Schema) => "schema",
                Some(Role::Mixin) => "mixin",
                Some(Role::Protocol) => "protocol",
                Some(Role::Rule) => "rule",
                None => "name",
            };
            let Name { text, span } = last_name(name);
            return Err(Diagnostic::compile(
                *span,
                format!("expected {expected}, found the {found} '{text}'"),
            ));
        }
        Ok(())
    }

    fn check_schema_heading(&self, schema: &Schema) -> Result<()> {
        let Name { text, span } = &schema.name;
        let role = role_of(schema);
        if role == Role::Protocol {
            if !text.ends_with("Protocol") {
                return Err(Diagnostic::compile(
                    *span,
                    format!("expected a name that ends in 'Protocol', found '{text}'"),
                ));
            }
            let is_attribute = |statement: &Statement| {
                matches!(statement.kind, StatementKind::Attribute(_) | StatementKind::Unify { .. })
            };
            if !schema.checks.is_empty() || !schema.body.iter().all(is_attribute) {
                return Err(Diagnostic::compile(
                    *span,
                    format!("expected only attributes in the protocol '{text}'"),
                ));
            }
        }
        if role != Role::Mixin && schema.protocol.is_some() {
            return Err(Diagnostic::compile(*span, format!("expected a mixin before 'for', found '{text}'")));
        }

        self.require_roles(&schema.parent, &[Role::Schema, Role::Rule], "a schema to inherit from")?;
        self.require_roles(&schema.protocol, &[Role::Protocol], "a protocol after 'for'")?;
        let mut mixin_names = schema.mixins.iter().map(|mixin| last_name(mixin));
        if let Some(Name { text, span }) = mixin_names.find(|name| !name.text.ends_with("Mixin")) {
            return Err(Diagnostic::compile(
                *span,
                format!("expected a name that ends in 'Mixin', found '{text}'"),
            ));
        }
        self.require_roles(&schema.mixins, &[Role::Mixin, Role::Schema], "a mixin")
    }

    fn check_attributes(&self, schema: &Schema) -> Result<()> {
        let definition = self.catalog.definition(&self.catalog.own_name(&schema.name.text));
        let key_name = schema.index_signature.iter().flat_map(|signature| &signature.key_name);
        let mut other_names = schema.parameters.iter().map(|parameter| &parameter.name).chain(key_name);
        if let Some(Name { text, span }) =
            other_names.find(|name| definition.attributes.contains_key(&name.text))
        {
            return Err(Diagnostic::compile(*span, format!("'{text}' is already the name of an attribute")));
        }
        let signature = definition.index_signature.as_ref().filter(|signature| !signature.others_only);
        if signature.is_none() && definition.parents.is_empty() {
            return Ok(());
        }
        for statement in &schema.body {
            let Some((name, attribute)) = self.declared_attribute(statement)? else { continue };
            if let Some(inherited) =
                definition.parents.first().and_then(|parent| self.catalog.inherited(parent, &name.text))
            {
                self.require_refinement(name, &inherited, &attribute)?;
            }
            if let Some(signature) = signature.filter(|signature| {
                attribute.ty != Type::Unknown && !self.catalog.is_subtype(&attribute.ty, &signature.value)
            }) {
                let message = format!(
                    "expected attribute '{}' to be {}, as the index signature says, found {}",
                    name.text, signature.value, attribute.ty
                );
                return Err(Diagnostic::compile(name.span, message)
                    .with_note("write '[...str]' to exempt declared attributes"));
            }
        }
        Ok(())
    }
}
