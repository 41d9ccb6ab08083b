//! A file and its overrides compile to a readable artifact, or give an error that points into them.
//!
//! In the input, a zero byte comes before each override.
#![no_main]

use kcl_ir::Artifact;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == 0);
    let file = parts.next().unwrap_or_default();
    let overrides: Vec<_> = parts.map(|part| String::from_utf8_lossy(part).into_owned()).collect();
    match kcl_fuzz::compile(file, &overrides) {
        Ok(artifact) => {
            let (inputs, input) = kcl_fuzz::as_input(&artifact);
            let artifact = Artifact::open(inputs, input).expect("the header is readable");
            assert!(artifact.unit().is_ok() && artifact.exports().is_ok());
        }
        Err(error) => {
            let span = error.place.expect("an error has a place").span;
            let text = span.file.checked_sub(1).map_or(file, |index| overrides[index as usize].as_bytes());
            assert!(span.start <= span.end && span.start as usize <= text.len(), "{error} at {span:?}");
        }
    }
});
