//! What the commands write for people: colour on a terminal only, and users' text kept as text.

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use fkw_program::is_unsafe;

pub const BAD: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();
pub const FAINT: Style = Style::new().dimmed();

static WARNINGS: AtomicUsize = AtomicUsize::new(0);

/// Whether a stream gets colour.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub fn for_stdout() -> Self {
        Self::for_stream(&io::stdout())
    }

    pub fn for_stderr() -> Self {
        Self::for_stream(&io::stderr())
    }

    fn for_stream(stream: &impl IsTerminal) -> Self {
        let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|value| value == "dumb");
        Self(stream.is_terminal() && !is_refused)
    }

    /// Escapes the text first.
    pub fn paint(self, style: Style, text: impl Display) -> String {
        let text = escape(&text.to_string());
        if self.0 { format!("{style}{text}{style:#}") } else { text }
    }
}

/// Escapes whatever could move the cursor, reorder a line or change the terminal.
pub fn escape(text: &str) -> String {
    let is_escaped = |it| is_unsafe(it) && !matches!(it, '\n' | '\t');
    text.chars().map(|it| if is_escaped(it) { it.escape_default().to_string() } else { it.into() }).collect()
}

/// Writes a command's result to standard output, as it is. A closed pipe is not an error.
pub fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => Ok(()),
    }
}

/// Writes lines to standard error.
pub fn info(text: impl Display) {
    write_line("", text);
}

/// Returns how many warnings were written since the last call.
pub fn take_warning_count() -> usize {
    WARNINGS.swap(0, Ordering::Relaxed)
}

pub fn warn(text: impl Display) {
    WARNINGS.fetch_add(1, Ordering::Relaxed);
    write_line(&(Paint::for_stderr().paint(NOTICE.bold(), "warning:") + " "), text);
}

pub fn error(text: impl Display) {
    write_line(&(Paint::for_stderr().paint(BAD.bold(), "error:") + " "), text);
}

fn write_line(label: &str, text: impl Display) {
    let line = format!("{label}{}\n", escape(text.to_string().trim_end_matches('\n')));
    let _ = io::stderr().write_all(line.as_bytes());
}
