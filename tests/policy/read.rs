use super::*;

const RULES: &str = r#"read: [
    {kinds: [ConfigMap, Secret], namespaces: ["{namespace}"]},
    {kinds: [Secret], namespaces: [shared]},
    {kinds: [EnvironmentConfig.apiextensions.crossplane.io]}]"#;

fn asking(kind: &str, namespace: &str) -> Call {
    returning(json!([requiring(json!({"apiVersion": "v1", "kind": kind, "namespace": namespace}))]))
}

#[tokio::test]
async fn a_program_may_require_only_what_read_lists() {
    let guarded = Guarded::with_rules(RULES).await;
    let environment =
        json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig"});
    for call in [
        asking("ConfigMap", "team-a"),
        asking("Secret", "shared"),
        returning(json!([requiring(environment)])),
    ] {
        assert!(guarded.run(&call).await.requirements.is_some());
    }
    guarded
        .refuses(&asking("ConfigMap", "shared"), "read", "\"it\" reads ConfigMap in namespace \"shared\"")
        .await;
    guarded.refuses(&asking("Secret", "team-b"), "read", "Secret in namespace \"team-b\"").await;
    guarded.refuses(&asking("Pod", "team-a"), "read", "Pod").await;
    guarded.refuses(&asking("ConfigMap", ""), "read", "ConfigMap across the cluster").await;

    let mut extra = requiring(json!({"apiVersion": "v1", "kind": "Pod"}));
    extra["kind"] = "ExtraResources".into();
    guarded.refuses(&returning(json!([extra])), "read", "Pod").await;
}

#[tokio::test]
async fn read_covers_what_a_step_declares() {
    let guarded = Guarded::with_rules(RULES).await;
    let declared =
        |namespace| given("settings", &[in_namespace(namespace, config_map("a"))], returning(json!([])));
    guarded.allows(&declared("team-a")).await;
    guarded
        .refuses(&declared("team-b"), "read", "\"settings\" reads ConfigMap in namespace \"team-b\"")
        .await;
}

#[tokio::test]
async fn without_read_or_in_audit_mode_the_servers_rule_about_secrets_holds() {
    let unset = Guarded::with_rules("").await;
    unset.allows(&asking("ConfigMap", "team-b")).await;
    assert_contains(fatal(&unset.run(&asking("Secret", "shared")).await), "--allow-secret-namespace");

    let audited = Guarded::start(&one_entry("audit", RULES), &[]).await;
    audited.allows(&asking("Secret", "shared")).await;
    assert_contains(fatal(&audited.run(&asking("Secret", "team-b")).await), "--allow-secret-namespace");
}

#[tokio::test]
async fn a_connection_secret_in_another_namespace_is_a_read() {
    let guarded = Guarded::with_rules("read: [{kinds: [Secret], namespaces: [shared]}]").await;
    let connected = |namespace: &str| {
        let mut database = object("rds.aws.upbound.io/v1beta1", "Instance", "db");
        database["spec"]["writeConnectionSecretToRef"] = json!({"name": "login", "namespace": namespace});
        claimed("team-a", returning(json!([database])))
    };
    guarded.allows(&connected("team-a")).await;
    guarded.allows(&connected("shared")).await;
    let what = "the writeConnectionSecretToRef of \"db\" reads Secret in namespace \"team-b\"";
    guarded.refuses(&connected("team-b"), "read", what).await;
}
