//! What comes of running a program.

use bytes::Bytes;
use fkw_program::Compatibility;
use fkw_sandbox::{Diagnostic, Failure, Usage};

#[derive(Debug)]
pub struct Report {
    /// The output is no longer than its limit, but the guest made it: trust nothing else about it.
    pub result: Result<Bytes, Failure>,
    /// What the program printed before it ended, however it ended. If it was cut, it says so.
    pub printed: String,
    pub warnings: Vec<Diagnostic>,
    pub usage: Usage,
}

/// What a program returned.
#[derive(Debug)]
pub struct Output {
    /// No longer than the limit, but the guest made them: trust nothing else about them.
    pub bytes: Bytes,
    pub warnings: Vec<Diagnostic>,
    /// Empty if every compatibility gives these bytes, or if one was declared.
    pub differences: Vec<Difference>,
}

/// A point at which a run could have got another value from an older release.
#[derive(Debug)]
pub struct Difference {
    /// The switch, as the migration page names it.
    pub name: String,
    /// Such as `main.k:3`.
    pub place: Option<String>,
    pub releases: Vec<Compatibility>,
}

/// The state of the cache of compiled programs at one moment. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub cache_memory: usize,
    pub cache_entries: usize,
    /// Calls, since the start, whose whole program was in the cache.
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub cache_evictions: u64,
    /// Units compiled since the start.
    pub compilations: u64,
}
