//! Turns a file's bytes into text, or says how the file has to be saved.

use kcl_diagnostic::{Diagnostic, Result, Span};

pub fn decode(file: u32, source: &[u8]) -> Result<&str> {
    let start = Span { file, start: 0, end: 0 };
    if u32::try_from(source.len()).is_err() {
        return Err(Diagnostic::limit("expected a file of less than 4 GiB").at(start));
    }
    if matches!(source, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] | [1..=0x7f, 0, ..]) {
        return Err(Diagnostic::syntax(start, "expected UTF-8 text, found UTF-16; save the file as UTF-8"));
    }
    // Read as it stands, such a file is one line, and its first comment would hide all the rest.
    if !source.contains(&b'\n') && source.trim_ascii_end().contains(&b'\r') {
        return Err(Diagnostic::syntax(start, "expected lines that end in LF or CRLF, found CR alone"));
    }
    str::from_utf8(source).map_err(|error| {
        let offset = error.valid_up_to();
        Diagnostic::syntax(
            Span { file, start: offset as u32, end: offset as u32 },
            format!("expected UTF-8 text, found the byte {:#04x}; save the file as UTF-8", source[offset]),
        )
    })
}
