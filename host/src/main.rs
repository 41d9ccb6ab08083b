//! A Crossplane composition function that runs KCL in a new WebAssembly instance for every request.

mod cli;
mod compare;
mod eval;
mod function;
mod grpc;
mod limits;
mod manifest;
mod pipeline;
mod render;
mod runtime;
mod serve;
mod terminal;
mod test;
mod tls;

fn main() -> std::process::ExitCode {
    cli::run()
}
