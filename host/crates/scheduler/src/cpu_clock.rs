//! The CPU time of one thread, so that a tenant is not charged while the kernel runs something else.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub(crate) struct CpuClock(Duration);

impl CpuClock {
    pub fn start() -> Self {
        Self(Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default())
    }

    /// Returns the time used since the last lap.
    pub fn lap(&mut self) -> Duration {
        let before = std::mem::replace(self, Self::start());
        self.0.saturating_sub(before.0)
    }
}
