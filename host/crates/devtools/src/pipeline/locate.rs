//! Finds the line of the Composition that a message is about.
//!
//! It reads the message's text, because that is all that comes back from a function over gRPC.

use fkw_crossplane::run_failure;
use fkw_sources::is_path;

use crate::manifest::Object;

pub(super) const SOURCE: [&str; 2] = ["spec", "source"];
/// What the function calls a program that is written in its input.
const INLINE_FILE: &str = "prog.k";
const NOTE: &str = "  note: ";

/// A line that starts with `file:line:column: `.
struct Placed<'a> {
    file: &'a str,
    position: (usize, usize),
    rest: &'a str,
}

pub(super) fn in_files(input: &Object, message: &str) -> String {
    let message = message.strip_prefix(&run_failure("")).unwrap_or(message);
    let first_line = message.lines().next().unwrap_or_default();
    let is_inline = !is_path(input.text(&SOURCE));
    match (Placed::parse(first_line), message.split_once(": ")) {
        (Some(_), _) if is_inline => move_places(input, message),
        (Some(_), _) => message.to_owned(),
        (None, Some((INLINE_FILE, rest))) => format!("{}: {rest}", input.place(&SOURCE)),
        (None, _) => format!("{}: {message}", input.place(&field_named_in(first_line))),
    }
}

/// Rewrites each place in the inline program, and the number beside the first one's excerpt.
fn move_places(input: &Object, diagnostic: &str) -> String {
    let mut moved = Vec::new();
    let mut numbers = None;
    let mut lines = diagnostic.lines();
    while let Some(line) = lines.next() {
        let lead = if line.starts_with(NOTE) { NOTE } else { "" };
        let placed = Placed::parse(&line[lead.len()..]).filter(|placed| placed.file == INLINE_FILE);
        if let Some(Placed { position, rest, .. }) = placed
            && let Some((place, column)) = input.place_in_string(&SOURCE, position)
        {
            if moved.is_empty() {
                numbers = Some((position.0, place.line.to_string()));
            }
            moved.push(format!("{lead}{place}:{column}: {rest}"));
        } else if let Some((old, new)) = &numbers
            && let Some(code) = line.strip_prefix(&format!("  {old} |"))
        {
            moved.push(format!("  {new} |{code}"));
            let margin = " ".repeat(new.len());
            moved.extend(lines.next().map(|marks| format!("  {margin} {}", marks.trim_start())));
        } else {
            moved.push(line.to_owned());
        }
    }
    moved.join("\n")
}

impl<'a> Placed<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (place, rest) = line.split_once(": ")?;
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { file: parts.next()?, position: (line, column), rest })
    }
}

/// The path of the first field of the input that a line names, as in `spec.resources[0]: unknown field "nam"`.
/// A line that names none is about the program.
fn field_named_in(line: &str) -> Vec<&str> {
    let words = line.split_whitespace().map(|word| word.trim_matches(['"', '`', ':', ',', ';']));
    let mut paths =
        words.map(|word| word.split(['.', '[', ']']).filter(|key| !key.is_empty()).collect::<Vec<_>>());
    let named = paths.find(|path| path.first() == Some(&"spec"));
    let unknown = line.split_once("unknown field \"").and_then(|(_, rest)| rest.split('"').next());
    match (named, unknown) {
        (None, None) => SOURCE.into(),
        (named, unknown) => named.into_iter().flatten().chain(unknown).collect(),
    }
}
