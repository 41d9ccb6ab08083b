//! `memcmp` a word at a time. The toolchain's own takes a byte at a time.

#![expect(unsafe_code, reason = "the compiler calls this with raw addresses for every comparison of texts")]

const WORD: usize = size_of::<u64>();

/// # Safety
/// Both ranges are valid.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    let mut same = 0;
    // SAFETY: each read ends within `length`.
    unsafe {
        let word = |start: *const u8, offset| start.add(offset).cast::<u64>().read_unaligned();
        while length - same >= WORD && word(left, same) == word(right, same) {
            same += WORD;
        }
        while same < length && left.add(same).read() == right.add(same).read() {
            same += 1;
        }
        if same == length { 0 } else { i32::from(left.add(same).read()) - i32::from(right.add(same).read()) }
    }
}
