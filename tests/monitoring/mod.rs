//! Holds the dashboard and the alert rules in `package/monitoring` to what a server exports.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::*;

const ALERT_TESTS: &str = "tests/monitoring/alerts.test.yaml";

fn read(path: &str) -> Json {
    serde_saphyr::from_str(&fs::read_to_string(repository().join(path)).unwrap()).unwrap()
}

/// Every string that lies under this key, at any depth.
fn texts_under<'a>(key: &str, json: &'a Json) -> Vec<&'a str> {
    let children: Vec<_> = match json {
        Json::Object(fields) => fields.values().collect(),
        Json::Array(items) => items.iter().collect(),
        _ => return Vec::new(),
    };
    json[key].as_str().into_iter().chain(children.into_iter().flat_map(|it| texts_under(key, it))).collect()
}

/// `NAME{A="1", B="2"}` as `NAME`, `A="1"` and `B="2"`.
fn parts(series: &str) -> Vec<&str> {
    series.split(['{', ',', '}']).map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// The series of a server that has met every kind of call, each as its parts.
async fn exported() -> Vec<Vec<String>> {
    let server = Server::start(&["--max-cpu-time", "300ms"]).await;
    let client = server.client();
    client.value(&Call::evaluating("1").tenant("team")).await;
    client.run(&Call::new(ENDLESS).tenant("team")).await;
    client.send(vec![0xff]).await.unwrap_err();
    let page = server.metrics().await;
    let samples = page.split_once("\r\n\r\n").unwrap().1.lines().filter(|line| !line.starts_with('#'));
    samples
        .map(|line| parts(line.rsplit_once(' ').unwrap().0).into_iter().map(str::to_owned).collect())
        .collect()
}

#[track_caller]
fn promtool(command: &str, file: &Path) {
    let output = Command::new("promtool").args([command, "rules"]).arg(file).output();
    let output = output.expect("cannot start promtool; `make test` installs it");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn each_alert_fires_when_it_should_and_not_otherwise() {
    let rules = "package/monitoring/alerts.yaml";
    promtool("check", &repository().join(rules));
    promtool("test", &repository().join(ALERT_TESTS));
    let tests = read(ALERT_TESTS).to_string();
    texts_under("alert", &read(rules)).iter().for_each(|alert| assert_contains(&tests, alert));
}

#[tokio::test]
async fn the_alerts_are_tested_on_series_that_a_server_exports() {
    let (exported, tests) = (exported().await, read(ALERT_TESTS));
    let tested = texts_under("series", &tests);
    assert!(!tested.is_empty());
    for series in tested {
        let mut own = parts(series);
        own.retain(|part| !part.starts_with("job=") && !part.starts_with("instance="));
        let is_it = |real: &Vec<String>| own.iter().all(|part| real.iter().any(|it| it == part));
        assert!(exported.iter().any(is_it), "no server exports {series}");
    }
}

#[tokio::test]
async fn every_query_of_the_dashboard_finds_data_with_the_labels_of_its_legend() {
    let rising = |parts: &Vec<String>| {
        let labels = [&parts[1..], &[r#"instance="pod""#.to_owned()]].concat().join(",");
        json!({"series": format!("{}{{{labels}}}", parts[0]), "values": "1+1x10"})
    };
    let input: Json = exported().await.iter().map(rising).collect();

    let finds = |query: &str, labels: &[&str]| {
        let query =
            query.replace("$__rate_interval", "5m").replace("$instance", "pod").replace("$tenant", ".*");
        // A label that is missing is empty, and so cannot match.
        let marked = labels.iter().fold(query, |query, label| {
            format!(
                r#"(({query}) and on ({label}) label_replace({query}, "{label}", "none", "{label}", ""))"#
            )
        });
        let found = json!([{"labels": "{}", "value": 1}]);
        json!({"expr": format!("count({marked}) > bool 0"), "eval_time": "10m", "exp_samples": found})
    };
    let dashboard = read("package/monitoring/dashboard.json");
    let panels = texts_under("expr", &dashboard).into_iter().zip(texts_under("legendFormat", &dashboard));
    let panels = panels.map(|(query, legend)| {
        let labels = legend.split("{{").filter_map(|part| Some(part.split_once("}}")?.0));
        finds(query, &labels.collect::<Vec<_>>())
    });
    let variables = texts_under("query", &dashboard).into_iter().filter_map(|query| {
        let (series, label) = query.strip_prefix("label_values(")?.strip_suffix(')')?.rsplit_once(", ")?;
        Some(finds(series, &[label]))
    });
    let checks: Vec<_> = panels.chain(variables).collect();
    assert!(checks.len() > 20);

    let test = json!({"tests": [{"interval": "1m", "input_series": input, "promql_expr_test": checks}]});
    promtool("test", &directory(&[("test.json", &test.to_string())]).path().join("test.json"));
}
