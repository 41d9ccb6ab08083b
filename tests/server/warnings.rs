//! What the log says of programs that work, but seldom as their authors meant.

use fkw_crossplane::proto::{Resource, Resources, State};
use serde_json::{Value as Json, json};

use crate::support::*;

const DELETION: &str =
    "prog.k: Warning: unless a later step adds them, Crossplane will delete the observed resources";

/// The XR and the text of each warning that the calls lead to.
async fn warnings(calls: &[Call]) -> Vec<String> {
    let server = Server::start(&[]).await;
    for call in calls.iter().chain([&Call::new("print(\"last\")\nitems = []")]) {
        server.client().run(call).await;
    }
    server.logged("the program printed").await;
    let lines = server.lines().into_iter().map(|line| serde_json::from_str::<Json>(&line).unwrap());
    lines.filter_map(|line| Some(format!("{} {}", line["xr"].as_str()?, line["warning"].as_str()?))).collect()
}

fn observing(mut call: Call, names: &str) -> Call {
    let resources = names.chars().map(|name| (name.to_string(), Resource::default())).collect();
    call.rest.observed = Some(State { resources, composite: None });
    call
}

#[tokio::test]
async fn each_warning_starts_with_its_place() {
    let ready_xr =
        r#"items = [option("params").oxr | {metadata.annotations = {"krm.kcl.dev/ready" = "True"}}]"#;
    let two = Call::new(r#"items = [{kind = "A", metadata.name = it} for it in ["b", "d"]]"#);
    let cases = [
        (Call::new("item = []"), "prog.k: Warning: the program sets no `items`".to_owned()),
        (
            Call::new("items = []").spec("resources", json!([{"name": "a"}])),
            "spec.resources: Warning: only the target".into(),
        ),
        (
            Call::new("items = [None, {kind = \"A\"}]"),
            r#"prog.k: Warning: items[1], of kind "A", has no"#.into(),
        ),
        (Call::new(ready_xr), "prog.k: Warning: items[0] is the XR, on which krm.kcl.dev/ready".into()),
        (observing(two.clone(), "abcde"), format!(r#"{DELETION} "a", "c", "e""#)),
        (
            observing(two, "efghijklmn"),
            format!(r#"{DELETION} "e", "f", "g", "h", "i", "j", "k", "l" and 2 more"#),
        ),
    ];
    let (calls, starts): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let warnings = warnings(&calls).await;
    assert_eq!(warnings.len(), starts.len(), "{warnings:#?}");
    for (warning, start) in warnings.iter().zip(starts) {
        assert_contains(warning, &format!("XApp/app {start}"));
    }
}

#[tokio::test]
async fn a_warning_that_lasts_is_logged_once_for_each_xr() {
    let call = observing(Call::new("items = []"), "a");
    let calls = ["x", "y", "x", "y", "x"].map(|namespace| call.clone().tenant(namespace));
    assert_eq!(warnings(&calls).await, ["x", "y"].map(|it| format!("XApp/{it}/app {DELETION} \"a\"")));
}

#[tokio::test]
async fn no_deletion_is_foretold_by_a_response_that_cannot_cause_one() {
    let ask = r#"items = [{apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "RequiredResources", requirements.k = {}}]"#;
    let mut answered = Call::new(ask).tenant("answered");
    answered.rest.required_resources.insert("k".into(), Resources::default());
    let calls = [
        Call::new(r#"items = [{metadata.name = "a"}, {metadata.name = "new"}]"#),
        Call::new("items = []").spec("target", "XR"),
        Call::new("items = [1]"),
        Call::new(ask),
        answered,
    ];
    let calls = calls.map(|call| observing(call, "a"));
    assert_eq!(warnings(&calls).await, [format!("XApp/answered/app {DELETION} \"a\"")]);
}
