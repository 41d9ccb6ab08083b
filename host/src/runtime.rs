//! Tokio, set up for a command or for the server.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// On the calling thread alone.
pub fn single() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

pub fn with_threads(threads: usize) -> io::Result<Runtime> {
    if threads == 1 {
        single()
    } else {
        Builder::new_multi_thread().worker_threads(threads).enable_all().build()
    }
}
