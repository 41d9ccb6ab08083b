//! Help, the version, completions and colour.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::Command;

use crate::support::*;

#[test]
fn each_commands_help_has_examples_that_its_parser_takes() {
    for command in [&[][..], &["render"], &["test"], &["compare"], &["eval"]] {
        let help = run(binary().args(command).arg("--help")).stdout;
        let examples: Vec<_> = help.split_once("Examples:\n").unwrap().1.lines().collect();
        assert!(!examples.is_empty());
        for example in examples {
            // Arguments are checked in order, so help is shown only if all before it were taken.
            let finished = run(binary().args(example.split_whitespace().skip(1)).arg("--help"));
            assert_eq!(finished.code, Some(0), "{example}: {finished:?}");
        }
    }
}

#[test]
fn the_version_is_the_packages() {
    let version = run(binary().arg("--version")).stdout;
    assert_eq!(version, format!("function-kcl-wasm {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = run(binary().args(["completions", "bash"])).stdout;
    let complete = |words: &str| {
        let ask = format!(
            "COMP_WORDS=(function-kcl-wasm {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             $(complete -p function-kcl-wasm | grep -o '_[a-z_]*') function-kcl-wasm ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        let directory = directory(&[("ask", &format!("{script}\n{ask}"))]);
        run(Command::new("bash").arg(directory.path().join("ask"))).stdout
    };
    assert_eq!(complete("ren"), "render\n");
    assert_eq!(complete("test --upd"), "--update\n");
    assert_contains(&run(binary().args(["completions", "fish"])).stdout, "-l observed-resources");
}

#[expect(unsafe_code, reason = "the standard library cannot open a terminal")]
fn open_terminal() -> (OwnedFd, OwnedFd) {
    let controller = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    // SAFETY: both calls take an open descriptor, and the second returns a new one that nothing else owns.
    let terminal = unsafe {
        assert_eq!(libc::unlockpt(controller.as_raw_fd()), 0);
        let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
        let terminal = libc::ioctl(controller.as_raw_fd(), libc::TIOCGPTPEER, flags);
        assert!(terminal >= 0);
        OwnedFd::from_raw_fd(terminal)
    };
    (controller.into(), terminal)
}

/// All that a command writes, when both of its streams are a terminal.
fn on_a_terminal(mut command: Command) -> String {
    let (controller, terminal) = open_terminal();
    command.stdout(terminal.try_clone().unwrap()).stderr(terminal).status().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal that nobody holds ends with an error.
    let _ = File::from(controller).read_to_end(&mut shown);
    String::from_utf8(shown).unwrap()
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let directory = directory(&[("a_test.k", "test_a = lambda { 1 }")]);
    for (arguments, word) in [(&["test"][..], "PASS"), (&["render", "missing.yaml"], "error:")] {
        let command = |variables: &[(&str, &str)]| {
            let mut command = binary();
            command.current_dir(directory.path()).args(arguments).envs(variables.iter().copied());
            command
        };
        assert_contains(&on_a_terminal(command(&[])), &format!("m{word}\x1b[0m"));
        let piped = run(&mut command(&[]));
        for plain in [piped.stdout + &piped.stderr, on_a_terminal(command(&[("NO_COLOR", "1")]))] {
            assert!(plain.starts_with(word) && !plain.contains('\x1b'), "{plain:?}");
        }
    }
}
