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
    let mut waiting = wrapped("a", config_map("a"));
    waiting["spec"]["references"] =
        json!([{"dependsOn": {"apiVersion": "v1", "kind": "Pod", "namespace": "team-b"}}]);
    guarded.refuses(&returning(json!([waiting])), "read", "reads Pod in namespace \"team-b\"").await;
    for path in ["kind", "metadata[namespace]", "metadata", "spec.writeConnectionSecretToRef.name", ""] {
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

#[tokio::test]
async fn a_resource_that_exists_is_judged_by_where_it_is() {
    let guarded = Guarded::with_rules("").await;
    let updating = |namespace| {
        let call = claimed("team-a", returning(json!([in_namespace("team-a", config_map("a"))])));
        observing(&[in_namespace(namespace, config_map("a"))], call)
    };
    guarded.allows(&updating("team-a")).await;
    guarded.refuses(&updating("team-b"), "compose.namespaces", "ConfigMap for namespace \"team-b\"").await;
}

#[tokio::test]
async fn the_usages_of_order_deletion_count_as_composed() {
    let existing = ["a", "b"].map(|name| in_namespace("team-a", config_map(name)));
    let call = observing(&existing, returning(json!([depending("b", config_map("a")), config_map("b")])));
    let ordered = call.clone().spec("orderDeletion", true);

    let guarded = Guarded::with_rules("compose: {allow: [ConfigMap]}").await;
    guarded.allows(&call).await;
    guarded.refuses(&ordered, "compose.allow", "\"a-uses-b\" is Usage.protection.crossplane.io").await;

    let rules = |most| {
        format!("compose: {{allow: [ConfigMap, Usage.protection.crossplane.io], maxResources: {most}}}")
    };
    assert_eq!(Guarded::with_rules(&rules(3)).await.allows(&ordered).await["a-uses-b"]["kind"], "Usage");
    Guarded::with_rules(&rules(2)).await.refuses(&ordered, "compose.maxResources", "3 resources").await;
}

#[tokio::test]
async fn a_usage_cannot_block_a_deletion_in_another_namespace() {
    let guarded = Guarded::with_rules("").await;
    for field in ["resourceRef", "resourceSelector"] {
        let using = |namespace: &str| {
            let mut usage = object("protection.crossplane.io/v1beta1", "Usage", "a");
            usage["spec"]["of"][field]["namespace"] = namespace.into();
            returning(json!([usage]))
        };
        guarded.allows(&using("team-a")).await;
        guarded.refuses(&using("team-b"), "compose.namespaces", "for namespace \"team-b\"").await;
    }
}

#[tokio::test]
async fn to_withhold_an_earlier_steps_resource_is_to_change_it() {
    let guarded = Guarded::with_rules("compose: {allow: [ConfigMap]}").await;
    let earlier = [binding("admin"), config_map("settings"), config_map("other")];
    let withholding = |name: &str| {
        let patch = depending("other", json!({"metadata": {"name": name}}));
        after(&earlier, returning(json!([patch])).spec("target", "PatchDesired"))
    };
    assert_eq!(guarded.allows(&withholding("settings")).await["settings"], Json::Null);
    guarded
        .refuses(&withholding("admin"), "compose.allow", "withholds an earlier step's ClusterRoleBinding")
        .await;
}
