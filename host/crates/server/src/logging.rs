//! The server's log, on standard error.
//!
//! Of a request it holds the XR's identity, and what the program printed or raised. Such text always goes
//! in a string field and never in the message, because both formats quote fields: it cannot forge a line.

mod backlog;

use std::sync::Arc;

use fkw_crossplane::Request;
use tonic::Status;
use tracing::{Level, debug, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use backlog::Backlog;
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
pub fn call(function: &Function, request: &Request, result: &Result<Response, Refusal>, record: &Record) {
    let xr = || xr_name(request);
    if !record.printed.is_empty() {
        info!(xr = xr(), text = record.printed, "the program printed");
    }
    for warning in &record.warnings {
        warn!(xr = xr(), warning = warning.to_string(), "the program may not do what was meant");
    }
    match result.as_ref().map(|response| &response.fatal) {
        Ok(None) => debug!(
            xr = xr(),
            cpu_time = ?record.usage.cpu_time,
            queue_time = ?record.usage.queue_time,
            peak_memory = record.usage.peak_memory,
            "answered a call"
        ),
        Ok(Some(error)) if function.is_news(request, error) => {
            warn!(xr = xr(), error, "a call had a fatal result")
        }
        Ok(Some(error)) => debug!(xr = xr(), error, "a call had a fatal result"),
        Err(refusal) => match refusal.to_string() {
            error if function.is_news(request, &error) => warn!(xr = xr(), error, "refused a call"),
            error => debug!(xr = xr(), error, "refused a call"),
        },
    }
}

pub fn unreadable_request(status: &Status) {
    warn!(error = status.message(), "refused a call");
}
