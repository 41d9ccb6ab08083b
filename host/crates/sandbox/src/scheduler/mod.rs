//! Runs calls on threads of its own, a slice at a time, fairly between tenants.
//!
//! A worker is the permit to use a core. Linking, compiling and evaluating are all one task, so a call
//! crosses threads at most twice, there and back.

mod alarm;
mod fair_queue;
mod tasks;
mod ticker;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use self::fair_queue::FairQueue;
pub(crate) use self::fair_queue::Tenant;
use self::tasks::{TaskId, Tasks, Turn};
use self::ticker::{Length, Ticker};
use crate::lock::lock;
use crate::meter::Meter;
use crate::work::{self, Work};
use crate::{Failure, Limit, Limits};

/// So that one slow call does not hold up its own tenant's quick ones.
const MIN_SEATS_PER_TENANT: usize = 4;

/// Moving a call to a worker costs two wake-ups and its warm caches, which only a long call is worth.
const MAX_SLICES_ON_CALLER: usize = 4;

/// Dropping it ends its threads.
pub(crate) struct Scheduler(Arc<Shared>);

/// Where a task's first slices may run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    OnWorker,
    /// On the caller's own thread, while neither that nor the scheduler has anything else to do. Most calls
    /// end there, and waking a worker and then the caller would cost more than they do.
    Anywhere,
}

struct Shared {
    state: Mutex<State>,
    ticker: Ticker,
    last_id: AtomicU64,
    max_cpu_time: Duration,
}

struct State {
    tasks: Tasks<Job>,
    /// A stack: the worker that ran last has the warmest caches.
    idle: Vec<Thread>,
    stopped: bool,
}

struct Job {
    work: Work<()>,
    waker: Waker,
    meter: Arc<Meter>,
    /// Until its first turn.
    queued_since: Option<Instant>,
    /// Sent after the last slice has been metered.
    reply: oneshot::Sender<Result<(), Failure>>,
}

impl Scheduler {
    /// `tick` must make all running guest code end its slice.
    pub fn start(limits: &Limits, tick: impl Fn() + Send + 'static) -> io::Result<Self> {
        let queue = FairQueue::new(limits.instances(), limits.workers.get().max(MIN_SEATS_PER_TENANT));
        let scheduler = Self(Arc::new(Shared {
            state: Mutex::new(State { tasks: Tasks::new(queue), idle: Vec::new(), stopped: false }),
            ticker: Ticker::new()?,
            last_id: AtomicU64::new(0),
            max_cpu_time: limits.max_cpu_time,
        }));
        let shared = scheduler.0.clone();
        thread::Builder::new().name("sandbox-ticker".to_owned()).spawn(move || shared.ticker.run(tick))?;
        for _ in 0..limits.workers.get() {
            let shared = scheduler.0.clone();
            thread::Builder::new().name("sandbox-worker".to_owned()).spawn(move || shared.work())?;
        }
        Ok(scheduler)
    }

    /// The deadline, or dropping the future, cancels the work, at the end of its slice if it is running.
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: Tenant,
        meter: Arc<Meter>,
        start: Start,
        deadline: Option<Instant>,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let (keep, value) = oneshot::channel();
        let work = Box::pin(async move { work.await.map(|value| _ = keep.send(value)) });
        let id = self.0.last_id.fetch_add(1, Ordering::Relaxed);
        let waker = Waker::from(Arc::new(TaskWaker { shared: Arc::downgrade(&self.0), id }));
        let (reply, result) = oneshot::channel();
        let job = Job { work, waker, meter, queued_since: Some(Instant::now()), reply };
        let is_left_to_caller = self.0.submit(id, tenant, job, start);
        let cancel = CancelOnDrop { shared: &self.0, id };
        if is_left_to_caller {
            self.0.help(id).await;
        }
        // A task that is already over sets no timer.
        let result = match deadline {
            Some(deadline) => timeout_at(deadline.into(), result).await.map_err(|_| Failure::Deadline)?,
            None => result.await,
        };
        std::mem::forget(cancel);
        let lost = |_| Failure::Trap("its worker ended".to_owned());
        result.map_err(lost)??;
        value.await.map_err(lost)
    }

    /// How many calls are running, and how many waiting.
    pub fn census(&self) -> (usize, usize) {
        lock(&self.0.state).tasks.census()
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.stopped = true;
        state.idle.drain(..).for_each(|worker| worker.unpark());
        self.0.ticker.stop();
    }
}

