use fkw_crossplane::proto::{CredentialData, Credentials, METHODS, credentials};

use super::*;

const TENANT_CODE: &str = "sources: {tenantCode: true}, compose: {allow: [ConfigMap]}";
const KEY: &str = "krm.kcl.dev/source/team-a/code";

fn from(source: Json) -> Call {
    Call::new("").spec("sourceFrom", source).tenant("team-a")
}

fn by_name() -> Call {
    from(json!({"configMap": {"name": "code", "namespace": "team-a"}}))
}

fn package(files: Json) -> Json {
    let mut object = in_namespace("team-a", config_map("code"));
    object["data"] = files;
    object
}

fn tenants(code: &str) -> Call {
    let mut call = from(json!({"field": "spec.code"}));
    call.xr["spec"]["code"] = code.into();
    call
}

fn tenants_returning(items: Json) -> Call {
    tenants("items = option(\"params\").documents").spec("params", json!({"documents": items}))
}

#[tokio::test]
async fn a_config_map_is_asked_for_once_and_runs_as_a_package() {
    let server = Server::start(&[]).await;
    let mut call = after(&[config_map("earlier")], by_name());
    call.rest.context = Some(encode(&json!({"a": 1})));
    call.rest.observed = state(&[config_map("out")]);
    let first = server.client().run(&call).await;
    assert_eq!((first.fatal_message(), &first.desired), (None, &call.rest.desired));
    let wanted = first.requirements.clone().unwrap();
    assert_eq!(
        (wanted.resources[KEY].kind.as_str(), wanted.resources[KEY].namespace()),
        ("ConfigMap", "team-a")
    );

    // Crossplane 1.14 would not call again.
    let old_crossplane = Client { method: METHODS[1], ..server.client() };
    assert_contains(fatal(&old_crossplane.run(&call).await), "Crossplane 2.0 or later");

    // To ask for the same again would end the loop, and `out` would be deleted.
    let context = std::mem::replace(&mut call.rest.context, first.context);
    assert_contains(fatal(&server.client().run(&call).await), "did not fetch");
    assert_contains(
        fatal(&server.client().run(&given(KEY, &[], call.clone())).await),
        "team-a/code does not exist",
    );

    for version in ["1", "2"] {
        let main = "_p = option(\"params\")\nitems = [{metadata.name = \"out\", data = [version, _p.ctx, _p.requiredResources]}]";
        let files = package(json!({"a.k": format!("version = \"{version}\""), "main.k": main}));
        let second = server.client().run(&given(KEY, &[files], call.clone())).await;
        assert_eq!(composed(&second)["out"]["data"], json!([version, {"a": 1}, {}]));
        assert_eq!((second.requirements.as_ref(), &second.context), (Some(&wanted), &context));
    }
    let broken = given(KEY, &[package(json!({"main.k": "\nitems = missing"}))], call);
    assert_contains(fatal(&server.client().run(&broken).await), "main.k:2");
}

#[tokio::test]
async fn a_wrong_source_from_is_named() {
    let guarded = Guarded::with_rules(TENANT_CODE).await;
    let mut climbing = from(json!({"configMap": {"nameField": "spec.program"}}));
    climbing.xr["spec"]["program"] = "../team-b/code".into();
    for (call, cause) in [
        (tenants("items = []").spec("source", "items = []"), "both set"),
        (from(json!({})), "either configMap or field"),
        (from(json!({"configMap": {"nameField": "spec.a", "namespace": "b"}})), "nameField alone"),
        (from(json!({"field": "spec..code"})), "keys joined by dots"),
        (from(json!({"field": "spec.code"})), "the XR's spec.code is not set"),
        (from(json!({"field": "metadata"})), "is a map, not a string"),
        (climbing, "not the name of a ConfigMap"),
        (tenants("items = []").spec("stepCredentials", json!(["a"])), "given no credentials"),
        // It is code, and never an address.
        (tenants("oci://127.0.0.1:1/app"), "prog.k:1"),
    ] {
        assert_contains(fatal(&guarded.run(&call).await), cause);
    }
}

