//! Runs steps that cannot yield, such as applying an output, without holding up a worker for long.

use std::num::NonZeroUsize;
use std::sync::Arc;

use fkw_scheduler::blocking;
use tokio::sync::Semaphore;

/// A step of this size takes a few milliseconds at worst.
const MAX_INLINE_SIZE: usize = 256 << 10;

/// A large step gets a thread, and is charged to its task when it ends. There is one for each worker.
pub(crate) struct Offload(Arc<Semaphore>);

impl Offload {
    pub fn new(workers: NonZeroUsize) -> Self {
        Self(Arc::new(Semaphore::new(workers.get())))
    }

    /// `size` stands for the step's cost, in bytes of output.
    pub async fn run<T: Send + 'static>(&self, size: usize, step: impl FnOnce() -> T + Send + 'static) -> T {
        if size <= MAX_INLINE_SIZE {
            return step();
        }
        let permit = self.0.clone().acquire_owned().await;
        let running = blocking(move |_| {
            let _permit = permit;
            step()
        });
        running.await.expect("the system has no thread to spare")
    }
}
