//! How types relate: which fit which, and what covers several.

use crate::catalog::Catalog;
use crate::types::{BOOL, Dict, FLOAT, INT, STR, SchemaName, Type};

/// Joining compares every pair of members, so a wider union is not followed.
const MAX_MEMBERS: usize = 64;

/// Whether `any` counts as part of a narrower type.
#[derive(Clone, Copy, PartialEq)]
enum AnyIs {
    Widest,
    Anything,
}

impl Catalog<'_> {
    /// Whether every value of `narrow` is one of `wide`.
    pub fn is_subtype(&self, narrow: &Type, wide: &Type) -> bool {
        self.is_within(narrow, wide, AnyIs::Widest)
    }

    fn is_within(&self, narrow: &Type, wide: &Type, any: AnyIs) -> bool {
        let within = |narrow: &Type, wide: &Type| self.is_within(narrow, wide, any);
        match (narrow, wide) {
            (Type::None, _) | (_, Type::Any | Type::Unknown) => true,
            (Type::Any | Type::Unknown, _) if any == AnyIs::Anything => true,
            (Type::Union(members), _) => members.iter().all(|member| within(member, wide)),
            (_, Type::Union(members)) => members.iter().any(|member| within(narrow, member)),
            (Type::Bool(_), Type::Bool(None))
            | (Type::Int(_), Type::Int(None) | Type::Float(_))
            | (Type::Float(_) | Type::Bool(Some(_)), Type::Float(None))
            | (Type::Str(_), Type::Str(None))
            // Any string may turn out to be the literal. Officially that holds for strings alone.
            | (Type::Str(None), Type::Str(_))
            | (Type::Quantity(_), Type::Quantity(None)) => true,
            (Type::List(narrow), Type::List(wide)) => within(narrow, wide),
            (Type::Dict(narrow), Type::Dict(wide)) => {
                within(&narrow.key, &wide.key) && within(&narrow.value, &wide.value)
            }
            (Type::Function(narrow), Type::Function(wide)) => {
                narrow.parameters.len() == wide.parameters.len()
                    && narrow
                        .parameters
                        .iter()
                        .zip(&wide.parameters)
                        .all(|(narrow, wide)| within(&wide.ty, &narrow.ty))
                    && within(&narrow.result, &wide.result)
            }
            (Type::Schema(narrow) | Type::Instance(narrow), Type::Schema(wide) | Type::Instance(wide)) => {
                self.descends(narrow, wide)
            }
            _ => narrow == wide,
        }
    }

    /// Whether a value may be given where `expected` is declared. A dict may stand for an instance.
    pub fn fits(&self, found: &Type, expected: &Type) -> bool {
        match (found, expected) {
            (Type::Package(_), _) => false,
            (Type::Union(members), _) => members.iter().all(|member| self.fits(member, expected)),
            (_, Type::Union(members)) => members.iter().any(|member| self.fits(found, member)),
            (Type::List(found), Type::List(expected)) => self.fits(found, expected),
            (Type::Dict(found), Type::Dict(expected)) => {
                self.fits(&found.key, &expected.key) && self.fits(&found.value, &expected.value)
            }
            (Type::Dict(found), Type::Schema(schema) | Type::Instance(schema)) => {
                self.fits_signature(found, schema)
            }
            _ => self.is_within(found, expected, AnyIs::Anything),
        }
    }

    fn fits_signature(&self, dict: &Dict, schema: &SchemaName) -> bool {
        let definition = self.definition(schema);
        let Some(signature) = &definition.index_signature else { return true };
        if dict.known.is_empty() {
            return signature.others_only || self.fits(&dict.value, &signature.value);
        }
        let mut others = dict.known.iter().filter(|(key, _)| self.attribute(schema, key).is_none());
        others.all(|(_, value)| self.fits(value, &signature.value))
    }

    /// The union of the types, without the members that another covers. Of no types, it is `any`.
    pub fn join(&self, types: impl IntoIterator<Item = Type>) -> Type {
        let mut kept: Vec<Type> = Vec::new();
        let mut has_any = false;
        for ty in types {
            for member in ty.members() {
                match member {
                    Type::Unknown => return Type::Unknown,
                    Type::Any => has_any = true,
                    _ if kept.contains(member) => {}
                    _ => {
                        // Of two that cover each other, the later stays.
                        kept.retain(|earlier| !self.is_subtype(earlier, member));
                        if !kept.iter().any(|earlier| self.is_subtype(member, earlier)) {
                            kept.push(member.clone());
                        }
                    }
                }
                if kept.len() > MAX_MEMBERS {
                    return Type::Unknown;
                }
            }
        }
        if has_any { Type::Any } else { Type::union(kept) }
    }

    /// The type of a variable that is given a value of this type: `[1]` makes it `[int]`.
    pub fn widen(&self, ty: &Type) -> Type {
        match ty {
            Type::None => Type::Any,
            Type::Bool(_) => BOOL,
            Type::Int(_) => INT,
            Type::Float(_) => FLOAT,
            Type::Str(_) => STR,
            Type::List(item) => Type::list(self.widen(item)),
            Type::Dict(dict) => {
                let known = dict.known.iter().map(|(key, value)| (key.clone(), self.widen(value))).collect();
                Dict { key: self.widen(&dict.key), value: self.widen(&dict.value), known }.into()
            }
            Type::Union(members) => self.join(members.iter().map(|member| self.widen(member))),
            _ => ty.clone(),
        }
    }
}
