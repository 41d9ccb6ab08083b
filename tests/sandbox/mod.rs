//! The real evaluator in the real sandbox: hostile programs, and imports across units.

mod hostile;
mod imports;
mod state;
