//! Lines on their way to standard error. A slow reader costs lines, but never a call's time or much memory.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// While this much is waiting, further lines are dropped.
const MAX_WAITING_BYTES: usize = 2 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<u8>,
    /// About how much of that is each tenant's.
    shares: HashMap<String, usize>,
    dropped_lines: usize,
    is_writing: bool,
}

impl Backlog {
    /// Starts the thread that writes, for as long as the process lives.
    pub fn start() -> io::Result<Arc<Self>> {
        let backlog = Arc::new(Self::default());
        let writer = backlog.clone();
        std::thread::Builder::new().name("log".into()).spawn(move || writer.write_forever())?;
        Ok(backlog)
    }

    /// Whether a tenant may add a line of about this size. It may fill no more than it leaves free, so
    /// a flood loses its own lines first.
    pub fn admits(&self, tenant: &str, size: usize) -> bool {
        let mut state = self.lock();
        let share = state.shares.get(tenant).copied().unwrap_or(0);
        let has_room = share < MAX_WAITING_BYTES.saturating_sub(state.waiting.len());
        if has_room {
            state.shares.insert(tenant.to_owned(), share + size);
        } else {
            state.dropped_lines += 1;
        }
        has_room
    }

    /// Waits, though not for long, until all has been written.
    pub fn drain(&self) {
        let is_busy = |state: &mut State| state.is_writing || !state.waiting.is_empty();
        drop(self.changed.wait_timeout_while(self.lock(), FLUSH_TIMEOUT, is_busy));
    }

    fn write_forever(&self) {
        loop {
            let woken = self.changed.wait_while(self.lock(), |state| state.waiting.is_empty());
            let State { waiting, dropped_lines, .. } = std::mem::replace(
                &mut *woken.unwrap_or_else(PoisonError::into_inner),
                State { is_writing: true, ..State::default() },
            );
            let _ = io::stderr().write_all(&waiting);
            if dropped_lines > 0 {
                tracing::warn!(lines = dropped_lines, "the log's reader fell behind, so lines were dropped");
            }
            self.lock().is_writing = false;
            self.changed.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each write is one whole line.
impl Write for &Backlog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.lock();
        if state.waiting.len() < MAX_WAITING_BYTES {
            state.waiting.extend_from_slice(line);
            self.changed.notify_all();
        } else {
            state.dropped_lines += 1;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
