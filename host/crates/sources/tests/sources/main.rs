//! The resolver against real directories, a real registry and a real git server, all on loopback.

mod budget;
mod cache;
mod command;
mod dependencies;
mod downloads;
mod freshness;
mod git;
mod git_subsets;
mod leaks;
mod local;
mod oci;
#[expect(dead_code, unused_imports, reason = "the binary's own tests use the rest")]
mod origins;
mod outages;
mod pins;
mod support;
