//! Takes the margin off a triple-quoted string, so that it can be indented with the code around it.

/// `pieces` are the string's texts, with escapes resolved. An interpolation lies between each two.
///
/// One line break at the very start is dropped. The margin is the least indent of the lines that
/// hold something, and of the closing quotes if they are indented on a line of their own.
pub fn dedent(pieces: &mut [String]) {
    if let Some(first) = pieces.first_mut().filter(|first| first.starts_with('\n')) {
        first.remove(0);
    }
    let margin = margin(pieces);
    if margin == 0 {
        return;
    }
    for (position, piece) in pieces.iter_mut().enumerate() {
        let trim = |(number, line): (usize, &'_ str)| match starts_line(position, number) {
            true => line[indent(line).min(margin)..].to_owned(),
            false => line.to_owned(),
        };
        *piece = piece.split('\n').enumerate().map(trim).collect::<Vec<_>>().join("\n");
    }
}

fn margin(pieces: &[String]) -> usize {
    let indents = pieces.iter().enumerate().flat_map(|(position, piece)| {
        let last = piece.matches('\n').count();
        piece.split('\n').enumerate().filter_map(move |(number, line)| {
            let precedes_value = position + 1 < pieces.len();
            let counts = indent(line) < line.len() || number == last && (precedes_value || !line.is_empty());
            (starts_line(position, number) && counts).then(|| indent(line))
        })
    });
    indents.min().unwrap_or(0)
}

/// A later piece begins in the middle of a line, after an interpolation.
fn starts_line(piece: usize, line: usize) -> bool {
    piece == 0 || line > 0
}

fn indent(line: &str) -> usize {
    line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
