//! The `function-kcl-wasm` binary.

fn main() {}
