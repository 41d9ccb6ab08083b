//! `import runtime`.

use kcl_diagnostic::Kind;
use kcl_value::Value;

use crate::define::builtins;

builtins! {
    static FUNCTIONS with call;

    fn catch(func: &Value as "function") -> "str" {
        let Value::Function(function) = func else { return Ok(Value::Undefined) };
        match call.runtime.call(function, Vec::new()) {
            Ok(_) => Value::Undefined,
            Err(error) if error.kind == Kind::Evaluation => {
                error.caught_as.as_deref().unwrap_or(&error.message).into()
            }
            Err(limit) => return Err(limit),
        }
    }
}
