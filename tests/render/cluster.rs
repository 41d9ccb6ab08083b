//! Claims, revisions, a cluster's dump, and what a cluster refuses.

use super::*;

#[test]
fn a_claim_is_rendered_as_its_xr() {
    let claim = "apiVersion: example.org/v1\nkind: App\nmetadata: {name: shop, namespace: team}\nspec: {size: 1, compositeDeletePolicy: Foreground}";
    let xr = params(&render(written(ECHO), &[("xr.yaml", claim)], &[]))["oxr"].take();
    let claim_ref =
        json!({"apiVersion": "example.org/v1", "kind": "App", "name": "shop", "namespace": "team"});
    assert_eq!(xr["kind"], "XApp");
    assert_eq!(xr["spec"], json!({"size": 1, "claimRef": claim_ref}));
    assert_eq!(xr["metadata"]["labels"]["crossplane.io/claim-namespace"], "team");
}

fn revision(number: u32, source: &str) -> Json {
    let mut revision = composition(&[source]);
    revision["kind"] = "CompositionRevision".into();
    revision["metadata"]["name"] = format!("app-{number}").into();
    revision["spec"]["revision"] = number.into();
    revision
}

#[test]
fn an_xr_gets_the_revision_that_it_names_or_else_the_latest() {
    let revisions = json!({"kind": "List", "items": [revision(2, "items = []"), revision(1, ECHO)]});
    assert_eq!(documents(&render(&revisions, &[], &[])).len(), 1);
    let pinned = format!("{XR}spec: {{compositionRevisionRef: {{name: app-1}}}}");
    assert_eq!(documents(&render(&revisions, &[("xr.yaml", &pinned)], &[])).len(), 2);
}

#[test]
fn one_xr_of_a_dump_is_rendered_with_its_own_resources() {
    let objects = ["a", "b"].into_iter().flat_map(|team| {
        let owner = json!({"apiVersion": "example.org/v1", "kind": "XApp", "name": "shop", "controller": true});
        let annotations = json!({"crossplane.io/composition-resource-name": "out"});
        let metadata = json!({"name": format!("of-{team}"), "namespace": team, "annotations": annotations, "ownerReferences": [owner]});
        [
            json!({"apiVersion": "example.org/v1", "kind": "XApp", "metadata": {"name": "shop", "namespace": team}}),
            json!({"apiVersion": "v1", "kind": "Out", "metadata": metadata}),
        ]
    });
    let dump = json!({"kind": "List", "items": objects.collect::<Json>()}).to_string();
    let pick = |name| render(written(ECHO), &[("xr.yaml", &dump)], &["--xr", name]);
    assert_eq!(params(&pick("b/shop"))["ocds"]["out"]["Resource"]["metadata"]["name"], "of-b");
    assert_contains(error(&pick("shop")), "choose one of XApp/a/shop");
    assert_contains(error(&pick("shpo")), "did you mean \"shop\"?");
}

#[test]
fn an_invalid_name_is_refused_but_a_role_may_have_colons() {
    let named = |version, name| {
        render(
            written(&format!(
                "items = [{{apiVersion = '{version}', kind = 'Role', metadata.name = '{name}'}}]"
            )),
            &[],
            &[],
        )
    };
    for name in ["My-App", "a_b", "a-", "a..b", "a:b"] {
        assert_contains(error(&named("v1", name)), &format!("metadata.name \"{name}\" is not valid"));
    }
    assert_eq!(documents(&named("rbac.authorization.k8s.io/v1", "a:b")).len(), 2);
}

#[test]
fn a_name_is_looked_up_in_one_namespace_and_matches_are_sorted_by_namespace() {
    let required = "kind: List\nitems:
- {apiVersion: v1, kind: A, metadata: {name: a, namespace: two}}
- {apiVersion: v1, kind: A, metadata: {name: b, namespace: one}}";
    let mut composition = composition(&[ECHO]);
    composition["spec"]["pipeline"][0]["requirements"]["requiredResources"] = json!([
        {"requirementName": "named", "apiVersion": "v1", "kind": "A", "name": "a"},
        {"requirementName": "all", "apiVersion": "v1", "kind": "A"},
    ]);
    let found = params(&render(composition, &[("required.yaml", required)], &["-e", "required.yaml"]))["requiredResources"].take();
    assert_eq!(found["named"][0], Json::Null);
    assert_eq!(found["all"][0]["Resource"]["metadata"]["name"], "b");
}
