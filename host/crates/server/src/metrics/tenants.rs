//! What each tenant uses. Tenants choose their own names, so the labels are bounded and plain.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use fkw_function::{Record, Refusal, Response};

const MAX_LABELS: usize = 256;
/// Stands for later tenants, and for any whose name Kubernetes would not allow. No name can equal it.
const OTHER: &str = "_other";

type ByTenant<M> = Family<[(&'static str, Arc<str>); 1], M>;
type ByTenantAnd<M, const N: usize = 1> =
    Family<([(&'static str, Arc<str>); 1], [(&'static str, &'static str); N]), M>;

#[derive(Default)]
pub struct Tenants {
    labels: Mutex<HashSet<Arc<str>>>,
    calls: ByTenantAnd<Counter>,
    limit_hits: ByTenantAnd<Counter>,
    policy_violations: ByTenantAnd<Counter, 2>,
    cpu_seconds: ByTenant<Counter<f64, AtomicU64>>,
    queue_seconds: ByTenant<Counter<f64, AtomicU64>>,
    peak_memory: ByTenant<Gauge<u64, AtomicU64>>,
}

impl Tenants {
    pub fn register(&self, registry: &mut Registry) {
        registry.register(
            "calls",
            "Calls ended: ok, fatal, invalid, queue_full or deadline",
            self.calls.clone(),
        );
        registry.register("limit_hits", "Calls that a limit ended", self.limit_hits.clone());
        registry.register(
            "policy_violations",
            "Calls that broke a rule of the policy",
            self.policy_violations.clone(),
        );
        registry.register("cpu_seconds", "CPU time of all that is done for calls", self.cpu_seconds.clone());
        registry.register(
            "queue_seconds",
            "Time that calls waited for a worker or a slot",
            self.queue_seconds.clone(),
        );
        registry.register(
            "peak_memory_bytes",
            "The most memory that one call has had",
            self.peak_memory.clone(),
        );
    }

    /// Counted slice by slice, so that cancelled calls and background work show too.
    pub fn add_cpu_time(&self, tenant: &str, time: Duration) {
        self.cpu_seconds.get_or_create(&[("tenant", self.label(tenant))]).inc_by(time.as_secs_f64());
    }

    pub fn count(&self, tenant: &str, result: &Result<Response, Refusal>, record: &Record) {
        let tenant = [("tenant", self.label(tenant))];
        let result = fkw_function::outcome(result);
        self.calls.get_or_create(&(tenant.clone(), [("result", result)])).inc();
        if let Some(limit) = record.limit {
            self.limit_hits.get_or_create(&(tenant.clone(), [("limit", limit)])).inc();
        }
        let broken =
            record.audit.violations.iter().map(|(it, mode)| [("rule", it.rule), ("mode", mode.name())]);
        for labels in BTreeSet::from_iter(broken) {
            self.policy_violations.get_or_create(&(tenant.clone(), labels)).inc();
        }
        let usage = record.usage;
        self.queue_seconds.get_or_create(&tenant).inc_by(usage.queue_time.as_secs_f64());
        self.peak_memory
            .get_or_create(&tenant)
            .inner()
            .fetch_max(usage.peak_memory as u64, Ordering::Relaxed);
    }

    fn label(&self, tenant: &str) -> Arc<str> {
        let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(label) = labels.get(tenant) {
            return label.clone();
        }
        let is_plain =
            !tenant.is_empty() && tenant.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !is_plain || labels.len() >= MAX_LABELS {
            return OTHER.into();
        }
        let label: Arc<str> = tenant.into();
        labels.insert(label.clone());
        label
    }
}
