//! A small stand-in for the host, so that the evaluator can be tested without building Wasmtime.
//!
//! It has no sandbox, cache or limits, and follows only the common rules for finding imports.

mod command;
mod link;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use kcl_evaluator::{Diagnostic, Evaluation, FileEntry, Host, Input, Inputs, Location, OptionValue, Place};

pub use command::Command;

/// The files that a program can see, by absolute path.
pub trait Files {
    fn read(&self, path: &str) -> Option<Vec<u8>>;
    /// Sorted. None if the path is no directory.
    fn list(&self, path: &str) -> Option<Vec<String>>;
}

impl Files for BTreeMap<String, String> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.get(path).map(|text| text.clone().into_bytes())
    }

    fn list(&self, path: &str) -> Option<Vec<String>> {
        let below = self.keys().filter_map(|file| file.strip_prefix(path)?.strip_prefix('/'));
        let mut names: Vec<String> =
            below.filter_map(|rest| rest.split('/').next()).map(String::from).collect();
        names.dedup();
        (!names.is_empty()).then_some(names)
    }
}

pub struct NativeHost {
    files: Box<dyn Files>,
    directory: String,
    inputs: RefCell<Vec<Vec<u8>>>,
    options: RefCell<BTreeMap<String, OptionValue>>,
    /// For each unit, its files. While a unit is compiled it is the only one.
    locations: RefCell<Vec<Vec<Location>>>,
    printed: RefCell<String>,
    pub malformed: Cell<bool>,
    /// Since the last unit was compiled.
    pub bytes_read: Cell<usize>,
}

pub struct Run {
    pub printed: String,
    pub warnings: String,
    /// A line for each of `outcome.differences`.
    pub differences: String,
    /// The output, or the error as text.
    pub result: Result<Vec<u8>, String>,
}

impl NativeHost {
    pub fn new(files: impl Files + 'static, directory: &str) -> Rc<NativeHost> {
        Rc::new(NativeHost {
            files: Box::new(files),
            directory: directory.into(),
            inputs: RefCell::default(),
            options: RefCell::default(),
            locations: RefCell::default(),
            printed: RefCell::default(),
            malformed: Cell::new(false),
            bytes_read: Cell::new(0),
        })
    }

    pub fn add_input(&self, bytes: Vec<u8>) -> Input {
        let mut inputs = self.inputs.borrow_mut();
        let input = Input { index: inputs.len() as u32, length: bytes.len() as u32 };
        inputs.push(bytes);
        input
    }

    pub fn set_option(&self, name: &str, value: OptionValue) {
        self.options.borrow_mut().insert(name.into(), value);
    }

    /// Runs the arguments that follow `eval`.
    pub fn run(self: &Rc<Self>, arguments: &[String]) -> Run {
        let outcome = Command::parse(self, arguments).and_then(|command| {
            let evaluation = Evaluation {
                units: link::link(self, &command)?,
                strict_range_check: command.strict_range_check,
                working_directory: self.directory.clone(),
                variables: Vec::new(),
                output: command.output,
                compatibility: command.compatibility,
            };
            self.bytes_read.set(0);
            kcl_evaluator::evaluate(self.clone(), evaluation)
        });
        let warnings =
            outcome.iter().flat_map(|outcome| &outcome.warnings).map(|found| self.render(found)).collect();
        let differences = outcome.iter().flat_map(|outcome| &outcome.differences);
        let differences = differences
            .map(|met| format!("Differs: {}{}\n", self.position(met.place), met.switch.name()))
            .collect();
        let result = outcome.map(|outcome| outcome.output).map_err(|error| self.render(&error));
        Run { printed: self.printed.take(), warnings, differences, result }
    }

    fn render(&self, diagnostic: &Diagnostic) -> String {
        let mut text =
            format!("{:?}: {}{}\n", diagnostic.kind, self.position(diagnostic.place), diagnostic.message);
        for note in &diagnostic.notes {
            text += &format!("  note: {}{}\n", self.position(note.place), note.message);
        }
        text
    }

    fn position(&self, place: Option<Place>) -> String {
        let Some(Place { unit, span }) = place else { return String::new() };
        let locations = self.locations.borrow();
        let Some(Location { path, .. }) = locations[unit as usize].get(span.file as usize) else {
            return "-O: ".into();
        };
        let source = self.files.read(path).unwrap_or_default();
        let before = String::from_utf8_lossy(&source[..source.len().min(span.start as usize)]);
        let (line, column) =
            (before.split('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count() + 1);
        format!("{}:{line}:{column}: ", path.strip_prefix(&format!("{}/", self.directory)).unwrap_or(path))
    }

    /// Makes a path absolute, and free of `.` and `..`.
    fn absolute(&self, path: &str) -> String {
        let base = if path.starts_with('/') { "" } else { &self.directory };
        let mut parts = Vec::new();
        for part in base.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                name => parts.push(name),
            }
        }
        format!("/{}", parts.join("/"))
    }
}

impl Inputs for NativeHost {
    fn read(&self, index: u32, offset: u32, length: u32) -> Vec<u8> {
        self.bytes_read.update(|read| read + length as usize);
        self.inputs.borrow()[index as usize][offset as usize..][..length as usize].to_vec()
    }

    fn report_malformed(&self) {
        self.malformed.set(true);
    }
}

impl Host for NativeHost {
    fn find_option(&self, name: &str) -> Option<OptionValue> {
        self.options.borrow().get(name).copied()
    }

    fn find_file(&self, path: &str) -> FileEntry {
        match self.files.read(path) {
            _ if !std::path::Path::new(path).starts_with(&self.directory) => FileEntry::Outside,
            Some(bytes) => FileEntry::File(self.add_input(bytes)),
            None if self.files.list(path).is_some() => FileEntry::Directory,
            None => FileEntry::Missing,
        }
    }

    fn list_directory(&self, path: &str) -> Vec<String> {
        self.files.list(path).unwrap_or_default()
    }

    fn locate(&self, unit: u32, file: u32) -> Location {
        let files = &self.locations.borrow()[unit as usize];
        files[(file as usize).min(files.len() - 1)].clone()
    }

    fn log(&self, text: &str) -> bool {
        self.printed.borrow_mut().push_str(text);
        true
    }

    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn random(&self) -> u64 {
        fastrand::u64(..)
    }
}
