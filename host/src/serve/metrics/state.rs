//! Queues, memory and caches, read at each scrape.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use crate::function::Function;

pub struct State(pub Arc<Function>);

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.sandbox().statistics().fmt(formatter)
    }
}

impl Collector for State {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let now = self.0.sandbox().statistics();
        let gauges = [
            ("running_calls", "Calls that hold an instance", now.running_calls),
            ("waiting_calls", "Calls that wait for an instance", now.waiting_calls),
            (
                "memory_budget_bytes",
                "What instances, requests and caches may hold",
                self.0.sandbox().limits().memory_budget,
            ),
            ("instance_memory_bytes", "Memory of all instances", now.instance_memory),
            ("request_memory_bytes", "Memory of waiting and running requests", now.request_memory),
            ("source_memory_bytes", "Memory of cached sources", self.0.resolver().cached_bytes()),
            ("cache_memory_bytes", "Memory of compiled programs", now.cache_memory),
            ("cache_entries", "Entries in the cache of compiled programs", now.cache_entries),
        ];
        let counters = [
            ("cache_hits", "Calls whose whole program was already compiled", now.cache_hits),
            ("cache_misses", "Calls whose program was not", now.cache_misses),
            ("cache_evictions", "Entries dropped from the cache to make room", now.cache_evictions),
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
