//! The reader of git packs, its deltas and the checkout.
#![no_main]

use fkw_fetch::fuzzing::read_pack;
use kcl_fuzz::sources::{LIMITS, check, mend_pack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(read_pack(bytes, LIMITS));
    check(read_pack(&mend_pack(bytes), LIMITS));
});
