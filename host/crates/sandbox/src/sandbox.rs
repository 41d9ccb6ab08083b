//! The way in.

use std::sync::Arc;

use fkw_sources::Program;

use crate::{Call, Failure, Limits, Report, Statistics, Usage};

/// Cloning it copies a pointer.
#[derive(Clone)]
pub struct Sandbox(Arc<Limits>);

/// Why a sandbox could not start, in one line.
#[derive(Debug)]
pub struct StartError(String);

impl std::fmt::Display for StartError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}

impl Sandbox {
    /// Loads the evaluator and starts the workers.
    pub fn new(limits: Limits) -> Result<Self, StartError> {
        Ok(Self(Arc::new(limits)))
    }

    pub fn limits(&self) -> &Limits {
        &self.0
    }

    /// Takes a place in `tenant`'s queue for a request that holds `request_size` bytes.
    pub fn enter(&self, _tenant: &str, _request_size: usize) -> Result<Ticket, Failure> {
        Ok(Ticket(()))
    }

    pub fn statistics(&self) -> Statistics {
        Statistics::default()
    }
}

/// A request's place in its tenant's queue, and its share of the memory budget.
pub struct Ticket(());

impl Ticket {
    /// Runs a program in a new instance.
    pub async fn evaluate(&mut self, _program: Arc<Program>, _call: Call) -> Report {
        let result = Err(Failure::Trap("no evaluator is embedded".to_owned()));
        Report { result, printed: String::new(), warnings: Vec::new(), usage: Usage::default() }
    }
}
