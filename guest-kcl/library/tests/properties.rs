//! Seeded checks of what holds for every argument. Particular answers are in the evaluator's
//! `tests/golden/library`.

use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use kcl_diagnostic::{Diagnostic, Kind, Place, Result};
use kcl_library::{Arguments, Builtin, FileEntry, Host, Location, OptionValue, Runtime, Session};
use kcl_value::{Entries, Function, Inputs, Quantity, Value};

/// A host whose only file is the empty directory `/source`.
struct EmptyHost;

impl Inputs for EmptyHost {
    fn read(&self, _: u32, _: u32, _: u32) -> Vec<u8> {
        unreachable!("the host has named no input")
    }

    fn report_malformed(&self) {}
}

impl Host for EmptyHost {
    fn find_option(&self, _: &str) -> Option<OptionValue> {
        None
    }

    fn find_file(&self, path: &str) -> FileEntry {
        match path.strip_prefix("/source") {
            Some("") => FileEntry::Directory,
            Some(rest) if rest.starts_with('/') => FileEntry::Missing,
            _ => FileEntry::Outside,
        }
    }

    fn list_directory(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn locate(&self, _: u32, _: u32) -> Location {
        Location { path: "/source/main.k".into(), root: "/source".into() }
    }

    fn log(&self, _: &str) -> bool {
        true
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn random(&self) -> u64 {
        0
    }
}

/// The library without an interpreter.
struct Library(Session);

impl Runtime for Library {
    fn session(&self) -> &Session {
        &self.0
    }

    fn call(&self, _: &Function, _: Vec<Value>) -> Result<Value> {
        Err(Diagnostic::evaluation("there is no interpreter"))
    }

    fn union(&self, _: Value, _: Value) -> Result<Value> {
        Err(Diagnostic::evaluation("there is no interpreter"))
    }

    fn warn_of_undefined_text(&self) {}

    fn caller(&self) -> Place {
        Place::default()
    }
}

impl Library {
    fn new() -> Library {
        Library(Session::new(Rc::new(EmptyHost), "/source".into(), Vec::new(), false, Default::default()))
    }

    fn run(&self, builtin: &Builtin, receiver: &str, positional: &[Value]) -> Result<Value> {
        (builtin.run)(self, Arguments { receiver: Some(&receiver.into()), positional, keywords: &[] })
    }

    /// `name` is such as `regex.match`.
    fn function(&self, name: &str, arguments: &[Value]) -> Result<Value> {
        let (module, function) = name.split_once('.').unwrap();
        self.run(kcl_library::module(module).unwrap().function(function).unwrap(), "", arguments)
    }

    fn text(&self, name: &str, arguments: &[Value]) -> String {
        self.function(name, arguments).unwrap().to_text().unwrap()
    }
}

const PLAIN: &str = "a b A 1 0 é ß 中 😀 \n \t , - . / .. : [ ] * ** ? % %Y %z \\ \\u $1 ${ = Ki 0x \
                     h s P T 10.0.0.0 /8 ::/0 2024-02-29T23:59:60+23:59";
const FIELDS: &str = "{ } {} {0 {: {:. : ! [ ] . 0 7 é < ^ = + # , _ e f g x % }";
const PATTERNS: &str = concat!(
    r"a b A 1 . \w \W \d \s \S \b \B [a-b] [^a] [[:upper:]] * + ? *? {2} {0,1} | ^ $ ",
    "(a) (b|1) ( ) (?: (?i) (?m) (?s) (?P<n>a)"
);
const FANCY_PATTERNS: &str =
    r"a é . * | ( ) (a) \1 \0 \K \G \k<n> (?<n> (?= (?<= (?<! (?> (?( { \p{ \x [ ] \";
const TEMPLATES: &str = "{{ }} {{{ }}} {{a}} {{#if {{/if}} {{#each {{/each}} {{#with {{/with}} {{else}} \
                         {{else {{^}} {{> {{#> {{#*inline {{/inline}} {{/a}} {{raw {{len {{lookup 'a' a a. \
                         ../ @index @root this [ ] ( ) ~ = 1 -1 99999999999999999999 é \n \\ \t \t \t";

/// Some of the pieces, which spaces separate, strung together.
fn text(rng: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<&str> = pieces.split(' ').collect();
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

/// `extremes` allows the ints at the ends of the range.
fn value(rng: &mut Rng, extremes: bool) -> Value {
    match rng.usize(..14) {
        0 => [Value::None, Value::Undefined, true.into()][rng.usize(..3)].clone(),
        1 | 2 => rng.i64(-3..130).into(),
        3 if extremes => [i64::MIN, i64::MAX, 1 << 32, -1][rng.usize(..4)].into(),
        4 => [f64::NAN, f64::INFINITY, f64::MIN, -0.0, 5e-324, 2.5, 8.2e12][rng.usize(..7)].into(),
        5 => Value::Quantity(Quantity::new(rng.i64(..), "Pi").unwrap().into()),
        6 => (0..rng.usize(..4)).map(|_| value(rng, extremes)).collect::<Vec<_>>().into(),
        7 => Entries::from_iter([("a", value(rng, extremes))]).into(),
        _ => text(rng, PLAIN, 3).into(),
    }
}

#[test]
fn no_arguments_make_a_builtin_panic() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(1));
    let functions = kcl_library::modules().iter().flat_map(|module| module.functions);
    for builtin in functions.chain(kcl_library::globals()).chain(kcl_library::string_methods()) {
        // These would rightly use all the memory, which only the sandbox limits.
        let extremes =
            builtin.name != "range" && builtin.parameters.iter().all(|parameter| parameter.name != "indent");
        for _ in 0..400 {
            let count = rng.usize(..=builtin.parameters.len() + 1);
            let arguments: Vec<Value> = (0..count).map(|_| value(rng, extremes)).collect();
            if let Err(error) = library.run(builtin, &text(rng, PLAIN, 4), &arguments) {
                assert_eq!(error.kind, Kind::Evaluation, "{}{arguments:?}", builtin.name);
            }
        }
    }
}

#[test]
fn no_format_pattern_or_template_makes_a_builtin_panic() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(2));
    let format = kcl_library::string_method("format").unwrap();
    let mut successes = [0; 3];
    for _ in 0..3000 {
        let data = Value::from(Entries::from_iter([("a", value(rng, true))]));
        let pattern = text(rng, FANCY_PATTERNS, 5);
        let results = [
            library.run(format, &text(rng, FIELDS, 6), &[value(rng, true)]),
            library.function("regex.replace", &["aéa".into(), pattern.into(), "$1".into()]),
            library.function("template.execute", &[text(rng, TEMPLATES, 8).into(), data]),
        ];
        successes.iter_mut().zip(results).for_each(|(count, result)| *count += usize::from(result.is_ok()));
    }
    assert!(successes.iter().all(|count| (300..2900).contains(count)), "too one-sided: {successes:?}");
}

