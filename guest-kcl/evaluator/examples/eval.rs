//! `eval` with no sandbox, for working on the evaluator: it builds in seconds and can be profiled.

#[path = "../tests/native_host/mod.rs"]
mod native_host;

use std::io::Write;
use std::process::ExitCode;

use native_host::{Files, NativeHost};

/// Enough for the deepest calls that the evaluator allows, without optimisation.
const STACK_BYTES: usize = 1 << 30;

struct Disk;

impl Files for Disk {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(path).ok()
    }

    fn list(&self, path: &str) -> Option<Vec<String>> {
        let entries = std::fs::read_dir(path).ok()?.flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        Some(names)
    }
}

fn main() -> std::io::Result<ExitCode> {
    let declared = std::env::var("FUNCTION_KCL_COMPATIBILITY").unwrap_or_else(|_| "none".into());
    let mut arguments = vec!["--compatibility".into(), declared];
    arguments.extend(std::env::args().skip_while(|argument| argument != "eval").skip(1));
    let directory = std::env::current_dir()?.to_string_lossy().into_owned();
    let evaluate = move || NativeHost::new(Disk, &directory).run(&arguments);
    let run = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(evaluate)?.join();
    let run = run.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    eprint!("{}", run.printed);
    if std::env::var_os("SHOW_WARNINGS").is_some() {
        eprint!("{}{}", run.warnings, run.differences);
    }
    match run.result {
        Ok(output) => std::io::stdout().write_all(&output).map(|()| ExitCode::SUCCESS),
        Err(error) => std::io::stderr().write_all(error.as_bytes()).map(|()| ExitCode::FAILURE),
    }
}
