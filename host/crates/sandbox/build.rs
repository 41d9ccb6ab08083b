//! Builds the guests for wasm and precompiles them, so that the server needs no compiler.
//!
//! Both steps are Cargo runs of their own in `target/embedded`, which every profile shares.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

const GUEST_FLAGS: [&str; 4] = [
    // The default stack of 1 MiB overflows before 500 KCL calls. This is 8 MiB and 64 KiB, so that its top
    // shares a page table with the heap, and the host has one less to scan after a call.
    "-Clink-arg=-zstack-size=8454144",
    "-Ctarget-feature=+simd128,+bulk-memory",
    // Each call in the sandbox checks the stack and the time, so inlining pays more than LLVM expects.
    "-Cllvm-args=-inlinehint-threshold=900",
    // LLVM makes a jump table of even the smallest `match` in wasm, and branches are predicted better.
    "-Cllvm-args=-max-jump-table-size=1",
];

const SOURCES: [&str; 6] =
    ["Cargo.lock", "Cargo.toml", "guest-kcl", "host/crates/engine", "host/crates/stand-in", "wit"];

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            println!("cargo::error={message}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), String> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../../{source}");
    }
    require_wasm_target()?;
    let (target, out) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")));
    let embedded = target_directory(&out, &target).join("embedded");

    let features = if target == variable("HOST") { "compiler" } else { "cross-compiler" };
    run(cargo_build(&embedded, "precompiler", &[]).args(["-p", "fkw-engine", "--features", features]))?;
    let precompiler = embedded.join("precompiler/precompile");

    let stand_in = env::var_os("CARGO_FEATURE_STAND_IN").map(|_| "fkw-stand-in");
    for guest in ["kcl-component"].into_iter().chain(stand_in) {
        run(cargo_build(&embedded, "guest", &GUEST_FLAGS).args(["-p", guest, "--target", WASM_TARGET]))?;
        let module = embedded.join(format!("{WASM_TARGET}/guest/{}.wasm", guest.replace('-', "_")));
        let output = out.join(format!("{guest}.cwasm"));
        if !is_newer(&output, &module) || !is_newer(&output, &precompiler) {
            run(Command::new(&precompiler).arg(&target).arg(module).arg(output))?;
        }
    }
    Ok(())
}

fn require_wasm_target() -> Result<(), String> {
    let mut rustc = Command::new(variable("RUSTC"));
    let answer = rustc.args(["--print", "target-libdir", "--target", WASM_TARGET]).output();
    if answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir()) {
        return Ok(());
    }
    Err(format!("the {WASM_TARGET} target is missing; run `rustup target add {WASM_TARGET}`"))
}

/// `out` is `target/[TRIPLE/]PROFILE/build/PACKAGE/out`.
fn target_directory<'a>(out: &'a Path, triple: &str) -> &'a Path {
    out.ancestors().skip(4).find(|directory| !directory.ends_with(triple)).unwrap_or(out)
}

/// Leaves out what the outer build set for the host alone: its target, its flags and Clippy.
fn cargo_build(directory: &Path, profile: &str, flags: &[&str]) -> Command {
    let mut cargo = Command::new(variable("CARGO"));
    let for_host = ["CARGO_BUILD_", "CARGO_CFG_", "CARGO_FEATURE_", "CLIPPY_", "RUSTC_WORKSPACE_WRAPPER"];
    for (name, _) in env::vars_os() {
        if for_host.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    cargo.args(["build", "--locked", "--profile", profile, "--target-dir"]).arg(directory);
    cargo
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} failed ({status}); its messages follow")),
        Err(error) => Err(format!("cannot run {program}: {error}")),
    }
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    modified(file) > modified(other)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name} for build scripts"))
}
