//! What a running program can ask about: its options and its files.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use fkw_program::{Entry, Program};
use wasmtime::{Result, ensure, format_err};
use wasmtime_wasi::random::WasiRandomCtx;

use crate::bindings::{call, types};
use crate::sandbox::MAX_TRANSFER;
use crate::unit::Unit;
use crate::{EvalOptions, Failure, Inputs, OptionProvider};

/// As on Linux. A lookup's cost grows with the square of the length.
pub const MAX_PATH: usize = 4096;

pub struct EvalContext {
    program: Arc<Program>,
    units: Arc<[Unit]>,
    provider: Option<Arc<dyn OptionProvider>>,
    /// Only what exists is remembered, so asking without end adds nothing to the host's memory.
    options: HashMap<String, call::OptionValue>,
    files: HashMap<fkw_program::Digest, types::Input>,
    pub(crate) time: SystemTime,
    pub(crate) max_memory: Option<usize>,
    /// Seeded when it is first used, for this call alone.
    pub(crate) random: Option<WasiRandomCtx>,
}

impl EvalContext {
    pub fn new(program: Arc<Program>, units: Arc<[Unit]>, options: &EvalOptions) -> Self {
        let (provider, time, max_memory) = (options.options.clone(), options.time, options.max_memory);
        Self {
            program,
            units,
            provider,
            time,
            max_memory,
            options: HashMap::new(),
            files: HashMap::new(),
            random: None,
        }
    }

    pub(crate) fn find_option(&mut self, name: String, inputs: &mut Inputs) -> Option<call::OptionValue> {
        if let Some(&value) = self.options.get(&name) {
            return Some(value);
        }
        let value = match self.provider.as_ref().and_then(|provider| provider.find(&name, inputs)) {
            Some(encoded) => call::OptionValue::Encoded(inputs.add(encoded).into()),
            None => {
                let text = self.program.options().arguments.get(&name)?;
                call::OptionValue::Text(inputs.add(Bytes::from(text.clone())).into())
            }
        };
        self.options.insert(name, value);
        Some(value)
    }

    pub(crate) fn find_file(&mut self, path: &str, inputs: &mut Inputs) -> Result<call::Entry> {
        Ok(match self.find(path)? {
            Entry::File(file) => {
                let input = self.files.entry(file.digest());
                call::Entry::File(*input.or_insert_with(|| inputs.add_file(file).into()))
            }
            Entry::Directory(_) => call::Entry::Directory,
            Entry::Missing | Entry::Unreadable(_) => call::Entry::Missing,
            Entry::Outside => call::Entry::Outside,
        })
    }

    pub(crate) fn list_directory(&self, path: &str, skip: u32) -> Result<Vec<String>> {
        // Each name is a call into the guest's allocator, which costs as much as copying this many bytes.
        const NAME_COST: usize = 1024;
        let Entry::Directory(names) = self.find(path)? else { return Ok(Vec::new()) };
        let mut size = 0;
        let part = names.iter().skip(skip as usize).take_while(|name| {
            size += NAME_COST + name.len().min(MAX_PATH);
            size <= MAX_TRANSFER
        });
        Ok(part.cloned().collect())
    }

    pub(crate) fn locate(&self, unit: u32, file: u32) -> Result<call::Location> {
        let unit = self.units.get(unit as usize);
        // An override has no file of its own, and stands in the first.
        let file = unit.and_then(|unit| unit.files.get(file as usize).or(unit.files.first()));
        let file =
            file.ok_or_else(|| format_err!("it asked for the place of a file that it was not given"))?;
        Ok(call::Location { path: file.path.to_string(), root: file.root.to_string() })
    }

    /// A file that is there but cannot be read ends the call: taken for absent, it would change the result.
    fn find(&self, path: &str) -> Result<Entry> {
        ensure!(path.len() <= MAX_TRANSFER, "it passed a path of more than 1 MiB");
        let is_plain = path.starts_with('/') && !path.split('/').any(|segment| matches!(segment, "." | ".."));
        if path.len() > MAX_PATH || !is_plain {
            return Ok(Entry::Outside);
        }
        match self.program.layout().files.find(path) {
            Entry::Unreadable(cause) => {
                Err(Failure::unreadable(self.program.display_path(path), &cause).into())
            }
            entry => Ok(entry),
        }
    }
}
