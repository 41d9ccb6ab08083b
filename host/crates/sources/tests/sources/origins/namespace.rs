//! A network and mounts of a test's own, so that it can serve any address and name, and reach no real one.

use std::process::Command;

use super::run;

/// Runs the calling test again in namespaces with no way out, after the shell commands `setup`.
/// Returns true in that run. It fails where `unshare -rnm` or `ip` does.
pub fn is_isolated(setup: &str) -> bool {
    const MARK: &str = "FKW_TEST_OWN_NETWORK";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let script = format!("ip link set lo up && {setup} && exec \"$@\" >&2");
    let mut command = Command::new("unshare");
    command.args(["-rnm", "sh", "-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
    run(command.args(["--exact", &test]).env(MARK, "1").env("NO_PROXY", "*"));
    false
}
