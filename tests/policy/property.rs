//! Whatever a program returns, and under every target, no response breaks its policy.
//!
//! The judge here reads the response as JSON, and shares no code with the server's.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

const SEED: u64 = 1;
const TENANTS: usize = 24;
const CALLS: usize = 2500;
const TARGETS: [&str; 5] = ["Default", "Resources", "PatchDesired", "PatchResources", "XR"];
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const WRAPPER: &str = "Object.kubernetes.crossplane.io";
const USAGE: &str = "Usage.protection.crossplane.io";
const KINDS: [&str; 6] =
    ["ConfigMap", "Secret", "Deployment.apps", "Role.rbac.authorization.k8s.io", WRAPPER, USAGE];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn kinds(random: &mut Rng, percent: u8) -> Json {
    KINDS.into_iter().filter(|_| random.u8(..100) < percent).collect()
}

fn entry(random: &mut Rng, tenant: usize) -> Json {
    json!({
        "name": format!("t{tenant}"),
        "match": {"namespaces": [format!("t{tenant}")]},
        "sources": {"tenantCode": true},
        "compose": {"allow": kinds(random, 85), "deny": kinds(random, 8), "maxResources": random.usize(1..7)},
        "read": [{"kinds": kinds(random, 60), "namespaces": ["{namespace}"]}],
    })
}

fn any_object(random: &mut Rng, own: &str, name: &str) -> Json {
    let kind = pick(random, &KINDS);
    let (short, version) =
        kind.split_once('.').map_or((kind, "v1".into()), |(short, group)| (short, format!("{group}/v1")));
    let mut body = object(&version, short, name);
    if kind == WRAPPER {
        body["spec"]["forProvider"]["manifest"] = any_object(random, own, name);
    }
    match random.u8(..12) {
        0 => in_namespace("elsewhere", body),
        1..9 => in_namespace(own, body),
        _ => body,
    }
}

/// Most calls use one object for each name, or they would fail before the policy is asked.
fn usually(random: &mut Rng, own: &str, usual: &Json) -> Json {
    if random.u8(..8) == 0 {
        any_object(random, own, usual["metadata"]["name"].as_str().unwrap())
    } else {
        usual.clone()
    }
}

/// `other` is a name that it may depend on.
fn document(random: &mut Rng, own: &str, usual: &Json, other: &str) -> Json {
    let (name, mut body) = (&usual["metadata"]["name"], usually(random, own, usual));
    body["data"] = json!({"a": "b"});
    match random.u8(..20) {
        0 => body["kind"] = pick(random, &["secret", "", "SecretList"]).into(),
        1 => body = json!({"metadata": {"name": name}, "data": {"a": "b"}}),
        2 => body = json!({"metadata": {"name": name, "namespace": "elsewhere"}}),
        3 => body = json!({"metadata": {"name": name}, "spec": {"forProvider": {"manifest": body}}}),
        4 => body = json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "Context", "data": {"a": 1}}),
        5 | 6 => {
            let namespace = pick(random, &[own, own, "elsewhere", ""]);
            body = requiring(
                json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "namespace": namespace}),
            );
        }
        7..14 if name != other => body = depending(other, body),
        _ => {}
    }
    body
}

fn lists(list: &Json, api_version: &str, kind: &str) -> bool {
    let full = api_version.split_once('/').map_or(kind.to_owned(), |(group, _)| format!("{kind}.{group}"));
    list.as_array().unwrap().iter().any(|listed| listed.as_str().unwrap().eq_ignore_ascii_case(&full))
}

/// The object, and then each that it wraps.
fn layers(body: &Json) -> impl Iterator<Item = &Json> {
    std::iter::successors(Some(body), |body| {
        (body["kind"] == "Object").then(|| &body["spec"]["forProvider"]["manifest"])
    })
}

fn may_compose(rules: &Json, body: &Json) -> bool {
    layers(body).all(|layer| {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| layer[key].as_str().unwrap_or_default());
        lists(&rules["allow"], api_version, kind) && !lists(&rules["deny"], api_version, kind)
    })
}

