//! Sources on the network: registries, git repositories and plain downloads.

mod address;
mod body;
mod client;
mod download;
mod fetcher;
mod git;
mod location;
mod login;
mod oci;
mod oci_auth;
mod payload;
mod policy;
mod reference;
mod session;
mod user_cache;

use std::path::PathBuf;

pub(crate) use fetcher::{Fetcher, Visit};
#[cfg(feature = "fuzzing")]
pub(crate) use git::check_out;
pub(crate) use location::{Remote, Revision};
pub(crate) use policy::Policy;
pub(crate) use reference::Reference;

use crate::Settings;

/// What the C library reads to look up a name, and where systems keep their certificate authorities.
const SYSTEM_PATHS: [&str; 10] = [
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/gai.conf",
    "/etc/ssl",
    "/etc/pki",
    "/usr/lib/ssl",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
];

pub(crate) fn readable_paths(settings: &Settings) -> Vec<PathBuf> {
    // A mounted Secret is updated by swapping a link beside the file, so its directory is needed.
    let mounted = [&settings.docker_config, &settings.certificate_file].into_iter().flatten().map(|file| {
        let directory = file.parent().filter(|directory| directory.parent().is_some());
        directory.unwrap_or(file).to_owned()
    });
    let certificates = std::env::var_os("SSL_CERT_DIR").unwrap_or_default();
    let certificates = std::env::split_paths(&certificates).filter(|directory| directory.is_absolute());
    SYSTEM_PATHS.iter().map(PathBuf::from).chain(mounted).chain(certificates).collect()
}