#[tokio::test]
async fn a_config_map_needs_to_be_under_an_allowed_prefix() {
    let guarded = Guarded::with_rules(r#"sources: {allow: ["configmap://{namespace}/"]}, read: []"#).await;
    guarded.allows(&given(KEY, &[package(json!({"main.k": "items = []"}))], by_name())).await;
    guarded.refuses(&by_name().tenant("team-b"), "sources.allow", "configmap://team-a/code").await;
}

#[tokio::test]
async fn a_tenants_code_runs_only_where_an_entry_says_so_and_audit_mode_does_not_loosen_it() {
    let call = tenants_returning(json!([config_map("a")]));
    assert_contains(fatal(&Server::start(&[]).await.client().run(&call).await), "needs a --policy");
    for mode in ["enforce", "audit"] {
        let closed = Guarded::start(&one_entry(mode, "compose: {allow: [ConfigMap]}"), &[]).await;
        closed.refuses(&call, "sources.tenantCode", "the tenant's own code").await;
        let open = Guarded::start(&one_entry(mode, TENANT_CODE), &[]).await;
        open.allows(&call).await;
        open.refuses(&tenants_returning(json!([binding("a")])), "compose.allow", "ClusterRoleBinding").await;
        let asking = requiring(json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "team-a"}));
        open.refuses(&tenants_returning(json!([asking])), "read", "ConfigMap").await;
        let asking = requiring(json!({"apiVersion": "v1", "kind": "Secret", "namespace": "team-b"}));
        open.refuses(&tenants_returning(json!([asking])), "read", "Secret").await;
    }
}

#[tokio::test]
async fn a_tenants_code_sees_only_what_is_its_own() {
    let mut command = Server::command();
    command.env("TOKEN", "hidden-variable").args(["--allow-env", "TOKEN"]);
    let guarded =
        Guarded::spawn(&mut command, directory(&[("policy.yaml", &one_entry("enforce", TENANT_CODE))])).await;
    let code = r#"import file
_seen = [option(name) for name in ["params", "resource_list", "env"]] + [file.read_env("TOKEN")]
items = [{apiVersion = "v1", kind = "ConfigMap", metadata.name = "own", data = {seen = str(_seen), observed = [name for name in option("params").ocds]}}]"#;
    let mut call = after(&[config_map("hidden-earlier")], tenants(code))
        .spec("params", json!({"size": "shown-param"}))
        .spec("credentials", json!({"password": "hidden-password"}));
    call.rest.context = Some(encode(&json!({"a": "hidden-context"})));
    let data = [("token".to_owned(), "hidden-credential".into())].into();
    let source = Some(credentials::Source::CredentialData(CredentialData { data }));
    call.rest.credentials.insert("cloud".to_owned(), Credentials { source });

    let own = guarded.allows(&call).await["own"].take();
    call.rest.observed = state(&[own, config_map("hidden-earlier"), config_map("hidden-later")]);
    let response = guarded.run(&call).await;
    let resources = composed(&response);
    assert_eq!(resources["own"]["data"]["observed"], json!(["own"]));
    let seen = resources["own"]["data"]["seen"].as_str().unwrap();
    assert!(seen.contains("shown-param") && !seen.contains("hidden-"), "{seen}");
    assert_eq!(
        (&resources["hidden-earlier"], &response.context),
        (&config_map("hidden-earlier"), &call.rest.context)
    );

    // A mask would tell the tenant that its guess was right.
    call.xr["spec"]["code"] = "assert False, \"hidden-\" + \"credential\"".into();
    assert_contains(fatal(&guarded.run(&call).await), "hidden-credential");
}

