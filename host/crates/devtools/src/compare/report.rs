//! What `compare` prints: differences on standard output as they are found, and progress on standard error.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;

use super::difference::Difference;
use super::lockstep::{Comparison, StepDifferences};
use super::remedy;
use crate::manifest::Object;
use crate::pipeline::Step;
use crate::terminal::{self, BAD, GOOD, NOTICE, Paint, escape};

const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub same: usize,
    pub different: usize,
}

pub struct Report {
    xrs: usize,
    started: usize,
    totals: Totals,
    /// Repeated in the summary, so that nobody misses them.
    deletions: Vec<String>,
    warned: HashSet<String>,
    paint: Paint,
    /// Whether progress is one line that is written over.
    is_live: bool,
}

impl Report {
    pub fn new(xrs: usize) -> Self {
        Self {
            xrs,
            started: 0,
            totals: Totals::default(),
            deletions: Vec::new(),
            warned: HashSet::new(),
            paint: Paint::for_stdout(),
            is_live: io::stderr().is_terminal()
                && std::env::var_os("TERM").is_some_and(|name| name != "dumb"),
        }
    }

    pub fn start(&mut self, xr: &Object) {
        self.started += 1;
        let count = format!("[{}/{}]", self.started, self.xrs);
        if self.is_live {
            // It is short, because a line that wraps cannot be written over.
            let _ = write!(io::stderr(), "{CLEAR_LINE}{count} {:.60}", name_of(xr));
        } else {
            terminal::info(format_args!("{count} {}", name_of(xr)));
        }
    }

    pub fn add(&mut self, xr: &Object, comparison: &Comparison<'_>) -> Result<()> {
        self.clear_progress();
        for step in &comparison.skipped {
            self.warn_once(format!(
                "{}: step {:?} calls another function, so it is skipped",
                step.place(),
                step.name
            ));
        }
        for name in &comparison.undesired {
            terminal::warn(format_args!(
                "{}: {name:?} is observed, but would be deleted under function-kcl too",
                name_of(xr)
            ));
        }
        for StepDifferences { step, differences, remedies } in &comparison.differences {
            let mut text = escape(&format!("{}, step {:?} ({})\n", name_of(xr), step.name, step.place()));
            for difference in differences {
                text += &self.describe(step, difference);
                if let Difference::Deleted(resource) = difference {
                    self.deletions.push(format!("{}: {}", name_of(xr), one_line(resource)));
                }
            }
            text.extend(
                remedy::advice(remedies)
                    .map(|advice| format!("  {} {advice}\n", self.paint.paint(GOOD, "fix:"))),
            );
            terminal::print(text + "\n")?;
        }
        self.totals.different += usize::from(!comparison.differences.is_empty());
        self.totals.same += usize::from(comparison.differences.is_empty() && comparison.error.is_none());
        comparison.error.as_ref().map_or(Ok(()), |error| self.add_uncompared(xr, error))
    }

    pub fn add_uncompared(&mut self, xr: &Object, error: &anyhow::Error) -> Result<()> {
        self.clear_progress();
        let label = self.paint.paint(NOTICE, "not compared");
        terminal::print(format!("{}\n  {label}\n{}\n", name_of(xr), indented(&format!("{error:#}"))))
    }

    pub fn finish(self) -> Result<Totals> {
        let mut text = String::new();
        if !self.deletions.is_empty() {
            text += &self.paint.paint(BAD.bold(), "Crossplane would delete these resources:\n");
            self.deletions.iter().for_each(|deletion| text += &format!("  {deletion}\n"));
            text += "\n";
        }
        let Totals { same, different } = self.totals;
        let summary = format!(
            "XRs: {same} the same, {different} different, {} not compared",
            self.xrs - same - different
        );
        terminal::print(text + &self.paint.paint(if same == self.xrs { GOOD } else { BAD }, summary) + "\n")?;
        Ok(self.totals)
    }

    fn describe(&self, step: &Step, difference: &Difference) -> String {
        let (style, verb, what, details) = match difference {
            Difference::Fails(problem) => {
                (BAD, "fails", "only here", indented(&step.locate(problem.clone())))
            }
            Difference::NoLongerFails(message) => {
                (NOTICE, "fails", "only in function-kcl", indented(message))
            }
            Difference::Deleted(resource) => (BAD.bold(), "deletes", &**resource, String::new()),
            Difference::Created(resource) => (GOOD, "creates", &**resource, String::new()),
            Difference::Changed { what, changes } => (
                NOTICE,
                "changes",
                &**what,
                changes.iter().map(|change| indented(&change.to_string())).collect(),
            ),
        };
        format!("  {} {}\n{details}", self.paint.paint(style, verb), one_line(what))
    }

    fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            terminal::warn(warning);
        }
    }

    fn clear_progress(&self) {
        if self.is_live {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}

fn name_of(xr: &Object) -> String {
    one_line(&xr.to_string())
}

fn one_line(text: &str) -> String {
    escape(text).replace('\n', "\\n")
}

fn indented(text: &str) -> String {
    escape(text).lines().map(|line| format!("    {line}\n")).collect()
}
