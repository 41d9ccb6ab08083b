//! Shares CPU time and memory fairly between tenants.
//!
//! All that is done for a request is one [`Task`] on the [`Scheduler`]'s workers. A task runs a slice at a
//! time: guest code yields at each tick, host code at a [`checkpoint`], and a synchronous decoder through
//! [`blocking`]. It reserves memory from the [`Budget`] before it uses it.
//!
//! Outside a task everything here still works, with no turns and for [`Owner::default`].

mod alarm;
mod blocking;
mod budget;
mod cpu_clock;
mod current;
mod fair_queue;
mod flight;
mod history;
mod lock;
mod quota;
mod scheduler;
mod spawner;
mod task;
mod tasks;
mod ticker;

pub use blocking::{Turns, blocking};
pub use budget::{Budget, BudgetUsage, Capacity, Lease, Reservation, Slot, Slots, TooLarge};
pub use current::{checkpoint, current_owner, set_allowance, yield_now};
pub use flight::Flights;
pub use lock::lock;
pub use quota::{Permit, Quota};
pub use scheduler::{Scheduler, SchedulerOptions, Stopped};
pub use spawner::Spawner;
pub use task::{Allowance, Owner, Task};
