//! What comes of a call.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use fkw_sources::Size;

#[derive(Debug)]
pub struct Report {
    /// The output is no longer than its limit, but the guest made it: trust nothing else about it.
    pub result: Result<Bytes, Failure>,
    /// What the program printed before it ended, however it ended. If it was cut, it says so.
    pub printed: String,
    pub warnings: Vec<Diagnostic>,
    pub usage: Usage,
}

/// What one call cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Compilation included.
    pub cpu_time: Duration,
    /// The time before its first turn on a worker.
    pub queue_time: Duration,
    /// The largest linear memory among its instances, in bytes, touched or not.
    pub peak_memory: usize,
}

impl Usage {
    /// The cost of this run and a later one, for a call that had to start again.
    pub fn and_then(self, later: Usage) -> Usage {
        Usage {
            cpu_time: self.cpu_time + later.cpu_time,
            queue_time: self.queue_time + later.queue_time,
            peak_memory: self.peak_memory.max(later.peak_memory),
        }
    }
}

/// Why a call gave no output. Its text is fit for the program's author.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The program is wrong.
    Diagnostic(Diagnostic),
    Limit(Limit),
    /// The tenant, or the whole server, has too many calls waiting. It may be tried again.
    QueueFull,
    Deadline,
    /// The evaluator crashed or broke the rules of its interface.
    Trap(String),
}

/// A limit that a call passed, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    CpuTime(Duration),
    Memory(usize),
    /// All calls together ran out of memory, and this one held the most.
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

/// The state of a [`Sandbox`](crate::Sandbox) at one moment. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Calls that hold an instance, or the right to one.
    pub running_calls: usize,
    /// Calls that wait for that right.
    pub waiting_calls: usize,
    pub instance_memory: usize,
    pub request_memory: usize,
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
                "all calls together passed the memory budget of {} (--memory-budget), \
                 and this program held the most",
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
            Self::QueueFull => formatter
                .write_str("too many calls are waiting (--max-queued-calls, --memory-budget); try again"),
            Self::Deadline => formatter.write_str("the caller's deadline passed before the program ended"),
            Self::Trap(cause) => {
                write!(formatter, "the evaluator crashed, which is a bug in function-kcl-wasm: {cause}")
            }
        }
    }
}

impl std::error::Error for Failure {}
