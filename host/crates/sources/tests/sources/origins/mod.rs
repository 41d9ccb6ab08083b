//! Servers on loopback that sources are fetched from. The binary's own tests use them too.

mod certificate;
mod registry;
mod repository;
mod web;

use std::fs;
use std::path::Path;
use std::process::Command;

pub use certificate::authority_file;
pub use registry::{Access, Layer, Registry, sha256};
pub use repository::Repository;
pub use web::{Reply, Seen, WebServer};

/// Paths and contents.
pub type Sources<'a> = &'a [(&'a str, &'a str)];

pub const ALICE: (&str, &str) = ("alice", "alice-password");
pub const BOB: (&str, &str) = ("bob", "bob-password");

pub fn write_files(directory: &Path, files: Sources<'_>) {
    for (name, text) in files {
        let path = directory.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// A `kcl.mod`.
pub fn manifest(name: &str, version: &str, dependencies: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"{version}\"\n\n[dependencies]\n{dependencies}\n")
}

/// What the system's own `tar` or `zip` makes of `files`, in the format that `name` ends in.
pub fn archive(name: &str, files: Sources<'_>) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let (contents, archive) = (directory.path().join("contents"), directory.path().join(name));
    write_files(&contents, files);
    let (program, option) = if name.ends_with(".zip") { ("zip", "-qr") } else { ("tar", "-caf") };
    run(Command::new(program).arg(option).arg(&archive).arg(".").current_dir(contents));
    fs::read(archive).unwrap()
}

/// Returns what the command printed.
pub fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
