//! A Crossplane composition function that runs KCL in a new WebAssembly instance for every request.

mod cli;

fn main() -> std::process::ExitCode {
    cli::run()
}