impl Shared {
    /// Gives true if no worker has been told, and the caller has to [`help`](Self::help).
    fn submit(&self, id: TaskId, tenant: Tenant, job: Job, start: Start) -> bool {
        let mut state = lock(&self.state);
        state.tasks.submit(id, tenant, job);
        let is_left_to_caller = start == Start::Anywhere && state.tasks.is_alone(id);
        if !is_left_to_caller {
            self.hand_on(state);
        }
        is_left_to_caller
    }

    /// Runs a few short slices of the task while it is alone, and leaves all else to the workers.
    async fn help(&self, id: TaskId) {
        for _ in 0..MAX_SLICES_ON_CALLER {
            // Calls that have arrived by now get in line first.
            tokio::task::yield_now().await;
            if !self.take_lone_turn(id) {
                break;
            }
        }
        self.hand_on(lock(&self.state));
    }

    /// Gives true if the task has had a turn, and wants another.
    fn take_lone_turn(&self, id: TaskId) -> bool {
        let mut state = lock(&self.state);
        let Some((id, turn)) = state.tasks.is_alone(id).then(|| state.tasks.next_turn()).flatten() else {
            return false;
        };
        drop(state);
        self.take_turn(id, turn, Length::Short, &mut CpuClock::start()).tasks.has_turn()
    }

    fn change(&self, change: impl FnOnce(&mut Tasks<Job>)) {
        let mut state = lock(&self.state);
        change(&mut state.tasks);
        self.hand_on(state);
    }

    /// Unlocks, and finds a worker for the next turn: an idle one, or else the first whose slice ends.
    fn hand_on(&self, mut state: MutexGuard<'_, State>) {
        if state.tasks.has_turn() {
            let idle = state.idle.pop();
            drop(state);
            idle.map_or_else(|| self.ticker.hurry(), |worker| worker.unpark());
        }
    }

    fn work(&self) {
        let mut clock = CpuClock::start();
        let mut state = lock(&self.state);
        while !state.stopped {
            let Some((id, turn)) = state.tasks.next_turn() else {
                state = self.rest(state);
                continue;
            };
            self.hand_on(state);
            state = self.take_turn(id, turn, Length::Long, &mut clock);
        }
    }

    fn take_turn(
        &self,
        id: TaskId,
        turn: Turn<Job>,
        length: Length,
        clock: &mut CpuClock,
    ) -> MutexGuard<'_, State> {
        let (time, rest) = match turn {
            Turn::Run(job) => self.run_slice(job, length, clock),
            Turn::Discard(job) => {
                drop(job);
                (clock.lap(), None)
            }
        };
        let mut state = lock(&self.state);
        state.tasks.end_turn(id, time, rest);
        state
    }

    fn rest<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let me = thread::current();
        state.idle.push(me.clone());
        drop(state);
        thread::park();
        let mut state = lock(&self.state);
        state.idle.retain(|worker| worker.id() != me.id());
        state
    }

    /// Gives the CPU time spent, and the job if it is not over.
    fn run_slice(&self, mut job: Job, length: Length, clock: &mut CpuClock) -> (Duration, Option<Job>) {
        let queue_time = job.queued_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        let mut context = Context::from_waker(&job.waker);
        let poll = self.ticker.while_ticking(length, || work::advance(&mut job.work, &mut context));
        let mut time = clock.lap();
        let usage = job.meter.record(|usage| {
            usage.cpu_time += time;
            usage.queue_time += queue_time;
        });
        let result = match poll {
            Poll::Ready(result) => result,
            Poll::Pending if usage.cpu_time < self.max_cpu_time => return (time, Some(job)),
            Poll::Pending => {
                drop(job.work);
                time += clock.lap();
                Err(Failure::Limit(Limit::CpuTime(self.max_cpu_time)))
            }
        };
        // The caller may have left.
        _ = job.reply.send(result);
        (time, None)
    }
}

struct TaskWaker {
    shared: Weak<Shared>,
    id: TaskId,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if let Some(shared) = self.shared.upgrade() {
            shared.change(|tasks| tasks.wake(self.id));
        }
    }
}

struct CancelOnDrop<'a> {
    shared: &'a Shared,
    id: TaskId,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.shared.change(|tasks| tasks.cancel(self.id));
        self.shared.ticker.hurry();
    }
}

/// This thread's CPU time, so that a tenant is not charged while the kernel runs something else.
struct CpuClock(Duration);

impl CpuClock {
    fn start() -> Self {
        Self(Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default())
    }

    fn lap(&mut self) -> Duration {
        let before = std::mem::replace(self, Self::start());
        self.0.saturating_sub(before.0)
    }
}

#[cfg(test)]
mod tests;
