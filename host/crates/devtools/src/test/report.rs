//! The results of the tests, printed as they come.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::render::Note;
use crate::terminal::{self, BAD, FAINT, GOOD, NOTICE, Paint};

pub enum Verdict {
    Passed,
    /// Its expected output was written anew.
    Updated,
    Skipped(String),
    Failed(String),
    /// It failed with this diff.
    Differs(String),
}

pub struct Case {
    /// Its directory.
    pub suite: String,
    /// A folder is one test, and has no other name.
    pub name: Option<String>,
    pub time: Duration,
    pub verdict: Verdict,
    pub notes: Vec<Note>,
}

#[derive(Default)]
pub struct Report {
    pub cases: Vec<Case>,
}

impl Case {
    /// An error is a failure of this test alone.
    pub fn new(
        suite: &str,
        name: Option<String>,
        started: Instant,
        verdict: Result<Verdict>,
        notes: Vec<Note>,
    ) -> Self {
        let verdict = verdict.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")));
        Self { suite: suite.to_owned(), name, time: started.elapsed(), verdict, notes }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed(_) | Verdict::Differs(_))
    }

    pub fn was_skipped(&self) -> bool {
        matches!(self.verdict, Verdict::Skipped(_))
    }

    fn show(&self, paint: Paint) -> String {
        let (style, word, details) = match &self.verdict {
            Verdict::Passed => (GOOD, "PASS", ""),
            Verdict::Updated => (NOTICE, "UPDATED", ""),
            Verdict::Skipped(why) => (NOTICE, "SKIP", why.as_str()),
            Verdict::Failed(why) | Verdict::Differs(why) => (BAD, "FAIL", why.as_str()),
        };
        let title = match &self.name {
            Some(name) if self.suite == "." => name.clone(),
            Some(name) => format!("{}: {name}", self.suite),
            None => self.suite.clone(),
        };
        let time = paint.paint(FAINT, format_args!("({} ms)", self.time.as_millis()));
        let title = terminal::escape(&title).replace('\n', "\\n");
        let mut text = format!("{} {title} {time}\n", paint.paint(style.bold(), word));
        for note in &self.notes {
            text.extend(note.to_string().lines().map(|line| format!("    {}\n", terminal::escape(line))));
        }
        for line in details.lines() {
            let line = match (&self.verdict, line.chars().next()) {
                (Verdict::Differs(_), Some('-')) => paint.paint(BAD, line),
                (Verdict::Differs(_), Some('+')) => paint.paint(GOOD, line),
                _ => terminal::escape(line),
            };
            text += &format!("    {line}\n");
        }
        text
    }
}

impl Report {
    pub fn add(&mut self, case: Case) -> Result<()> {
        terminal::print(case.show(Paint::for_stdout()))?;
        self.cases.push(case);
        Ok(())
    }

    pub fn has_failure(&self) -> bool {
        self.cases.iter().any(Case::has_failed)
    }

    pub fn has_run_any(&self) -> bool {
        !self.cases.iter().all(Case::was_skipped)
    }

    pub fn summarise(&self) -> Result<()> {
        let count = |is_counted: fn(&Case) -> bool| self.cases.iter().filter(|case| is_counted(case)).count();
        let counts = [
            (count(|case| matches!(case.verdict, Verdict::Passed)), "passed"),
            (count(|case| matches!(case.verdict, Verdict::Updated)), "updated"),
            (count(Case::was_skipped), "skipped"),
            (count(Case::has_failed), "failed"),
        ];
        let parts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        let mut line = parts.collect::<Vec<_>>().join(", ");
        if count(|case| matches!(case.verdict, Verdict::Differs(_))) > 0 {
            line += "; - is expected and + is rendered, which --update accepts";
        }
        let style = if self.has_failure() { BAD } else { GOOD };
        terminal::print(format!("\n{}\n", Paint::for_stdout().paint(style, line)))
    }
}
