//! What comes of a call.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use fkw_program::Size;
use fkw_scheduler::{Stopped, TooLarge};

use crate::Compatibility;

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

/// What one call cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub cpu_time: Duration,
    /// The time that it waited for its first turn and for slots.
    pub queue_time: Duration,
    /// The largest linear memory among its instances, in bytes, touched or not.
    pub peak_memory: usize,
}

/// Why a call gave no output. Its text is fit for the program's author.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The program is wrong.
    Diagnostic(Diagnostic),
    Limit(Limit),
    Deadline,
    /// The evaluator crashed or broke the rules of its interface.
    Trap(String),
}

/// A limit that a call passed, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    CpuTime(Duration),
    Memory(usize),
    /// The part of the budget that one call may have.
    MemoryBudget(usize),
    OutputSize(usize),
}

/// An error or a warning about a program, rendered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    /// The first line is enough on its own. Of control characters it holds only line feeds and tabs.
    pub text: String,
    pub(crate) missing_package: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    Syntax,
    Compile,
    Evaluation,
    /// A limit that no flag moves, such as the depth of calls.
    Limit,
    Warning,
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

impl Failure {
    /// The first segment of an import that was not found, which a dependency might supply.
    pub fn missing_package(&self) -> Option<&str> {
        match self {
            Self::Diagnostic(diagnostic) => diagnostic.missing_package.as_deref(),
            _ => None,
        }
    }
}

impl Limit {
    /// A label for metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::CpuTime(_) => "cpu_time",
            Self::Memory(_) => "memory",
            Self::MemoryBudget(_) => "memory_budget",
            Self::OutputSize(_) => "output_size",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CpuTime(time) => {
                write!(formatter, "the program passed the CPU time limit of {time:?} (--max-cpu-time)")
            }
            Self::Memory(size) => {
                write!(formatter, "the program passed the memory limit of {} (--max-memory)", Size(size))
            }
            Self::MemoryBudget(size) => write!(
                formatter,
                "the call needs more than the {} that one call may have of the memory budget (--memory-budget)",
                Size(size)
            ),
            Self::OutputSize(size) => write!(
                formatter,
                "the program's result passed the size limit of {} (--max-response-size)",
                Size(size)
            ),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Diagnostic(diagnostic) => diagnostic.fmt(formatter),
            Self::Limit(limit) => limit.fmt(formatter),
            Self::Deadline => formatter.write_str("the caller's deadline passed before the program ended"),
            Self::Trap(cause) => {
                write!(formatter, "the evaluator crashed, which is a bug in function-kcl-wasm: {cause}")
            }
        }
    }
}

impl std::error::Error for Failure {}

impl From<Stopped> for Failure {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::CpuTime(limit) => Self::Limit(Limit::CpuTime(limit)),
            Stopped::Deadline => Self::Deadline,
            Stopped::Panicked => Self::Trap("the host panicked".to_owned()),
        }
    }
}

impl From<TooLarge> for Failure {
    fn from(TooLarge { limit }: TooLarge) -> Self {
        Self::Limit(Limit::MemoryBudget(limit))
    }
}
