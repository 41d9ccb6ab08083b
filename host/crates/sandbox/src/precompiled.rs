//! The machine code that is embedded in the binary.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::mm::{MprotectFlags, mprotect};
use wasmtime::component::Component;
use wasmtime::{Config, CustomCodeMemory, Engine, Result};

/// What this crate's build script compiled. Nothing else can be loaded.
#[derive(Clone, Copy)]
pub struct Precompiled(&'static Embedded<[u8]>);

/// Aligned for the largest page size, so that the code inside begins on a page.
#[cfg_attr(target_os = "linux", repr(C, align(65536)))]
struct Embedded<T: ?Sized>(T);

macro_rules! embed {
    ($name:literal) => {
        Self(&Embedded(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm"))))
    };
}

/// Wasmtime finds a trap's module by its address, so only one engine can run code where it lies.
static LOADED_IN_PLACE: AtomicBool = AtomicBool::new(false);

impl Precompiled {
    pub const EVALUATOR: Self = embed!("kcl-component");
    #[cfg(feature = "stand-in")]
    pub const STAND_IN: Self = embed!("fkw-stand-in");

    /// Runs the code from the binary's own pages where it can. Then only what is used is ever read,
    /// and a copy's 20 MiB and several milliseconds are saved.
    pub(crate) fn load(self, config: &Config) -> Result<Component> {
        if cfg!(target_os = "linux")
            && !LOADED_IN_PLACE.swap(true, Ordering::Relaxed)
            && let Ok(component) = self.load_in_place(config.clone())
        {
            return Ok(component);
        }
        let engine = Engine::new(config)?;
        #[expect(unsafe_code)]
        // SAFETY: Wasmtime's own compiler wrote the bytes during the build. Loading them saves
        // shipping a compiler, and seconds at every start.
        unsafe {
            Component::deserialize(&engine, &self.0.0)
        }
    }

    fn load_in_place(self, mut config: Config) -> Result<Component> {
        let engine = Engine::new(config.with_custom_code_memory(Some(Arc::new(InPlace))))?;
        #[expect(unsafe_code)]
        // SAFETY: as in `load`. The bytes are static, and nothing can write to them.
        unsafe {
            Component::deserialize_raw(&engine, NonNull::from(&self.0.0))
        }
    }
}

struct InPlace;

impl CustomCodeMemory for InPlace {
    fn required_alignment(&self) -> usize {
        // Wasmtime would panic at a misaligned section. `mprotect` refuses it, and the code is copied.
        1
    }

    fn publish_executable(&self, code: *const u8, length: usize) -> Result<()> {
        #[expect(unsafe_code)]
        // SAFETY: the pages are read-only data of this binary. They stay readable and unwritable.
        unsafe {
            Ok(mprotect(code.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC)?)
        }
    }

    fn unpublish_executable(&self, _code: *const u8, _length: usize) -> Result<()> {
        Ok(())
    }
}
