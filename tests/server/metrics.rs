use crate::support::*;

const METHOD: &str = r#"grpc_method="RunFunction",grpc_service="apiextensions.fn.proto.v1.FunctionRunnerService",grpc_type="unary""#;

#[tokio::test]
async fn calls_are_counted_by_status_and_by_tenant() {
    let server = Server::start(&["--max-cpu-time", "300ms"]).await;
    let client = server.client();
    for _ in 0..2 {
        client.value(&Call::evaluating("1").tenant("quiet")).await;
    }
    client.run(&Call::new(ENDLESS).tenant("noisy")).await;
    client.send(vec![0xff]).await.unwrap_err();

    let page = server.metrics().await;
    for line in [
        &format!("grpc_server_started_total{{{METHOD}}} 4"),
        &format!("grpc_server_handled_total{{grpc_code=\"OK\",{METHOD}}} 3"),
        &format!("grpc_server_handled_total{{grpc_code=\"InvalidArgument\",{METHOD}}} 1"),
        r#"function_kcl_calls_total{tenant="quiet",result="ok"} 2"#,
        r#"function_kcl_calls_total{tenant="noisy",result="fatal"} 1"#,
        r#"function_kcl_limit_hits_total{tenant="noisy",limit="cpu_time"} 1"#,
        "function_kcl_cache_hits_total 1",
    ] {
        assert_contains(&page, &format!("\n{line}\n"));
    }
    let value =
        |series: &str| page.lines().find_map(|line| line.strip_prefix(series)?.trim().parse::<f64>().ok());
    assert!(value(r#"function_kcl_cpu_seconds_total{tenant="noisy"}"#) >= Some(0.3));
    assert!(value(r#"function_kcl_peak_memory_bytes{tenant="quiet"}"#) > Some(0.0));
}

#[tokio::test]
async fn tenants_can_neither_forge_labels_nor_add_them_without_end() {
    let server = Server::start(&[]).await;
    let client = server.client();
    client.run(&Call::new("").tenant("a\"} 1\nforged{b=\"")).await;
    for tenant in 0..300 {
        client.run(&Call::new("").tenant(&format!("team-{tenant}"))).await;
    }
    let page = server.metrics().await;
    assert!(!page.contains("forged"));
    assert_eq!(page.matches("\nfunction_kcl_calls_total{").count(), 257);
    assert_contains(&page, "function_kcl_calls_total{tenant=\"_other\",result=\"fatal\"} 45\n");
}
