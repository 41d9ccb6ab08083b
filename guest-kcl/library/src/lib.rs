//! KCL's builtin functions, string methods and standard modules.
//!
//! The tables are constant data, so a new instance builds nothing. `define` shows how to add a function.

mod argument;
mod define;
mod float;
mod globals;
mod memory;
mod modules;
mod runtime;
mod signature;
mod strings;

pub use float::float_power;
pub use runtime::{FileEntry, Host, Location, OptionValue, Runtime, Session, Stream};
pub use signature::{Arguments, Builtin, Member, Module, Parameter};

use globals::FUNCTIONS as GLOBALS;
use modules::MODULES;
use strings::METHODS as STRING_METHODS;

/// The functions that need no import.
pub fn globals() -> &'static [Builtin] {
    GLOBALS
}

/// A method's parameters do not include the string itself.
pub fn string_methods() -> &'static [Builtin] {
    STRING_METHODS
}

pub fn modules() -> &'static [Module] {
    MODULES
}

pub fn global(name: &str) -> Option<&'static Builtin> {
    GLOBALS.iter().find(|builtin| builtin.name == name)
}

pub fn string_method(name: &str) -> Option<&'static Builtin> {
    STRING_METHODS.iter().find(|builtin| builtin.name == name)
}

pub fn module(name: &str) -> Option<&'static Module> {
    MODULES.iter().find(|module| module.name == name)
}
