mod runaways;

use std::sync::Weak;

use fastrand::Rng;

use super::*;
use crate::history::Forecast;
use crate::{Owner, Slots};

const MIB: usize = 1 << 20;
const MEMORY: usize = 320 * MIB;
const SLOTS: Slots = Slots { total: 8, per_tenant: 4 };

struct Model {
    ledger: Ledger,
    now: Instant,
}

impl Model {
    fn new() -> Self {
        let capacity = Capacity { memory: MEMORY, instances: SLOTS, downloads: SLOTS };
        Self { ledger: Ledger::new(capacity), now: Instant::now() }
    }

    fn open(&mut self, tenant: &str, millis: u64) -> LeaseId {
        self.ledger.open(Slot::Instance, task(tenant, millis), Past::default(), self.now)
    }

    fn reserve(&mut self, id: LeaseId, mib: usize) -> Poll<Result<(), TooLarge>> {
        self.ledger.reserve(id, mib * MIB, Waker::noop(), self.now)
    }

    fn close(&mut self, id: LeaseId) {
        self.ledger.end(id, self.now);
        self.ledger.close(id, self.now);
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.ledger.tick(self.now);
    }

    fn is_running(&self, id: LeaseId) -> bool {
        matches!(self.ledger.entries[&id].state, State::Running { .. })
    }

    fn preempted(&self) -> Vec<LeaseId> {
        let entries = self.ledger.entries.iter();
        entries.filter(|(_, entry)| entry.state == State::Preempted).map(|(id, _)| *id).collect()
    }
}

fn task(tenant: &str, millis: u64) -> Arc<Task> {
    Task::new(
        Owner::new(tenant, "xr"),
        Weak::new(),
        Forecast { least: Duration::from_millis(millis), ..Forecast::default() },
    )
}

#[test]
fn heavy_calls_leave_a_slot_for_a_light_one() {
    let mut model = Model::new();
    (0..20).for_each(|n| _ = model.open(&format!("team-{n}"), 100));
    let light = model.open("quiet", 0);
    assert_eq!((model.is_running(light), model.ledger.preemptions), (true, 0));
}

#[test]
fn a_light_call_takes_the_slot_of_the_heaviest() {
    let mut model = Model::new();
    let holders: Vec<_> = (0..8).map(|n| model.open(&format!("team-{n}"), 0)).collect();
    for (id, seconds) in holders.iter().zip([1, 1, 9, 1, 1, 1, 1, 1]) {
        model.ledger.entries[id].task.charge(Duration::from_secs(seconds));
    }
    let light = model.open("quiet", 0);
    assert_eq!(model.preempted(), [holders[2]]);
    model.close(holders[2]);
    assert!(model.is_running(light));
}

#[test]
fn a_light_xr_takes_a_slot_from_its_own_tenants_heavy_ones() {
    let mut model = Model::new();
    let other = model.open("other", 9000);
    for _ in 0..4 {
        let id = model.open("team", 0);
        model.ledger.entries[&id].task.charge(Duration::from_secs(1));
    }
    model.open("team", 0);
    assert!(matches!(model.preempted()[..], [victim] if victim != other));
}

#[test]
fn equals_wait_for_each_other() {
    let mut model = Model::new();
    (0..20).for_each(|n| _ = model.open(&format!("team-{n}"), 20));
    assert_eq!((model.ledger.usage().instances, model.ledger.preemptions), (7, 0));
}

#[test]
fn memory_is_taken_from_as_few_as_it_takes() {
    let mut model = Model::new();
    let (slow, large, modest) = (model.open("slow", 9000), model.open("large", 0), model.open("modest", 0));
    assert!(model.reserve(slow, 1).is_ready() && model.reserve(large, 270).is_ready());
    assert!(model.reserve(modest, 60).is_pending());
    assert_eq!(model.preempted(), [large]);
    model.close(large);
    assert_eq!(model.reserve(modest, 60), Poll::Ready(Ok(())));
}

#[test]
fn only_what_could_never_fit_is_refused() {
    let mut model = Model::new();
    let outer = model.open("team", 0);
    assert_eq!(model.reserve(outer, 281), Poll::Ready(Err(TooLarge { limit: 280 * MIB })));
    assert_eq!(model.reserve(outer, 200), Poll::Ready(Ok(())));
    let task = model.ledger.entries[&outer].task.clone();
    let inner = model.ledger.open(Slot::None, task, Past::default(), model.now);
    assert_eq!(model.reserve(inner, 81), Poll::Ready(Err(TooLarge { limit: 280 * MIB })));
}

#[test]
fn a_download_that_lasts_gives_way_to_a_new_one() {
    let mut model = Model::new();
    let download = |model: &mut Model, tenant: &str| {
        model.ledger.open(Slot::Download, task(tenant, 0), Past::default(), model.now)
    };
    (0..8).for_each(|n| _ = download(&mut model, &format!("team-{n}")));
    download(&mut model, "quiet");
    assert_eq!(model.preempted().len(), 0);
    model.pass(Duration::from_millis(1100));
    assert_eq!(model.preempted().len(), 1);
}

#[test]
fn a_burst_waits_outside_the_reviews_and_all_of_it_is_served() {
    for tenants in [1, 7, 1000] {
        let mut model = Model::new();
        (0..1000).for_each(|n| _ = model.open(&format!("team-{}", n % tenants), 0));
        for _ in 0..1000 {
            let running = Vec::from_iter(model.ledger.active.iter().copied());
            assert!(running.len() <= SLOTS.total && running.iter().all(|id| model.is_running(*id)));
            model.close(running[0]);
        }
        assert!(model.ledger.entries.is_empty() && !model.ledger.has_waiters());
    }
}

