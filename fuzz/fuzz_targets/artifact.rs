//! Reading a damaged artifact gives errors, and never asks the host for bytes outside it.
#![no_main]

use kcl_ir::{Artifact, Meaning};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (inputs, input) = kcl_fuzz::as_input(bytes);
    let Ok(artifact) = Artifact::open(inputs, input) else { return };
    let _ = artifact.unit();
    for export in artifact.exports().unwrap_or_default() {
        if let Meaning::Schema(index) = export.meaning {
            let _ = artifact.schema(index);
        }
        // Any chunk serves to try the reader of lambdas on.
        if let Some(chunk) = export.checked_type {
            let _ = artifact.lambda(chunk);
        }
    }
});