#[test]
fn the_cheap_regex_engine_answers_as_the_full_one_does() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(3));
    for _ in 0..1000 {
        let (pattern, subject) = (text(rng, PATTERNS, 4), text(rng, "a a b A 1 _ - \n \x0b", 6));
        let replace = |pattern: String| {
            let arguments = [subject.as_str().into(), pattern.into(), "<$0|$1|$n>".into()];
            library.function("regex.replace", &arguments).ok().map(|text| text.to_text().unwrap())
        };
        // What is not ASCII needs the full engine, and this much of it matches nothing.
        assert_eq!(
            replace(format!("(?:{pattern})")),
            replace(format!("(?:{pattern})é{{0}}")),
            "{pattern} on {subject:?}"
        );
    }
}

#[test]
fn base32_and_base64_decode_to_what_was_encoded() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(4));
    for module in ["base32", "base64"].repeat(300) {
        let original = text(rng, PLAIN, 8);
        let encoded = library.text(&format!("{module}.encode"), &[original.as_str().into()]);
        assert_eq!(library.text(&format!("{module}.decode"), &[encoded.into()]), original);
    }
}

#[test]
fn a_duration_gives_back_its_seconds() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(5));
    for _ in 0..300 {
        let seconds = f64::from(rng.u32(..)) / 4.0;
        let duration = library.text("duration.from_seconds", &[seconds.into()]);
        assert_eq!(library.text("duration.to_seconds", &[duration.into()]).parse(), Ok(seconds));
    }
}

#[test]
fn allocated_subnets_lie_in_their_network_and_never_overlap() {
    let (library, rng) = (Library::new(), &mut Rng::with_seed(6));
    for network in ["10.4.0.0/14", "2001:db8::/32"].repeat(50) {
        let sizes: Vec<Value> = (0..8).map(|_| rng.i64(3..12).into()).collect();
        let Ok(Value::List(subnets)) = library.function("net.CIDR_subnets", &[network.into(), sizes.into()])
        else {
            panic!("eight eighths fit in {network}");
        };
        for subnet in subnets.iter() {
            let first = library.function("net.CIDR_host", &[subnet, 0.into()]).unwrap();
            let holds =
                |cidr: &Value| library.text("net.is_IP_in_CIDR", &[first.clone(), cidr.clone()]) == "True";
            assert!(holds(&network.into()));
            assert_eq!(subnets.iter().filter(holds).count(), 1);
        }
    }
}

#[test]
fn uuid_sets_its_version_and_variant_whatever_the_random_bits() {
    assert_eq!(Library::new().text("crypto.uuid", &[]), "00000000-0000-4000-8000-000000000000");
}
