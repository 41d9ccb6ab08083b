//! The life of a task: in line, on a worker, asleep, or cancelled.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::Owner;
use crate::fair_queue::{Queue, RunQueue};
use crate::task::TaskId;

/// Holds each task's job `J` whenever no worker does.
pub(crate) struct Tasks<J> {
    entries: HashMap<TaskId, Entry<J>>,
    queue: RunQueue,
    /// Cancelled and preempted tasks. They go before all others, because their turn frees memory.
    urgent: VecDeque<TaskId>,
}

struct Entry<J> {
    owner: Owner,
    job: Option<J>,
    state: State,
}

/// For a task on a worker, what it will be when its slice ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Asleep,
    InLine,
    Urgent,
    Cancelled,
}

pub(crate) enum Turn<J> {
    Run(J),
    /// Tearing an instance down takes time too, so a worker does it.
    Discard(J),
}

impl<J> Tasks<J> {
    pub fn new() -> Self {
        Self { entries: HashMap::new(), queue: RunQueue::default(), urgent: VecDeque::new() }
    }

    pub fn submit(&mut self, id: TaskId, owner: Owner, job: J) {
        self.entries.insert(id, Entry { owner, job: Some(job), state: State::Asleep });
        self.wake(id);
    }

    pub fn wake(&mut self, id: TaskId) {
        self.raise(id, State::InLine);
    }

    pub fn wake_first(&mut self, id: TaskId) {
        self.raise(id, State::Urgent);
    }

    pub fn cancel(&mut self, id: TaskId) {
        self.raise(id, State::Cancelled);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn has_turn(&self) -> bool {
        !self.urgent.is_empty() || !self.queue.is_empty()
    }

    pub fn next_turn(&mut self) -> Option<(TaskId, Turn<J>)> {
        let id = self.urgent.pop_front().or_else(|| self.queue.pop())?;
        let entry = self.entries.get_mut(&id)?;
        let job = entry.job.take()?;
        match std::mem::replace(&mut entry.state, State::Asleep) {
            State::Cancelled => Some((id, Turn::Discard(job))),
            _ => Some((id, Turn::Run(job))),
        }
    }

    /// `job` is what is left to do. With none, the task is over.
    pub fn end_turn(&mut self, id: TaskId, time: Duration, job: Option<J>) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        self.queue.charge(&[&entry.owner.tenant, &entry.owner.xr], time);
        if job.is_some() {
            entry.job = job;
            let next = std::mem::replace(&mut entry.state, State::Asleep);
            self.raise(id, next);
        } else {
            self.entries.remove(&id);
        }
    }

    fn raise(&mut self, id: TaskId, state: State) {
        let Some(entry) = self.entries.get_mut(&id).filter(|entry| entry.state < state) else { return };
        let before = std::mem::replace(&mut entry.state, state);
        if entry.job.is_none() || before == State::Urgent {
            return;
        }
        let path = [&entry.owner.tenant, &entry.owner.xr];
        if before == State::InLine {
            self.queue.remove(&path, id);
        }
        if state == State::InLine { self.queue.push(&path, id) } else { self.urgent.push_back(id) }
    }
}
