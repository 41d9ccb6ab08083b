//! Runs compiled KCL, with the values of KCL 0.13.2 less its bugs, or those of a declared release.
//!
//! Code is loaded when it is first needed and then lives as long as the instance, which ends with
//! the call. That is why it is leaked: `&'static` references to it cost nothing to copy.

mod access;
mod arithmetic;
mod attributes;
mod call;
mod characters;
mod class;
mod conform;
mod expression;
mod globals;
mod instantiate;
mod last_newline;
mod literal;
mod locals;
mod loops;
mod machine;
mod merge;
mod names;
mod order;
mod output;
mod parameters;
mod plan;
mod progress;
mod protobuf;
mod registry;
mod required;
mod site;
mod statement;
mod unit;

use std::rc::Rc;

use kcl_compatibility::{Compatibility, Difference};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_library::{Host, Session};
use kcl_value::Input;

pub use output::{Format, Output};

use crate::machine::Machine;

/// The `evaluation` record of `wit/evaluator.wit`.
pub struct Evaluation {
    pub units: Vec<(String, Input)>,
    pub strict_range_check: bool,
    pub working_directory: String,
    pub variables: Vec<(String, String)>,
    pub output: Output,
    pub compatibility: Compatibility,
}

pub struct Outcome {
    pub output: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    pub differences: Vec<Difference>,
}

pub fn evaluate(host: Rc<dyn Host>, evaluation: Evaluation) -> Result<Outcome> {
    let Evaluation { units, strict_range_check, working_directory, variables, output, compatibility } =
        evaluation;
    let session = Session::new(host, working_directory, variables, strict_range_check, compatibility);
    // Freeing the program's values one by one would only delay the end of the instance.
    let machine = std::mem::ManuallyDrop::new(Machine::load(session, units)?);
    let result = std::mem::ManuallyDrop::new(machine.run()?);
    let output = output
        .write(&result, machine.session.take_stream(), machine.session.switches)
        .map_err(|error| machine.locate_at_variable(error))?;
    Ok(Outcome {
        output,
        warnings: machine.warnings.take(),
        differences: machine.session.switches.take_differences(),
    })
}
