//! Secret values in text that people read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fastrand::Rng;
use fkw_crossplane::Masker;
use fkw_crossplane::proto::credentials::Source;
use fkw_crossplane::proto::{CredentialData, Credentials, Resource, Resources, RunFunctionRequest};
use fkw_crossplane::value::MAX_DEPTH;
use serde_json::{Value as Json, json};

use crate::support::*;

const PASSWORD: &str = "tiger-(2291";

fn base64(value: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(value)
}

fn secret(value: impl AsRef<[u8]>) -> Json {
    json!({"apiVersion": "v1", "kind": "Secret", "data": {"key": base64(value)}})
}

fn requiring(items: Vec<Resource>) -> RunFunctionRequest {
    RunFunctionRequest { required_resources: [("s".into(), Resources { items })].into(), ..request("") }
}

fn masker_of(values: &[&str]) -> Masker {
    Masker::new(checked(&requiring(values.iter().map(|value| resource(secret(value))).collect())))
}

fn masked(masker: &Masker, text: impl Into<String>) -> String {
    let mut text = text.into();
    masker.mask(&mut text);
    text
}

fn with_credential(name: &str, key: &str) -> RunFunctionRequest {
    let data = [(key.to_owned(), PASSWORD.into())].into();
    let credentials = Credentials { source: Some(Source::CredentialData(CredentialData { data })) };
    RunFunctionRequest { credentials: [(name.to_owned(), credentials)].into(), ..request("") }
}

fn random_text(rng: &mut Rng, length: usize) -> String {
    (0..length).map(|_| rng.alphanumeric()).collect()
}

#[test]
fn a_value_is_masked_wherever_the_request_has_it() {
    let details = Resource { connection_details: [("a".into(), PASSWORD.into())].into(), ..resource(xr()) };
    let mut of_xr = request("");
    of_xr.observed.as_mut().unwrap().composite = Some(details.clone());
    let mut requests = vec![
        of_xr,
        with_desired("", "a", details),
        with_credential("cloud", "url"),
        with_credential("kcl-registry", "password"),
        with_input(json!({"spec": {"credentials": {"password": PASSWORD}}})),
    ];
    for object in [
        secret(PASSWORD),
        json!({"kind": "Secret", "stringData": {"key": PASSWORD}}),
        json!({"kind": "Secret", "data": {"key": PASSWORD}}),
        json!({"kind": "Secret", "data": {"key": base64(PASSWORD) + "\r\n"}}),
        json!({"kind": "Object", "spec": {"forProvider": {"manifest": secret(PASSWORD)}}}),
        json!({"all": [[1, secret(PASSWORD)]]}),
        json!({"kind": "SecretList", "items": [{"data": {"key": base64(PASSWORD)}}]}),
    ] {
        let required = requiring(vec![resource(object.clone())]);
        requests.extend([
            RunFunctionRequest { extra_resources: required.required_resources.clone(), ..request("") },
            required,
            observing(request(""), json!({"a": object})),
            with_desired("", "a", resource(object.clone())),
            with_xr(object.clone()),
            with_input(json!({"spec": {"params": object}})),
            RunFunctionRequest { context: Some(encode(object)), ..request("") },
        ]);
    }
    for (index, request) in requests.iter().enumerate() {
        let text = format!("bad {PASSWORD}, or {}.", base64(PASSWORD));
        assert_eq!(masked(&Masker::new(checked(request)), text), "bad ***, or ***.", "request {index}");
    }
}

#[test]
fn other_values_stay() {
    let config_map = json!({"kind": "ConfigMap", "data": {"key": PASSWORD, "kind": "Secret"}});
    let by_name = json!({"kind": "Secret", "metadata": {"name": PASSWORD}, "data": {PASSWORD: "AAAAAAAA"}});
    for request in
        [requiring(vec![resource(config_map), resource(by_name)]), with_credential("kcl-registry", "url")]
    {
        assert_eq!(masked(&Masker::new(checked(&request)), PASSWORD), PASSWORD);
    }
    let masker = masker_of(&["abc", "5432", "      ", "postgres"]);
    assert_eq!(masked(&masker, "abc YWJj:5432      543 post"), "abc YWJj:***      543 post");
}

