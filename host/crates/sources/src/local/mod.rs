//! Files on this machine.

mod disk;
mod roots;
mod snapshot;

pub(crate) use disk::Disk;
pub(crate) use roots::Roots;
pub(crate) use snapshot::{load, package_directory};
