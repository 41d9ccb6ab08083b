//! Equality and order.

use std::cmp::Ordering;

use kcl_diagnostic::{Diagnostic, Result};

use crate::{Depth, Value};

impl Value {
    /// KCL's `==`. A number with a suffix equals nothing, not even itself.
    pub fn equals(&self, other: &Value) -> Result<bool> {
        self.equals_nested(other, Depth::TOP)
    }

    fn equals_nested(&self, other: &Value, depth: Depth) -> Result<bool> {
        Ok(match (self, other) {
            (Value::Undefined, Value::Undefined) | (Value::None, Value::None) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::Int(left), Value::Int(right)) => left == right,
            (Value::Float(left), Value::Float(right)) => left == right,
            (Value::Int(int), Value::Float(float)) | (Value::Float(float), Value::Int(int)) => {
                *int as f64 == *float
            }
            (Value::Str(left), Value::Str(right)) => left == right,
            (Value::Function(left), Value::Function(right)) => left.is_same(right),
            (Value::List(left), Value::List(right)) => {
                let (left, right, depth) = (left.borrow(), right.borrow(), depth.deeper()?);
                if left.len() != right.len() {
                    return Ok(false);
                }
                for (left, right) in left.iter().zip(right.iter()) {
                    if !left.equals_nested(right, depth)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Value::Dict(left), Value::Dict(right)) => {
                if left.is_instance() != right.is_instance() || left.is_empty() != right.is_empty() {
                    return Ok(false);
                }
                let (left, right, depth) = (left.borrow(), right.borrow(), depth.deeper()?);
                if left.len() != right.len() {
                    return Ok(false);
                }
                for entry in left.iter() {
                    match right.get(&entry.key) {
                        Some(value) if entry.value.equals_nested(value, depth)? => {}
                        _ => return Ok(false),
                    }
                }
                true
            }
            _ => false,
        })
    }

    /// The order behind `<` and its like, or None if a number is NaN. `symbol` is for the error.
    pub fn order(&self, other: &Value, symbol: &str) -> Result<Option<Ordering>> {
        self.order_nested(other, symbol, Depth::TOP)
    }

    fn order_nested(&self, other: &Value, symbol: &str, depth: Depth) -> Result<Option<Ordering>> {
        match (self, other) {
            (Value::Int(left), Value::Int(right)) => Ok(Some(left.cmp(right))),
            (Value::Str(left), Value::Str(right)) => Ok(Some(left.cmp(right))),
            (Value::List(left), Value::List(right)) => {
                let (left, right, depth) = (left.borrow(), right.borrow(), depth.deeper()?);
                for (left, right) in left.iter().zip(right.iter()) {
                    if !left.equals_nested(right, depth)? {
                        return left.order_nested(right, symbol, depth);
                    }
                }
                Ok(Some(left.len().cmp(&right.len())))
            }
            _ => match (self.ordered_number(), other.ordered_number()) {
                (Some(left), Some(right)) => Ok(left.partial_cmp(&right)),
                _ => Err(Diagnostic::evaluation(format!(
                    "'{symbol}' not supported between instances of '{}' and '{}'",
                    self.type_name(),
                    other.type_name()
                ))),
            },
        }
    }

    fn ordered_number(&self) -> Option<f64> {
        match self {
            Value::Bool(value) => Some(f64::from(u8::from(*value))),
            Value::Int(value) => Some(*value as f64),
            Value::Float(value) => Some(*value),
            _ => None,
        }
    }
}
