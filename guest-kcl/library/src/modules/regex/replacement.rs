//! The `$1`, `$name`, `${name}` and `$$` of a replacement.

use super::pattern::Match;

/// A group that the pattern lacks, or that took no part in the match, is empty.
pub(super) fn expand(out: &mut String, mut rest: &str, found: &Match<'_>) {
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        match reference(after) {
            Some((name, after)) => {
                let group = found.named(name).or_else(|| found.group(name.parse().ok()?));
                out.push_str(group.unwrap_or_default());
                rest = after;
            }
            None => {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    out.push_str(rest);
}

/// The name that follows a `$`, and what follows the name.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{');
    let start = inner.unwrap_or(text);
    let rest = start.trim_start_matches(|character: char| character.is_alphanumeric() || character == '_');
    let name = &start[..start.len() - rest.len()];
    let rest = if inner.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}
