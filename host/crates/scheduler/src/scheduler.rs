//! Runs tasks on threads of its own, a slice at a time. A worker is the permit to use a core.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use crate::cpu_clock::CpuClock;
use crate::history::{Forecast, History};
use crate::task::TaskId;
use crate::tasks::{Tasks, Turn};
use crate::ticker::Ticker;
use crate::{Owner, Task, current, lock};

/// Dropping it ends its threads.
pub struct Scheduler(Arc<Shared>);

pub struct SchedulerOptions {
    pub workers: NonZeroUsize,
    /// The CPU time of one task. Waiting does not count, nor do attempts that were preempted.
    pub max_cpu_time: Duration,
    /// Must make all running guest code end its slice.
    pub tick: Box<dyn Fn() + Send>,
    /// Is told of every slice.
    pub on_cpu_time: Box<CpuObserver>,
}

type CpuObserver = dyn Fn(&Owner, Duration) + Send + Sync;

/// Why a task did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// It passed this limit.
    CpuTime(Duration),
    Deadline,
    Panicked,
}

pub(crate) struct Shared {
    state: Mutex<State>,
    history: Mutex<History>,
    ticker: Ticker,
    max_cpu_time: Duration,
    on_cpu_time: Box<CpuObserver>,
}

struct State {
    tasks: Tasks<Job>,
    /// A stack: the worker that ran last has the warmest caches.
    idle: Vec<Thread>,
    stopped: bool,
}

pub(crate) struct Job {
    work: Pin<Box<dyn Future<Output = ()> + Send>>,
    task: Arc<Task>,
    /// The caller's runtime, which drives the task's sockets and timers.
    runtime: Handle,
    /// Until its first turn.
    queued_since: Option<Instant>,
    /// Sent after the last slice has been charged.
    reply: oneshot::Sender<Result<(), Stopped>>,
}

impl Scheduler {
    pub fn start(
        SchedulerOptions { workers, max_cpu_time, tick, on_cpu_time }: SchedulerOptions,
    ) -> io::Result<Self> {
        let scheduler = Self(Arc::new(Shared {
            state: Mutex::new(State { tasks: Tasks::new(), idle: Vec::new(), stopped: false }),
            history: Mutex::new(History::new()),
            ticker: Ticker::new()?,
            max_cpu_time,
            on_cpu_time,
        }));
        let shared = scheduler.0.clone();
        thread::Builder::new().name("ticker".to_owned()).spawn(move || shared.ticker.run(tick))?;
        for _ in 0..workers.get() {
            let shared = scheduler.0.clone();
            thread::Builder::new().name("worker".to_owned()).spawn(move || shared.work())?;
        }
        Ok(scheduler)
    }

    /// A task for one call of [`run`](Self::run).
    pub fn task(&self, owner: Owner) -> Arc<Task> {
        let forecast = lock(&self.0.history).forecast(&owner);
        Task::new(owner, Arc::downgrade(&self.0), forecast)
    }

    /// The deadline, or dropping the future, cancels the work, at the end of its slice if it is running.
    pub async fn run<T: Send + 'static>(
        &self,
        task: &Arc<Task>,
        deadline: Option<Instant>,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Stopped> {
        let _record = RecordOnDrop(&self.0, task);
        let running = self.0.run(task.clone(), work);
        match deadline {
            Some(deadline) => timeout_at(deadline.into(), running).await.unwrap_or(Err(Stopped::Deadline)),
            None => running.await,
        }
    }

    /// Says that a task which has just run passed no limit. Its XR's next call is then taken to be like it.
    pub fn set_precedent(&self, task: &Task) {
        lock(&self.0.history).set_precedent(&task.owner);
    }

    /// Runs work that is no call of its own, and so says nothing about what the XR's next call will cost.
    pub async fn run_aside<T: Send + 'static>(
        &self,
        owner: Owner,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Stopped> {
        self.0.run(Task::new(owner, Arc::downgrade(&self.0), Forecast::default()), work).await
    }

