//! Turns written types into the checker's.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_syntax::ast::{self, Name, TypeKind};

use crate::Checker;
use crate::scope::Scope;
use crate::types::{BOOL, FLOAT, Function, INT, Parameter, STR, Type};

pub const BASIC_TYPES: [&str; 5] = ["any", "bool", "float", "int", "str"];

pub fn convert(written: &ast::Type, named: &dyn Fn(&[Name]) -> Result<Type>) -> Result<Type> {
    let or_any =
        |part: &Option<Box<ast::Type>>| part.as_ref().map_or(Ok(Type::Any), |part| convert(part, named));
    let all = |parts: &[ast::Type]| parts.iter().map(|part| convert(part, named)).collect::<Result<Vec<_>>>();
    Ok(match &written.kind {
        TypeKind::Any => Type::Any,
        TypeKind::Bool => BOOL,
        TypeKind::Int => INT,
        TypeKind::Float => FLOAT,
        TypeKind::Str => STR,
        TypeKind::BoolLiteral(value) => Type::Bool(Some(*value)),
        TypeKind::IntLiteral(value) => Type::Int(Some(*value)),
        TypeKind::FloatLiteral(value) => Type::Float(Some(*value)),
        TypeKind::QuantityLiteral(value, suffix) => quantity(*value, suffix),
        TypeKind::StrLiteral(text) => Type::Str(Some(text.clone())),
        TypeKind::Named(names) => named(names)?,
        TypeKind::List(item) => Type::list(or_any(item)?),
        TypeKind::Dict(key, value) => Type::dict(or_any(key)?, or_any(value)?),
        TypeKind::Union(members) => Type::union(all(members)?),
        TypeKind::Function { parameters, result } => {
            let unnamed = |ty| Parameter { name: "".into(), ty, required: true };
            let parameters = all(parameters)?.into_iter().map(unnamed).collect();
            Function { parameters, variadic: false, result: or_any(result)? }.into()
        }
    })
}

pub fn quantity(value: i64, suffix: &str) -> Type {
    Type::Quantity(Some(format!("{value}{suffix}").into()))
}

impl Checker<'_> {
    pub fn annotation(&self, written: &ast::Type) -> Result<Type> {
        convert(written, &|names| self.named_type(names))
    }

    pub fn optional_annotation(&self, written: &Option<ast::Type>) -> Result<Type> {
        written.as_ref().map_or(Ok(Type::Any), |written| self.annotation(written))
    }

    /// A variable's name stands for its type, as an alias's does.
    pub fn named_type(&self, names: &[Name]) -> Result<Type> {
        let Some((first, members)) = names.split_first() else { return Ok(Type::Unknown) };
        let local = self.scopes.local(&first.text).filter(|(scope, _)| *scope == Scope::Lambda);
        let mut ty = match self.scopes.top_level(first).or_else(|| local.map(|(_, ty)| ty.clone())) {
            Some(ty) => ty,
            None => self.lookup(first).ok_or_else(|| self.unknown_type(first, members))?,
        };
        for member in members {
            ty = self.member_of(&ty, member)?;
        }
        let last = members.last().unwrap_or(first);
        if !matches!(&ty, Type::Schema(schema) if schema.name == last.text) {
            self.borrowed_types.borrow_mut().insert(last.span, ty.clone());
        }
        Ok(match ty {
            Type::Schema(name) => Type::Instance(name),
            other => other,
        })
    }

    #[cold]
    fn unknown_type(&self, name: &Name, members: &[Name]) -> Diagnostic {
        if !members.is_empty() {
            return self.unknown_name(name);
        }
        let mut known: Vec<_> = self.scopes.globals().map(|(name, _)| &**name).chain(BASIC_TYPES).collect();
        known.sort_unstable();
        let mut error = Diagnostic::compile(name.span, format!("unknown type '{}'", name.text));
        let meant = match &*name.text {
            "string" => "str",
            "integer" => "int",
            "boolean" => "bool",
            "number" => "float",
            _ => return error.with_suggestion(&name.text, known),
        };
        error.message.push_str(&format!("; did you mean '{meant}'?"));
        error
    }

    pub fn parameters(&self, written: &[ast::Parameter]) -> Result<Vec<Parameter>> {
        let mut after_default = written.iter().skip_while(|parameter| parameter.default.is_none());
        if let Some(ast::Parameter { name, .. }) = after_default.find(|parameter| parameter.default.is_none())
        {
            let message = format!("expected a default for '{}', as an earlier parameter has one", name.text);
            return Err(Diagnostic::compile(name.span, message));
        }
        let parameter = |written: &ast::Parameter| {
            let ty = self.optional_annotation(&written.annotation)?;
            Ok(Parameter { name: written.name.text.clone(), ty, required: written.default.is_none() })
        };
        written.iter().map(parameter).collect()
    }
}
