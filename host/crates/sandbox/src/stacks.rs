//! Counts the memory that an instance touches without growing: its two stacks.
//!
//! They take 40 MiB of address space, of which most programs touch a few pages. So they are counted by the
//! page faults of each slice, and reserved before the next.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::ready;

use fkw_scheduler::{Reservation, TooLarge};

use crate::runtime::WASM_STACK;

/// The native stack, and the one in linear memory.
const STACKS: usize = WASM_STACK + 8 * crate::MIB;

/// Runs `call`. `covered` is how much of the instance's memory is reserved elsewhere.
pub(crate) async fn reserving<T>(
    mut reservation: Reservation,
    covered: &AtomicUsize,
    page_size: usize,
    call: impl Future<Output = T>,
) -> Result<T, TooLarge> {
    let (mut call, mut touched) = (pin!(call), 0_usize);
    std::future::poll_fn(|context| {
        let size = touched.saturating_sub(covered.load(Ordering::Relaxed)).min(STACKS);
        ready!(reservation.poll_resize(context, size))?;
        let before = page_faults();
        let poll = call.as_mut().poll(context);
        if poll.is_pending() {
            let slice =
                page_faults().zip(before).map(|(after, before)| after.wrapping_sub(before) * page_size);
            touched = touched.saturating_add(slice.unwrap_or(usize::MAX));
        }
        poll.map(Ok)
    })
    .await
}

/// Of this thread, since it started.
#[cfg(target_os = "linux")]
fn page_faults() -> Option<usize> {
    use nix::sys::resource::{UsageWho, getrusage};

    let faults = getrusage(UsageWho::RUSAGE_THREAD).ok()?.minor_page_faults();
    Some(faults as usize)
}

#[cfg(not(target_os = "linux"))]
fn page_faults() -> Option<usize> {
    None
}
