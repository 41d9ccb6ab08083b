//! Files as people save them, and with the mistakes that people make.

use std::fs;

use super::*;

#[test]
fn values_are_read_and_written_as_kubernetes_would() {
    let texts =
        json!(["on", "n", "0644", "1e3", "1_000", "1:30", "", "~", " a", "a\n", "a\n\n b", "x ".repeat(99)]);
    let xr = format!(
        "{XR}spec:
  base: &base {{mode: 0644, flag: yes}}
  data:
    <<: *base
    texts: {texts}
    plain: [1_000, 0x1F, -0b11, 089, 1.5e3, .5, 1.2.3, 2024-01-01, 1:30, -x, !!str 1, !!binary aGk=]
    keys: {{on: 1, 2: 2}}"
    );
    let finished = render(composition(&[ECHO]), &[("xr.yaml", &xr)], &[]);
    let plain = json!([1000, 31, -3, 89, 1500, 0.5, "1.2.3", "2024-01-01", "1:30", "-x", "1", "hi"]);
    assert_eq!(
        params(&finished)["oxr"]["spec"]["data"],
        json!({"mode": 420, "flag": true, "texts": texts, "plain": plain, "keys": {"true": 1, "2": 2}})
    );
}

#[test]
fn files_as_people_save_them_give_the_clean_files_result() {
    let (xr, composition) = (XR.to_owned(), written(ECHO));
    let expected = render(&composition, &[], &[]).stdout;
    assert_contains(&expected, "kind: Out");
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = |text: &str| serde_saphyr::from_str::<Json>(text).unwrap();
    let variants: [[Vec<u8>; 2]; 8] = [
        [&xr, &composition].map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        [&xr, &composition].map(|text| format!("---\n# nothing\n---\n{text}---\n").into()),
        [&xr, &composition].map(|text| utf16(text)),
        [&xr, &composition].map(|text| format!("{:#}", json(text)).replace("  ", "\t").into()),
        [&xr, &composition].map(|text| json!({"kind": "List", "items": [json(text)]}).to_string().into()),
        [(); 2].map(|()| format!("{xr}---\n{composition}").into()),
        [format!("\u{feff}{xr}\u{feff}---\n{composition}").into(), "{kind: List, items: []}".into()],
        [composition.clone().into(), xr.clone().into()],
    ];
    for [first, second] in variants {
        let directory = directory(&[]);
        fs::write(directory.path().join("xr.yaml"), first).unwrap();
        fs::write(directory.path().join("composition.yaml"), second).unwrap();
        let finished = render_in(directory.path(), &[]);
        assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), (expected.as_str(), ""));
    }
}

#[test]
fn the_xr_chooses_among_several_compositions() {
    let named = |name: &str| {
        let mut composition =
            composition(&[&format!("items = [{{kind = {name:?}, metadata.name = \"a\"}}]")]);
        composition["metadata"] = json!({"name": name, "labels": {"cloud": name}});
        composition
    };
    let both = format!("{}\n---\n{}", named("one"), named("two"));
    let choose = |spec: &str| render(&both, &[("xr.yaml", &format!("{XR}spec: {spec}"))], &[]);
    assert_eq!(documents(&choose("{compositionRef: {name: two}}"))[1]["kind"], "two");
    assert_eq!(
        documents(&choose("{crossplane: {compositionSelector: {matchLabels: {cloud: one}}}}"))[1]["kind"],
        "one"
    );
    assert_contains(error(&choose("{}")), "one of one (composition.yaml:1), two (composition.yaml:3)");
    assert_contains(
        error(&choose("{compositionSelector: {matchLabels: {cloud: x}}}")),
        "xr.yaml:5: XApp/app selects",
    );
}