    /// How many tasks have not ended.
    pub fn tasks(&self) -> usize {
        lock(&self.0.state).tasks.len()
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
    pub fn run<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        task: Arc<Task>,
        work: F,
    ) -> impl Future<Output = Result<T, Stopped>> + use<'_, T, F> {
        let ((keep, value), (reply, result)) = (oneshot::channel(), oneshot::channel());
        let work = Box::pin(async move { _ = keep.send(work.await) });
        let (id, owner) = (task.id, task.owner.clone());
        let job = Job { work, task, runtime: Handle::current(), queued_since: Some(Instant::now()), reply };
        self.change(|tasks| tasks.submit(id, owner, job));
        let cancel = CancelOnDrop(self, id);
        async move {
            let result = result.await;
            std::mem::forget(cancel);
            result.unwrap_or(Err(Stopped::Panicked))?;
            value.await.map_err(|_| Stopped::Panicked)
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut Tasks<Job>)) {
        let mut state = lock(&self.state);
        change(&mut state.tasks);
        self.wake_worker(state);
    }

    /// Unlocks, and finds a worker for the next turn: an idle one, or else the first whose slice ends.
    fn wake_worker(&self, mut state: MutexGuard<'_, State>) {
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
                state = self.park(state);
                continue;
            };
            self.wake_worker(state);
            let (time, rest) = self.take_turn(turn, &mut clock);
            state = lock(&self.state);
            state.tasks.end_turn(id, time, rest);
        }
    }

    fn park<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let me = thread::current();
        state.idle.push(me.clone());
        drop(state);
        thread::park();
        let mut state = lock(&self.state);
        state.idle.retain(|worker| worker.id() != me.id());
        state
    }

    /// Returns the CPU time spent, divided by the weight, and the job if it is not over.
    fn take_turn(&self, turn: Turn<Job>, clock: &mut CpuClock) -> (Duration, Option<Job>) {
        let (Turn::Run(job) | Turn::Discard(job)) = &turn;
        let (task, runtime) = (job.task.clone(), job.runtime.clone());
        let _entered = runtime.enter();
        current::set(Some(task.clone()));
        let (job, result) = match turn {
            Turn::Run(job) => self.run_slice(job),
            Turn::Discard(job) => (job, Poll::Ready(Err(Stopped::Deadline))),
        };
        let mut charge = || {
            current::set(None);
            let time = task.charge(clock.lap());
            (self.on_cpu_time)(&task.owner, time);
            task.allowance.get().and_then(|it| it.weight).map_or(time, |weight| time / weight.get())
        };
        let Poll::Ready(result) = result else { return (charge(), Some(job)) };
        task.end();
        _ = panic::catch_unwind(AssertUnwindSafe(|| drop(job.work)));
        let time = charge();
        // The caller may have left.
        _ = job.reply.send(result);
        (time, None)
    }

    /// A panic ends this task alone.
    fn run_slice(&self, mut job: Job) -> (Job, Poll<Result<(), Stopped>>) {
        let max_cpu_time =
            job.task.allowance.get().and_then(|it| it.max_cpu_time).unwrap_or(self.max_cpu_time);
        if job.task.counted_time() >= max_cpu_time {
            return (job, Poll::Ready(Err(Stopped::CpuTime(max_cpu_time))));
        }
        if let Some(since) = job.queued_since.take() {
            job.task.add_queue_time(since.elapsed());
        }
        let waker = Waker::from(job.task.clone());
        let poll = AssertUnwindSafe(|| job.work.as_mut().poll(&mut Context::from_waker(&waker)));
        let result = self.ticker.while_ticking(|| panic::catch_unwind(poll));
        (job, result.map_or(Poll::Ready(Err(Stopped::Panicked)), |poll| poll.map(Ok)))
    }
}

struct CancelOnDrop<'a>(&'a Shared, TaskId);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.change(|tasks| tasks.cancel(self.1));
        self.0.ticker.hurry();
    }
}

/// A call whose caller gave up counts too.
struct RecordOnDrop<'a>(&'a Shared, &'a Task);

impl Drop for RecordOnDrop<'_> {
    fn drop(&mut self) {
        lock(&self.0.history).record(&self.1.owner, self.1.furthest_time());
    }
}
