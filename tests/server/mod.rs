//! The gRPC server, and its life in a pod.

#[cfg(target_os = "linux")]
mod confinement;
mod framing;
mod lifecycle;
mod logs;
mod metrics;
mod opt_in;
mod protocol;
mod refusals;
mod run_function;
mod start_up;
mod tenants;
mod tls;
mod warnings;
