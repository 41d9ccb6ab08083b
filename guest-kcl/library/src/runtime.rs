//! What builtins need from the interpreter and from the host.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use kcl_compatibility::{Compatibility, Switches};
use kcl_diagnostic::{Place, Result};
use kcl_value::{Function, Input, Inputs, Value};

use crate::globals::OptionCache;
use crate::modules::{Overlay, PatternCache};

/// More than the host keeps of a log, so that it is the host that says a log was cut.
const MAX_HELD_LOG_BYTES: usize = 16 << 20;

/// The interpreter, as a builtin sees it.
pub trait Runtime {
    fn session(&self) -> &Session;
    /// Calls a function, checking its annotations as any call does.
    fn call(&self, function: &Function, arguments: Vec<Value>) -> Result<Value>;
    /// `left | right`.
    fn union(&self, left: Value, right: Value) -> Result<Value>;
    /// Reports that the running builtin turns `Undefined` into text.
    fn warn_of_undefined_text(&self);
    /// Where the running builtin was called.
    fn caller(&self) -> Place;
}

/// The imports of `wit/evaluator.wit`, which documents each one. Unlike them, `read` and `log`
/// take any length, and `list_directory` returns the whole list.
pub trait Host: Inputs {
    fn find_option(&self, name: &str) -> Option<OptionValue>;
    fn find_file(&self, path: &str) -> FileEntry;
    fn list_directory(&self, path: &str) -> Vec<String>;
    fn locate(&self, unit: u32, file: u32) -> Location;
    fn log(&self, text: &str) -> bool;
    /// The time since 1970.
    fn now(&self) -> Duration;
    fn random(&self) -> u64;
}

#[derive(Clone, Copy, Debug)]
pub enum OptionValue {
    Text(Input),
    /// For `kcl_value::decode_input`.
    Encoded(Input),
}

#[derive(Clone, Copy, Debug)]
pub enum FileEntry {
    File(Input),
    Directory,
    Missing,
    Outside,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub path: String,
    pub root: String,
}

/// What `manifests.yaml_stream` was last given. It replaces the program's output.
pub struct Stream {
    /// With the call's options already applied to them.
    pub documents: Vec<Value>,
    pub separator: String,
}

/// What the library keeps during one evaluation. Making one allocates nothing.
pub struct Session {
    pub host: Rc<dyn Host>,
    pub working_directory: String,
    pub variables: Vec<(String, String)>,
    pub strict_range_check: bool,
    pub switches: Switches,
    pub(crate) stream: RefCell<Option<Stream>>,
    /// What was printed during `capture_log`.
    held_log: RefCell<Option<String>>,
    pub(crate) options: OptionCache,
    pub(crate) patterns: PatternCache,
    pub(crate) overlay: Overlay,
}

impl Session {
    pub fn new(
        host: Rc<dyn Host>,
        working_directory: String,
        variables: Vec<(String, String)>,
        strict_range_check: bool,
        compatibility: Compatibility,
    ) -> Session {
        Session {
            host,
            working_directory,
            variables,
            strict_range_check,
            switches: Switches::new(compatibility),
            stream: RefCell::default(),
            held_log: RefCell::default(),
            options: OptionCache::default(),
            patterns: PatternCache::default(),
            overlay: Overlay::default(),
        }
    }

    pub(crate) fn log(&self, text: &str) {
        match &mut *self.held_log.borrow_mut() {
            Some(held) if held.len() < MAX_HELD_LOG_BYTES => held.push_str(text),
            Some(_) => {}
            None => _ = self.host.log(text),
        }
    }

    /// Returns what `run` prints instead of logging it.
    pub fn capture_log<T>(&self, run: impl FnOnce() -> T) -> (T, String) {
        let outer = self.held_log.replace(Some(String::new()));
        let result = run();
        (result, self.held_log.replace(outer).unwrap_or_default())
    }

    /// Logs what `capture_log` returned, even within another call of it.
    pub fn flush_log(&self, text: &str) {
        if !text.is_empty() {
            self.host.log(text);
        }
    }

    pub fn take_stream(&self) -> Option<Stream> {
        self.stream.take()
    }
}
