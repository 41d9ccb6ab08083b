//! `wit/evaluator.wit` as Rust.

wasmtime::component::bindgen!({
    path: "../../../wit",
    world: "evaluator",
    imports: { default: trappable },
});

pub use function_kcl::evaluator::{call, types};
