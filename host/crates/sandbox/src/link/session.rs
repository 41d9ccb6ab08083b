//! What one call has at hand while it links a program that is not in the cache.

use std::sync::Arc;

use fkw_sources::Program;

use super::Linker;
use crate::budget::Charge;
use crate::guest::Provisions;
use crate::meter::Meter;
use crate::render::{Draft, Renderer};
use crate::unit::SourceFile;
use crate::work::Pace;
use crate::{Failure, Inputs};

pub(super) struct Session<'a> {
    pub linker: &'a Linker,
    pub program: &'a Program,
    pub pace: Pace,
    meter: &'a Arc<Meter>,
    /// The graph of imports.
    own: Charge,
    /// The cache's entries that this call keeps alive.
    pinned: usize,
}

impl<'a> Session<'a> {
    pub fn new(linker: &'a Linker, program: &'a Program, meter: &'a Arc<Meter>) -> Self {
        Self { linker, program, pace: Pace::new(), meter, own: linker.guest.budget.charge(0), pinned: 0 }
    }

    pub fn allocate(&mut self, size: usize) -> Result<(), Failure> {
        self.own.add(size);
        self.pin(size)
    }

    /// No instance's limit covers what the host holds for a program, so this one does.
    pub fn pin(&mut self, size: usize) -> Result<(), Failure> {
        self.pinned += size;
        if self.pinned > self.linker.max_program_size {
            Err(self.linker.guest.budget.exhausted())
        } else {
            Ok(())
        }
    }

    pub fn provisions(&self, inputs: Inputs) -> Provisions {
        Provisions { inputs, meter: self.meter.clone(), pinned: self.pinned }
    }

    /// Every place in `draft` is taken to lie in `files`, or in the overrides that follow them.
    pub async fn reject(&self, draft: &Draft, files: &[SourceFile]) -> Failure {
        let renderer =
            Renderer { program: self.program, units: &[files], max_size: self.linker.max_error_size };
        Failure::Diagnostic(renderer.render(draft).await)
    }
}
