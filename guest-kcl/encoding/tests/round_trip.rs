//! Whatever is encoded decodes to the same value, with its keys in the same order.

use fastrand::Rng;
use kcl_diagnostic::Kind;
use kcl_encoding::{Options, json, yaml};
use kcl_value::{Entries, Key, List, Value};

const CASES: u64 = 3000;
/// Pieces of strings that YAML or JSON could take for something else.
const PIECES: &[&str] = &[
    "a", "é", "😀", " ", " ", "\n", "\n", "\t", "\r", "\0", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", ":",
    "#", "-", "?", "'", "\"", "\\", ",", "[", "{", "&", "*", "!", "|", ">", "%", "@", "`", "~", "<<", "---",
    "...", "1", "0x", ".5", "e3", "true", "No", "null", ".inf",
];

fn text(rng: &mut Rng) -> String {
    let length = if rng.usize(..50) == 0 { 100 } else { rng.usize(..5) };
    (0..length).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 6 } else { 10 }) {
        0 => Value::None,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u32(..64)).into(),
        // Few digits and a small exponent, since the official parsers can miss other floats by a step.
        3 => format!("{}e{}", rng.i32(-9999..9999), rng.i32(-15..18)).parse::<f64>().unwrap().into(),
        4 | 5 => text(rng).into(),
        6 | 7 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect::<Vec<_>>().into(),
        _ => (0..rng.usize(..4))
            .map(|_| (Key::from(&*text(rng)), value(rng, depth - 1)))
            .collect::<Entries>()
            .into(),
    }
}

fn values() -> impl Iterator<Item = Value> {
    (0..CASES).map(|seed| value(&mut Rng::with_seed(seed), 3))
}

/// Unlike `==`, this tells 1 from 1.0 and minds the order of keys.
#[track_caller]
fn assert_same(found: &Value, expected: &Value, text: &str) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "by way of {text:?}");
}

#[test]
fn json_decodes_to_what_was_encoded() {
    for (value, indent) in values().zip([0, 1, 4].into_iter().cycle()) {
        let text = json::encode(&value, &Options { indent, ..Options::default() }).unwrap();
        assert_same(&json::decode(&text).unwrap(), &value, &text);
    }
}

#[test]
fn yaml_decodes_to_what_was_encoded() {
    for value in values() {
        let text = yaml::encode(&value, &Options::default()).unwrap();
        assert_same(
            &yaml::decode(&text).unwrap_or_else(|error| panic!("{error} in {text:?}")),
            &value,
            &text,
        );
    }
}

#[test]
fn applying_options_first_gives_the_same_text() {
    let options = Options { sort_keys: true, ignore_private: true, ignore_none: true, ..Options::default() };
    for value in values() {
        let applied = options.apply(&value).unwrap();
        for encode in [json::encode, yaml::encode] {
            assert_eq!(encode(&applied, &Options::default()), encode(&value, &options));
        }
    }
}

#[test]
fn a_text_may_be_exactly_as_long_as_the_limit() {
    let limited = |bytes| Options { max_bytes: Some(bytes), ..Options::default() };
    for value in values().take(300) {
        for encode in [json::encode, yaml::encode] {
            let text = encode(&value, &Options::default()).unwrap();
            assert_eq!(encode(&value, &limited(text.len())).unwrap(), text);
            assert_eq!(encode(&value, &limited(text.len() - 1)).unwrap_err().kind, Kind::OutputSize);
        }
    }
}

#[test]
fn a_list_that_holds_itself_is_past_the_depth_limit() {
    let list = List::default();
    list.borrow_mut().push(Value::List(list.clone()));
    for encode in [json::encode, yaml::encode] {
        assert_eq!(encode(&Value::List(list.clone()), &Options::default()).unwrap_err().kind, Kind::Limit);
    }
}
