//! What a call has printed so far, and the most memory that it has had.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fkw_program::Size;
use fkw_scheduler::{Task, lock};

/// What one call cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub cpu_time: Duration,
    /// The time that it waited for its first turn and for slots.
    pub queue_time: Duration,
    /// The largest linear memory among its instances, in bytes, touched or not.
    pub peak_memory: usize,
}

/// Caller and worker share it, so that a call that is cut off still has its figures and its log.
pub struct Meter {
    peak_memory: AtomicUsize,
    log: Mutex<Log>,
    max_print_size: usize,
}

#[derive(Default)]
struct Log {
    text: String,
    cut: bool,
}

impl Meter {
    pub fn new(max_print_size: usize) -> Arc<Self> {
        Arc::new(Self { peak_memory: AtomicUsize::new(0), log: Mutex::default(), max_print_size })
    }

    pub fn usage(&self, task: &Task) -> Usage {
        let peak_memory = self.peak_memory.load(Ordering::Relaxed);
        Usage { cpu_time: task.cpu_time(), queue_time: task.queue_time(), peak_memory }
    }

    /// If the text was cut, it says so.
    pub fn take_printed(&self) -> String {
        let Log { mut text, cut } = std::mem::take(&mut *lock(&self.log));
        if cut {
            text += &format!("\n[print output cut at {} (--max-print-size)]\n", Size(self.max_print_size));
        }
        text
    }

    pub(crate) fn record_memory(&self, size: usize) {
        self.peak_memory.fetch_max(size, Ordering::Relaxed);
    }

    /// False means that the log is full.
    pub(crate) fn print(&self, text: &str) -> bool {
        let mut log = lock(&self.log);
        if !log.cut {
            let kept = text.floor_char_boundary(self.max_print_size - log.text.len());
            log.text.push_str(&text[..kept]);
            log.cut = kept < text.len();
        }
        !log.cut
    }
}
