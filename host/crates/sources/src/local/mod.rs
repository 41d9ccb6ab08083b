//! Files on this machine.

mod disk;
mod freshness;
mod operators_roots;
mod roots;
mod snapshot;
mod walk;

pub(crate) use disk::{Disk, ReadPaths};
pub(crate) use freshness::max_age;
pub(crate) use operators_roots::OperatorsRoots;
pub(crate) use roots::Roots;
pub(crate) use snapshot::{load, package_directory};

/// Whether `spec.source` names something on this machine.
pub fn is_path(source: &str) -> bool {
    source.starts_with(['/', '.'])
}