#[test]
fn a_newcomer_does_not_wait_for_a_burst_to_pass() {
    for tenants in [3, 1000] {
        let mut model = Model::new();
        (0..1000).for_each(|n| _ = model.open(&format!("team-{}", n % tenants), 0));
        let quiet = model.open("quiet", 0);
        (1..=2).for_each(|id| model.close(id));
        assert!(model.is_running(quiet), "{tenants} tenants");
    }
}

#[test]
fn a_protected_lease_gets_the_one_slot_that_it_takes_from_a_burst() {
    let mut model = Model::new();
    (0..100).for_each(|n| _ = model.open(&format!("team-{n}"), 0));
    let heavy = model.open("heavy", 100);
    (9..=100).for_each(|id| model.close(id));
    model.now += Duration::from_secs(3);
    (100..200).for_each(|n| _ = model.open(&format!("team-{n}"), 0));
    model.pass(Duration::ZERO);
    model.preempted().into_iter().for_each(|id| model.close(id));
    assert_eq!((model.is_running(heavy), model.ledger.preemptions), (true, 1));
}

#[test]
fn overdue_downloads_do_not_keep_a_call_from_protection() {
    let mut model = Model::new();
    for n in 0..40 {
        model.ledger.open(Slot::Download, task(&format!("team-{n}"), 0), Past::default(), model.now);
    }
    (0..8).for_each(|n| _ = model.open(&format!("team-{n}"), 0));
    let heavy = model.open("heavy", 100);
    model.pass(Duration::from_secs(3));
    assert!(model.ledger.entries[&heavy].past.seniority.is_some());
}

#[test]
fn light_calls_do_not_preempt_each_other_while_they_compile() {
    let mut model = Model::new();
    for n in 0..8 {
        let id = model.open(&format!("team-{n}"), 3);
        model.ledger.open(Slot::None, model.ledger.entries[&id].task.clone(), Past::default(), model.now);
    }
    model.open("equal", 3);
    assert_eq!(model.ledger.preemptions, 0);
}

#[test]
fn leases_that_grew_heavy_in_line_hide_no_light_one() {
    let mut model = Model::new();
    let leases: Vec<_> = (0..20).map(|n| model.open(&format!("team-{n}"), 0)).collect();
    let light = leases[15];
    for id in leases[8..].iter().filter(|id| **id != light) {
        model.ledger.entries[id].task.charge(Duration::from_secs(1));
    }
    model.pass(Duration::from_millis(10));
    model.close(leases[0]);
    assert!(model.is_running(light));
}

#[test]
fn a_lease_that_leaves_the_line_is_forgotten() {
    let mut model = Model::new();
    let leases: Vec<_> = (0..20).map(|n| model.open("team", n)).collect();
    leases.into_iter().rev().for_each(|id| model.close(id));
    assert_eq!(
        (model.ledger.usage(), model.ledger.has_waiters()),
        (BudgetUsage { preemptions: model.ledger.preemptions, ..BudgetUsage::default() }, false)
    );
}

/// A job grows to its size a step at a time, and is started again whenever it is preempted.
struct Job {
    task: Arc<Task>,
    id: LeaseId,
    mib: usize,
    reached: usize,
}

impl Job {
    fn restart_if_preempted(&mut self, model: &mut Model) {
        if let Err(past) = model.ledger.begin_poll(self.id, None, Waker::noop(), model.now) {
            model.close(self.id);
            (self.id, self.reached) =
                (model.ledger.open(Slot::Instance, self.task.clone(), past, model.now), 0);
        }
    }
}

#[test]
fn grants_fit_and_every_job_finishes_beside_a_stream_of_lighter_ones() {
    for seed in 0..8 {
        let (mut random, mut model) = (Rng::with_seed(seed), Model::new());
        let mut jobs = Vec::<Job>::new();
        let mut add = |model: &mut Model, jobs: &mut Vec<Job>, most: usize| {
            let task = task(&format!("team-{}", random.u8(..12)), 0);
            let id = model.ledger.open(Slot::Instance, task.clone(), Past::default(), model.now);
            jobs.push(Job { task, id, mib: random.usize(1..=most), reached: 0 });
        };
        (0..12).for_each(|_| add(&mut model, &mut jobs, 280));
        let last_heavy = jobs[11].task.id;
        let mut steps = 0;
        while jobs.iter().any(|job| job.task.id <= last_heavy) {
            while jobs.len() < 24 {
                add(&mut model, &mut jobs, 60);
            }
            jobs.retain_mut(|job| step(&mut model, job));
            model.pass(Duration::from_millis(100));
            let usage = model.ledger.usage();
            assert!(usage.memory <= MEMORY && usage.instances <= SLOTS.total, "seed {seed}: {usage:?}");
            steps += 1;
            assert!(steps < 1000, "seed {seed}: a job is starved");
        }
    }
}

/// Returns false when the job has finished.
fn step(model: &mut Model, job: &mut Job) -> bool {
    job.restart_if_preempted(model);
    let more = (job.mib - job.reached).min(20);
    if model.is_running(job.id) && model.reserve(job.id, more) == Poll::Ready(Ok(())) {
        job.reached += more;
        job.task.charge(Duration::from_millis(10));
    }
    if job.reached == job.mib {
        model.close(job.id);
    }
    job.reached < job.mib
}