#[test]
fn escaped_values_are_masked() {
    let masker = masker_of(&["a\"b'c\\n\té😀\u{1}"]);
    for form in [
        r#"a\"b'c\\n\té😀\u0001"#,
        r#"a\"b\u0027c\\n\t\u00e9\ud83d\ude00\u0001"#,
        r#"a\"b\'c\\n\té\u{1f600}\u{1}"#,
        r#"a\"b'c\\n\té😀\x01"#,
        r#"a\\\"b'c\\\\n\\té😀\\u0001"#,
        "a\\\"b'c\\n\té😀\u{1}",
        "a\"b''c\\n\té😀\u{1}",
    ] {
        assert_eq!(masked(&masker, format!("é\\n <{form}> \\u12")), "é\\n <***> \\u12", "{form}");
    }
}

#[test]
fn base64_is_masked_at_any_alignment() {
    let masker = masker_of(&[PASSWORD]);
    for user in ["", "a:", "ab:", "abc:"] {
        for front in ["", "x", "x/", "xy/"] {
            let text = format!("Basic {front}{} sent", base64(format!("{user}{PASSWORD}")));
            assert_eq!(masked(&masker, text), "Basic *** sent");
        }
    }
    let binary = [0xff, 0, 0xfe, b'\n', 0x80, 7];
    let masker = Masker::new(checked(&requiring(vec![resource(secret(binary))])));
    assert_eq!(masked(&masker, format!("<{}>", base64(binary))), "<***>");
}

#[test]
fn each_line_of_a_value_is_masked() {
    let masker = masker_of(&["first line\r\n  second\n\nthe third and longest line\n", "a\nb\nc"]);
    let text = "key: |\n    first line\n      second\n    the third and longest line\nnext: 'a\\nb\\nc'";
    assert_eq!(masked(&masker, text), "key: |\n    ***\n      ***\n    ***\nnext: '***'");
}

#[test]
fn pieces_and_cut_prefixes_of_a_long_value_are_masked() {
    let rng = &mut Rng::with_seed(1);
    let value = random_text(rng, 100);
    let alone = masker_of(&[&value]);
    for start in 0..=85 {
        assert_eq!(masked(&alone, format!("<{}>", &value[start..start + 15])), "<***>");
    }
    // Beside this many other bytes, the pieces do not overlap.
    let crowded = masker_of(&[&value, &random_text(rng, 1 << 20)]);
    assert_eq!(masked(&crowded, &value[10..50]), format!("{}***{}", &value[10..15], &value[45..50]));
    for masker in [alone, crowded] {
        let markers = ["...' is bad", " [cut to fit 8KiB]", "\n[print output cut at 1B]"];
        for (length, marker) in (4..=100).flat_map(|length| markers.map(|marker| (length, marker))) {
            assert_eq!(masked(&masker, format!("'{}{marker}", &value[..length])), format!("'***{marker}"));
            let text = format!("'{}{marker}", &base64(&value)[..length + 2]);
            assert_eq!(masked(&masker, text), format!("'***{marker}"));
        }
    }
}

#[test]
fn exactly_the_occurrences_of_short_values_are_masked() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut word =
            |lengths| (0..rng.usize(lengths)).map(|_| ['-', '\0'][rng.usize(..2)]).collect::<String>();
        let values: Vec<_> = (0..8).map(|_| word(4..16)).collect();
        let text = word(0..80);
        let covers =
            |start: usize, at| values.iter().any(|it| text[start..].starts_with(it) && at < start + it.len());
        let hide = |(at, character)| if (0..=at).any(|start| covers(start, at)) { '*' } else { character };
        let mut expected: Vec<_> = text.char_indices().map(hide).collect();
        expected.dedup_by(|one, other| (*one, *other) == ('*', '*'));

        let masker = masker_of(&values.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(masked(&masker, &text), String::from_iter(expected).replace('*', "***"), "seed {seed}");
    }
}

