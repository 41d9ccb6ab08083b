//! How heavy work is, in coarse levels.
//!
//! Only lighter work preempts. Each level is four times the last, so what a call loses to preemption is
//! a small multiple of what it needs.

use std::ops::AddAssign;
use std::time::Duration;

const LIGHT_CPU_TIME: Duration = Duration::from_millis(4);
const LIGHT_MEMORY: usize = 4 << 20;

#[derive(Clone, Copy, Default)]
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
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cpu_time += other.cpu_time;
        self.memory += other.memory;
    }
}

#[test]
fn the_larger_of_time_and_memory_decides() {
    let level =
        |millis, mib: usize| Cost { cpu_time: Duration::from_millis(millis), memory: mib << 20 }.level();
    assert_eq!([level(3, 3), level(4, 0), level(15, 4), level(1, 16), level(10_000, 256)], [0, 1, 1, 2, 6]);
}
