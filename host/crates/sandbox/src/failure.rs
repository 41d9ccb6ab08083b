//! Why a call has no output.

use std::fmt;
use std::time::Duration;

use fkw_program::{Problem, Size};
use fkw_scheduler::{Stopped, TooLarge};

use crate::{Limits, text};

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

/// An error or a warning about a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    /// The first line is enough on its own. Of control characters it holds only line feeds and tabs.
    pub problem: Box<Problem>,
    /// The first segment of an import that was not found.
    pub missing_package: Option<String>,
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

impl Failure {
    /// The first segment of an import that was not found, which a dependency might supply.
    pub fn missing_package(&self) -> Option<&str> {
        match self {
            Self::Diagnostic(diagnostic) => diagnostic.missing_package.as_deref(),
            _ => None,
        }
    }
}

impl DiagnosticKind {
    /// `EvaluationError` and `CompileError` are the official evaluator's words, which people search for.
    pub fn label(self) -> &'static str {
        match self {
            Self::Syntax => "SyntaxError",
            Self::Compile => "CompileError",
            Self::Evaluation => "EvaluationError",
            Self::Limit => "LimitError",
            Self::Warning => "Warning",
        }
    }
}

impl Failure {
    /// For a short message of the host's own.
    pub fn unplaced(kind: DiagnosticKind, message: &str) -> Self {
        let limit = Limits::DEFAULT_MAX_ERROR_SIZE;
        let problem = Problem { label: Some(kind.label()), ..text::quote(message, limit / 2, limit).into() };
        Self::Diagnostic(Diagnostic { kind, problem: problem.into(), missing_package: None })
    }

    pub fn unreadable(path: &str, cause: &str) -> Self {
        Self::unplaced(DiagnosticKind::Compile, &format!("cannot read {path}: {cause}"))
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
        self.problem.fmt(formatter)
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