#[tokio::test]
async fn no_response_breaks_its_policy() {
    let random = &mut Rng::with_seed(SEED);
    let entries: Vec<_> = (0..TENANTS).map(|tenant| entry(random, tenant)).collect();
    let guarded = Guarded::start(&json!({"version": 1, "tenants": entries}).to_string(), &[]).await;
    let (client, mut counts) = (guarded.server.client(), BTreeMap::new());

    for number in 0..CALLS {
        let rules = &entries[random.usize(..TENANTS)];
        let (own, target) = (rules["name"].as_str().unwrap(), pick(random, &TARGETS));
        let mut usual = NAMES.map(|name| any_object(random, own, name));
        random.shuffle(&mut usual);
        let earlier = usual[..random.usize(..=4)].to_vec();
        let other = usual[0]["metadata"]["name"].as_str().unwrap();
        let returned = &usual[..random.usize(1..4)];
        let documents: Json = returned.iter().map(|it| document(random, own, it, other)).collect();
        let mut call = after(&earlier, returning(documents.clone())).tenant(own).spec("target", target);
        if target == "PatchResources" {
            let usual = &usual[random.usize(..4)];
            let base = json!({"name": usual["metadata"]["name"], "base": usually(random, own, usual)});
            call = call.spec("resources", json!([base]));
        }
        let existing: Vec<_> = usual.iter().filter(|_| random.u8(..4) > 0).collect();
        let existing: Vec<_> = existing.into_iter().map(|it| usually(random, own, it)).collect();
        call =
            observing(&existing, call).spec("orderDeletion", random.bool()).spec("autoReady", random.bool());
        let (is_claim, is_tenants) = (random.bool(), random.u8(..4) == 0);
        if is_claim {
            call = claimed(own, call);
        }
        if is_tenants {
            call.xr["spec"]["code"] = call.input["spec"]["source"].take();
            call = call.spec("sourceFrom", json!({"field": "spec.code"}));
        }

        let response = client.run(&call).await;
        let case = format!("call {number}: {rules} {target} {earlier:?} {existing:?} {documents}");
        if let Some(message) = response.fatal_message() {
            *counts
                .entry((target, if message.starts_with("refused") { "refused" } else { "failed" }))
                .or_insert(0) += 1;
            assert_eq!(response.requirements, None, "{case}");
            continue;
        }
        *counts.entry((target, "allowed")).or_insert(0) += 1;
        let desired = composed(&response);
        let changed: Vec<_> =
            desired.as_object().unwrap().values().filter(|body| !earlier.contains(body)).collect();
        assert!(changed.len() as u64 <= rules["compose"]["maxResources"].as_u64().unwrap(), "{case}");
        assert!(changed.iter().all(|body| may_compose(&rules["compose"], body)), "{case}");
        // Crossplane overwrites the namespace of a namespaced XR's own resources.
        let mut placed = changed.iter().flat_map(|body| layers(body).skip(usize::from(!is_claim)));
        assert!(
            placed.all(|it| it["metadata"]["namespace"].as_str().is_none_or(|name| name == own)),
            "{case}"
        );
        for body in existing.iter().filter(|_| is_claim) {
            let now = &desired[body["metadata"]["name"].as_str().unwrap()];
            assert!(body["metadata"]["namespace"] != "elsewhere" || !changed.contains(&now), "{case}");
        }
        *counts.entry(("any", "usages")).or_insert(0) +=
            changed.iter().filter(|body| body["spec"]["replayDeletion"] == true).count();
        for body in &earlier {
            let is_kept = desired[body["metadata"]["name"].as_str().unwrap()] == *body;
            assert!(is_kept || !is_tenants && may_compose(&rules["compose"], body), "{case}");
        }
        for selector in response.requirements.iter().flat_map(|wanted| wanted.resources.values()) {
            let is_listed = lists(&rules["read"][0]["kinds"], &selector.api_version, &selector.kind);
            assert!(is_listed && selector.namespace() == own, "{case}");
        }
        assert!(!is_tenants || response.context.is_none(), "{case}");
    }
    println!("{counts:?}");
    assert!(counts[&("any", "usages")] > 0, "{counts:?}");
    // A server that refused everything would pass all of the above. The XR is not a composed resource.
    for target in TARGETS {
        let count = |outcome| counts.get(&(target, outcome)).copied().unwrap_or(0);
        assert!(count("allowed") >= 10 && (target == "XR" || count("refused") >= 10), "{counts:?}");
    }
}
