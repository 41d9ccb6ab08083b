use super::*;

const POLICY: &str = "
version: 1
tenants:
- {name: teams, match: {namespaces: [team-a]}, limits: {memory: 32MiB, minTTL: 90s}}
- {name: slow, match: {namespaces: [team-b]}, limits: {cpuTime: 200ms, weight: 3}}
- {name: others}
";

#[tokio::test]
async fn an_entrys_limits_bind_only_its_tenants() {
    let guarded = Guarded::start(POLICY, &["--max-cpu-time", "2s"]).await;
    let large = Call::evaluating("len(\"x\" * 40000000)");
    guarded.refuses(&large.clone().tenant("team-a"), "limits.memory", "more than 32MiB").await;
    guarded.allows(&large.tenant("other")).await;
    guarded.allows(&Call::evaluating("len(\"x\" * 4000000)").tenant("team-a")).await;

    let response = guarded.run(&Call::new(ENDLESS).tenant("team-b")).await;
    assert_contains(fatal(&response), "entry \"slow\", rule limits.cpuTime: the call needs more than 200ms");
    guarded.allows(&Call::evaluating("1").tenant("team-b")).await;
    assert_contains(fatal(&guarded.run(&Call::new(ENDLESS).tenant("other")).await), "2s (--max-cpu-time)");
}

#[tokio::test]
async fn an_entrys_memory_may_be_more_than_the_servers() {
    let policy = "version: 1\ntenants: [{name: teams, match: {namespaces: [team-a]}, limits: {memory: 128MiB}}, {name: rest}]";
    let guarded = Guarded::start(policy, &["--max-memory", "32MiB"]).await;
    let large = Call::evaluating("len(\"x\" * 40000000)");
    guarded.allows(&large.clone().tenant("team-a")).await;
    assert_contains(fatal(&guarded.run(&large.tenant("other")).await), "--max-memory");
}

#[tokio::test]
async fn a_short_ttl_is_raised() {
    let guarded = Guarded::start(POLICY, &[]).await;
    for (namespace, asked, expected) in
        [("team-a", 1, 90), ("team-a", 91, 91), ("team-a", 0, 0), ("other", 1, 1)]
    {
        let ttl = json!([{"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "TTL", "seconds": asked}]);
        let response = guarded.run(&returning(ttl).tenant(namespace)).await;
        assert_eq!(response.meta.unwrap().ttl.unwrap().seconds, expected);
    }
}

/// Compares CPU time, which a busy machine does not change. With equal weights each would have had 1 s.
#[tokio::test]
async fn a_heavier_tenant_gets_more_of_a_busy_worker() {
    let policy = "version: 1\ntenants: [{name: heavy, match: {namespaces: [heavy]}, limits: {weight: 10, cpuTime: 1s}}, {name: rest}]";
    let guarded = Guarded::start(policy, &["--workers", "1", "--max-cpu-time", "1s"]).await;
    let [light, heavy] = ["light", "heavy"].map(|tenant| Call::new(ENDLESS).tenant(tenant));
    let light_seconds = async || {
        let page = guarded.server.metrics().await;
        let line =
            page.lines().find_map(|it| it.strip_prefix("function_kcl_cpu_seconds_total{tenant=\"light\"} "));
        line.map(|seconds| seconds.parse::<f64>().unwrap())
    };
    let measure = async {
        let before = eventually("the light call to start", light_seconds).await;
        guarded.run(&heavy).await;
        light_seconds().await.unwrap() - before
    };
    let (_, share) = tokio::join!(guarded.run(&light), measure);
    assert!(share < 0.5, "{share}");
}
