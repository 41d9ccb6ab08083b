//! Comprehensions and quantifiers.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_syntax::ast::{Clause, Expr, KeyValue, LoopVariables, Quantifier, QuantifierKeyword};

use crate::Checker;
use crate::access::not_a_key;
use crate::scope::Scope;
use crate::types::{BOOL, INT, STR, Type};

impl Checker<'_> {
    pub fn in_loops<T>(
        &mut self,
        clauses: &[Clause],
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.within(Scope::Loop, |checker| {
            for clause in clauses {
                checker.bind(&clause.variables, &clause.iterable)?;
                checker.infer_all(&clause.conditions)?;
            }
            check(checker)
        })
    }

    /// Declares the loop's variables, and returns the iterable's type.
    fn bind(&mut self, variables: &LoopVariables, iterable: &Expr) -> Result<Type> {
        let found = self.infer(iterable)?;
        let has_two = variables.second.is_some();
        let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
        for member in found.members() {
            let indexed = |item: Type| if has_two { (INT, item) } else { (item, Type::Any) };
            let (first, second) = match member {
                Type::Any | Type::Unknown => (member.clone(), member.clone()),
                Type::Str(_) => indexed(STR),
                Type::List(item) => indexed(Type::clone(item)),
                Type::Dict(dict) => (dict.key.clone(), dict.value.clone()),
                Type::Schema(schema) | Type::Instance(schema) => (STR, self.catalog.value_type(schema)),
                _ => {
                    let message = format!("expected a list, a dict or a string to loop over, found {found}");
                    return Err(Diagnostic::compile(iterable.span, message));
                }
            };
            firsts.push(first);
            seconds.push(second);
        }
        for (name, types) in [(Some(&variables.first), firsts), (variables.second.as_ref(), seconds)] {
            if let Some(name) = name {
                self.scopes.set(&name.text, self.catalog.widen(&self.catalog.join(types)));
                self.scopes.fresh_loop_variables.push(name.text.clone());
            }
        }

        Ok(found)
    }

    pub fn dict_comprehension(
        &mut self,
        entry: &KeyValue,
        clauses: &[Clause],
        context: &Type,
    ) -> Result<Type> {
        self.in_loops(clauses, |checker| {
            let key = checker.infer(&entry.key)?;
            if !key.is_key() {
                return Err(not_a_key(entry.key.span, &key));
            }
            let value_context = match context {
                Type::Dict(dict) => &dict.value,
                _ => &Type::Any,
            };
            Ok(Type::dict(key, checker.infer_as(&entry.value, value_context)?))
        })
    }

    pub fn quantifier(&mut self, quantifier: &Quantifier) -> Result<Type> {
        self.within(Scope::Loop, |checker| {
            let iterable = checker.bind(&quantifier.variables, &quantifier.iterable)?;
            checker.infer_all(&quantifier.guard)?;
            let test = checker.infer(&quantifier.test)?;
            Ok(match quantifier.keyword {
                QuantifierKeyword::All | QuantifierKeyword::Any => BOOL,
                QuantifierKeyword::Filter => iterable,
                QuantifierKeyword::Map => Type::list(test),
            })
        })
    }
}
