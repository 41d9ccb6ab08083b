//! Files on this machine.

mod disk;
mod roots;
mod snapshot;

pub(crate) use disk::Disk;
pub(crate) use roots::Roots;
pub(crate) use snapshot::{load, package_directory};

/// Whether `spec.source` names something on this machine.
pub(crate) fn is_path(source: &str) -> bool {
    source.starts_with(['/', '.'])
}
