//! The task that this thread is running, and the end of its slice.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::{Allowance, Owner, Task};

/// How long one task keeps a worker while others are waiting.
pub(crate) const SLICE: Duration = Duration::from_millis(1);

thread_local! {
    /// The task, and when its slice began.
    static CURRENT: RefCell<Option<(Arc<Task>, Instant)>> = const { RefCell::new(None) };
}

/// Sets the task whose slice begins now.
pub(crate) fn set(task: Option<Arc<Task>>) {
    CURRENT.set(task.map(|task| (task, Instant::now())));
}

pub(crate) fn task() -> Option<Arc<Task>> {
    CURRENT.with_borrow(|current| current.as_ref().map(|(task, _)| task.clone()))
}

/// Who pays for the running code.
pub fn current_owner() -> Owner {
    task().map(|task| task.owner.clone()).unwrap_or_default()
}

/// Applies to the running task, and to the time that it has used so far. Only the first call counts.
pub fn set_allowance(allowance: Allowance) {
    if let Some(task) = task() {
        _ = task.allowance.set(allowance);
    }
}

/// Yields if the slice is over. Every host loop whose length a tenant decides must call it.
pub async fn checkpoint() {
    if CURRENT.with_borrow(|current| current.as_ref().is_some_and(|(_, began)| began.elapsed() >= SLICE)) {
        yield_now().await;
    }
}

/// Ends the slice.
pub async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
