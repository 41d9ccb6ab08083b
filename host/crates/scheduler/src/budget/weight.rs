//! How heavy work is, in coarse levels.
//!
//! Only lighter work preempts. Each level is four times the last, so what a call loses to preemption is
//! a small multiple of what it needs.

use std::ops::{AddAssign, SubAssign};
use std::time::Duration;

const LIGHT_CPU_TIME: Duration = Duration::from_millis(4);
const LIGHT_MEMORY: usize = 4 << 20;

/// Work that is not light, and has no precedent, is taken to need this many times what it has had.
/// It is two whole levels: a part of one would add a point at which every first call can be preempted.
const UNKNOWN_FACTOR: u32 = 16;

/// A precedent holds until a call has run this many times as long. CPU time varies with the load.
const PRECEDENT_MARGIN: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cost {
    pub cpu_time: Duration,
    pub memory: usize,
}

impl Cost {
    /// 0 for light work.
    pub fn level(self) -> u32 {
        let multiple = (self.cpu_time.as_micros() / LIGHT_CPU_TIME.as_micros())
            .max((self.memory / LIGHT_MEMORY) as u128);
        multiple.checked_ilog(4).map_or(0, |level| level + 1)
    }

    /// Guesses the whole cost of work that has cost this much so far. `precedent` is the CPU time in
    /// which its XR has lately finished a call.
    ///
    /// Half-way, a modest call and a runaway look alike. Only their precedents tell them apart.
    pub fn estimate(self, precedent: Duration) -> Self {
        let most = self.cpu_time * UNKNOWN_FACTOR;
        if self.level() == 0 {
            self
        } else if self.cpu_time < precedent * PRECEDENT_MARGIN {
            Self { cpu_time: precedent.clamp(self.cpu_time, most), ..self }
        } else {
            Self { cpu_time: most, memory: self.memory * UNKNOWN_FACTOR as usize }
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cpu_time += other.cpu_time;
        self.memory += other.memory;
    }
}

impl SubAssign for Cost {
    fn sub_assign(&mut self, other: Self) {
        self.cpu_time -= other.cpu_time;
        self.memory -= other.memory;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(millis: u64, mib: usize) -> Cost {
        Cost { cpu_time: Duration::from_millis(millis), memory: mib << 20 }
    }

    #[test]
    fn the_larger_of_time_and_memory_decides() {
        let costs = [cost(3, 3), cost(4, 0), cost(15, 4), cost(1, 16), cost(10_000, 256)];
        assert_eq!(costs.map(Cost::level), [0, 1, 1, 2, 6]);
    }

    #[test]
    fn a_precedent_lowers_the_estimate_while_it_holds() {
        let estimate = |so_far: Cost, precedent| so_far.estimate(Duration::from_millis(precedent));
        assert_eq!(estimate(cost(3, 3), 9000), cost(3, 3));
        assert_eq!(estimate(cost(20, 10), 0), cost(320, 160));
        assert_eq!(estimate(cost(20, 10), 60), cost(60, 10));
        assert_eq!(estimate(cost(20, 10), 9000), cost(320, 10));
        assert_eq!(estimate(cost(100, 10), 60), cost(100, 10));
        assert_eq!(estimate(cost(240, 10), 60), cost(3840, 160));
    }
}
