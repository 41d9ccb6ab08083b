//! A Crossplane composition function that runs KCL in a new WebAssembly instance for every request.

mod cli;

/// glibc keeps what each thread has freed in that thread's arena, which can double a full cache of sources.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
