//! What holds for any value, on its way into a program, through an artifact and out again.

mod native_host;

use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use kcl_evaluator::OptionValue;
use native_host::NativeHost;
use prost::Message;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};

const SEEDS: std::ops::Range<u64> = 0..150;

fn host(files: &[(&str, &str)]) -> Rc<NativeHost> {
    let files = files.iter().map(|(name, text)| (format!("/work/{name}"), text.to_string()));
    NativeHost::new(files.collect::<BTreeMap<_, _>>(), "/work")
}

fn run(host: &Rc<NativeHost>, arguments: &[&str]) -> Vec<u8> {
    let arguments: Vec<String> = ["main.k"].iter().chain(arguments).map(|word| word.to_string()).collect();
    let run = host.run(&arguments);
    assert_eq!((run.printed.as_str(), run.warnings.as_str()), ("", ""));
    run.result.unwrap()
}

fn with_encoded_option(source: &str, bytes: Vec<u8>) -> Rc<NativeHost> {
    let host = host(&[("main.k", source)]);
    host.set_option("given", OptionValue::Encoded(host.add_input(bytes)));
    host
}

fn dict(fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    Kind::StructValue(Struct { fields: fields.into_iter().collect() }).into()
}

/// Some strings are long, so that a value spans many of the reader's windows.
fn random_value(random: &mut Rng, depth: u32) -> Value {
    let text = |random: &mut Rng, longest| {
        (0..random.usize(..longest)).map(|_| *random.choice(&['a', 'Z', '9', 'é', ' ']).unwrap()).collect()
    };
    let size = if random.u8(..20) == 0 && depth == 1 { 40 } else { 5 };
    match random.u8(..if depth == 0 { 6 } else { 11 }) {
        0 => Kind::NullValue(0).into(),
        1 => random.bool().into(),
        2 => f64::from(random.i32(..)).into(),
        3 => (f64::from(random.i16(..)) + 0.25).into(),
        4 => Kind::StringValue(text(random, 8)).into(),
        5 => Kind::StringValue(text(random, 900)).into(),
        6 | 7 => (0..random.u8(..size)).map(|_| random_value(random, depth - 1)).collect::<Vec<_>>().into(),
        _ => dict((0..random.u8(..size)).map(|_| (text(random, 6), random_value(random, depth - 1)))),
    }
}

/// JSON, or KCL if given its words for null, true and false.
fn literal(value: &Value, words: [&str; 3]) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value.kind.as_ref().unwrap() {
        Kind::NullValue(_) => words[0].into(),
        Kind::BoolValue(flag) => words[if *flag { 1 } else { 2 }].into(),
        Kind::NumberValue(number) => number.to_string(),
        Kind::StringValue(text) => format!("\"{text}\""),
        Kind::ListValue(list) => {
            format!("[{}]", join(list.values.iter().map(|item| literal(item, words)).collect()))
        }
        Kind::StructValue(dict) => {
            let entries =
                dict.fields.iter().map(|(key, value)| format!("\"{key}\": {}", literal(value, words)));
            format!("{{{}}}", join(entries.collect()))
        }
    }
}

fn json(value: &Value) -> String {
    literal(value, ["null", "true", "false"])
}

#[test]
fn a_lazy_value_behaves_as_the_decoded_one() {
    let source = r#"
_given = option("given")
_copy = _given
_copy.changed = {inner = _given.first}
whole = _given
merged = {first = 1, second = {}} | {second = _given.second, **{third = _given}}
kept = {first = 0} | {k: v for k, v in _given if v == None} | {**_copy, first = None}
facts = [str(_given), _given == option("given"), _given == _copy, not _given.first, typeof(_given.second)]
"#;
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let value = dict(["first", "second"].map(|key| (key.into(), random_value(random, 4))));
        let lazy = run(&with_encoded_option(source, value.encode_to_vec()), &[]);
        let decoded = run(&host(&[("main.k", source)]), &["-D", &format!("given={}", json(&value))]);
        assert_eq!(String::from_utf8(lazy), String::from_utf8(decoded), "seed {seed}");
    }
}

#[test]
fn a_value_comes_out_as_the_protobuf_that_went_in() {
    for seed in SEEDS {
        let value = random_value(&mut Rng::with_seed(seed), 4);
        let output = run(
            &with_encoded_option("same = option('given')", value.encode_to_vec()),
            &["--format", "protobuf"],
        );
        assert_eq!(
            ListValue::decode(&*output).unwrap().values,
            [dict([("same".into(), value)])],
            "seed {seed}"
        );
    }
}

