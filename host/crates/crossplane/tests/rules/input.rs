use fkw_crossplane::proto::credentials::Source;
use fkw_crossplane::proto::{CredentialData, Credentials};
use fkw_crossplane::{Notice, Target};
use serde_json::json;

use crate::support::*;

#[test]
fn a_mistake_names_its_field() {
    let cases = [
        (json!({"spec": {"sorce": ""}}), r#"spec: unknown field "sorce"; did you mean "source"?"#),
        (json!({"Spec": {}}), r#"unknown field "Spec"; did you mean "spec"?"#),
        (json!({"spec": {"parameters": {}}}), r#"spec: unknown field "parameters"; did you mean "params"?"#),
        (
            json!({"spec": {"dependency": ""}}),
            r#"spec: unknown field "dependency"; did you mean "dependencies"?"#,
        ),
        (
            json!({"spec": {"config": {"args": []}}}),
            r#"spec.config: unknown field "args"; did you mean "arguments"?"#,
        ),
        (json!({"source": ""}), r#"unknown field "source"; it belongs under spec"#),
        (
            json!({"spec": {"sortKeys": true}}),
            r#"spec: unknown field "sortKeys"; it belongs under spec.config"#,
        ),
        (
            json!({"colour": "red"}),
            r#"unknown field "colour"; the fields are apiVersion, kind, metadata, spec"#,
        ),
        (json!({"spec": {"source": 1}}), "spec.source: expected a string, found a number"),
        (json!({"spec": {"params": []}}), "spec.params: expected a map, found a list"),
        (
            json!({"spec": {"config": {"arguments": ["a=1", true]}}}),
            "spec.config.arguments[1]: expected a string, found a boolean",
        ),
        (
            json!({"metadata": {"labels": {"a.io/b": 1}}}),
            r#"metadata.labels["a.io/b"]: expected a string, found a number"#,
        ),
        (
            json!({"spec": {"resources": [{"bse": {}}]}}),
            r#"spec.resources[0]: unknown field "bse"; did you mean "base"?"#,
        ),
    ];
    for (input, mistake) in cases {
        let message = call(&with_input(input)).unwrap_err();
        assert_eq!(message, format!("cannot get Function input from *v1.RunFunctionRequest: {mistake}"));
    }
}

#[test]
fn a_missing_field_is_named() {
    let patch =
        |resources| json!({"spec": {"source": "a", "target": "PatchResources", "resources": resources}});
    let cases = [
        (json!({}), "spec.source: Required value: kcl source cannot be empty"),
        (
            patch(json!([])),
            "spec.Resources: Required value: PatchResources target requires at least one resource",
        ),
        (patch(json!([{"base": {}}])), "spec.Resources[0].name: Required value: name cannot be empty"),
        (
            patch(json!([{"name": "a", "base": null}])),
            "spec.Resources[0].base: Required value: base cannot be empty",
        ),
    ];
    for (input, mistake) in cases {
        assert_eq!(call(&with_input(input)).unwrap_err(), format!("invalid function input: {mistake}"));
    }
}

#[test]
fn null_is_as_good_as_absent() {
    let input = json!({"metadata": {"creationTimestamp": null}, "spec": {"source": "a", "config": null}});
    assert_eq!(call(&with_input(input)).unwrap().input().target, Target::Default);
}

#[test]
fn resources_are_ignored_by_other_targets() {
    let request = with_input(json!({"spec": {"source": "a", "resources": [{"name": "no-base"}]}}));
    let answer = answer(&request, json!([]));
    assert_eq!(composed(&answer.response), json!({}));
    assert_eq!(answer.notices, [Notice::UnusedBases]);
}

#[test]
fn an_unknown_target_is_fatal() {
    for (target, advice) in [
        ("resources", r#"did you mean "Resources"?"#),
        ("Composite", "the targets are Default, Resources, PatchDesired, PatchResources, XR"),
    ] {
        let message = call(&request(target)).unwrap_err();
        assert!(message.ends_with(&format!("spec.target: unknown target {target:?}; {advice}")), "{message}");
    }
}

#[test]
fn two_bases_may_not_share_a_name() {
    let base = json!({"name": "a", "base": {}});
    let input = json!({"spec": {"source": "a", "target": "PatchResources", "resources": [base, base]}});
    assert!(call(&with_input(input)).unwrap_err().contains(r#"spec.resources[1].name: "a" is used twice"#));
}

#[test]
fn the_insecure_annotation_takes_several_words_for_yes() {
    for (word, insecure) in [("OK", true), ("1", true), ("True", true), ("no", false), ("", false)] {
        let annotations = json!({"krm.kcl.dev/allow-insecure-source": word});
        let request = with_input(json!({"metadata": {"annotations": annotations}, "spec": {"source": "a"}}));
        assert_eq!(call(&request).unwrap().input().insecure, insecure, "{word}");
    }
}

#[test]
fn the_registry_credential_counts_only_with_a_password() {
    let login_with = |key: &str| {
        let credentials = json!({"url": "u", "username": "n", "password": "p"});
        let mut request = with_input(json!({"spec": {"source": "a", "credentials": credentials}}));
        let data = [("url".to_owned(), "step".into()), (key.to_owned(), "step".into())].into();
        let source = Some(Source::CredentialData(CredentialData { data }));
        request.credentials.insert("kcl-registry".into(), Credentials { source });
        let login = call(&request).unwrap().input().credentials.clone();
        [login.url, login.username, login.password]
    };
    assert_eq!(login_with("password"), ["step", "n", "step"]);
    assert_eq!(login_with("username"), ["u", "n", "p"]);
}
