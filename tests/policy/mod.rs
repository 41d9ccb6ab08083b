//! `--policy`: for each rule, one call is refused and its nearest neighbour works.

mod audit;
mod compose;
mod example;
mod file;
mod limits;
mod matching;
mod property;
mod read;
mod schema;
mod signatures;
mod source_from;
mod sources;

use std::process::Command;

use fkw_crossplane::proto::{Resource, Resources, RunFunctionResponse, State};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::support::*;

/// A server, and the directory that holds its `policy.yaml`.
struct Guarded {
    server: Server,
    directory: TempDir,
}

impl Guarded {
    /// With one entry, `teams`, that matches every call and has these rules.
    async fn with_rules(rules: &str) -> Self {
        Self::start(&one_entry("enforce", rules), &[]).await
    }

    async fn start(policy: &str, flags: &[&str]) -> Self {
        Self::spawn(Server::command().args(flags), directory(&[("policy.yaml", policy)])).await
    }

    async fn spawn(command: &mut Command, directory: TempDir) -> Self {
        let command = command.args(["--insecure", "--policy"]).arg(directory.path().join("policy.yaml"));
        Self { server: Server::spawn(command).await, directory }
    }

    async fn run(&self, call: &Call) -> RunFunctionResponse {
        self.server.client().run(call).await
    }

    /// Returns the composed resources.
    async fn allows(&self, call: &Call) -> Json {
        composed(&self.run(call).await)
    }

    async fn refuses(&self, call: &Call, rule: &str, thing: &str) {
        let response = self.run(call).await;
        assert_contains(fatal(&response), &format!("refused by policy entry \"teams\", rule {rule}: "));
        assert_contains(fatal(&response), thing);
        assert_eq!(response.requirements, None);
    }

    /// The fields of every line with this message, once there are this many.
    async fn lines(&self, message: &str, count: usize) -> Vec<Json> {
        eventually(message, async || {
            let lines =
                self.server.lines().into_iter().map(|line| serde_json::from_str::<Json>(&line).unwrap());
            Some(lines.filter(|line| line["message"] == message).collect::<Vec<_>>())
                .filter(|it| it.len() >= count)
        })
        .await
    }
}

fn one_entry(mode: &str, rules: &str) -> String {
    format!("version: 1\nmode: {mode}\ntenants:\n- {{name: teams, {rules}}}\n")
}

/// A call for `team-a` whose program returns these documents.
fn returning(items: Json) -> Call {
    Call::new("items = option(\"params\").documents")
        .spec("params", json!({"documents": items}))
        .tenant("team-a")
}

fn object(api_version: &str, kind: &str, name: &str) -> Json {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

fn config_map(name: &str) -> Json {
    object("v1", "ConfigMap", name)
}

fn binding(name: &str) -> Json {
    object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name)
}

fn in_namespace(namespace: &str, mut object: Json) -> Json {
    object["metadata"]["namespace"] = namespace.into();
    object
}

/// provider-kubernetes' `Object`.
fn wrapped(name: &str, manifest: Json) -> Json {
    let mut wrapper = object("kubernetes.crossplane.io/v1alpha2", "Object", name);
    wrapper["spec"] = json!({"forProvider": {"manifest": manifest}});
    wrapper
}

fn annotated(key: &str, value: &str, mut object: Json) -> Json {
    object["metadata"]["annotations"][key] = value.into();
    object
}

fn depending(on: &str, object: Json) -> Json {
    annotated("krm.kcl.dev/depends-on", on, object)
}

fn requiring(selector: Json) -> Json {
    json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "RequiredResources", "requirements": {"it": selector}})
}

/// Makes the XR a cluster-scoped one with a claim in this namespace.
fn claimed(namespace: &str, mut call: Call) -> Call {
    call.xr["metadata"] = json!({"name": "app"});
    call.xr["spec"]["claimRef"] = json!({"namespace": namespace});
    call
}

fn resource(body: &Json) -> Resource {
    Resource { resource: Some(encode(body)), ..Default::default() }
}

/// Each object is under its own name.
fn state(objects: &[Json]) -> Option<State> {
    let named = |body: &Json| (body["metadata"]["name"].as_str().unwrap().to_owned(), resource(body));
    Some(State { composite: None, resources: objects.iter().map(named).collect() })
}

fn after(earlier: &[Json], mut call: Call) -> Call {
    call.rest.desired = state(earlier);
    call
}

fn observing(existing: &[Json], mut call: Call) -> Call {
    call.rest.observed = state(existing);
    call
}

fn given(key: &str, objects: &[Json], mut call: Call) -> Call {
    call.rest
        .required_resources
        .insert(key.to_owned(), Resources { items: objects.iter().map(resource).collect() });
    call
}
