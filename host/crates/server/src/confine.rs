//! Process hardening, for the day that a guest breaks out of WebAssembly or the host has a bug.
//!
//! The process gives up writing files, running programs, and reading what it has no use for. It keeps the
//! network, for remote sources, and its own key. What the kernel refuses is said once, and is not an error.

mod landlock;
mod seccomp;

use std::path::PathBuf;

use anyhow::Result;

/// Whether Landlock is in force, kept until there is a log to say it in.
pub struct Files(Result<()>);

/// Binds this thread, and those that start from it later.
pub fn files(readable: &[PathBuf]) -> Files {
    Files(landlock::restrict(readable))
}

/// Binds every thread.
pub fn system_calls(Files(landlock): Files) {
    let seccomp = seccomp::restrict(landlock.is_ok());
    for (mechanism, result) in [("Landlock", landlock), ("seccomp", seccomp)] {
        match result {
            Ok(()) => tracing::info!(mechanism, "confined"),
            Err(error) => {
                tracing::warn!(mechanism, error = format!("{error:#}"), "serving without confinement")
            }
        }
    }
}

#[cfg(test)]
mod tests;
