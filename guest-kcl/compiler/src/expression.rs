//! Lowers expressions.

use kcl_diagnostic::{Result, Span};
use kcl_ir::{
    Arguments, Clause, Entry, EntryKey, Expr, ExprKind, Instantiation, Item, KeyValue, Lambda, Loop, Meaning,
    MethodCall, Name, Outer, Parameter, Path, Quantifier, Rendering, Selector, Symbol, Type,
};
use kcl_library::Member;
use kcl_syntax::ast::{self, EntryOperator, ExprKind as Syntax, UnaryOperator};
use kcl_value::{Edit, Key, Operator};

use crate::lower::{Lowering, Package, link};
use crate::statement::Block;

impl Lowering<'_> {
    pub fn expression(&mut self, expression: &ast::Expr) -> Result<Expr> {
        let kind = match &expression.kind {
            Syntax::Undefined => ExprKind::Undefined,
            Syntax::None => ExprKind::None,
            Syntax::Bool(value) => ExprKind::Bool(*value),
            Syntax::Int(value) => ExprKind::Int(*value),
            Syntax::Float(value) => ExprKind::Float(*value),
            Syntax::Quantity(count, suffix) => ExprKind::Quantity(*count, (*suffix).into()),
            Syntax::Str(text) => ExprKind::Str((**text).into()),
            Syntax::Interpolation(parts) => ExprKind::Interpolation(
                self.each(parts, |this, part| this.string_part(part, expression.span))?,
            ),
            Syntax::Name(name) => self.read(name)?,
            Syntax::Parenthesized(inner) => return self.expression(inner),
            Syntax::List(items) => ExprKind::List(self.each(items, Self::item)?),
            Syntax::Config(entries) => ExprKind::Config(self.each(entries, Self::entry)?),
            Syntax::ListComprehension { item, clauses } => self.scoped(|this| {
                let clauses = this.each(clauses, Self::clause)?;
                this.boxed(item).map(|item| ExprKind::ListComprehension(item, clauses))
            })?,
            Syntax::DictComprehension { entry, clauses } => self.scoped(|this| {
                let clauses = this.each(clauses, Self::clause)?;
                let (key, edit) = (EntryKey::Computed(this.boxed(&entry.key)?), edit(entry.operator, None));
                let entry = this.expression(&entry.value).map(|value| KeyValue { key, edit, value });
                entry.map(|entry| ExprKind::DictComprehension(Box::new(entry), clauses))
            })?,
            Syntax::Instance { schema, arguments, entries } => ExprKind::Instance(Box::new(Instantiation {
                schema: self.dotted_name(schema)?,
                arguments: self.arguments(arguments)?,
                entries: self.each(entries, Self::entry)?,
            })),
            Syntax::Lambda(lambda) => {
                let lambda = self.scoped(|this| this.lambda(lambda))?;
                ExprKind::Lambda(self.writer.lambda(&lambda), Default::default())
            }
            Syntax::Quantifier(quantifier) => {
                ExprKind::Quantifier(self.scoped(|this| this.quantifier(quantifier))?)
            }
            Syntax::Member { value, name, optional } => {
                self.member(value, name, *optional, expression.span)?
            }
            Syntax::Index { value, index, optional } => {
                ExprKind::Index { value: self.boxed(value)?, index: self.boxed(index)?, optional: *optional }
            }
            Syntax::Slice { value, bounds, optional } => {
                let [start, end, step] =
                    bounds.each_ref().map(|bound| self.optional_expression(bound.as_ref()));
                let bounds = Box::new([start?, end?, step?]);
                ExprKind::Slice { value: self.boxed(value)?, bounds, optional: *optional }
            }
            Syntax::Call { callee, arguments } => self.call(callee, arguments)?,
            Syntax::Unary(operator, operand) => ExprKind::Unary(*operator, self.boxed(operand)?),
            Syntax::Binary(first, rest) => ExprKind::Binary(self.boxed(first)?, self.operands(rest)?),
            Syntax::Compare(first, rest) => ExprKind::Compare(self.boxed(first)?, self.operands(rest)?),
            Syntax::As(value, annotation) => {
                ExprKind::As(self.boxed(value)?, Box::new(self.annotation(annotation)?))
            }
            Syntax::Conditional { condition, then, otherwise } => ExprKind::Conditional(Box::new([
                self.expression(condition)?,
                self.expression(then)?,
                self.expression(otherwise)?,
            ])),
        };
        let lowered = Expr { kind, span: expression.span };
        Ok(
            match (!self.differences.is_empty()).then(|| self.differences.remove(&expression.span)).flatten()
            {
                Some(switch) => {
                    Expr { kind: ExprKind::Differing(switch, Box::new(lowered)), span: expression.span }
                }
                None => lowered,
            },
        )
    }

    pub fn optional_expression(&mut self, expression: Option<&ast::Expr>) -> Result<Option<Expr>> {
        expression.map(|expression| self.expression(expression)).transpose()
    }

    fn boxed(&mut self, expression: &ast::Expr) -> Result<Box<Expr>> {
        self.expression(expression).map(Box::new)
    }

    fn operands<T: Copy>(&mut self, operands: &[(T, ast::Expr)]) -> Result<Vec<(T, Expr)>> {
        self.each(operands, |this, (operator, operand)| Ok((*operator, this.expression(operand)?)))
    }

    fn string_part(&mut self, part: &ast::StringPart, span: Span) -> Result<(Expr, Rendering)> {
        Ok(match part {
            ast::StringPart::Text(text) => {
                (Expr { kind: ExprKind::Str((**text).into()), span }, Rendering::Plain)
            }
            ast::StringPart::Value(value, rendering) => (self.expression(value)?, *rendering),
        })
    }

    pub fn name(&mut self, name: &ast::Name) -> Name {
        Name {
            key: Key::interned(&name.text),
            symbol: self.names.symbol(&name.text),
            outer: self.names.outer(&name.text),
        }
    }

    /// Brings a parameter, a local or a loop variable into scope.
    pub fn declare(&mut self, name: &ast::Name) -> Symbol {
        self.locals.push(name.text.clone());
        self.names.symbol(&name.text)
    }

    /// A name as a value. An alias of a schema stands for that schema.
    fn read(&mut self, name: &ast::Name) -> Result<ExprKind> {
        let lowered = self.name(name);
        if lowered.outer == Outer::Nothing
            && self.names.aliases.contains_key(&name.text)
            && !self.locals.contains(&name.text)
            && let Some(Type::Schema(schema)) = self.declared_type(std::slice::from_ref(name))?
        {
            return Ok(ExprKind::ImportedSchema(schema.link));
        }
        Ok(ExprKind::Name(lowered))
    }

    fn member(
        &mut self,
        value: &ast::Expr,
        name: &ast::Name,
        optional: bool,
        span: Span,
    ) -> Result<ExprKind> {
        if let Syntax::Name(package) = &value.kind
            && let Some(imported) = self.imported(package, name)?
        {
            return Ok(imported);
        }
        Ok(select(self.expression(value)?, Selector { name: Key::interned(&name.text), optional, span }))
    }

    fn call(&mut self, callee: &ast::Expr, arguments: &ast::Arguments) -> Result<ExprKind> {
        let (mut callee, arguments) = (self.expression(callee)?, self.arguments(arguments)?);
        let methods = kcl_library::string_methods();
        if let ExprKind::Path(Path { selectors, .. }) = &mut callee.kind
            && let Some(last) = selectors.last()
            && let Some(method) = methods.iter().position(|method| method.name == &*last.name)
            && let Some(selector) = selectors.pop()
        {
            let receiver = match callee.kind {
                ExprKind::Path(Path { start, selectors }) if selectors.is_empty() => *start,
                _ => callee,
            };
            let call = MethodCall { receiver, selector, method: method as u32, arguments };
            return Ok(ExprKind::MethodCall(Box::new(call)));
        }
        Ok(ExprKind::Call(Box::new(callee), arguments))
    }

    fn dotted_name(&mut self, dotted: &[ast::Name]) -> Result<Expr> {
        if let Some(link) = self.implied_schema(dotted)? {
            return Ok(Expr {
                kind: ExprKind::ImportedSchema(link),
                span: dotted[0].span.to(dotted[dotted.len() - 1].span),
            });
        }
        let imported = dotted.get(1).map(|name| self.imported(&dotted[0], name)).transpose()?.flatten();
        let (kind, used) = match imported {
            Some(imported) => (imported, 2),
            None => (self.read(&dotted[0])?, 1),
        };
        let start = Expr { kind, span: dotted[0].span.to(dotted[used - 1].span) };
        Ok(dotted[used..].iter().fold(start, |value, name| {
            let span = value.span.to(name.span);
            Expr {
                kind: select(value, Selector { name: Key::interned(&name.text), optional: false, span }),
                span,
            }
        }))
    }

    /// `package.name`, if that is a member of an import that no local hides.
    fn imported(&self, package: &ast::Name, name: &ast::Name) -> Result<Option<ExprKind>> {
        Ok(match self.package(self.module, &package.text).filter(|_| !self.locals.contains(&package.text)) {
            None => None,
            Some(Package::Unit(unit)) => unit.export(&name.text)?.map(|export| match &export.meaning {
                Meaning::Variable(symbol) => ExprKind::ImportedVariable(link(&unit.name, *symbol)),
                Meaning::Schema(index) => ExprKind::ImportedSchema(link(&unit.name, *index)),
                Meaning::Alias(Type::Schema(schema)) => ExprKind::ImportedSchema(schema.link.clone()),
                Meaning::Alias(_) => ExprKind::Undefined,
            }),
            Some(Package::Standard(index)) => {
                let module = &kcl_library::modules()[index];
                match module.functions.iter().position(|function| function.name == &*name.text) {
                    Some(function) => Some(ExprKind::ModuleFunction(index as u32, function as u32)),
                    None => module.member(&name.text).map(|member| match member {
                        Member::Int(value) => ExprKind::Int(*value),
                        Member::Float(value) => ExprKind::Float(*value),
                        Member::QuantityType => ExprKind::Undefined,
                    }),
                }
            }
        })
    }

    fn arguments(&mut self, arguments: &ast::Arguments) -> Result<Arguments> {
        Ok(Arguments {
            positional: self.each(&arguments.positional, Self::expression)?,
            keywords: self.each(&arguments.keywords, |this, (name, value)| {
                Ok((Key::interned(&name.text), this.expression(value)?))
            })?,
        })
    }

    pub fn parameter(&mut self, parameter: &ast::Parameter) -> Result<Parameter> {
        Ok(Parameter {
            key: Key::interned(&parameter.name.text),
            annotation: parameter
                .annotation
                .as_ref()
                .map(|annotation| self.annotation(annotation))
                .transpose()?,
            default: self.optional_expression(parameter.default.as_ref())?,
            symbol: self.declare(&parameter.name),
        })
    }

    fn lambda(&mut self, lambda: &ast::Lambda) -> Result<Lambda> {
        Ok(Lambda {
            parameters: self.each(&lambda.parameters, Self::parameter)?,
            result: lambda.result.as_ref().map(|annotation| self.annotation(annotation)).transpose()?,
            body: self.block(&lambda.body, Block::Lambda)?,
        })
    }

    fn quantifier(&mut self, quantifier: &ast::Quantifier) -> Result<Box<Quantifier>> {
        Ok(Box::new(Quantifier {
            keyword: quantifier.keyword,
            over: self.over(&quantifier.variables, &quantifier.iterable)?,
            test: self.expression(&quantifier.test)?,
            guard: self.optional_expression(quantifier.guard.as_ref())?,
        }))
    }

    fn clause(&mut self, clause: &ast::Clause) -> Result<Clause> {
        let over = self.over(&clause.variables, &clause.iterable)?;
        Ok(Clause { over, conditions: self.each(&clause.conditions, Self::expression)? })
    }

    fn over(&mut self, variables: &ast::LoopVariables, iterable: &ast::Expr) -> Result<Loop> {
        Ok(Loop {
            iterable: self.expression(iterable)?,
            first: self.declare(&variables.first),
            second: variables.second.as_ref().map(|name| self.declare(name)),
        })
    }

    fn item(&mut self, item: &ast::Item) -> Result<Item> {
        Ok(match item {
            ast::Item::Value(value) => Item::Value(self.expression(value)?),
            ast::Item::Unpack(value) => Item::Unpack(self.expression(value)?),
            ast::Item::If { condition, then, otherwise } => Item::If {
                condition: self.expression(condition)?,
                then: self.each(then, Self::item)?,
                otherwise: self.each(otherwise, Self::item)?,
            },
        })
    }

    fn entry(&mut self, entry: &ast::Entry) -> Result<Entry> {
        Ok(match entry {
            ast::Entry::KeyValue(ast::KeyValue { key, operator, value }) => {
                let (key, index) = self.entry_key(key)?;
                Entry::KeyValue(KeyValue {
                    key,
                    edit: edit(*operator, index),
                    value: self.expression(value)?,
                })
            }
            ast::Entry::Unpack(value) => Entry::Unpack(self.expression(value)?),
            ast::Entry::If { condition, then, otherwise } => Entry::If {
                condition: self.expression(condition)?,
                then: self.each(then, Self::entry)?,
                otherwise: self.each(otherwise, Self::entry)?,
            },
        })
    }

    /// The key, and the item that it addresses if it is written `name[index]`.
    fn entry_key(&mut self, key: &ast::Expr) -> Result<(EntryKey, Option<i32>)> {
        let (text, bare, index) = match &key.kind {
            Syntax::Name(name) => (&name.text, true, None),
            Syntax::Str(text) => (text, false, None),
            Syntax::Index { value, index, .. }
                if let (Syntax::Name(name), Some(index)) = (&value.kind, literal_index(index))
                    && !self.locals.contains(&name.text) =>
            {
                (&name.text, false, Some(index))
            }
            _ => return Ok((EntryKey::Computed(self.boxed(key)?), None)),
        };
        let key = match self.names.known_symbol(text) {
            None => EntryKey::Unread(Key::interned(text)),
            Some(symbol) if bare => EntryKey::Bare(Key::interned(text), symbol),
            Some(symbol) => EntryKey::Quoted(Key::interned(text), symbol),
        };
        Ok((key, index))
    }
}

fn literal_index(index: &ast::Expr) -> Option<i32> {
    match &index.kind {
        Syntax::Int(value) => Some(i32::try_from(*value).unwrap_or(i32::MAX)),
        Syntax::Unary(UnaryOperator::Minus, operand) => literal_index(operand).map(|value| -value),
        _ => None,
    }
}

fn edit(operator: EntryOperator, index: Option<i32>) -> Edit {
    let operator = match operator {
        EntryOperator::Merge => Operator::Merge,
        EntryOperator::Replace => Operator::Replace,
        EntryOperator::Append => Operator::Append,
    };
    Edit::new(operator, index)
}

fn select(value: Expr, selector: Selector) -> ExprKind {
    match value.kind {
        ExprKind::Path(mut path) => {
            path.selectors.push(selector);
            ExprKind::Path(path)
        }
        _ => ExprKind::Path(Path { start: Box::new(value), selectors: vec![selector] }),
    }
}
