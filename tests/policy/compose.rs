use super::*;

#[tokio::test]
async fn only_allowed_kinds_are_composed_and_deny_wins() {
    let rules = r#"compose: {allow: [ConfigMap, "*.aws.upbound.io"], deny: ["*.iam.aws.upbound.io"], maxResources: 2}"#;
    let guarded = Guarded::with_rules(rules).await;
    let bucket = object("s3.aws.upbound.io/v1beta1", "Bucket", "b");
    guarded.allows(&returning(json!([config_map("a"), bucket]))).await;

    let what = "\"admin\" is ClusterRoleBinding.rbac.authorization.k8s.io";
    guarded.refuses(&returning(json!([config_map("a"), binding("admin")])), "compose.allow", what).await;
    guarded
        .refuses(
            &returning(json!([object("x.org/v1", "ConfigMap", "a")])),
            "compose.allow",
            "ConfigMap.x.org",
        )
        .await;
    let role = object("iam.aws.upbound.io/v1beta1", "Role", "r");
    guarded.refuses(&returning(json!([role])), "compose.deny", "Role.iam.aws.upbound.io").await;
    let three = returning(json!([config_map("a"), bucket, config_map("c")]));
    guarded.refuses(&three, "compose.maxResources", "3 resources, where 2 are allowed").await;
}

#[tokio::test]
async fn another_spelling_of_a_denied_kind_is_denied() {
    let guarded = Guarded::with_rules("compose: {deny: [Secret]}").await;
    guarded.allows(&returning(json!([object("x.org/v1", "Secret", "a")]))).await;
    let mut list = object("v1", "List", "a");
    list["items"] = json!([object("v1", "Secret", "b")]);
    let spellings = [("v1", "secret"), ("/v1", "Secret"), ("core/v1", "Secret"), ("v1", "SecretList")];
    for item in spellings.map(|(version, kind)| object(version, kind, "a")).into_iter().chain([list]) {
        guarded.refuses(&returning(json!([item])), "compose.deny", "ecret").await;
    }
}

#[tokio::test]
async fn a_patch_counts_as_composed_and_an_untouched_resource_does_not() {
    let guarded = Guarded::with_rules("compose: {allow: [ConfigMap], maxResources: 1}").await;
    let earlier = [binding("admin"), config_map("settings")];
    let patch = |name: &str| {
        let patch = json!([{"metadata": {"name": name}, "data": {"a": "b"}}]);
        after(&earlier, returning(patch).spec("target", "PatchDesired"))
    };
    assert_eq!(guarded.allows(&patch("settings")).await["admin"], binding("admin"));
    guarded.refuses(&patch("admin"), "compose.allow", "\"admin\" is ClusterRoleBinding").await;
    let replacement = after(&earlier, returning(json!([config_map("admin")])));
    guarded.refuses(&replacement, "compose.allow", "changes an earlier step's ClusterRoleBinding").await;

    let based = |base| {
        returning(json!([]))
            .spec("target", "PatchResources")
            .spec("resources", json!([{"name": "a", "base": base}]))
    };
    guarded.allows(&based(config_map("a"))).await;
    guarded.refuses(&based(binding("a")), "compose.allow", "ClusterRoleBinding").await;
}

#[tokio::test]
async fn a_kind_inside_a_wrapper_counts_as_composed() {
    let rules = r#"compose: {allow: [ConfigMap, Object.kubernetes.crossplane.io]}, read: [{kinds: [Secret], namespaces: ["{namespace}"]}]"#;
    let guarded = Guarded::with_rules(rules).await;
    let twice = |inner| returning(json!([wrapped("outer", wrapped("inner", inner))]));
    guarded.allows(&twice(in_namespace("team-a", config_map("a")))).await;
    guarded.refuses(&twice(binding("a")), "compose.allow", "\"outer\" wraps ClusterRoleBinding").await;
    guarded.refuses(&twice(json!("text")), "compose.allow", "wraps (no kind)").await;
    guarded
        .refuses(&twice(in_namespace("team-b", config_map("a"))), "compose.namespaces", "\"team-b\"")
        .await;

    let patched = |namespace: &str, path: &str| {
        let mut wrapper = wrapped("a", config_map("a"));
        let from = json!({"apiVersion": "v1", "kind": "Secret", "namespace": namespace, "name": "s", "fieldPath": "data.a"});
        wrapper["spec"]["references"] = json!([{"patchesFrom": from, "toFieldPath": path}]);
        returning(json!([wrapper]))
    };
    guarded.allows(&patched("team-a", "data.kind")).await;
    guarded.refuses(&patched("team-b", "data.kind"), "read", "reads Secret in namespace \"team-b\"").await;
    for path in ["kind", "metadata[namespace]", "metadata", ""] {
        guarded.refuses(&patched("team-a", path), "compose", "cannot be checked").await;
    }
}

#[tokio::test]
async fn a_claims_resource_in_another_namespace_needs_a_rule() {
    let placed = |namespace: &str| returning(json!([in_namespace(namespace, config_map("a"))]));
    let guarded = Guarded::with_rules("").await;
    guarded.allows(&claimed("team-a", placed("team-a"))).await;
    guarded.refuses(&claimed("team-a", placed("team-a-jobs")), "compose.namespaces", "\"team-a-jobs\"").await;

    let guarded = Guarded::with_rules(r#"compose: {namespaces: ["{namespace}-jobs"]}"#).await;
    guarded.allows(&claimed("team-a", placed("team-a-jobs"))).await;
    guarded.refuses(&claimed("team-a", placed("team-b-jobs")), "compose.namespaces", "\"team-b-jobs\"").await;

    let nested = |namespace: &str| {
        let mut xr = object("example.org/v1", "XDatabase", "a");
        xr["spec"]["claimRef"]["namespace"] = namespace.into();
        claimed("team-a", returning(json!([xr])))
    };
    guarded.allows(&nested("team-a")).await;
    guarded
        .refuses(&nested("team-b"), "compose.namespaces", "XDatabase.example.org for namespace \"team-b\"")
        .await;
}
