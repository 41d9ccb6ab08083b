//! Every archive reader. The first byte picks the format, and the rest is the archive.
#![no_main]

use fkw_fetch::fuzzing::read_archive;
use kcl_fuzz::sources::{FORMATS, LIMITS, check};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((format, archive)) = bytes.split_first() else { return };
    check(read_archive(FORMATS[usize::from(*format) % FORMATS.len()], archive, LIMITS));
});
