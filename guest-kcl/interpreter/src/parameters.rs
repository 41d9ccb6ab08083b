//! Binds a call's arguments to the parameters of a lambda or a schema.

use kcl_compatibility::Switch;
use kcl_diagnostic::{Place, Result};
use kcl_ir::{Parameter, Type};
use kcl_value::{CallArguments, Value};

use crate::conform::trivially_fits;
use crate::locals::Priority;
use crate::machine::{Frame, Machine};
use crate::required;

/// Where a parameter's value comes from.
#[derive(Clone, Copy)]
enum Origin {
    Position,
    Keyword,
    Default,
}

impl Machine {
    /// A keyword wins over a position. A missing argument is None, and a surplus one is ignored.
    /// `is_inherited` is for the parameters of a parent or a mixin, which take the child's arguments.
    pub fn bind_parameters(
        &self,
        parameters: &'static [Parameter],
        arguments: CallArguments,
        is_inherited: bool,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let mut positional = arguments.positional.into_iter();
        for parameter in parameters {
            let by_keyword = arguments.keywords.iter().rfind(|(name, _)| *name == parameter.key);
            let (mut value, origin) = match (by_keyword, positional.next(), &parameter.default) {
                (Some((_, value)), ..) => (value.clone(), Origin::Keyword),
                (None, Some(value), _) => (value, Origin::Position),
                (None, None, Some(default)) => (self.evaluate(default, frame)?, Origin::Default),
                (None, None, None) => (Value::None, Origin::Default),
            };
            if let Some(annotation) = &parameter.annotation
                && !trivially_fits(&value, annotation)
                && self.is_conformed(&value, annotation, origin, is_inherited, site)
            {
                value = self.conform_argument(value, parameter, annotation, site, frame)?;
            }
            self.locals.set(&frame.unit.slots[parameter.symbol as usize], value, Priority::Parameter);
        }
        Ok(())
    }

    /// Whether the declared release checks this argument against its parameter's type.
    #[inline]
    fn is_conformed(
        &self,
        value: &Value,
        annotation: &Type,
        origin: Origin,
        is_inherited: bool,
        site: Place,
    ) -> bool {
        let may_convert = value.is_collection() && annotation.names_a_schema();
        match (origin, is_inherited) {
            (Origin::Default, _) | (Origin::Position, false) => true,
            (Origin::Position, true) => may_convert && self.meet(Switch::ParentArgumentType, site),
            (Origin::Keyword, false) if may_convert => !self.meet(Switch::KeywordArgumentType, site),
            (Origin::Keyword, false) => !self.has(Switch::KeywordArgumentType),
            (Origin::Keyword, true) => false,
        }
    }

    #[inline(never)]
    fn conform_argument(
        &self,
        value: Value,
        parameter: &Parameter,
        annotation: &'static Type,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let given = match (&value, annotation) {
            (Value::Dict(given), Type::Schema(_)) => Some(given.clone()),
            _ => None,
        };
        let subject = format_args!("the argument '{}'", parameter.key);
        let value = self.conform(value, annotation, site, &subject, frame)?;
        // Other instances are tested when the outermost is complete, but an argument may be no part of that.
        match given.map(|given| required::check_given(&given, &value)) {
            Some(Err(error)) if !self.meet(Switch::IncompleteArgument, site) => Err(error),
            _ => Ok(value),
        }
    }
}
