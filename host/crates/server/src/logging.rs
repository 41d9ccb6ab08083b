//! The server's log, on standard error.
//!
//! Of a request it holds the XR's identity, and what the program printed or raised. Such text always goes
//! in a string field and never in the message, because both formats quote fields: it cannot forge a line.

mod audit;
mod backlog;

use std::sync::Arc;

use fkw_crossplane::Request;
use fkw_policy::Mode;
use tonic::Status;
use tracing::{Level, debug, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use audit::AuditLine;
pub use backlog::Backlog;
use fkw_function::{Function, Record, Refusal, Response, xr_name};

/// Drain the backlog before the process ends.
pub fn start(debug: bool) -> std::io::Result<Arc<Backlog>> {
    let backlog = Backlog::start()?;
    let format = tracing_subscriber::fmt::layer().with_writer(backlog.clone()).with_target(false);
    let (format, level) = if debug {
        (format.boxed(), Level::DEBUG)
    } else {
        (format.json().flatten_event(true).boxed(), Level::INFO)
    };
    // Only our own crates: a library's debug lines may hold headers or message bytes.
    let ours = Targets::new().with_target("fkw_", level);
    tracing_subscriber::registry().with(format).with(ours).init();
    Ok(backlog)
}

/// A failure is logged when it starts, and after that only with `--debug`.
pub fn call(
    backlog: &Backlog,
    function: &Function,
    request: &Request,
    result: &Result<Response, Refusal>,
    record: &Record,
) {
    let (xr, admits) = (|| xr_name(request), |text: &str| backlog.admits(request.tenant(), text.len()));
    if !record.printed.is_empty() && admits(&record.printed) {
        info!(xr = xr(), text = record.printed, "the program printed");
    }
    for warning in record.warnings.iter().map(ToString::to_string).filter(|warning| admits(warning)) {
        warn!(xr = xr(), warning, "the program may not do what was meant");
    }
    let (tag, digest) = (request.tag(), record.audit.origins().first().map(|source| source.digest.as_str()));
    for (violation, _) in record.audit.violations.iter().filter(|(_, mode)| *mode == Mode::Audit) {
        let (entry, rule, what) = (violation.entry.as_deref(), violation.rule, violation.what.as_str());
        if function.is_new(request, &violation.to_string()) && admits(what) {
            warn!(xr = xr(), tag, digest, entry, rule, what, "the policy would refuse a call");
        }
    }
    let (message, error) = match result.as_ref().map(|response| &response.fatal) {
        Ok(Some(error)) => ("a call had a fatal result", error.clone()),
        Err(refusal) => ("refused a call", refusal.to_string()),
        Ok(None) => {
            let usage = record.usage;
            return debug!(
                xr = xr(),
                cpu_time = ?usage.cpu_time,
                queue_time = ?usage.queue_time,
                peak_memory = usage.peak_memory,
                "answered a call"
            );
        }
    };
    if function.is_new(request, &error) && admits(&error) {
        warn!(xr = xr(), tag, digest, error, "{message}");
    } else {
        debug!(xr = xr(), tag, digest, error, "{message}");
    }
}

pub fn unreadable_request(status: &Status) {
    warn!(error = status.message(), "refused a call");
}
