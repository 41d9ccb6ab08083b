//! What a call has used and printed so far.

use std::sync::Mutex;

use fkw_sources::Size;

use crate::Usage;
use crate::lock::lock;

/// Caller and worker share it, so that a call that is cut off still has its figures and its log.
pub(crate) struct Meter {
    usage: Mutex<Usage>,
    log: Mutex<Log>,
    max_print_size: usize,
}

#[derive(Default)]
struct Log {
    text: String,
    cut: bool,
}

impl Meter {
    pub fn new(max_print_size: usize) -> Self {
        Self { usage: Mutex::default(), log: Mutex::default(), max_print_size }
    }

    /// Gives the usage after the change.
    pub fn record(&self, change: impl FnOnce(&mut Usage)) -> Usage {
        let mut usage = lock(&self.usage);
        change(&mut usage);
        *usage
    }

    /// False means that the log is full.
    pub fn print(&self, text: &str) -> bool {
        let mut log = lock(&self.log);
        if !log.cut {
            let kept = text.floor_char_boundary(self.max_print_size - log.text.len());
            log.text.push_str(&text[..kept]);
            log.cut = kept < text.len();
        }
        !log.cut
    }

    pub fn finish(&self) -> (String, Usage) {
        let Log { mut text, cut } = std::mem::take(&mut *lock(&self.log));
        if cut {
            text += &format!("\n[print output cut at {} (--max-print-size)]\n", Size(self.max_print_size));
        }
        (text, *lock(&self.usage))
    }
}