#[test]
fn every_part_of_an_artifact_loads_to_the_values_that_were_written() {
    for seed in SEEDS {
        let value = random_value(&mut Rng::with_seed(seed), 3);
        let (text, expected) = (literal(&value, ["None", "True", "False"]), json(&value));
        let package =
            format!("plain = {text}\nmake = lambda {{ {text} }}\nschema Holder:\n    held?: any = {text}\n");
        let main = "import package\nvalues = [package.plain, package.make(), package.Holder {}.held]";
        let output = run(&host(&[("main.k", main), ("package/main.k", &package)]), &["--format", "json"]);
        let expected = format!("{{\"values\": [{expected}, {expected}, {expected}]}}\n");
        assert_eq!(String::from_utf8(output).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn damaged_bytes_are_reported_exactly_when_they_are_not_protobuf() {
    let mut refusals = 0;
    for seed in SEEDS {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = dict([("key".into(), random_value(random, 3))]).encode_to_vec();
        bytes.truncate(random.usize(1..=bytes.len() * 2));
        let host = with_encoded_option("same = option('given')", bytes.clone());
        run(&host, &[]);
        assert_eq!(host.malformed.get(), Value::decode(&*bytes).is_err(), "seed {seed}");
        refusals += usize::from(host.malformed.get());
    }
    assert!(refusals > 0 && refusals < SEEDS.count());
}

#[test]
fn a_whole_double_is_an_int_with_its_shortest_digits() {
    let numbers = [3.0, -0.0, 0.5, 9007199254740992.0, 1234567890123456789.0, 9223372036854775808.0];
    let value = Value::from(numbers.map(Value::from).to_vec());
    let output = run(
        &with_encoded_option("texts = str(option('given'))", value.encode_to_vec()),
        &["--format", "json"],
    );
    let expected =
        "{\"texts\": \"[3, 0, 0.5, 9007199254740992, 1234567890123456800, 9223372036854776000.0]\"}\n";
    assert_eq!(String::from_utf8(output).unwrap(), expected);
}

#[test]
fn a_program_reads_only_the_state_that_it_looks_at() {
    let resource = |n: u32| {
        dict([("id".into(), f64::from(n).into()), ("bulk".into(), vec![Value::from(true); 5000].into())])
    };
    let state = dict((0..100).map(|n| (format!("r{n}"), resource(n)))).encode_to_vec();
    let host = with_encoded_option(
        "_state = option('given')\ntotal = sum([r.id for _, r in _state])",
        state.clone(),
    );
    assert_eq!(run(&host, &[]), b"total: 4950\n");
    assert!(host.bytes_read.get() < state.len() / 10, "{} of {}", host.bytes_read.get(), state.len());
}

#[test]
fn a_program_loads_only_the_schemas_that_it_uses() {
    let bytes_read = |schemas: u32| {
        let package: String = (0..schemas).map(|n| format!("schema S{n}:\n    size: int = {n}\n")).collect();
        let host =
            host(&[("main.k", "import package\nsize = package.S1 {}.size"), ("package/main.k", &package)]);
        assert_eq!(run(&host, &[]), b"size: 1\n");
        host.bytes_read.get()
    };
    assert_eq!(bytes_read(2), bytes_read(2000));
}

/// The line with `@` in it is repeated, with its number there.
const CHAINS: &[&str] = &[
    "_x = []\n_x += [{a = '@'}]",
    "_x = []\n_x = _x + [{a = '@'}] + [len(_x)]",
    "_x = []\n_x = [*_x, {a = '@'}]",
    "_x = {}\n_x |= {k@ = {a = '@'}}",
    "_x = {}\n_x = _x | {k@ = {a = '@'}} | {k@: {b = 1}}",
    "_x = {}\n_x = _x | {k@ = {a = '@'}, count = @}",
    "_x = {}\n_x = {**_x, k@ = {a = '@'}}",
    "_a = 1\n_x = {}\n_x = {**_x, _a = @, k@ = _a}",
    "_x = {parts = []}\n_x.parts += [{a = '@'}]",
    "_x = {parts = []}\n_x['parts'] = _x['parts'] + [{a = '@'}]",
    "_x = {parts = []}\n_x |= {parts += [{a = '@'}]}",
    "_x = {parts = {}}\n_x = {**_x, parts.k@ = {a = '@'}}",
    "_y = {a = [0], a[0] = 1}\n_x = {}\n_x = {**_x, k@ = {a = '@'}}",
    "_add = lambda items, item { items + [item] }\n_x = []\n_x = _add(_x, {a = '@'})",
    "_x = lambda {\n    y = []\n    y = y + [{a = '@'}]\n}()",
];

#[test]
fn a_statement_that_adds_to_a_value_allocates_only_for_what_it_adds() {
    let allocated = |chain: &str, length: usize| {
        let repeated = |line: &str| -> String {
            let count = if line.contains('@') { length } else { 1 };
            (0..count).map(|number| line.replace('@', &number.to_string()) + "\n").collect()
        };
        let source = chain.lines().map(repeated).collect::<String>() + "result = _x\n";
        let host = host(&[("main.k", &source)]);
        allocation_counter::measure(|| drop(run(&host, &[]))).bytes_total
    };
    // Eight times as many, so that tables which double are as full for one as for the other.
    let grows_faster = |chain: &&&str| allocated(chain, 2048) > 9 * allocated(chain, 256);
    assert_eq!(CHAINS.iter().filter(grows_faster).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn copying_and_merging_any_value_is_no_difference() {
    let source = "_given = option(\"given\")\n_copy = {held = _given}\nresult = {**_copy, more = [_given]} | {size = 1}";
    for seed in SEEDS {
        let host = with_encoded_option(source, random_value(&mut Rng::with_seed(seed), 3).encode_to_vec());
        let run = host.run(&["main.k", "--format", "protobuf"].map(String::from));
        assert_eq!((run.result.is_ok(), run.differences.as_str()), (true, ""), "seed {seed}");
    }
}
