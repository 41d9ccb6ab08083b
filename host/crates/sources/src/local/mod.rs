//! Files on this machine.

mod deferred;
mod disk;
mod freshness;
mod roots;
mod snapshot;
mod survey;

pub(crate) use deferred::Deferred;
pub(crate) use disk::{Disk, Trail};
pub(crate) use freshness::max_age;
pub(crate) use roots::Roots;
pub(crate) use snapshot::{load, package_directory};
pub(crate) use survey::Extent;

/// Whether `spec.source` names something on this machine.
pub fn is_path(source: &str) -> bool {
    source.starts_with(['/', '.'])
}
