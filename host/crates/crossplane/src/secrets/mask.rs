//! Replaces a request's secret values in text that people will read.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memchr::memmem;

use super::encodings::{Escaping, base64_readings, base64_runs};
use super::index::{Index, MIN_BYTES};
use crate::Request;
use crate::proto::{RunFunctionResponse, Severity};

const MASK: &str = "***";
/// Takes the place of a whole text, when it is not known which parts are secret.
const WITHHELD: &str = "*** (withheld: the request's secrets are too many, or nested too deep, to mask)";
/// What follows a value that the evaluator or the sandbox has cut short.
const CUT_MARKERS: [&str; 3] = ["...", " [cut to fit", "\n[print output cut"];
/// Masking cannot be interrupted, and megabytes of events would hold a worker for seconds.
const MAX_RESPONSE_TEXT: usize = 256 << 10;
/// A message may quote a string that is JSON already.
const MAX_ESCAPE_LEVELS: usize = 2;

/// Masks a Secret's data, connection details and credentials: plain, escaped or in base64.
///
/// It guards against accidents. It does not stop a program that transforms a value before showing it.
/// The request is searched once, when the first text that is not empty is masked.
pub struct Masker {
    request: Arc<Request>,
    index: OnceLock<Option<Index>>,
}

impl Masker {
    pub fn new(request: Arc<Request>) -> Self {
        Self { request, index: OnceLock::new() }
    }

    /// Masks the results, which include events, and the messages of the conditions.
    ///
    /// If the request has secrets, text past 256 KiB in all is cut, and says so. A fatal result has that
    /// much to itself.
    pub fn mask_response(&self, response: &mut RunFunctionResponse) {
        let [mut room, mut fatal_room] = [MAX_RESPONSE_TEXT; 2];
        for message in response.conditions.iter_mut().flat_map(|condition| &mut condition.message) {
            self.mask_within(message, &mut room);
        }
        for result in &mut response.results {
            let room = if result.severity() == Severity::Fatal { &mut fatal_room } else { &mut room };
            let texts = result.reason.iter_mut().chain([&mut result.message]);
            texts.for_each(|text| self.mask_within(text, room));
        }
    }

    fn mask_within(&self, text: &mut String, room: &mut usize) {
        let is_cut = text.len() > *room && self.index().is_some_and(|index| !index.is_empty());
        if is_cut {
            text.truncate(text.floor_char_boundary(*room));
            text.push_str("...");
        }
        *room = room.saturating_sub(text.len());
        self.mask(text);
        if is_cut {
            text.push_str(" (cut: too much text to mask)");
        }
    }

    fn index(&self) -> Option<&Index> {
        self.index.get_or_init(|| Index::build(&self.request)).as_ref()
    }

    /// The cost grows with the text, which the caller has to bound.
    pub fn mask(&self, text: &mut String) {
        if text.len() < MIN_BYTES {
            return;
        }
        match self.index() {
            None => WITHHELD.clone_into(text),
            Some(index) if index.is_empty() => {}
            Some(index) => {
                let mut is_secret = vec![false; text.len()];
                let mut mark = |range: Range<usize>| is_secret[range].fill(true);
                find_escaped(index, text.as_bytes(), MAX_ESCAPE_LEVELS, &mut mark);
                find_base64(index, text.as_bytes(), &mut mark);
                if is_secret.contains(&true) {
                    *text = replace(text, &is_secret);
                }
            }
        }
    }
}

/// Finds the values that are plain, or escaped up to `levels` times.
fn find_escaped(index: &Index, text: &[u8], levels: usize, mark: &mut dyn FnMut(Range<usize>)) {
    index.matches(text).for_each(&mut *mark);
    for cut in CUT_MARKERS.iter().flat_map(|marker| memmem::find_iter(text, marker)) {
        if let Some(start) = index.cut_value_start(&text[..cut]) {
            mark(start..cut);
        }
    }
    for escaping in Escaping::ALL.into_iter().filter(|_| levels > 0) {
        if let Some(plain) = escaping.undo(text) {
            let levels = if escaping == Escaping::Backslashes { levels - 1 } else { 0 };
            find_escaped(index, &plain.bytes, levels, &mut |range| mark(plain.origin(range)));
        }
    }
}

/// Marks each run of base64 that holds a value, all of it.
fn find_base64(index: &Index, text: &[u8], mark: &mut dyn FnMut(Range<usize>)) {
    for run in base64_runs(text).filter(|run| run.len() > MIN_BYTES) {
        let rest = &text[run.end..];
        let is_cut = CUT_MARKERS.iter().any(|marker| rest.starts_with(marker.as_bytes()));
        let has_secret = |bytes: Vec<u8>| {
            index.matches(&bytes).next().is_some() || is_cut && index.cut_value_start(&bytes).is_some()
        };
        if base64_readings(&text[run.clone()]).any(has_secret) {
            let padding = rest.iter().take(2).take_while(|&&byte| byte == b'=').count();
            mark(run.start..run.end + padding);
        }
    }
}

/// One mask for each stretch of characters that have a secret byte.
fn replace(text: &str, is_secret: &[bool]) -> String {
    let (mut masked, mut was_secret) = (String::new(), false);
    for (at, character) in text.char_indices() {
        let is_secret = is_secret[at..at + character.len_utf8()].contains(&true);
        if !is_secret {
            masked.push(character);
        } else if !was_secret {
            masked.push_str(MASK);
        }
        was_secret = is_secret;
    }
    masked
}
