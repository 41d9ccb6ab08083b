//! The memory limit that the kernel holds this process to.

use std::fs;
use std::path::Path;

/// Version 1 writes "no limit" as a number near 2^63.
const UNLIMITED: usize = 1 << 60;

pub(crate) fn memory_limit() -> Option<usize> {
    let membership = fs::read_to_string("/proc/self/cgroup").ok()?;
    lowest_limit(&membership, |path| fs::read_to_string(path).ok())
}

/// A group is also bound by those above it. And a container may be told its group's path on the
/// node while it has that group mounted as the root, which the walk upwards finds as well.
fn lowest_limit(membership: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let files = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        Some(groups.map(move |group| Path::new(mount).join(group).join(file)))
    });
    let limits = files.flatten().filter_map(|path| read(&path)?.trim().parse().ok());
    limits.filter(|&limit| limit < UNLIMITED).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(membership: &str, files: &[(&str, &str)]) -> Option<usize> {
        lowest_limit(membership, |path| {
            files.iter().find(|(name, _)| Path::new(name) == path).map(|(_, text)| text.to_string())
        })
    }

    #[test]
    fn version_2_takes_the_lowest_limit_on_the_way_up() {
        let files = [
            ("/sys/fs/cgroup/pods/a/b/memory.max", "max\n"),
            ("/sys/fs/cgroup/pods/a/memory.max", "2000\n"),
            ("/sys/fs/cgroup/pods/memory.max", "3000\n"),
        ];
        assert_eq!(limit("0::/pods/a/b\n", &files), Some(2000));
        assert_eq!(limit("0::/\n", &[("/sys/fs/cgroup/memory.max", "512\n")]), Some(512));
    }

    #[test]
    fn version_1_finds_a_group_mounted_as_the_root() {
        let files = [("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n")];
        assert_eq!(limit("5:cpu,cpuacct:/x\n4:memory:/kubepods/a\n", &files), Some(4096));
    }

    #[test]
    fn no_limit_is_none() {
        let files = [
            ("/sys/fs/cgroup/memory.max", "max\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        assert_eq!(limit("4:memory:/\n0::/\n", &files), None);
        assert_eq!(limit("", &files), None);
    }
}
