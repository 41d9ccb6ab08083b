//! `precompile TARGET MODULE OUTPUT` wraps a core module as a component and compiles it for a
//! target triple.

mod rewrite;

use std::{env, fs};

use wasmtime::{Engine, Error, Result, bail};
use wit_component::ComponentEncoder;

/// x86-64-v2, which every server since 2011 has. Below it, rounding and most SIMD are calls.
const X86_64_FEATURES: [&str; 5] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [target, module, output] = arguments.as_slice() else {
        bail!("usage: precompile TARGET MODULE OUTPUT");
    };
    let mut module = fs::read(module)?;
    rewrite::rewrite(&mut module)?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| Error::msg(format!("{error:#}")))?;

    let mut config = fkw_engine::config();
    // Naming a target also keeps out whatever else the building machine's processor can do.
    config.target(target)?;
    if target.starts_with("x86_64") {
        for feature in X86_64_FEATURES {
            #[expect(unsafe_code)]
            // SAFETY: the code is not run here, and Wasmtime refuses to load it on a processor
            // that lacks the feature.
            unsafe {
                config.cranelift_flag_enable(feature)
            };
        }
    }
    Ok(fs::write(output, Engine::new(&config)?.precompile_component(&component)?)?)
}
