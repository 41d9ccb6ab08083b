//! Which thread runs which slice.

use super::*;
use crate::work::end_slice;

/// How many of a long task's slices ran on the caller's thread. `meanwhile` runs before each one ends.
async fn slices_on_caller(
    scheduler: &Scheduler,
    start: Start,
    meanwhile: impl Fn() + Send + 'static,
) -> usize {
    let work = async move {
        let mut count = 0;
        for _ in 0..2 * MAX_SLICES_ON_CALLER {
            count += usize::from(thread::current().name() != Some("sandbox-worker"));
            meanwhile();
            end_slice().await;
        }
        Ok(count)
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
async fn a_lone_call_takes_a_few_slices_of_its_callers_thread() {
    assert_eq!(slices_on_caller(&idle_scheduler(), Start::Anywhere, || {}).await, MAX_SLICES_ON_CALLER);
    assert_eq!(slices_on_caller(&idle_scheduler(), Start::OnWorker, || {}).await, 0);
}

#[tokio::test]
async fn calls_that_arrive_together_leave_their_callers_thread_alone() {
    let scheduler = idle_scheduler();
    let call = || slices_on_caller(&scheduler, Start::Anywhere, || {});
    assert_eq!(tokio::join!(call(), call()), (0, 0));
}

#[tokio::test]
async fn a_call_that_arrives_later_takes_the_thread_back_after_one_slice() {
    let (scheduler, began) = (idle_scheduler(), Arc::new(tokio::sync::Notify::new()));
    let later = async {
        began.notified().await;
        let endless = std::future::pending::<Result<(), Failure>>();
        scheduler.run("other".into(), Arc::new(Meter::new(0)), Start::Anywhere, None, endless).await
    };
    let announcer = began.clone();
    tokio::select! {
        biased;
        ended = later => panic!("{ended:?}"),
        count = slices_on_caller(&scheduler, Start::Anywhere, move || announcer.notify_one()) => assert_eq!(count, 1),
    }
}
