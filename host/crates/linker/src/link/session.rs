//! What one call has at hand while it links a program that is not in the cache.

use std::sync::Arc;

use fkw_program::Compatibility;
use fkw_program::Program;
use fkw_sandbox::{Failure, Meter, SourceFile};
use fkw_scheduler::{Lease, Reservation};

use super::Linker;
use crate::render::{Draft, Renderer};

pub(super) struct Session<'a> {
    pub linker: &'a Linker,
    pub program: &'a Program,
    pub compatibility: Compatibility,
    pub meter: &'a Arc<Meter>,
    /// For the graph of imports, and the cache's entries that this call keeps alive.
    memory: Reservation,
}

impl<'a> Session<'a> {
    pub fn new(
        linker: &'a Linker,
        lease: &Lease,
        program: &'a Program,
        compatibility: Compatibility,
        meter: &'a Arc<Meter>,
    ) -> Self {
        Self { linker, program, compatibility, meter, memory: lease.reservation() }
    }

    /// No instance's limit covers what the host holds for a program, so this one does.
    pub async fn reserve(&mut self, size: usize) -> Result<(), Failure> {
        let total = self.memory.size() + size;
        if total > self.linker.max_program_size {
            return Err(Failure::Limit(fkw_sandbox::Limit::MemoryBudget(self.linker.max_program_size)));
        }
        Ok(self.memory.resize(total).await?)
    }

    /// Every place in `draft` is taken to lie in `files`, or in the overrides that follow them.
    pub async fn reject(&self, draft: &Draft, files: &[SourceFile]) -> Failure {
        let renderer =
            Renderer { program: self.program, units: &[files], max_size: self.linker.max_error_size };
        Failure::Diagnostic(renderer.render(draft).await)
    }
}
