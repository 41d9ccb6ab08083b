//! The Wasmtime settings that compiler and runtime share.
