//! Queues, memory and caches, read at each scrape.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use crate::admission::Admission;
use fkw_function::Function;

pub struct State {
    pub function: Arc<Function>,
    pub admission: Arc<Admission>,
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.statistics().fmt(formatter)
    }
}

impl Collector for State {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let now = self.function.statistics();
        let budget = self.function.sandbox().budget.usage();
        let gauges = [
            ("running_calls", "Calls that hold an instance", budget.instances),
            ("waiting_calls", "Calls that wait for a slot or for memory", budget.waiting),
            ("downloads", "Downloads in progress", budget.downloads),
            (
                "memory_budget_bytes",
                "What instances, requests and caches may hold",
                self.function.sandbox().limits.memory_budget,
            ),
            ("instance_memory_bytes", "Memory of running calls and downloads", budget.memory),
            ("request_memory_bytes", "Memory of waiting and running requests", self.admission.used()),
            ("source_memory_bytes", "Memory of cached sources", self.function.resolver().cached_bytes()),
            ("cache_memory_bytes", "Memory of compiled programs", now.cache_memory),
            ("cache_entries", "Entries in the cache of compiled programs", now.cache_entries),
            (
                "policy_stale",
                "1 while the policy's file is bad, and the last good one serves",
                self.function.policy().is_some_and(|file| file.is_stale()).into(),
            ),
        ];
        let counters = [
            ("cache_hits", "Calls whose whole program was already compiled", now.cache_hits),
            ("cache_misses", "Calls whose program was not", now.cache_misses),
            ("cache_evictions", "Entries dropped from the cache to make room", now.cache_evictions),
            ("preemptions", "Attempts dropped to make room for lighter calls", budget.preemptions),
            ("compilations", "Packages compiled", now.compilations),
        ];
        let mut encode = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        gauges
            .into_iter()
            .try_for_each(|(name, help, value)| encode(name, help, &ConstGauge::new(value as u64)))?;
        counters.into_iter().try_for_each(|(name, help, value)| encode(name, help, &ConstCounter::new(value)))
    }
}
