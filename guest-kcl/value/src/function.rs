//! Functions as values.

use std::any::Any;
use std::rc::Rc;

use crate::{Key, Value};

#[derive(Clone, Debug, Default)]
pub struct CallArguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Key, Value)>,
}

/// A function, as far as a value needs to know it. Only the interpreter can call one.
pub trait Callable: Any {
    /// Whether this is a schema or a rule, used as a value.
    fn is_type(&self) -> bool {
        false
    }

    /// The annotation of a lambda's parameter, as KCL text.
    fn parameter_type(&self, _position: usize) -> Option<String> {
        None
    }

    /// The annotation of a lambda's result, as KCL text.
    fn result_type(&self) -> Option<String> {
        None
    }
}

#[derive(Clone)]
pub struct Function(pub Rc<dyn Callable>);

impl Function {
    pub fn is_same(&self, other: &Function) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("function")
    }
}
