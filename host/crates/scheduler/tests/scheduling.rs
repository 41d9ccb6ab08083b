//! The scheduler, the budget and their helpers together, on real threads.

use std::future::pending;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fkw_scheduler::{
    Budget, Capacity, Flights, Owner, Scheduler, SchedulerOptions, Slot, Slots, Spawner, Stopped, blocking,
    checkpoint, current_owner, yield_now,
};
use tokio::sync::{Notify, oneshot};

const MIB: usize = 1 << 20;
const LIMIT: Duration = Duration::from_millis(100);

type Charges = Arc<Mutex<Vec<(Owner, Duration)>>>;

fn start(max_cpu_time: Duration) -> (Scheduler, Charges) {
    let charges = Charges::default();
    let seen = charges.clone();
    let on_cpu_time = Box::new(move |owner: &Owner, time| seen.lock().unwrap().push((owner.clone(), time)));
    let options =
        SchedulerOptions { workers: NonZeroUsize::MIN, max_cpu_time, tick: Box::new(|| {}), on_cpu_time };
    (Scheduler::start(options).unwrap(), charges)
}

fn one_slot() -> Budget {
    let slots = Slots { total: 1, per_tenant: 1 };
    Budget::new(Capacity { memory: 64 * MIB, instances: slots, downloads: slots })
}

async fn run<T: Send + 'static>(
    scheduler: &Scheduler,
    tenant: &str,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Stopped> {
    scheduler.run(&scheduler.task(Owner::new(tenant, "xr")), None, work).await
}

async fn endless() {
    loop {
        checkpoint().await;
    }
}

#[tokio::test]
async fn a_task_ends_at_its_limit_its_deadline_or_its_panic_and_the_worker_goes_on() {
    let (scheduler, _) = start(LIMIT);
    assert_eq!(run(&scheduler, "a", endless()).await, Err(Stopped::CpuTime(LIMIT)));
    let task = scheduler.task(Owner::default());
    assert_eq!(scheduler.run(&task, Some(Instant::now()), pending::<()>()).await, Err(Stopped::Deadline));
    assert_eq!(run(&scheduler, "a", async { "a bug".parse::<u8>().unwrap() }).await, Err(Stopped::Panicked));
    assert_eq!(run(&scheduler, "a", async { current_owner() }).await, Ok(Owner::new("a", "xr")));
}

#[tokio::test]
async fn synchronous_code_is_charged_limited_and_ended_with_its_task() {
    let (scheduler, charges) = start(LIMIT);
    let (ended, has_ended) = oneshot::channel();
    let work = blocking(move |turns| {
        let copied = std::io::copy(&mut turns.reader(std::io::repeat(0)), &mut std::io::sink());
        ended.send(copied.unwrap_err().to_string())
    });
    assert_eq!(run(&scheduler, "a", work).await.err(), Some(Stopped::CpuTime(LIMIT)));
    assert_eq!(has_ended.await.unwrap(), "the call was cancelled");
    assert!(charges.lock().unwrap().iter().map(|(_, time)| *time).sum::<Duration>() >= LIMIT);
}

#[tokio::test]
async fn synchronous_code_that_waits_holds_no_worker() {
    let (scheduler, _) = start(Duration::MAX);
    let (send, receive) = oneshot::channel();
    let waiting = run(&scheduler, "a", blocking(move |turns| turns.block_on(receive).unwrap().unwrap()));
    let (received, _) = tokio::join!(waiting, run(&scheduler, "b", async { send.send(7) }));
    assert_eq!(received.unwrap().unwrap(), 7);
}

#[tokio::test]
async fn a_preempted_call_starts_again_and_its_lost_time_is_not_held_against_it() {
    let ((scheduler, _), budget) = (start(LIMIT), one_slot());
    let (attempts, is_heavy) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let task = scheduler.task(Owner::new("heavy", "xr"));
    let (own_budget, own_task, count, announce) =
        (budget.clone(), task.clone(), attempts.clone(), is_heavy.clone());
    let heavy = scheduler.run(&task, None, async move {
        let attempt = |_| async {
            let (is_first, goal) = (count.fetch_add(1, SeqCst) == 0, own_task.cpu_time() + LIMIT * 3 / 5);
            while own_task.cpu_time() < goal {
                yield_now().await;
            }
            if is_first {
                announce.notify_one();
                pending::<()>().await;
            }
        };
        own_budget.run(Slot::Instance, attempt).await
    });
    let own_budget = budget.clone();
    let light = async {
        is_heavy.notified().await;
        run(&scheduler, "light", async move { own_budget.run(Slot::Instance, |_| async {}).await }).await
    };
    assert_eq!(tokio::join!(heavy, light), (Ok(()), Ok(())));
    assert!(task.cpu_time() > LIMIT);
    assert_eq!((attempts.load(SeqCst), budget.usage().preemptions, budget.usage().instances), (2, 1, 0));
}

#[tokio::test]
async fn a_reservation_counts_until_it_is_dropped() {
    let budget = one_slot();
    let kept = budget.run(Slot::Download, |lease| async move { lease.reserve(MIB).await.unwrap() }).await;
    assert_eq!((budget.usage().memory, budget.usage().downloads), (MIB, 0));
    drop(kept);
    assert_eq!(budget.usage().memory, 0);
}

#[tokio::test]
async fn shared_work_runs_once_and_outlives_the_waiter_that_began_it() {
    let (flights, (send, receive)) = (Flights::default(), oneshot::channel());
    let first = flights.join("key", || async { receive.await.unwrap() });
    let second = flights.join("key", || async { 0 });
    assert!(tokio::time::timeout(Duration::ZERO, first).await.is_err());
    send.send(7).unwrap();
    assert_eq!(second.await, 7);
    assert_eq!(flights.join("key", || async { 8 }).await, 8);
}

#[tokio::test]
async fn background_work_is_its_tenants() {
    let (scheduler, _) = start(LIMIT);
    let spawner = run(&scheduler, "a", async { Spawner::current() }).await.unwrap();
    assert_eq!(spawner.run(async { current_owner() }).await, Ok(Owner::new("a", "xr")));
    assert_eq!(spawner.run(endless()).await, Err(Stopped::CpuTime(LIMIT)));
}
