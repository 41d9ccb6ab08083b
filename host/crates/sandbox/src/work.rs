//! Work that a worker does a slice at a time.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crate::Failure;

/// How long one call keeps a worker while others are waiting.
pub(crate) const SLICE: Duration = Duration::from_millis(1);

/// Each poll is one slice: guest code returns `Pending` at every tick, and host code by [`Pace`].
pub(crate) type Work<T> = Pin<Box<dyn Future<Output = Result<T, Failure>> + Send>>;

/// A panic ends this work alone.
pub(crate) fn advance<T>(work: &mut Work<T>, context: &mut Context<'_>) -> Poll<Result<T, Failure>> {
    panic::catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)))
        .unwrap_or_else(|_| Poll::Ready(Err(Failure::Trap("the host panicked".to_owned()))))
}

/// Cuts a host loop whose length a tenant decides into slices, as the ticker does for guest code.
pub(crate) struct Pace(Instant);

impl Pace {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub async fn step(&mut self) {
        if self.0.elapsed() >= SLICE {
            end_slice().await;
            self.0 = Instant::now();
        }
    }
}

pub(crate) async fn end_slice() {
    let mut ended = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut ended, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
