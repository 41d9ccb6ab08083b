//! Declaring a function-kcl release.

use fkw_program::Compatibility;
use serde_json::json;

use crate::support::*;

#[test]
fn a_release_stands_for_the_kcl_that_it_has() {
    for (text, expected) in [
        ("none", Compatibility::None),
        ("v0.9.14", Compatibility::UpToV0122),
        ("v0.11.6", Compatibility::UpToV0122),
        ("v0.12.2", Compatibility::UpToV0122),
        ("v0.12.3", Compatibility::V0123),
    ] {
        assert_eq!(text.parse(), Ok(expected));
        assert_eq!(expected.to_string().parse(), Ok(expected));
    }
}

#[test]
fn anything_else_is_an_error_that_quotes_it() {
    let error = |text: &str| text.parse::<Compatibility>().err();
    for text in ["", "latest", "None", "0.12.3", "v0.12", "v0.12.1.0", "v0.12.+1", "v0.12.3-rc1", "v0.012.1"]
    {
        assert_mentions(error(text).as_deref(), &["such as v0.12.1", &format!("found {text:?}")]);
    }
    for text in ["v0.12.4", "v0.12.10", "v0.13.0", "v1.0.0"] {
        assert_mentions(error(text).as_deref(), &["up to v0.12.3", &format!("later release {text:?}")]);
    }
}

#[test]
fn the_input_declares_it_by_an_annotation() {
    let declared = |annotations| {
        let input = json!({"metadata": {"annotations": annotations}, "spec": {"source": "a"}});
        call(&with_input(input)).map(|call| call.input().compatibility)
    };
    let with = |value| declared(json!({"krm.kcl.dev/compatibility": value}));
    assert_eq!(declared(json!({})), Ok(None));
    assert_eq!(with("none"), Ok(Some(Compatibility::None)));
    assert_eq!(with("v0.12.1"), Ok(Some(Compatibility::UpToV0122)));
    assert_mentions(
        with("latest").err().as_deref(),
        &[r#"metadata.annotations["krm.kcl.dev/compatibility"]: expected none"#, r#"found "latest""#],
    );
}
