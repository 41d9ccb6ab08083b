//! Which thread runs which slice.

use super::*;
use crate::work::end_slice;

/// For each of two slices, whether a worker ran it.
async fn ran_on_workers(scheduler: &Scheduler, start: Start) -> [bool; 2] {
    let is_on_worker = || thread::current().name() == Some("sandbox-worker");
    let work = async move {
        let first = is_on_worker();
        end_slice().await;
        Ok([first, is_on_worker()])
    };
    scheduler.run("tenant".into(), Arc::new(Meter::new(0)), start, None, work).await.unwrap()
}

/// Its workers are all at rest, so that none finds a task of which it was not told.
fn idle_scheduler() -> Scheduler {
    let limits = Limits::default();
    let scheduler = Scheduler::start(&limits, || {}).unwrap();
    while lock(&scheduler.0.state).idle.len() < limits.workers.get() {
        thread::yield_now();
    }
    scheduler
}

#[tokio::test]
async fn a_lone_call_takes_one_slice_of_its_callers_thread() {
    assert_eq!(ran_on_workers(&idle_scheduler(), Start::Anywhere).await, [false, true]);
    assert_eq!(ran_on_workers(&idle_scheduler(), Start::OnWorker).await, [true, true]);
}

#[tokio::test]
async fn calls_that_arrive_together_leave_their_callers_thread_alone() {
    let scheduler = idle_scheduler();
    let call = || ran_on_workers(&scheduler, Start::Anywhere);
    assert_eq!(tokio::join!(call(), call()), ([true; 2], [true; 2]));
}
