//! Which files the server may read. It may write, make and run none.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};

/// An older kernel enforces as much of this as it knows.
const RIGHTS: ABI = ABI::V6;

/// The C library loads some of its name resolvers on first use.
const LIBRARIES: [&str; 5] = ["/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64"];

/// A path that does not exist now stays unreadable.
pub fn restrict(readable: &[PathBuf]) -> Result<()> {
    let volumes = readable.iter().filter_map(|path| volume_of(path));
    let paths = readable.iter().cloned().chain(volumes).chain(LIBRARIES.map(PathBuf::from));
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(RIGHTS))?
        .handle_access(AccessNet::BindTcp)?
        .scope(Scope::from_all(RIGHTS))?
        .create()?
        .add_rules(path_beneath_rules(paths, AccessFs::ReadFile | AccessFs::ReadDir))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel or the container's runtime has it off");
    Ok(())
}

/// The ConfigMap, Secret or projected volume that holds `path`. A rule binds to an inode, and the kubelet
/// replaces all those inside a volume when it updates one.
fn volume_of(path: &Path) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|part| part.canonicalize().ok())?;
    real.ancestors().find(|directory| directory.join("..data").is_symlink()).map(Path::to_owned)
}
