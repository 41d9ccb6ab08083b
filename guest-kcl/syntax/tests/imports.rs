use kcl_syntax::{imports, parse_package};

fn is_referenced(files: &[&str]) -> Vec<bool> {
    let files: Vec<_> = files.iter().map(|text| text.as_bytes().to_vec()).collect();
    imports(&parse_package(&files, Default::default()).unwrap())
        .iter()
        .map(|found| found.referenced)
        .collect()
}

#[test]
fn a_qualified_name_anywhere_is_a_reference() {
    let uses = [
        "a = p.v",
        "a = p.S {}",
        "a = \"${p.v}\"",
        "a = [x for x in [1] if p.v]",
        "a = {if True: k = p.v}",
        "a = x as p.S",
        "a: {str:[p.S]} = {}",
        "a: p.S {}",
        "_a[p.v] = 1",
        "f = lambda x = p.v + 1 -> int { x }",
        "type T = () -> p.S",
        "schema S(p.S):\n    a = 1",
        "schema S:\n    mixin [p.AMixin]",
        "schema S:\n    [str]: p.S",
        "schema S:\n    check:\n        True, p.v",
        "mixin AMixin for p.AProtocol:\n    a = 1",
        "rule R(p.R):\n    True",
    ];
    for text in uses {
        assert_eq!(is_referenced(&[&format!("import p\nimport q\n{text}")]), [true, false], "{text}");
    }
}

#[test]
fn a_key_or_a_member_of_that_name_is_not() {
    assert_eq!(is_referenced(&["import p\na = {p = 1, p.v = 2}.p"]), [false]);
}

#[test]
fn an_alias_replaces_the_name() {
    assert_eq!(is_referenced(&["import p as r\nimport q as p\na = p.v"]), [false, true]);
}

#[test]
fn a_sibling_can_make_the_reference() {
    assert_eq!(is_referenced(&["import p", "a = p.v"]), [true]);
}
