//! Background work, charged to the tenant whose call caused it.

use std::sync::Weak;

use tokio::runtime::Handle;

use crate::history::Forecast;
use crate::scheduler::Shared;
use crate::{Owner, Stopped, Task, current};

/// Starts tasks for one owner, also after that owner's call has ended.
#[derive(Clone)]
pub struct Spawner {
    scheduler: Weak<Shared>,
    owner: Owner,
}

impl Spawner {
    /// For the owner of the running task.
    pub fn current() -> Self {
        let (scheduler, owner) =
            current::task().map(|task| (task.scheduler.clone(), task.owner.clone())).unwrap_or_default();
        Self { scheduler, owner }
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Runs `work` as a new task, with a CPU limit of its own. With no scheduler, it runs in place.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Stopped> {
        let Some(scheduler) = self.scheduler.upgrade() else { return Ok(work.await) };
        scheduler.run(Task::new(self.owner.clone(), self.scheduler.clone(), Forecast::default()), work).await
    }

    /// Like [`run`](Self::run), but nobody waits for it. The caller must bound how many there are.
    pub fn spawn(self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { self.run(work).await });
        }
    }
}
