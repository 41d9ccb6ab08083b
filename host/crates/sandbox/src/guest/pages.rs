//! Gives back the pages of an instance that was stopped.
//!
//! A slot keeps the pages that were written in it, and zeroes them after every later call. That suits
//! a program that will run again, but a runaway would leave megabytes for its neighbours to pay for.

#![expect(unsafe_code, reason = "Wasmtime shows a component's memory only to a value that is copied into it")]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use wasmtime::Result;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LowerContext};
use wasmtime::component::{ComponentType, Lower};

/// One instance's linear memory. Dropping it gives the pages back.
pub(super) struct Pages {
    /// Null until the argument has been passed.
    start: AtomicPtr<u8>,
    length: usize,
}

/// An export's argument, which notes where the memory is as it is copied there.
pub(super) struct Noting<'a, A>(pub &'a A, pub &'a Pages);

impl Pages {
    /// # Safety
    /// It serves one call, and is dropped after that call's future and before its store. `length` is
    /// at most the 4 GiB that are reserved for each memory.
    pub unsafe fn new(length: usize) -> Self {
        Self { start: AtomicPtr::default(), length }
    }

    /// Leaves them warm for the next instance.
    pub fn keep(self) {
        std::mem::forget(self);
    }

    fn note<T>(&self, context: &mut LowerContext<'_, T>) {
        self.start.store(context.as_slice_mut().as_mut_ptr(), Relaxed);
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if let start = *self.start.get_mut()
            && !start.is_null()
        {
            // SAFETY: the store still owns the range, and nothing will read it again. The pages go back
            // to their first contents, as when Wasmtime does this itself. If it fails, Wasmtime zeroes them.
            _ = unsafe { rustix::mm::madvise(start.cast(), self.length, rustix::mm::Advice::LinuxDontNeed) };
        }
    }
}

// SAFETY: its type and layout are those of `A`.
unsafe impl<A: ComponentType> ComponentType for Noting<'_, A> {
    type Lower = A::Lower;

    const ABI: CanonicalAbiInfo = A::ABI;

    fn typecheck(wanted: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
        A::typecheck(wanted, types)
    }
}

// SAFETY: `A` does all the writing.
unsafe impl<A: Lower> Lower for Noting<'_, A> {
    fn linear_lower_to_flat<T>(
        &self,
        context: &mut LowerContext<'_, T>,
        wanted: InterfaceType,
        destination: &mut MaybeUninit<A::Lower>,
    ) -> Result<()> {
        self.1.note(context);
        self.0.linear_lower_to_flat(context, wanted, destination)
    }

    fn linear_lower_to_memory<T>(
        &self,
        context: &mut LowerContext<'_, T>,
        wanted: InterfaceType,
        offset: usize,
    ) -> Result<()> {
        self.1.note(context);
        self.0.linear_lower_to_memory(context, wanted, offset)
    }
}
