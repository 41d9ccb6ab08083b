//! `import collection`, whose one function passes the official checker but cannot be called.

use kcl_diagnostic::Diagnostic;
use kcl_value::Value;

use crate::define::builtins;

builtins! {
    static FUNCTIONS with call;

    fn union_all(_num: &Value as "[any]") -> "any" {
        let message = "KCL does not implement collection.union_all(); merge with '|'";
        Err::<Value, _>(Diagnostic::evaluation(message))?
    }
}
