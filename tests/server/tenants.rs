//! What keeps one tenant's secrets, time and log lines from another, and what keeps those who move safe.

use fkw_crossplane::proto::{Resource, State};
use serde_json::{Value as Json, json};

use crate::support::*;

fn logged(server: &Server, message: &str) -> Vec<Json> {
    let lines = server.lines().into_iter().map(|line| serde_json::from_str::<Json>(&line).unwrap());
    lines.filter(|line| line["message"] == message).collect()
}

fn observing(mut call: Call, name: &str, object: &Json) -> Call {
    let resource = Resource { resource: Some(encode(object)), ..Default::default() };
    call.rest.observed = Some(State { resources: [(name.to_owned(), resource)].into(), composite: None });
    call
}

#[tokio::test]
async fn another_namespaces_secret_needs_the_operators_flag() {
    let requiring = |namespace: &str| {
        let selector =
            format!("{{apiVersion = 'v1', kind = 'Secret', name = 'db', namespace = '{namespace}'}}");
        let document = "apiVersion = 'meta.krm.kcl.dev/v1alpha1', kind = 'RequiredResources'";
        Call::new(&format!("items = [{{{document}, requirements.db = {selector}}}]")).tenant("team")
    };
    let server = Server::start(&["--allow-secret-namespace", "shared"]).await;
    for namespace in ["team", "shared"] {
        assert!(server.client().run(&requiring(namespace)).await.requirements.is_some());
    }
    let refused = server.client().run(&requiring("other")).await;
    assert_contains(fatal(&refused), "--allow-secret-namespace");
    assert_eq!(refused.requirements, None);
}

#[tokio::test]
async fn a_secret_is_masked_in_results_and_in_the_log_however_the_call_ends() {
    let server = Server::start(&["--max-cpu-time=2s"]).await;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"password": "aHVudGVyMi1sb25n"}});
    let prelude = "import base64\n_it = option('params').ocds.db.Resource.data.password\nprint(_it, base64.decode(_it))\n";
    for ending in ["assert False, base64.decode(_it)", ENDLESS] {
        let call = observing(Call::new(&format!("{prelude}{ending}")), "db", &secret);
        assert!(!fatal(&server.client().run(&call).await).contains("hunter2"));
    }
    let printed = || logged(&server, "the program printed");
    eventually("both lines", async || (printed().len() == 2).then_some(())).await;
    assert!(printed().iter().all(|line| line["text"] == "*** ***\n"), "{:?}", printed());
    assert!(!server.lines().concat().contains("hunter2"));
}

#[tokio::test]
async fn the_clock_stands_still_during_a_call() {
    let source = "import datetime\n_times = [datetime.ticks() for _ in range(100000)]\n\
                  items = [{kind = 'Out', metadata.name = 'out', data = max(_times) - min(_times)}]";
    assert_eq!(Server::start(&[]).await.client().value(&Call::new(source)).await, 0);
}

#[tokio::test]
async fn a_failure_that_repeats_is_logged_once_for_each_xr() {
    let server = Server::start(&[]).await;
    for tenant in ["a", "a", "b", "a"] {
        server.client().run(&Call::new("assert False").tenant(tenant)).await;
    }
    server.client().run(&Call::new("print('last')\nitems = []")).await;
    server.logged("the program printed").await;
    let xrs: Vec<_> =
        logged(&server, "a call had a fatal result").into_iter().map(|it| it["xr"].clone()).collect();
    assert_eq!(xrs, ["XApp/a/app", "XApp/b/app"]);
}

#[tokio::test]
async fn a_tenant_that_floods_a_slow_log_loses_only_its_own_lines() {
    let server = Server::start(&[]).await;
    server.pause_log(true);
    for _ in 0..100 {
        server.client().run(&Call::new("print('x' * 60000)\nitems = []").tenant("noisy")).await;
    }
    server.client().run(&Call::new("assert False").tenant("quiet")).await;
    server.pause_log(false);
    assert_eq!(server.logged("a call had a fatal result").await["xr"], "XApp/quiet/app");
    server.logged("the log's reader fell behind, so lines were dropped").await;
}

#[tokio::test]
async fn a_resource_that_an_older_release_named_is_kept_until_a_release_is_declared() {
    let call =
        || Call::new("import math\nitems = [{kind = 'Disk', metadata.name = 'disk-${math.log(100, 10)}'}]");
    let moved = || observing(call(), "disk-4", &json!({"kind": "Disk", "metadata": {"name": "disk-4"}}));
    let names = async |server: &Server, call: Call| {
        composed(&server.client().run(&call).await).as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    let server = Server::start(&[]).await;
    assert_eq!(names(&server, call()).await, ["disk-2.0"]);
    let refused = server.client().run(&moved()).await;
    for part in ["\"disk-4\"", "prog.k:2", "krm.kcl.dev/compatibility"] {
        assert_contains(fatal(&refused), part);
    }

    let server = Server::start(&["--compatibility", "v0.12.1"]).await;
    assert_eq!(names(&server, moved()).await, ["disk-4"]);
    let mut declared = moved();
    declared.input["metadata"] = json!({"annotations": {"krm.kcl.dev/compatibility": "none"}});
    assert_eq!(names(&server, declared).await, ["disk-2.0"]);
}
