//! Data from the request arrives whole, and a declared release loses what that release loses.

mod native_host;

use std::collections::BTreeMap;

use kcl_evaluator::OptionValue;
use native_host::NativeHost;
use prost::Message;
use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};

/// Reads YAML, which is exact about floats' digits here, unlike the evaluator's own decoders.
fn value(text: &str) -> Value {
    fn convert(value: serde_yaml_ng::Value) -> Value {
        use serde_yaml_ng::Value as Yaml;
        match value {
            Yaml::Bool(flag) => flag.into(),
            Yaml::Number(number) => number.as_f64().unwrap().into(),
            Yaml::String(text) => text.into(),
            Yaml::Sequence(items) => items.into_iter().map(convert).collect::<Vec<_>>().into(),
            Yaml::Mapping(entries) => {
                let fields =
                    entries.into_iter().map(|(key, value)| (key.as_str().unwrap().into(), convert(value)));
                Kind::StructValue(Struct { fields: fields.collect() }).into()
            }
            Yaml::Null | Yaml::Tagged(_) => Kind::NullValue(0).into(),
        }
    }
    convert(serde_yaml_ng::from_str(text).unwrap())
}

/// Returns the list of documents, and the names of the switches that were met.
fn run(source: &str, given: &str, flags: &str) -> (Value, Vec<String>) {
    let files =
        BTreeMap::from([("/work/main.k".to_owned(), format!("_given = option(\"given\")\n{source}\n"))]);
    let host = NativeHost::new(files, "/work");
    host.set_option("given", OptionValue::Encoded(host.add_input(value(given).encode_to_vec())));
    let arguments = format!("main.k --format protobuf --focus items {flags}");
    let run = host.run(&arguments.split_whitespace().map(String::from).collect::<Vec<_>>());
    let mut names: Vec<String> =
        run.differences.lines().map(|line| line.rsplit(' ').next().unwrap().into()).collect();
    names.dedup();
    assert_eq!(run.printed + &run.warnings, "");
    (ListValue::decode(&*run.result.unwrap()).unwrap().values.into(), names)
}

/// `default` and `older` are the documents without and with a declared release.
#[track_caller]
fn check(switch: &str, source: &str, given: &str, flags: &str, [default, older]: [&str; 2]) {
    let met = if default == older { Vec::new() } else { vec![switch.to_owned()] };
    assert_eq!(run(source, given, flags), (value(default), met));
    for release in ["v0.12.2", "v0.12.3"] {
        assert_eq!(
            run(source, given, &format!("{flags} --compatibility {release}")),
            (value(older), Vec::new())
        );
    }
}

#[test]
fn keys_from_the_request_stay_however_they_are_copied() {
    for copy in [
        "_given",
        "{**_given}",
        "{} | _given",
        "{k: v for k, v in _given}",
        "{\"${k}\" = _given[k] for k in sorted(_given)}",
        "filter k in _given { True }",
        "Open {**_given}",
    ] {
        let source = format!("schema Open:\n    [str]: any\nenv = {copy}");
        let expected = ["[{env: {_A: 1, b: {_C: 2}}}]", "[{env: {b: {}}}]"];
        check("hidden-request-keys", &source, "{_A: 1, b: {_C: 2}}", "", expected);
    }
}

#[test]
fn a_request_cannot_uncover_a_programs_hidden_names() {
    let source = "count = len(_given)\n_token = 1\nspec = {_token = 2, \"_\" + \"token\" = 3}";
    check("hidden-request-keys", source, "{_token: 0}", "", ["[{count: 1, spec: {}}]"; 2]);
}

#[test]
fn an_encoder_that_is_asked_to_leaves_out_the_requests_keys_too() {
    let source = "import json\ntext = json.encode(_given, ignore_private=True)";
    check("hidden-request-keys", source, "{_A: 1}", "", ["[{text: '{}'}]"; 2]);
}

