//! The readers of `kcl.mod`, its lock, `spec.dependencies` with its URLs, and settings files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let errors = fkw_sources::fuzzing::read_manifests(bytes).into_iter().filter_map(Result::err);
    errors.for_each(|error| kcl_fuzz::sources::check_error(&error));
});