#[tokio::test]
async fn a_tenants_code_cannot_touch_the_context_or_other_steps_resources() {
    let guarded = Guarded::with_rules(TENANT_CODE).await;
    let among_others = |items| {
        let mut call = after(&[config_map("earlier")], tenants_returning(items));
        call.rest.observed = state(&[config_map("later")]);
        call
    };
    guarded.allows(&among_others(json!([config_map("own")]))).await;
    for name in ["earlier", "later"] {
        let mut renamed = config_map(name);
        guarded
            .refuses(&among_others(json!([renamed])), "sources.tenantCode", "another step's resource")
            .await;
        renamed["metadata"]["annotations"] = json!({"krm.kcl.dev/composition-resource-name": "own"});
        guarded
            .refuses(&among_others(json!([renamed])), "sources.tenantCode", "which another step composes")
            .await;
    }
    let patch = among_others(json!([config_map("earlier")])).spec("target", "PatchDesired");
    assert_contains(fatal(&guarded.run(&patch).await), "no desired resource is named \"earlier\"");
    let context = json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "Context", "data": {"a": 1}});
    guarded.refuses(&among_others(json!([context])), "sources.tenantCode", "sets the context").await;
}

#[tokio::test]
async fn a_tenants_code_cannot_take_the_place_of_another_steps_resource() {
    let guarded = Guarded::with_rules(TENANT_CODE).await;
    let call = tenants_returning(json!([config_map("db")]));
    let own = guarded.allows(&call).await["db"].take();

    let mut waiting = call.clone();
    waiting.rest.context = Some(encode(&json!({"krm.kcl.dev/waiting": {"db": "network"}})));
    guarded.refuses(&waiting, "sources.tenantCode", "\"db\" is the name of another step's resource").await;

    let unnamed = annotated("crossplane.io/composition-resource-name", "db", config_map(""));
    guarded.refuses(&tenants_returning(json!([unnamed])), "sources.tenantCode", "has no name").await;

    let later = |existing| observing(&[existing], after(&[config_map("db")], tenants_returning(json!([]))));
    guarded.allows(&later(config_map("db"))).await;
    guarded.refuses(&later(own), "sources.tenantCode", "\"db\", which the tenant's code made").await;
}

#[tokio::test]
async fn a_tenants_code_orders_its_own_resources_and_leaves_the_context_alone() {
    let guarded = Guarded::with_rules(TENANT_CODE).await;
    let mut call = tenants_returning(json!([depending("b", config_map("a")), config_map("b")]));
    let first = guarded.run(&call).await;
    assert_eq!((&composed(&first)["a"], &first.context), (&Json::Null, &None));
    assert_eq!(first.conditions[0].message(), "a waits for b");

    call.rest.observed = state(&[composed(&first)["b"].take()]);
    call.rest.context = Some(encode(&json!({"krm.kcl.dev/waiting": {"db": "network"}})));
    let second = guarded.run(&call).await;
    assert_eq!((&composed(&second)["a"]["kind"], &second.context), (&json!("ConfigMap"), &call.rest.context));
    assert_eq!(second.conditions, []);
}

#[tokio::test]
async fn a_tenants_code_reads_no_secret_through_a_resources_connection_details() {
    let mut connected = config_map("a");
    connected["spec"]["writeConnectionSecretToRef"]["name"] = "another-programs".into();
    let call = tenants_returning(json!([connected]));
    Guarded::with_rules(TENANT_CODE).await.refuses(&call, "read", "Secret in namespace \"team-a\"").await;
    let rules = format!(r#"{TENANT_CODE}, read: [{{kinds: [Secret], namespaces: ["{{namespace}}"]}}]"#);
    Guarded::with_rules(&rules).await.allows(&call).await;
}

#[tokio::test]
async fn a_tenants_package_gets_no_dependency_that_allow_does_not_list() {
    let root = directory(&[("shared/main.k", "a = 1")]);
    let root = root.path().to_str().unwrap();
    let manifest = format!("[dependencies]\nshared = {{ path = \"{root}/shared\" }}");
    let mut call = from(json!({"configMap": {"nameField": "spec.program"}}));
    call.xr["spec"]["program"] = "code".into();
    let call =
        given(KEY, &[package(json!({"kcl.mod": manifest, "main.k": "import shared\nitems = []"}))], call);

    let closed = Guarded::start(&one_entry("enforce", TENANT_CODE), &["--source-root", root]).await;
    closed.refuses(&call, "sources.allow", "shared").await;
    let rules = TENANT_CODE.replace("true", &format!("true, allow: [\"{root}\"]"));
    Guarded::start(&one_entry("enforce", &rules), &["--source-root", root]).await.allows(&call).await;
}
