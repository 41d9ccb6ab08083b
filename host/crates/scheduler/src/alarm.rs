//! An alarm that one thread waits for, and any other sets.

#[cfg(not(target_os = "linux"))]
pub(crate) use portable::Alarm;
#[cfg(target_os = "linux")]
pub(crate) use timer::Alarm;

/// Setting and clearing it wakes nobody, so a slice that ends in time costs two system calls.
#[cfg(target_os = "linux")]
mod timer {
    use std::io;
    use std::os::fd::OwnedFd;
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };

    pub struct Alarm(OwnedFd);

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            Ok(Self(timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?))
        }

        /// It will ring after `delay`, which is not zero, or else not at all.
        pub fn set(&self, delay: Option<Duration>) {
            let it_value = delay.and_then(|delay| delay.try_into().ok()).unwrap_or_default();
            let time = Itimerspec { it_interval: Timespec::default(), it_value };
            timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &time)
                .expect("the timer is open and the time is valid");
        }

        /// It may also end early.
        pub fn wait(&self) {
            _ = rustix::io::read(&self.0, &mut [0; size_of::<u64>()]);
        }
    }
}

#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use std::io;
    use std::sync::{Condvar, Mutex, PoisonError};
    use std::time::{Duration, Instant};

    use crate::lock::lock;

    #[derive(Default)]
    pub struct Alarm {
        due: Mutex<Option<Instant>>,
        changed: Condvar,
    }

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            Ok(Self::default())
        }

        pub fn set(&self, delay: Option<Duration>) {
            *lock(&self.due) = delay.map(|delay| Instant::now() + delay);
            self.changed.notify_one();
        }

        pub fn wait(&self) {
            let mut due = lock(&self.due);
            while due.take_if(|due| *due <= Instant::now()).is_none() {
                let left = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
                due = self.changed.wait_timeout(due, left).unwrap_or_else(PoisonError::into_inner).0;
            }
        }
    }
}

#[test]
fn the_last_setting_is_the_one_that_rings() {
    use std::time::{Duration, Instant};

    macro_rules! check {
        ($alarm:expr) => {
            let (alarm, start, delay) = ($alarm.unwrap(), Instant::now(), Duration::from_millis(20));
            for setting in [Some(Duration::from_secs(3600)), Some(Duration::from_nanos(1)), None] {
                alarm.set(setting);
            }
            std::thread::scope(|scope| {
                scope.spawn(|| alarm.set(Some(delay)));
                alarm.wait();
                assert!(start.elapsed() >= delay);
            });
        };
    }
    check!(Alarm::new());
    check!(portable::Alarm::new());
}
