//! The names that are visible at a point in the program.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_syntax::ast::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Checker;
use crate::catalog::Role;
use crate::types::{SchemaName, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Schema,
    Lambda,
    Loop,
    /// A config, or one branch of an `if` in it. Each key is a name to the entries after it.
    Config,
}

type Names = FxHashMap<Rc<str>, Type>;

#[derive(Default)]
pub struct Scopes {
    globals: Names,
    /// By name, then for each file that has such an import, its number and the package.
    imports: FxHashMap<Rc<str>, Vec<(u32, Type)>>,
    /// Innermost last.
    locals: Vec<(Scope, Names)>,
    /// The schema or rule whose body is being checked.
    pub schema: Option<SchemaName>,
    /// The loop variables declared since a scope last ended. The official checker forgets the rest.
    pub fresh_loop_variables: Vec<Rc<str>>,
    /// The parameters in scope, each with the number of scopes that were open.
    parameters: Vec<(usize, Rc<str>)>,
    /// The globals whose assignment has been checked.
    pub assigned: FxHashSet<Rc<str>>,
    /// The string methods called so far. By accident, each is then a known name to the official checker.
    pub methods: FxHashSet<Rc<str>>,
}

impl Scopes {
    pub fn globals(&self) -> impl Iterator<Item = (&Rc<str>, &Type)> {
        self.globals.iter()
    }

    pub fn global(&self, name: &str) -> Option<&Type> {
        self.globals.get(name)
    }

    pub fn add_import(&mut self, name: &Name, package: Type) {
        self.imports.entry(name.text.clone()).or_default().push((name.span.file, package));
    }

    /// What the name's own file imports by that name.
    pub fn own_import(&self, name: &Name) -> Option<&Type> {
        let imports = self.imports.get(&name.text)?;
        let index = imports.binary_search_by_key(&name.span.file, |(file, _)| *file).ok()?;
        Some(&imports[index].1)
    }

    /// An import or a global. A file may use a sibling's import.
    pub fn top_level(&self, name: &Name) -> Option<Type> {
        let of_sibling = || match &self.imports.get(&name.text)?[..] {
            [(_, first), rest @ ..] if rest.iter().all(|(_, other)| other == first) => Some(first.clone()),
            _ => Some(Type::Unknown),
        };
        self.own_import(name).or_else(|| self.global(&name.text)).cloned().or_else(of_sibling)
    }

    pub fn local(&self, name: &str) -> Option<(Scope, &Type)> {
        self.locals.iter().rev().find_map(|(scope, names)| Some((*scope, names.get(name)?)))
    }

    /// `None` at the top level.
    pub fn innermost(&self) -> Option<Scope> {
        self.locals.last().map(|(scope, _)| *scope)
    }

    pub fn in_innermost(&self, name: &str) -> Option<&Type> {
        self.locals.last().map_or(&self.globals, |(_, names)| names).get(name)
    }

    /// Declares the name in the innermost scope, or changes its type there.
    pub fn set(&mut self, name: &Rc<str>, ty: Type) {
        self.locals.last_mut().map_or(&mut self.globals, |(_, names)| names).insert(name.clone(), ty);
    }

    pub fn set_parameter(&mut self, name: &Rc<str>, ty: Type) {
        self.parameters.push((self.locals.len(), name.clone()));
        self.set(name, ty);
    }

    /// Whether the name is a parameter, a loop variable or an earlier entry.
    pub fn is_bound(&self, name: &str) -> bool {
        self.parameters.iter().any(|(_, parameter)| **parameter == *name)
            || matches!(self.local(name), Some((Scope::Loop | Scope::Config, _)))
    }

    /// Whether a bare key of this name is computed from a loop variable.
    pub fn is_loop_variable(&self, name: &str) -> bool {
        self.locals.iter().any(|(scope, names)| *scope == Scope::Loop && names.contains_key(name))
    }
}

impl Checker<'_> {
    pub fn within<T>(&mut self, scope: Scope, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.locals.push((scope, Names::default()));
        if !matches!(scope, Scope::Config | Scope::Loop) {
            self.scopes.fresh_loop_variables.clear();
        }
        let checked = check(self);
        self.scopes.fresh_loop_variables.clear();
        self.scopes.locals.pop();
        while self.scopes.parameters.pop_if(|(depth, _)| *depth > self.scopes.locals.len()).is_some() {}
        checked
    }

    /// The type that the enclosing schema declares for the name.
    pub fn own_attribute(&self, name: &str) -> Option<Type> {
        Some(self.catalog.attribute(self.scopes.schema.as_ref()?, name)?.ty)
    }

    pub fn read(&self, name: &Name) -> Result<Type> {
        let is_tolerated = || self.may_read_anything() || self.scopes.methods.contains(&name.text);
        let found = self.lookup(name).or_else(|| is_tolerated().then_some(Type::Any));
        found.ok_or_else(|| self.unknown_name(name))
    }

    pub fn lookup(&self, name: &Name) -> Option<Type> {
        let found = match (self.scopes.local(&name.text), self.own_attribute(&name.text)) {
            (Some((Scope::Loop, local)), _) if self.scopes.fresh_loop_variables.contains(&name.text) => {
                Some(local.clone())
            }
            (Some((Scope::Schema, local)), None | Some(Type::Any)) => Some(local.clone()),
            (Some((Scope::Schema, _)), attribute) => attribute,
            // The official checker takes the attribute's type, although the local's value may be read.
            (Some(_), Some(_)) => Some(Type::Unknown),
            (Some((_, local)), None) => Some(local.clone()),
            (None, attribute) => attribute.or_else(|| self.scopes.top_level(name)),
        };
        found.or_else(|| kcl_library::global(&name.text).map(crate::builtin::function_type))
    }

    /// A mixin or a rule reads the attributes of whichever schema uses it.
    fn may_read_anything(&self) -> bool {
        let role = self.scopes.schema.as_ref().map(|schema| self.catalog.definition(schema).role);
        matches!(role, Some(Role::Mixin | Role::Rule))
    }

    #[cold]
    pub fn unknown_name(&self, name: &Name) -> Diagnostic {
        let text = &*name.text;
        let message = format!("unknown name '{text}'");
        let advice = match text {
            "true" => "did you mean 'True'?".to_owned(),
            "false" => "did you mean 'False'?".to_owned(),
            "null" | "nil" | "none" => "did you mean 'None'?".to_owned(),
            _ if kcl_library::module(text).is_some() => format!("add 'import {text}'"),
            _ => return Diagnostic::compile(name.span, message).with_suggestion(text, self.visible_names()),
        };
        Diagnostic::compile(name.span, format!("{message}; {advice}"))
    }

    /// Sorted, so that a suggestion does not depend on the order of a hash table.
    fn visible_names(&self) -> Vec<Rc<str>> {
        let Scopes { globals, imports, locals, schema, .. } = &self.scopes;
        let declared =
            locals.iter().flat_map(|(_, names)| names.keys()).chain(globals.keys()).chain(imports.keys());
        let mut names: Vec<_> = declared.cloned().collect();
        names.extend(schema.iter().flat_map(|schema| self.catalog.attribute_names(schema)));
        names.extend(kcl_library::globals().iter().map(|builtin| builtin.name.into()));
        names.sort_unstable();
        names
    }
}