#[test]
fn results_events_and_conditions_are_masked_and_resources_are_not() {
    let request = requiring(vec![resource(secret(PASSWORD))]);
    let masker = Masker::new(checked(&request));
    let meta = |kind, field: &str, entry| json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": kind, field: [entry]});
    let event = meta("Events", "events", json!({"event": {"reason": PASSWORD, "message": PASSWORD}}));
    let condition =
        meta("Conditions", "conditions", json!({"condition": {"type": "A", "message": PASSWORD}}));
    let mut response = respond(&request, json!([event, condition, named(PASSWORD)]));
    masker.mask_response(&mut response);
    assert_eq!((response.results[0].reason(), response.results[0].message.as_str()), ("***", "***"));
    assert_eq!(response.conditions[0].message(), "***");
    assert_eq!(composed(&response), json!({PASSWORD: named(PASSWORD)}));

    let mut response = respond(&request, json!([named(PASSWORD), named(PASSWORD)]));
    masker.mask_response(&mut response);
    assert_mentions(response.fatal_message(), &[r#"name "***" returned: Thing/*** and Thing/***"#]);
}

#[test]
fn a_responses_text_is_bounded_only_if_the_request_has_secrets() {
    let filler = "-".repeat((256 << 10) - 6);
    let events = [filler.clone() + PASSWORD, PASSWORD.into()].map(|it| json!({"event": {"message": it}}));
    let bad = json!({"event": {"type": PASSWORD}});
    let items = json!([{"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "Events", "events": [events[0], events[1], bad]}]);
    let whole = respond(&request(""), items);

    let mut response = whole.clone();
    masker_of(&[]).mask_response(&mut response);
    assert!(response == whole);

    masker_of(&[PASSWORD]).mask_response(&mut response);
    let notice = "... (cut: too much text to mask)";
    assert_eq!(response.results[0].message.strip_prefix(&filler), Some(format!("***{notice}").as_str()));
    assert_eq!(response.results[1].message, notice);
    assert_fatal(&response, "invalid type ***, must be one of [Normal, Warning]");
}

/// A search for each value in turn, or a walk along each match, would not end in any useful time.
#[test]
fn many_values_that_look_alike_are_masked_in_a_long_text() {
    let value = |number| format!("{}{number:06}", "-".repeat(40));
    let masker =
        Masker::new(checked(&requiring((0..50_000).map(|it| resource(secret(value(it)))).collect())));
    let text: String = (0..50_000).step_by(10).map(|number| value(number) + " and ").collect();
    assert_eq!(masked(&masker, text), "*** and ".repeat(5_000));
}

#[test]
fn a_text_is_withheld_if_the_secrets_cannot_all_be_known() {
    let lines = json!({"kind": "Secret", "stringData": {"key": "abcd\n".repeat(2_200_000)}});
    let deep = (0..MAX_DEPTH).fold(secret(PASSWORD), |inner, _| json!({"a": inner}));
    for object in [lines, deep] {
        let masker = Masker::new(checked(&requiring(vec![resource(object)])));
        assert!(masked(&masker, PASSWORD).starts_with("*** (withheld: "));
    }
}

#[test]
fn a_malformed_resource_hides_no_other_secret() {
    let whole = encode(secret("other value"));
    let cut =
        (0..whole.len()).map(|end| Resource { resource: Some(whole.slice(..end)), ..Default::default() });
    let request = requiring(cut.chain([resource(secret(PASSWORD))]).collect());
    assert_eq!(masked(&Masker::new(checked(&request)), PASSWORD), "***");
}
