//! Errors, warnings and `print` output, and the places that they name.

use super::*;

const FAILING: &str =
    "check_ = lambda size {\n    assert size < 10, 'too \"big\"'\n}\n\nitems = [check_(10)]";

#[tokio::test]
async fn an_inline_programs_error_has_the_compositions_lines_here_and_through_a_server() {
    let server = Server::start(&[]).await;
    for route in [&[][..], &["--function-address", &server.address]] {
        assert_eq!(
            error(&render(written(FAILING), &[], route)),
            "error: composition.yaml:16:20: EvaluationError: assertion failed: too \"big\"
  16 |     assert size < 10, 'too \"big\"'
     |            ^^^^^^^^^
  note: composition.yaml:19:18: in this call
  note: composition.yaml:8: in step \"compose\"
"
        );
    }
}

#[test]
fn the_line_is_right_however_the_program_is_quoted() {
    for (source, place) in [
        ("|\n\n         # é\n         a = 'é'\n         b = oops\n", "18:14"),
        ("|2-\n        a = 1\n        b = oops\n", "16:13"),
        (">\n        a = 'é'\n\n        b =\n        oops\n", "18:9"),
        ("\"a = \\\"\\u00e9\\x20\\\"\\n\\\n        b = oops\"\n", "15:13"),
        ("'a = ''x''\n\n        b = oops'\n", "16:13"),
        ("b = oops\n", "14:19"),
        ("|\n        a = 1 +\n        b = 2\n", "15:16"),
    ] {
        let composition = written("").replace("|\n", source);
        for text in [composition.clone(), composition.replace('\n', "\r\n")] {
            assert_contains(error(&render(text, &[], &[])), &format!("error: composition.yaml:{place}: "));
        }
    }
}

#[test]
fn a_program_in_a_file_keeps_its_own_lines() {
    let finished = render(written("./prog.k"), &[("prog.k", FAILING)], &[]);
    assert_contains(error(&finished), "error: prog.k:2:12: EvaluationError");
}

#[test]
fn a_misspelt_field_of_the_input_is_placed_and_corrected() {
    let finished =
        render(written(ECHO) + "      config:\n        debug: false\n        sortKey: true\n", &[], &[]);
    assert_contains(error(&finished), "error: composition.yaml:18: ");
    assert_contains(error(&finished), "did you mean \"sortKeys\"?");
}

#[test]
fn each_likely_mistake_is_a_warning_with_its_place() {
    let early = "_all = [1]\nitems = _all\n_all = []\n";
    for (composition, warning) in [
        (written(early), "composition.yaml:16:9: '_all' is read here with the value of a later"),
        (
            written(
                "items = [{kind = 'A', metadata.name = 'a'\nspec.v = 'v${option(\"params\").oxr.verison}'}]",
            ),
            "composition.yaml:16:22: Undefined is turned into the text",
        ),
        (
            written(
                "items = [{kind = 'A', metadata.name = 'a'\nmetadata.annotations = {'krm.kcl.dev/raedy' = 'True'}}]",
            ),
            "composition.yaml:16:33: the annotation \"krm.kcl.dev/raedy\" of items[0] has no effect; did you mean \"krm.kcl.dev/ready\"?",
        ),
        (
            written(
                "items = [{kind = 'A', metadata.annotations = {\n'crossplane.io/composition-resource-name' = 'a'}}]",
            ),
            "composition.yaml:16:9: the annotation \"crossplane.io/composition-resource-name\" of items[0] has no effect",
        ),
        (written("items = [{kind = \"A\"}]"), "composition.yaml:14: items[0], of kind \"A\", has no name"),
        (written(ECHO) + "      resources: [{name: a}]\n", "composition.yaml:16: spec.resources"),
    ] {
        let finished = render(composition, &[], &[]);
        assert_eq!(finished.code, Some(0));
        assert_contains(&finished.stderr, &format!("warning: {warning}"));
    }
}

#[test]
fn a_deletion_is_a_warning_unless_a_later_step_makes_the_resource() {
    let observed = |name| {
        format!(
            "---\nkind: Out\nmetadata: {{name: x, annotations: {{crossplane.io/composition-resource-name: {name}}}}}\n"
        )
    };
    let files = [("observed.yaml", &*(observed("out") + &observed("old")))];
    assert_eq!(
        render(composition(&["items = []", ECHO]), &files, &["-o", "observed.yaml"]).stderr,
        "warning: observed.yaml:5: Crossplane would delete Out/x, since no desired resource is named \"old\"\n"
    );
}

#[test]
fn what_a_program_prints_is_marked_with_its_xr_and_escaped_even_if_it_then_fails() {
    let xr = format!("{XR}  namespace: team\n");
    let finished = render(written("print(\"one\\ntwo\\x1b\")\nassert False"), &[("xr.yaml", &xr)], &[]);
    assert!(
        error(&finished).starts_with("[XApp/team/app] one\n[XApp/team/app] two\\u{1b}\nerror: "),
        "{finished:?}"
    );
}

#[test]
fn a_program_without_items_is_named_as_the_cause_of_a_missing_kind() {
    let finished = render(written("size = 1"), &[], &[]);
    assert_contains(error(&finished), "warning: composition.yaml:14: the program sets no `items`");
    assert_contains(error(&finished), "it has no kind");
}

#[test]
fn strict_makes_a_warning_fail() {
    assert_contains(error(&render(written("items = [{kind = 'A'}]"), &[], &["--strict"])), "--strict is set");
    assert_eq!(documents(&render(written(ECHO), &[], &["--strict"])).len(), 2);
}
