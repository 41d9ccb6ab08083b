//! What checking costs: other units are read only where used, and no type grows without bound.
//!
//! What is accepted, and each message, is in the evaluator's golden files.

use std::cell::RefCell;

use kcl_checker::{Imports, Symbols, check};
use kcl_diagnostic::{Result, Span};

/// Every import is of the one unit `lib`.
#[derive(Default)]
struct Library {
    symbols: Symbols,
    asked: RefCell<Vec<String>>,
}

impl Imports for Library {
    fn unit_of(&self, _: Span) -> Option<&str> {
        Some("lib")
    }

    fn symbol(&self, _: &str, name: &str) -> Option<Vec<u8>> {
        self.asked.borrow_mut().push(name.to_owned());
        self.symbols.get(name).cloned()
    }

    fn names(&self, _: &str) -> Vec<String> {
        self.symbols.keys().map(|name| name.to_string()).collect()
    }
}

fn check_text(unit: &str, text: &str, imports: &Library) -> Result<Library> {
    let symbols = check(unit, &[kcl_syntax::parse_module(0, text.as_bytes(), Default::default())?], imports)?
        .symbols()?;
    Ok(Library { symbols, ..Library::default() })
}

fn library(text: &str) -> Library {
    check_text("lib", text, &Library::default()).unwrap()
}

#[test]
fn a_schema_of_another_unit_is_read_once_and_only_if_used() {
    let lib = library(
        "schema Pod:\n    spec?: Spec\n    status?: Status\nschema Spec:\n    n?: int\nschema Status:\n    n?: int\n",
    );
    check_text("__main__", "import lib\na = lib.Pod {spec.n = 1}\nb = lib.Pod {spec.n = 2}\n", &lib).unwrap();
    assert_eq!(*lib.asked.borrow(), ["Pod", "Spec"]);
}

#[test]
fn types_that_double_or_deepen_on_every_line_stay_small() {
    for step in ["{x = @, y = [@]}", "[@]", "lambda { @ }", "[@] if True else {k = @}"] {
        let line = |n: usize| format!("v{} = {}\n", n + 1, step.replace('@', &format!("v{n}")));
        let lib = library(&format!("v0 = 1\n{}", (0..1_000).map(line).collect::<String>()));
        let largest = lib.symbols.values().map(Vec::len).max().unwrap();
        assert!(largest < 8_192, "{step} gives a type of {largest} bytes");
    }
}

#[test]
fn a_type_too_wide_to_follow_accepts_what_the_exact_one_would() {
    let entries: String = (0..500).map(|n| format!("k{n} = {n}, s{n} = \"{n}\", ")).collect();
    library(&format!("_d = {{{entries}}}\n_v = _d[\"k\" + \"1\"]\n_v = 1\n_v = \"s\"\na = _d.s1 + \"s\"\n"));
}

/// A literal, and an annotation that describes it.
fn random_value(random: &mut fastrand::Rng, depth: u32) -> (String, String) {
    let scalars = [("1", "int"), ("2.5", "float"), ("\"s\"", "str"), ("True", "bool")];
    if depth == 0 || random.u8(..4) == 0 {
        let (value, annotation) = scalars[random.usize(..scalars.len())];
        return (value.into(), annotation.into());
    }
    let ((first, one), (second, other)) = (random_value(random, depth - 1), random_value(random, depth - 1));
    match random.bool() {
        true => (format!("[{first}, {second}]"), format!("[{one} | {other}]")),
        false => (format!("{{a = {first}, b = {second}}}"), format!("{{str:{one} | {other}}}")),
    }
}

#[test]
fn a_stored_type_gives_the_same_verdicts_as_the_original() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..500 {
        let ((value, own), (_, other)) = (random_value(&mut random, 3), random_value(&mut random, 3));
        let lib = library(&format!("v = {value}\n"));
        let verdict =
            |text: String| check_text("__main__", &text, &lib).err().map(|error| error.message.clone());
        assert_eq!(verdict(format!("import lib\na: {own} = lib.v\n")), None);
        let stored = verdict(format!("import lib\na: {other} = lib.v\n"));
        assert_eq!(stored, verdict(format!("v = {value}\na: {other} = v\n")));
        refused += usize::from(stored.is_some());
    }
    assert!(refused > 250, "{refused} were refused");
}
