//! The engine, its pool of instances, and the component linked once for all calls.

use wasmtime::component::{InstancePre, Linker};
use wasmtime::{Config, Enabled, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::Limits;
use crate::imports;
use crate::limits::{KIB, MIB, WARM_MEMORY};
use crate::precompiled::Precompiled;
use crate::state::State;

/// Room for the deepest recursion that the evaluator allows. Only what is touched costs memory.
pub(crate) const WASM_STACK: usize = 32 * MIB;

/// The imports run on the same stack, above the guest's frames.
const IMPORT_STACK: usize = 512 * KIB;

const RESIDENT_STACK: usize = 32 * KIB;

pub(crate) const MAX_TABLE_ELEMENTS: usize = 20_000;

/// A component is its guest module and two small ones that wire up the imports.
const MODULES_PER_COMPONENT: u32 = 3;
const TABLES_PER_COMPONENT: u32 = 2;

const SEAL_ATTEMPTS: usize = 4;

/// Opens all that Wasmtime needs of the system, so the process can be confined afterwards.
pub(crate) fn load(precompiled: Precompiled, limits: &Limits) -> wasmtime::Result<InstancePre<State>> {
    // Where the kernel hands out huge pages unasked, a call that touches one byte has 2 MiB zeroed.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    // The pool reserves address space that a small machine, or a `ulimit -v`, may not give.
    let pooled = config(pool(u32::try_from(limits.instances())?).into());
    let component = precompiled
        .load(&pooled)
        .or_else(|_| precompiled.load(&config(InstanceAllocationStrategy::OnDemand)))?;
    // Linux now and then refuses to seal the image's memory file, and each attempt makes a new one.
    first_success(SEAL_ATTEMPTS, || component.initialize_copy_on_write_image())?;
    let mut linker = Linker::new(component.engine());
    imports::add_to_linker(&mut linker)?;
    linker.instantiate_pre(&component)
}

fn first_success<E>(attempts: usize, mut attempt: impl FnMut() -> Result<(), E>) -> Result<(), E> {
    (1..attempts).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}

fn config(allocation: InstanceAllocationStrategy) -> Config {
    let mut config = fkw_engine::config();
    config.max_wasm_stack(WASM_STACK).async_stack_size(WASM_STACK + IMPORT_STACK);
    config.async_stack_zeroing(true).allocation_strategy(allocation);
    config
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots).total_memories(slots).total_stacks(slots);
    pool.total_core_instances(slots * MODULES_PER_COMPONENT).total_tables(slots * TABLES_PER_COMPONENT);
    pool.table_elements(MAX_TABLE_ELEMENTS).table_keep_resident(MAX_TABLE_ELEMENTS * size_of::<usize>());
    pool.async_stack_keep_resident(RESIDENT_STACK);
    // Without the scan for used pages, all the resident ones are zeroed, which is four times slower.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes).linear_memory_keep_resident(WARM_MEMORY);
    }
    pool
}

#[test]
fn attempts_end_at_the_first_success_or_give_the_last_failure() {
    for (failures, expected) in [(0, (Ok(()), 1)), (3, (Ok(()), 4)), (9, (Err(4), 4))] {
        let mut made = 0;
        let outcome = first_success(4, || {
            made += 1;
            if made <= failures { Err(made) } else { Ok(()) }
        });
        assert_eq!((outcome, made), expected);
    }
}
