//! The world's imports, as the traits that the evaluator asks for.

use std::cell::Cell;
use std::time::Duration;

use kcl_evaluator::{FileEntry, Host, Input, Inputs, Location, OptionValue};

use crate::bindings::function_kcl::evaluator::{call, types};
use crate::bindings::wasi::clocks::wall_clock;
use crate::bindings::wasi::random::random;

/// The most that one call of an import moves. Between calls the guest can be interrupted.
const PIECE_BYTES: u32 = 1 << 20;

#[derive(Default)]
pub struct Imports {
    saw_malformed_value: Cell<bool>,
}

impl Imports {
    pub fn saw_malformed_value(&self) -> bool {
        self.saw_malformed_value.get()
    }
}

impl From<types::Input> for Input {
    fn from(types::Input { index, length }: types::Input) -> Input {
        Input { index, length }
    }
}

impl Inputs for Imports {
    fn read(&self, index: u32, offset: u32, length: u32) -> Vec<u8> {
        if length <= PIECE_BYTES {
            return call::read(index, offset, length);
        }
        let mut bytes = Vec::with_capacity(length as usize);
        for done in (0..length).step_by(PIECE_BYTES as usize) {
            bytes.extend_from_slice(&call::read(index, offset + done, PIECE_BYTES.min(length - done)));
        }
        bytes
    }

    fn report_malformed(&self) {
        self.saw_malformed_value.set(true);
    }
}

impl Host for Imports {
    fn find_option(&self, name: &str) -> Option<OptionValue> {
        call::find_option(name).map(|value| match value {
            call::OptionValue::Text(input) => OptionValue::Text(input.into()),
            call::OptionValue::Encoded(input) => OptionValue::Encoded(input.into()),
        })
    }

    fn find_file(&self, path: &str) -> FileEntry {
        match call::find_file(path) {
            call::Entry::File(input) => FileEntry::File(input.into()),
            call::Entry::Directory => FileEntry::Directory,
            call::Entry::Missing => FileEntry::Missing,
            call::Entry::Outside => FileEntry::Outside,
        }
    }

    fn list_directory(&self, path: &str) -> Vec<String> {
        let mut names = Vec::new();
        while let part = call::list_directory(path, names.len() as u32)
            && !part.is_empty()
        {
            names.extend(part);
        }
        names
    }

    fn locate(&self, unit: u32, file: u32) -> Location {
        let call::Location { path, root } = call::locate(unit, file);
        Location { path, root }
    }

    fn log(&self, mut text: &str) -> bool {
        loop {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES as usize));
            let has_room = call::log(piece);
            if rest.is_empty() || !has_room {
                return has_room;
            }
            text = rest;
        }
    }

    fn now(&self) -> Duration {
        let now = wall_clock::now();
        Duration::new(now.seconds, now.nanoseconds)
    }

    fn random(&self) -> u64 {
        random::get_random_u64()
    }
}