#[test]
fn a_list_from_the_request_replaces_a_default() {
    const SCHEMAS: &str =
        "schema Spec:\n    cidrs: [str] = [\"a\", \"b\"]\nschema XR:\n    spec: Spec = Spec {}";
    for spec in [
        "spec = Spec {**_given}",
        "spec: Spec = _given",
        "spec = Spec {cidrs: _given.cidrs}",
        "spec = XR {spec: _given}.spec",
        "_count = len(_given.cidrs)\n_copy = _given.cidrs\nspec = Spec {cidrs: _copy}",
        "spec = Spec {**{k: v for k, v in _given}}",
    ] {
        let source = format!("{SCHEMAS}\n{spec}");
        let check = |given, expected| check("merged-request-list", &source, given, "", expected);
        check("{cidrs: [x]}", ["[{spec: {cidrs: [x]}}]", "[{spec: {cidrs: [x, b]}}]"]);
        check("{cidrs: []}", ["[{spec: {cidrs: []}}]", "[{spec: {cidrs: [a, b]}}]"]);
        check("{cidrs: [x, y]}", ["[{spec: {cidrs: [x, y]}}]"; 2]);
    }
    let own = format!("{SCHEMAS}\nspec = Spec {{cidrs: [\"x\"]}}");
    check("merged-request-list", &own, "{}", "", ["[{spec: {cidrs: [x, b]}}]"; 2]);
}

#[test]
fn the_items_of_a_list_from_the_request_take_nothing_from_a_defaults_items() {
    let source = "schema Spec:\n    rules: [any] = [{port = 22, open = True}]\nspec = Spec {**_given}";
    let expected = ["[{spec: {rules: [{port: 80}]}}]", "[{spec: {rules: [{port: 80, open: true}]}}]"];
    check("merged-request-list", source, "{rules: [{port: 80}]}", "", expected);
}

#[test]
fn a_null_from_the_request_replaces_a_default() {
    let source = "schema Spec:\n    size?: int = 1\nspec = Spec {**_given}";
    check("ignored-null", source, "{size: null}", "", ["[{spec: {size: null}}]", "[{spec: {size: 1}}]"]);
}

#[test]
fn a_float_keeps_every_digit() {
    let source = "import yaml\nresult = [_given, str(_given), yaml.encode(_given)]";
    let documents = |float| format!("[{{result: [{float}, '{float}', \"{float}\\n\"]}}]");
    let expected = [documents("123456789.12345679"), documents("123456789.1234568")];
    check("float-digits", source, "123456789.12345679", "", [&expected[0], &expected[1]]);
    let computed = ["[{ratio: 0.24285714285714285}]", "[{ratio: 0.24285714285714283}]"];
    check("float-digits", "ratio = 1 / 7 + 0.1", "{}", "", computed);
    check("float-digits", source, "0.1", "", [&documents("0.1"); 2].map(String::as_str));
}

#[test]
fn a_block_of_text_that_ends_a_document_keeps_its_line_break() {
    let check = |source: &str, flags, expected| check("last-newline", source, "{}", flags, expected);
    let shared = "_d = {a = \"x\\n\", z = [\"y\\n\"], _hidden = 1}\nitems = [_d, _d]";
    let whole = r#"[{items: [{a: "x\n", z: ["y\n"]}, {a: "x\n", z: ["y\n"]}]}]"#;
    let but_last = r#"[{items: [{a: "x\n", z: [y]}, {a: "x\n", z: ["y\n"]}]}]"#;
    check(shared, "", [whole, but_last]);
    check(shared, "--inline-source", [whole, r#"[{items: [{a: "x\n", z: [y]}, {a: "x\n", z: [y]}]}]"#]);
    check(&format!("{shared}\nlater = 1"), "--inline-source", [whole, but_last]);
    let stream = "import manifests\nmanifests.yaml_stream([{a = \"x\\n\\n\"}, {a = \"y\\n\"}])";
    check(stream, "", [r#"[{a: "x\n\n"}, {a: "y\n"}]"#, r#"[{a: "x\n"}, {a: "y\n"}]"#]);
    // A tab makes it a quoted string, which no separator touches.
    check("[{a = \"\\t\\n\"}, {}]", "", [r#"[{a: "\t\n"}, {}]"#; 2]);
}

#[test]
fn a_streams_lists_are_documents_in_every_release() {
    let source = "import manifests\nmanifests.yaml_stream([[{a = 1}, [{a = 2}]], [], {a = 3}])";
    check("flat-stream", source, "{}", "", ["[{a: 1}, {a: 2}, {a: 3}]"; 2]);
}
