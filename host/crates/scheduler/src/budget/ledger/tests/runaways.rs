//! A modest call beside many that allocate until their limit, on a simulated clock.

use std::collections::VecDeque;

use super::*;
use crate::history::History;

/// What a 1 GiB pod leaves for running calls.
const POD: Capacity =
    Capacity { memory: 336 * MIB, instances: Slots { total: 24, per_tenant: 5 }, downloads: SLOTS };
const MEMORY_LIMIT_MIB: usize = 256;

/// A call grows by 2 MiB in each slice.
const SLICE: Duration = Duration::from_millis(4);
const STEP_MIB: usize = 2;

struct Pod {
    model: Model,
    history: History,
    workers: usize,
    /// They take turns.
    calls: VecDeque<Job>,
}

impl Pod {
    fn new(workers: usize) -> Self {
        let model = Model { ledger: Ledger::new(POD), now: Instant::now() };
        Self { model, history: History::new(), workers, calls: VecDeque::new() }
    }

    fn call(&mut self, tenant: &str, mib: usize) {
        let owner = Owner::new(tenant, "xr");
        let task = Task::new(owner.clone(), Weak::new(), self.history.forecast(&owner));
        let id = self.model.ledger.open(Slot::Instance, task.clone(), Past::default(), self.model.now);
        self.calls.push_back(Job { task, id, mib, reached: 0 });
    }

    /// Returns how long it takes until `tenant`'s call ends. The others are sent again when they end.
    fn wait_for(&mut self, tenant: &str) -> Duration {
        let start = self.model.now;
        while self.calls.iter().any(|call| *call.task.owner.tenant == *tenant) {
            assert!(self.model.now - start < Duration::from_secs(120), "{tenant} is starved");
            for call in self.run_slices() {
                self.history.record(&call.task.owner, call.task.furthest_time());
                if *call.task.owner.tenant == *tenant {
                    self.history.set_precedent(&call.task.owner);
                } else {
                    self.call(&call.task.owner.tenant, call.mib);
                }
            }
        }
        self.model.now - start
    }

    /// Returns the calls that have ended.
    fn run_slices(&mut self) -> Vec<Job> {
        let model = &mut self.model;
        for id in model.preempted() {
            let call = self.calls.iter_mut().find(|call| call.id == id).unwrap();
            call.task.refund_to(Duration::ZERO);
            call.restart_if_preempted(model);
        }
        let (mut ended, mut workers) = (Vec::new(), self.workers);
        for _ in 0..self.calls.len() {
            let mut call = self.calls.pop_front().unwrap();
            if model.is_running(call.id) && model.reserve(call.id, STEP_MIB) == Poll::Ready(Ok(())) {
                call.reached += STEP_MIB;
                call.task.charge(SLICE);
                workers -= 1;
            }
            if call.reached < call.mib {
                self.calls.push_back(call);
            } else {
                model.close(call.id);
                ended.push(call);
            }
            if workers == 0 {
                break;
            }
        }
        model.pass(SLICE);
        ended
    }
}

/// Returns the slowest of the modest calls that are sent in four seconds.
fn slowest(runaways: usize, workers: usize, mib: usize, has_precedent: bool) -> Duration {
    let mut pod = Pod::new(workers);
    if has_precedent {
        pod.call("quiet", mib);
        pod.wait_for("quiet");
    }
    (0..runaways).for_each(|n| pod.call(&format!("team-{n}"), MEMORY_LIMIT_MIB));
    let mut waits = Vec::new();
    while waits.iter().sum::<Duration>() < Duration::from_secs(4) {
        pod.call("quiet", mib);
        waits.push(pod.wait_for("quiet"));
    }
    waits.into_iter().max().unwrap()
}

/// How long the modest call would take if memory were no bound, and all had equal turns.
fn fair_time(runaways: usize, workers: usize, mib: usize) -> Duration {
    SLICE * (mib / STEP_MIB * (runaways + 1) / workers) as u32
}

#[test]
fn a_call_with_a_precedent_takes_no_longer_than_its_share_of_the_workers_needs() {
    for (runaways, workers, mib) in [(50, 2, 30), (200, 1, 30), (200, 4, 60), (50, 2, 120)] {
        let time = slowest(runaways, workers, mib, true);
        assert!(time <= fair_time(runaways, workers, mib), "{runaways}, {workers}, {mib}: {time:?}");
    }
}

#[test]
fn a_first_call_takes_a_few_times_as_long() {
    for (runaways, workers, mib) in [(50, 2, 30), (50, 1, 60), (10, 2, 120), (10, 2, 200)] {
        let time = slowest(runaways, workers, mib, false);
        assert!(time <= 4 * fair_time(runaways, workers, mib), "{runaways}, {workers}, {mib}: {time:?}");
    }
}

#[test]
fn a_burst_of_first_calls_loses_a_bounded_part_to_preemption() {
    for mib in [4, 10, 34] {
        let mut pod = Pod::new(2);
        let start = pod.model.now;
        (0..100).for_each(|n| pod.call(&format!("team-{n}"), mib));
        while !pod.calls.is_empty() {
            pod.run_slices();
        }
        assert!(pod.model.now - start <= 3 * fair_time(99, 2, mib), "{mib} MiB");
    }
}
