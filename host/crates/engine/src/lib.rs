//! The Wasmtime settings that compiler and runtime share.
//!
//! Wasmtime loads a precompiled component only into an engine that is set up like its compiler.

use wasmtime::{Config, WasmFeatures};

/// What a guest may be made of: no threads, no garbage collector, one 32-bit memory, and no
/// instruction whose result depends on the processor.
const FEATURES: WasmFeatures = WasmFeatures::LIME1
    .difference(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::BULK_MEMORY)
    .union(WasmFeatures::SIMD)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::COMPONENT_MODEL);

/// The settings that decide what machine code is made.
pub fn config() -> Config {
    let mut config = Config::new();
    config.wasm_features(WasmFeatures::all(), false).wasm_features(FEATURES, true);
    config.epoch_interruption(true).concurrency_support(false);
    // Places in messages come from the evaluator, so nothing ever walks or names its stack.
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    config
}