#[test]
fn a_mistake_in_the_xr_names_its_file_line_and_cause() {
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (xr, message) in [
        ("kind: XApp\nmetadata:\n  name: a\n name: b\n", "xr.yaml:4: not valid YAML"),
        ("apiVersion: example.org/v1\nkind: Ap\n", "xr.yaml:2: found kind Ap of \"example.org/v1\", but the"),
        ("apiVersion: example.org/v1\nkind: XApp\n", "xr.yaml:1: metadata.name is missing"),
        (&XR.replace("app", "1"), "xr.yaml:4: metadata.name: expected a string, but found a number"),
        (&XR.replace("app", "{{ name }}"), "xr.yaml:4: a key must be a string"),
        (&format!("{XR}size: .inf"), "xr.yaml:5: Kubernetes has no infinity"),
        ("# a list\n- a\n", "xr.yaml:2: expected a map of fields, but found a list"),
        (&format!("{XR}---\nname: a\n"), "xr.yaml:6: expected a Kubernetes object, but it has no kind"),
        ("kind:\u{a0}XApp\nmetadata: {}\n", "; line 1 has a no-break space"),
        ("// mine\n{\n  \"kind\": \"XApp\"\n}", "; line 1 starts a comment with //"),
        (&format!("```yaml\n{XR}```"), "; line 1 is a Markdown fence"),
        ("", "found no XR in xr.yaml, composition.yaml"),
        ("a: 1\nb: \0", "xr.yaml:2: not valid YAML"),
        (
            &format!("a: {}", "[".repeat(200) + &"]".repeat(200)),
            "xr.yaml:1: values are nested more than 128 deep",
        ),
        (&format!("a0: &a0 x\n{aliases}"), "aliases make the file too large"),
    ] {
        assert_contains(error(&render(written(ECHO), &[("xr.yaml", xr)], &[])), message);
    }
}

#[test]
fn a_mistake_in_the_composition_names_its_file_line_and_cause() {
    for (from, to, message) in [
        ("mode: Pipeline", "mode: Resources", "composition.yaml:6: only mode Pipeline"),
        ("  pipeline:", "  steps:", "composition.yaml:4: the Composition has no spec.pipeline"),
        ("step: compose", "name: compose", "composition.yaml:8: step is missing"),
        (", kind: XApp", "", "composition.yaml:5: spec.compositeTypeRef.kind is missing"),
        ("kind: Composition", "kind: Compositon", "note: composition.yaml:2: found kind Compositon"),
    ] {
        assert_contains(error(&render(written(ECHO).replace(from, to), &[], &[])), message);
    }
}

#[test]
fn whatever_is_left_out_gets_a_warning() {
    let xr = format!("{XR}spec: {{a: 1,\n  a: 2}}\n---\n{}", XR.replace("app", "other"));
    let files = [("xr.yaml", xr.as_str()), ("observed.yaml", "kind: Bucket\nmetadata: {name: b}\n")];
    let composition = written(ECHO) + "    requirement: {}\n";
    let files = [&files[..], &[("empty.yaml", "")]].concat();
    let finished = render(composition, &files, &["-o", "observed.yaml", "-e", "empty.yaml"]);
    assert_eq!(params(&finished)["oxr"]["spec"], json!({"a": 2}));
    assert_eq!(
        finished.stderr,
        "warning: xr.yaml:6: the key \"a\" is repeated, so its earlier value is lost
warning: xr.yaml:8: XApp/other is left out; only the first, XApp/app, is rendered, unless --xr names another
warning: composition.yaml:16: the field \"requirement\" is ignored, since a step has only step, functionRef, input, \
credentials, requirements
warning: empty.yaml: the file holds nothing
warning: observed.yaml:2: Bucket/b is left out, since it lacks the annotation crossplane.io/composition-resource-name
"
    );
}

#[test]
fn bytes_that_are_not_text_are_refused_with_their_line() {
    let directory = directory(&[("composition.yaml", &written(ECHO))]);
    std::fs::write(directory.path().join("xr.yaml"), b"a: 1\r\nb: caf\xe9\r\n").unwrap();
    assert_contains(error(&render_in(directory.path(), &[])), "xr.yaml:2: this is not UTF-8 text");
}
