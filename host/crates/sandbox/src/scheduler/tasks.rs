//! The life of a task: in line, on a worker, asleep, or cancelled.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::fair_queue::{FairQueue, Tenant};

pub(super) type TaskId = u64;

/// Holds each task's job `J` whenever no worker does.
pub(super) struct Tasks<J> {
    tasks: HashMap<TaskId, Task<J>>,
    queue: FairQueue<TaskId>,
    /// These go before all others, because ending them frees memory.
    cancelled: VecDeque<TaskId>,
    seated: usize,
}

struct Task<J> {
    tenant: Tenant,
    job: Option<J>,
    seated: bool,
    /// It is in line, or will be when its slice ends.
    awake: bool,
    cancelled: bool,
}

pub(super) enum Turn<J> {
    Run(J),
    /// Tearing an instance down takes time too, so a worker does it.
    Discard(J),
}

impl<J> Tasks<J> {
    pub fn new(queue: FairQueue<TaskId>) -> Self {
        Self { tasks: HashMap::new(), queue, cancelled: VecDeque::new(), seated: 0 }
    }

    pub fn submit(&mut self, id: TaskId, tenant: Tenant, job: J) {
        self.queue.submit(&tenant, id);
        self.tasks.insert(id, Task { tenant, job: Some(job), seated: false, awake: true, cancelled: false });
    }

    pub fn wake(&mut self, id: TaskId) {
        if let Some(task) = self.tasks.get_mut(&id).filter(|task| !task.awake && !task.cancelled) {
            task.awake = true;
            if task.job.is_some() {
                self.queue.resume(&task.tenant, id);
            }
        }
    }

    pub fn cancel(&mut self, id: TaskId) {
        if let Some(task) = self.tasks.get_mut(&id).filter(|task| !task.cancelled) {
            task.cancelled = true;
            if task.job.is_some() {
                self.queue.withdraw(&task.tenant, &id);
                self.cancelled.push_back(id);
            }
        }
    }

    /// Whether there is this task, and no other.
    pub fn is_alone(&self, id: TaskId) -> bool {
        self.tasks.len() == 1 && self.tasks.contains_key(&id)
    }

    pub fn has_turn(&self) -> bool {
        !self.cancelled.is_empty() || self.queue.has_turn()
    }

    pub fn next_turn(&mut self) -> Option<(TaskId, Turn<J>)> {
        let id = self.cancelled.pop_front().or_else(|| self.queue.next())?;
        let task = self.tasks.get_mut(&id)?;
        let job = task.job.take()?;
        if task.cancelled {
            return Some((id, Turn::Discard(job)));
        }
        self.seated += usize::from(!task.seated);
        (task.seated, task.awake) = (true, false);
        Some((id, Turn::Run(job)))
    }

    /// `job` is what is left to do. With none, the task is over.
    pub fn end_turn(&mut self, id: TaskId, time: Duration, job: Option<J>) {
        let Some(task) = self.tasks.get_mut(&id) else { return };
        self.queue.charge(&task.tenant, time);
        task.job = job;
        if task.job.is_none() {
            if task.seated {
                self.seated -= 1;
                self.queue.release(&task.tenant);
            }
            self.tasks.remove(&id);
        } else if task.cancelled {
            self.cancelled.push_back(id);
        } else if task.awake {
            self.queue.resume(&task.tenant, id);
        }
    }

    /// How many tasks have a seat, and how many wait for one.
    pub fn census(&self) -> (usize, usize) {
        (self.seated, self.tasks.len() - self.seated)
    }
}
