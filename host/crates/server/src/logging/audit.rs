//! `--audit-log`: one JSON line for each call, whatever the format of the other lines.

use std::io::Write;
use std::time::SystemTime;

use fkw_crossplane::Request;
use fkw_function::{Named, Record, Refusal, Response, xr_name};
use fkw_policy::Mode;
use fkw_program::Origin;
use serde_json::{Value as Json, json};

use super::Backlog;

/// The line of a call that is under way. If it is dropped, the call is logged as cancelled.
pub struct AuditLine<'a> {
    log: &'a Backlog,
    request: &'a Request,
    is_written: bool,
}

impl<'a> AuditLine<'a> {
    pub fn new(log: &'a Backlog, request: &'a Request) -> Self {
        Self { log, request, is_written: false }
    }

    pub fn finish(mut self, result: &Result<Response, Refusal>, record: &Record) {
        let is_refused = record.audit.violations.iter().any(|(_, mode)| *mode == Mode::Enforce);
        write(
            self.log,
            self.request,
            if is_refused { "refused" } else { fkw_function::outcome(result) },
            record,
        );
        self.is_written = true;
    }
}

impl Drop for AuditLine<'_> {
    fn drop(&mut self) {
        if !self.is_written {
            write(self.log, self.request, "cancelled", &Record::default());
        }
    }
}

fn write(mut log: &Backlog, request: &Request, outcome: &str, record: &Record) {
    let Record { audit, usage, limit, .. } = record;
    let origin = |Origin { name, digest }: &Origin| json!({"name": name, "digest": digest});
    let violations = audit
        .violations
        .iter()
        .map(|(it, mode)| json!({"rule": it.rule, "mode": mode.name(), "what": it.what}));
    let line = json!({
        "timestamp": humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
        "level": "INFO",
        "message": "audit",
        "xr": xr_name(request),
        "tenant": request.tenant(),
        "tag": request.tag(),
        "entry": audit.entry.as_ref().map(|entry| &entry.name),
        "source": audit.origins().first().map(origin),
        "dependencies": Json::from_iter(audit.origins().iter().skip(1).map(origin)),
        "composed": list(&audit.listing.composed),
        "required": list(&audit.listing.required),
        "omitted": audit.listing.omitted,
        "violations": Json::from_iter(violations),
        "cpu_seconds": usage.cpu_time.as_secs_f64(),
        "queue_seconds": usage.queue_time.as_secs_f64(),
        "peak_memory_bytes": usage.peak_memory,
        "limit": limit,
        "outcome": outcome,
    });
    let line = format!("{line}\n");
    if log.admits(request.tenant(), line.len()) {
        _ = log.write_all(line.as_bytes());
    }
}

fn list(objects: &[Named]) -> Json {
    let object = |Named { key, kind, namespace, name }: &Named| {
        let fields = [("key", key), ("kind", kind), ("namespace", namespace), ("name", name)];
        Json::from_iter(
            fields.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key, text.as_str())),
        )
    };
    objects.iter().map(object).collect()
}
