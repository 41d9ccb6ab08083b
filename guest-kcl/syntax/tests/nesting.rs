//! Every way to nest stops at the limit, so that later walks may recurse.

use kcl_diagnostic::{Kind, MAX_NESTING};
use kcl_syntax::parse_unit;

/// What an unoptimised build needs for the deepest tree, with room to spare.
const STACK_BYTES: usize = 256 << 20;

fn error_kind(text: String, overrides: Vec<String>) -> Option<Kind> {
    let parse = move || {
        parse_unit(&[text.into_bytes()], &overrides, Default::default()).err().map(|error| error.kind)
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(parse).unwrap().join().unwrap()
}

/// `start`, `opening` many times, `middle`, and `closing` as many times.
fn repeated([start, opening, middle, closing]: [&str; 4], count: usize) -> Option<Kind> {
    error_kind([start, &opening.repeat(count), middle, &closing.repeat(count)].concat(), Vec::new())
}

#[test]
fn nesting_is_allowed_up_to_the_limit() {
    let shapes = [
        ["a = ", "[", "1", "]"],
        ["a = ", "(", "1", ")"],
        ["a = ", "-(", "1", ")"],
        ["a = ", "{k = ", "1", "}"],
        ["a = ", "S {k = ", "1", "}"],
        ["a = ", "f(", "1", ")"],
        ["a = ", "x[", "1", "]"],
        ["a = ", "lambda {", "1", "}"],
        ["a = ", "all x in y {", "1", "}"],
        ["a = ", "all x in ", "y", " {1}"],
        ["a = ", "", "x", " as int"],
        ["", "if x: ", "a = 1", ""],
        ["type T = ", "[", "int", "]"],
        ["type T = ", "() -> ", "int", ""],
    ];
    for shape in shapes {
        assert_eq!(repeated(shape, MAX_NESTING), None, "{shape:?}");
        assert_eq!(repeated(shape, MAX_NESTING + 1), Some(Kind::Limit), "{shape:?}");
        assert_eq!(repeated(shape, 50_000), Some(Kind::Limit), "{shape:?}");
    }
}

#[test]
fn suffixes_dotted_keys_and_interpolations_add_to_the_depth_of_what_they_hold() {
    let suffixes = format!("){}", ".y".repeat(160));
    assert_eq!(repeated(["a = ", "(", "x", &suffixes], 20), Some(Kind::Limit));
    let dotted = format!("{{k{} = ", ".k".repeat(20));
    assert_eq!(repeated(["a = ", &dotted, "1", "}"], 20), Some(Kind::Limit));
    let interpolated = format!("\"${{{}1{}}}\"", "[".repeat(200), "]".repeat(200));
    assert_eq!(repeated(["a = ", "[", &interpolated, "]"], 200), Some(Kind::Limit));
    assert_eq!(error_kind(String::new(), vec![format!("a{}=1", ".b".repeat(1_000))]), Some(Kind::Limit));
}

#[test]
fn clauses_count_as_nesting() {
    let clauses = |count| error_kind(format!("a = [1 {}]", "for x in y ".repeat(count)), Vec::new());
    assert_eq!((clauses(200), clauses(300)), (None, Some(Kind::Limit)));
}

#[test]
fn chains_of_branches_may_be_longer() {
    for shape in [["if x: a = 1\n", "elif x: a = 1\n", "", ""], ["a = ", "1 if x else ", "1", ""]] {
        assert_eq!(repeated(shape, 1_000), None, "{shape:?}");
        assert_eq!(repeated(shape, 2_000), Some(Kind::Limit), "{shape:?}");
    }
}

#[test]
fn chains_of_suffixes_may_be_longer_still() {
    for suffix in [".y", "()", "[0]"] {
        assert_eq!(repeated(["a = ", "", "x", suffix], 2_000), None, "{suffix}");
        assert_eq!(repeated(["a = ", "", "x", suffix], 2_100), Some(Kind::Limit), "{suffix}");
    }
}

#[test]
fn chains_of_operators_have_no_limit() {
    assert_eq!(repeated(["a = ", "1 + 2 * 3 == 4 or ", "1", ""], 20_000), None);
}
