//! Keeps reading, unpacking and parsing off the threads that serve requests.

use tokio::runtime::Handle;

use crate::error::{Error, Result};

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    blocking_on(&Handle::current(), work).await
}

pub(crate) async fn blocking_on<T: Send + 'static>(
    runtime: &Handle,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // A decoder that panics on a hostile archive costs that source alone.
    let outcome = runtime.spawn_blocking(work).await;
    outcome.unwrap_or_else(|_| Err(Error::unavailable("reading it stopped unexpectedly")))
}
