//! The methods of a string.

mod case;
mod format;
mod search;
mod specifier;
mod split;

use kcl_diagnostic::Result;
use kcl_value::Value;

use crate::argument::{Bound, Text};
use crate::define::{Call, builtins};
use crate::globals::items;
use search::Window;
use split::Side;

builtins! {
    static METHODS with call;

    fn format(; Variadic) -> "str" { format::format(call)? }
    fn join(iter: &Value as "[any]"; FormerlyPositional) -> "str" { join(call, iter)? }
    fn replace(old: &str, new: &str, count: Bound; FormerlyPositional) -> "str" {
        call.text().replacen(old, new, limit(count))
    }

    fn split(sep: Option<&Value> as "str", maxsplit: Bound) -> "[str]" {
        split::split(call.text(), given_text(sep), limit(maxsplit), Side::Left)
    }
    fn rsplit(sep: Option<&Value> as "str", maxsplit: Bound) -> "[str]" {
        split::split(call.text(), given_text(sep), limit(maxsplit), Side::Right)
    }
    fn splitlines(keepends: bool) -> "[str]" { split::lines(call.text(), keepends) }
    fn chars() -> "[str]" { items(&call.text().into())? }

    fn strip(chars: Option<&Value> as "str"; FormerlyPositional) -> "str" {
        call.text().trim_matches(stripped(chars))
    }
    fn lstrip(chars: Option<&Value> as "str"; FormerlyPositional) -> "str" {
        call.text().trim_start_matches(stripped(chars))
    }
    fn rstrip(chars: Option<&Value> as "str"; FormerlyPositional) -> "str" {
        call.text().trim_end_matches(stripped(chars))
    }
    fn removeprefix(prefix: &str; FormerlyPositional) -> "str" {
        call.text().strip_prefix(prefix).unwrap_or(call.text())
    }
    fn removesuffix(suffix: &str; FormerlyPositional) -> "str" {
        call.text().strip_suffix(suffix).unwrap_or(call.text())
    }

    fn startswith(val: Text, start: Bound, end: Bound; FormerlyPositional) -> "bool" {
        Window::new(call.text(), start, end)?.is_some_and(|window| window.text.starts_with(val.0))
    }
    fn endswith(val: Text, start: Bound, end: Bound; FormerlyPositional) -> "bool" {
        Window::new(call.text(), start, end)?.is_some_and(|window| window.text.ends_with(val.0))
    }
    fn count(sub: Text, start: Bound, end: Bound; FormerlyPositional) -> "int" {
        Window::new(call.text(), start, end)?.map_or(0, |window| window.text.matches(sub.0).count() as i64)
    }
    fn find(sub: Text, start: Bound, end: Bound; FormerlyPositional) -> "int" {
        search::find(call.text(), sub.0, start, end, Side::Left)?.unwrap_or(-1)
    }
    fn rfind(sub: Text, start: Bound, end: Bound; FormerlyPositional) -> "int" {
        search::find(call.text(), sub.0, start, end, Side::Right)?.unwrap_or(-1)
    }
    fn index(sub: Text, start: Bound, end: Bound; FormerlyPositional) -> "int" {
        search::find(call.text(), sub.0, start, end, Side::Left)?.ok_or_else(|| search::not_found(sub.0))?
    }
    fn rindex(sub: Text, start: Bound, end: Bound; FormerlyPositional) -> "int" {
        search::find(call.text(), sub.0, start, end, Side::Right)?.ok_or_else(|| search::not_found(sub.0))?
    }

    fn lower() -> "str" { call.text().to_lowercase() }
    fn upper() -> "str" { call.text().to_uppercase() }
    fn capitalize() -> "str" { case::capitalize(call.text()) }
    fn title() -> "str" { case::title(call.text()) }
    fn islower() -> "bool" { case::has_only(call.text(), char::is_lowercase, char::is_uppercase) }
    fn isupper() -> "bool" { case::has_only(call.text(), char::is_uppercase, char::is_lowercase) }
    fn istitle() -> "bool" { case::is_title(call.text()) }
    fn isalnum() -> "bool" { consists_of(call.text(), char::is_alphanumeric) }
    fn isalpha() -> "bool" { consists_of(call.text(), char::is_alphabetic) }
    fn isdigit() -> "bool" {
        consists_of(call.text(), |digit| digit.is_ascii_digit() || "⁰¹²³⁴⁵⁶⁷⁸⁹".contains(digit))
    }
    fn isspace() -> "bool" {
        consists_of(call.text(), |space| space.is_whitespace() || matches!(space, '\x1c'..='\x1f'))
    }
}

fn join(call: Call<'_>, iterable: &Value) -> Result<String> {
    let mut joined = String::new();
    for (position, item) in items(iterable)?.iter().enumerate() {
        joined.push_str(if position == 0 { "" } else { call.text() });
        call.for_text(item).write_text(&mut joined)?;
    }
    Ok(joined)
}

/// A count that is missing or negative sets no limit.
fn limit(count: Bound) -> usize {
    count.0.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX)
}

/// None is as good as leaving the argument out, and anything else but a string is empty.
fn given_text(argument: Option<&Value>) -> Option<&str> {
    argument.filter(|value| !value.is_nullish()).map(|value| value.as_str().unwrap_or_default())
}

fn stripped(characters: Option<&Value>) -> impl Fn(char) -> bool {
    let characters = given_text(characters);
    move |character| characters.map_or(character.is_whitespace(), |set| set.contains(character))
}

fn consists_of(text: &str, class: fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(class)
}
