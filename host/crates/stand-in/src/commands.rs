//! What a line can make the stand-in do.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::bindings::function_kcl::evaluator::call::{self, Entry, OptionValue};
use crate::bindings::function_kcl::evaluator::types::{DiagnosticKind, Note, Place};
use crate::bindings::wasi::clocks::wall_clock;
use crate::bindings::wasi::random::random;
use crate::bindings::{Diagnostic, Outcome};
use crate::text;

const MIB: usize = 1 << 20;

/// Would pass 1 if an instance, or its memory, were used twice.
static COUNTER: AtomicU32 = AtomicU32::new(0);

pub fn run(line: &str, place: Place, outcome: &mut Outcome) -> Result<(), Diagnostic> {
    let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
    let numbers: Vec<u32> = argument.split(' ').filter_map(|word| word.parse().ok()).collect();
    let size = numbers.first().map_or(0, |&number| number as usize);
    let failure = |message| Diagnostic {
        kind: DiagnosticKind::Evaluation,
        message,
        place: Some(place),
        notes: Vec::new(),
    };
    let mut say = |text: &str| outcome.output.extend(text.bytes().chain(*b";"));
    match command {
        "say" => say(argument),
        "count" => say(&(COUNTER.fetch_add(1, Ordering::Relaxed) + 1).to_string()),
        "option" => say(&option(argument)),
        "file" => say(&file(argument)),
        "list" => say(&call::list_directory(argument, 0).join(",")),
        "locate" => {
            let location = call::locate(numbers[0], numbers[1]);
            say(&format!("{} in {}", location.path, location.root));
        }
        "clock" => say(&wall_clock::now().seconds.to_string()),
        "random" => say(&random::get_random_u64().to_string()),
        "read" => say(&String::from_utf8_lossy(&call::read(numbers[0], numbers[1], numbers[2]))),
        "print" => _ = call::log(argument),
        "print-bytes" => _ = call::log(&"x".repeat(size)),
        "warn" => outcome.warnings.extend(vec![failure(argument.to_owned()); size.max(1)]),
        "fail" => return Err(failure(argument.replace("\\n", "\n"))),

        "work" => (0..size * 1000).for_each(|step| _ = black_box(step)),
        "hold" => (0..size).for_each(|_| std::mem::forget(black_box(vec![1_u8; MIB]))),
        "spin" => loop {
            black_box(());
        },
        "pester" => loop {
            black_box((call::find_file(argument), call::find_option(argument), call::log(argument)));
        },
        "recurse" => _ = recurse(0),
        "trap" => std::process::abort(),
        "long-path" => _ = call::find_file(&"/a".repeat(size)),
        "huge-output" => outcome.output = vec![0; size],
        "huge-message" => return Err(failure("x".repeat(size))),
        "huge-notes" => {
            let notes = vec![Note { message: "note".to_owned(), place: Some(place) }; size];
            return Err(Diagnostic { notes, ..failure("noted".to_owned()) });
        }
        "wild-place" => {
            let place = Place { unit: numbers[0], file: numbers[1], start: numbers[2], end: numbers[3] };
            return Err(Diagnostic { place: Some(place), ..failure("lost".to_owned()) });
        }
        "not-utf8" => return Err(failure(not_utf8())),
        "wild-pointer" => outcome.output = outside_memory(),
        _ => {}
    }
    Ok(())
}

fn option(name: &str) -> String {
    match call::find_option(name) {
        Some(OptionValue::Text(input)) => format!("text {}", text(input)),
        Some(OptionValue::Encoded(input)) => format!("encoded {}", text(input)),
        None => "none".to_owned(),
    }
}

fn file(path: &str) -> String {
    match call::find_file(path) {
        Entry::File(input) => text(input),
        Entry::Directory => "directory".to_owned(),
        Entry::Missing => "missing".to_owned(),
        Entry::Outside => "outside".to_owned(),
    }
}

fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { depth } else { recurse(depth + 1).rotate_left(1) ^ depth }
}

#[expect(unsafe_code)]
fn not_utf8() -> String {
    // SAFETY: none is claimed. This runs only inside the sandbox, whose check of strings it tests.
    unsafe { String::from_utf8_unchecked(black_box(vec![0xff, 0xfe])) }
}

#[expect(unsafe_code)]
fn outside_memory() -> Vec<u8> {
    let address = std::ptr::without_provenance_mut(black_box(0xf000_0000));
    // SAFETY: none is claimed. This runs only inside the sandbox, whose check of ranges it tests.
    unsafe { Vec::from_raw_parts(address, 16, 16) }
}
