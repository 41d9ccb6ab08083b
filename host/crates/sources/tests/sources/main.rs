//! The resolver against real directories, a real registry and a real git server, all on loopback.

mod budget;
mod cache;
mod command;
mod dependencies;
mod downloads;
mod freshness;
mod git;
mod leaks;
mod local;
mod oci;
mod origins;
mod support;
