//! What the operator allows one call, and all calls together.

use std::num::NonZeroUsize;
use std::time::Duration;

use fkw_scheduler::{Capacity, Slots};

use crate::cgroup;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// How much of an instance's used memory is zeroed in place for the next. The rest goes back to the kernel.
/// What one call leaves is zeroed again after every later call in its slot, so more would let it slow others.
pub(crate) const WARM_MEMORY: usize = 2 * MIB;

/// The bounds of a [`Sandbox`](crate::Sandbox). Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The CPU time of one whole call. Waiting does not count, nor do attempts that were preempted.
    pub max_cpu_time: Duration,
    /// The linear memory of one instance, including the evaluator's 8 MiB stack. At most 4 GiB apply.
    pub max_memory: usize,
    /// The memory of all instances, requests, downloads and caches together.
    ///
    /// It does not cover the process itself: code, threads and connections.
    pub memory_budget: usize,
    /// A program's result, in the format that the call asks for.
    pub max_output_size: usize,
    /// What is kept of one call's `print` output.
    pub max_print_size: usize,
    /// What is kept of one error message or warning.
    pub max_error_size: usize,
    /// The calls of one tenant that may be waiting or running.
    pub max_queued_calls: usize,
    /// The threads that do tenants' work.
    pub workers: NonZeroUsize,
}

impl Limits {
    pub const DEFAULT_MAX_CPU_TIME: Duration = Duration::from_secs(10);
    pub const DEFAULT_MAX_MEMORY: usize = 256 * MIB;
    /// Applies only where no cgroup limits the process's memory.
    pub const DEFAULT_MEMORY_BUDGET: usize = 2048 * MIB;
    /// Crossplane accepts no larger response.
    pub const DEFAULT_MAX_OUTPUT_SIZE: usize = 4 * MIB;
    pub const DEFAULT_MAX_PRINT_SIZE: usize = 64 * KIB;
    pub const DEFAULT_MAX_ERROR_SIZE: usize = 8 * KIB;
    pub const DEFAULT_MAX_QUEUED_CALLS: usize = 1024;
    /// A smaller budget has no room for an instance beside the caches and the queue.
    pub const MIN_MEMORY_BUDGET: usize = 48 * MIB;

    /// Three quarters of the cgroup's memory limit, if there is one.
    pub fn default_memory_budget() -> usize {
        cgroup::memory_limit().map_or(Self::DEFAULT_MEMORY_BUDGET, |limit| limit / 4 * 3)
    }

    /// One for each core that the process may use. A pod without a CPU limit sees every core of
    /// its node, and has no use for more than 16.
    pub fn default_workers() -> NonZeroUsize {
        const MOST: NonZeroUsize = NonZeroUsize::new(16).unwrap();
        std::thread::available_parallelism().map_or(NonZeroUsize::MIN, |cores| cores.min(MOST))
    }

    /// The part of the budget that the sandbox leaves to the cache of sources.
    pub fn source_cache_size(&self) -> usize {
        self.memory_budget / 4
    }

    /// The part of the budget that compiled programs may keep while no call uses them.
    pub fn artifact_cache_size(&self) -> usize {
        self.memory_budget / 8
    }

    /// The part of the budget that one program may take once it is compiled.
    pub fn max_program_size(&self) -> usize {
        self.memory_budget / 4
    }

    /// The part of the budget that requests may hold.
    pub fn request_memory(&self) -> usize {
        self.memory_budget / 8
    }

    /// What is left for running work.
    pub(crate) fn capacity(&self) -> Capacity {
        let caches = self.source_cache_size() + self.artifact_cache_size();
        let set_aside = caches + self.request_memory() + self.instances() * WARM_MEMORY;
        // A tenant can keep every worker busy, and still has a slot for a light call.
        let per_tenant = self.workers.get().max(4) + 1;
        Capacity {
            memory: self.memory_budget.saturating_sub(set_aside),
            instances: Slots { total: self.instances(), per_tenant },
            downloads: Slots { total: 64, per_tenant: 8 },
        }
    }

    /// How many instances may be alive. Each reserves 4 GiB of address space.
    pub(crate) fn instances(&self) -> usize {
        (self.memory_budget / (32 * MIB)).clamp(4, 64)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_cpu_time: Self::DEFAULT_MAX_CPU_TIME,
            max_memory: Self::DEFAULT_MAX_MEMORY,
            memory_budget: Self::default_memory_budget(),
            max_output_size: Self::DEFAULT_MAX_OUTPUT_SIZE,
            max_print_size: Self::DEFAULT_MAX_PRINT_SIZE,
            max_error_size: Self::DEFAULT_MAX_ERROR_SIZE,
            max_queued_calls: Self::DEFAULT_MAX_QUEUED_CALLS,
            workers: Self::default_workers(),
        }
    }
}
