//! Confinement cannot be undone, so each test runs again in a process of its own.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use super::{landlock, seccomp};

const DIRECTORY: &str = "CONFINED_TEST_DIRECTORY";

/// Gives `check` a directory that holds `open/file` and `closed/file`.
fn in_own_process(check: fn(&Path)) {
    if let Some(directory) = env::var_os(DIRECTORY) {
        return check(&PathBuf::from(directory));
    }
    let directory = tempfile::tempdir().unwrap();
    for name in ["open", "closed"] {
        fs::create_dir(directory.path().join(name)).unwrap();
        fs::write(directory.path().join(name).join("file"), "text").unwrap();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(DIRECTORY, directory.path());
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}

fn assert_nothing_changes_or_runs(file: &Path) {
    assert!(fs::write(file, "changed").is_err());
    assert!(fs::write(file.with_file_name("new"), "").is_err());
    assert!(fs::create_dir(file.with_file_name("new")).is_err());
    assert!(fs::remove_file(file).is_err());
    assert!(Command::new("/bin/sh").args(["-c", ":"]).status().is_err());
    assert_eq!(fs::read_to_string(file).unwrap(), "text");
}

#[test]
fn landlock_alone_allows_only_reading_what_is_listed() {
    in_own_process(|directory| {
        let is_enforced = landlock::restrict(&[directory.join("open"), directory.join("missing")]).is_ok();
        // Where the kernel has no Landlock, all that can be checked is that this is reported truly.
        let refusal = fs::read(directory.join("closed/file")).err().map(|error| error.kind());
        assert_eq!(refusal, is_enforced.then_some(ErrorKind::PermissionDenied));
        if is_enforced {
            assert_nothing_changes_or_runs(&directory.join("open/file"));
        }
    });
}

#[test]
fn seccomp_alone_allows_no_writing_and_no_program() {
    in_own_process(|directory| {
        seccomp::restrict(false).unwrap();
        assert_nothing_changes_or_runs(&directory.join("open/file"));
    });
}

#[test]
fn both_leave_threads_name_lookups_and_connections() {
    in_own_process(|_| {
        let port = TcpListener::bind("127.0.0.1:0")
            .map(|listener| (listener.local_addr().unwrap().port(), listener));
        let (port, _listener) = port.unwrap();
        seccomp::restrict(landlock::restrict(&fkw_sources::Settings::default().readable_paths()).is_ok())
            .unwrap();
        thread::spawn(move || TcpStream::connect(("localhost", port))).join().unwrap().unwrap();
    });
}
