use serde_json::json;

use crate::support::*;

const FORGERY: &str = "\\n{\\\"message\\\":\\\"forged\\\"}\\r\\x1b[2J";

#[tokio::test]
async fn a_successful_call_logs_only_what_it_prints() {
    let server = Server::start(&[]).await;
    let before = server.lines().len();
    server.client().value(&Call::evaluating("1")).await;
    server.client().run(&Call::new("print(\"hello\")\nitems = []").tenant("team")).await;
    let line = server.logged("the program printed").await;
    assert_eq!((&line["xr"], &line["text"]), (&json!("XApp/team/app"), &json!("hello\n")));
    assert_eq!(server.lines().len(), before + 1);
}

#[tokio::test]
async fn a_likely_mistake_is_a_warning_in_the_log_and_not_in_the_response() {
    let server = Server::start(&[]).await;
    assert_eq!(server.client().run(&Call::new("size = 1")).await.results, []);
    let line = server.logged("the program may not do what was meant").await;
    assert_contains(line["warning"].as_str().unwrap(), "sets no `items`");
}

#[tokio::test]
async fn no_text_forges_a_line_and_no_value_is_logged() {
    for flags in [&[][..], &["--debug"]] {
        let server = Server::start(flags).await;
        let mut call = Call::new(&format!("print(\"{FORGERY}\")\nassert False, \"{FORGERY}\""))
            .spec("params", json!({"token": "secret"}))
            .spec("credentials", json!({"password": "secret"}));
        call.xr["metadata"]["name"] = "app\nforged".into();
        call.xr["spec"] = json!({"token": "secret"});
        server.client().run(&call.clone().spec("source", "items = [{a = option(\"params\")}]")).await;
        server.client().run(&call).await;

        let is_last = |line: &String| line.contains("a call had a fatal result");
        eventually("the last line", async || server.lines().into_iter().find(is_last)).await;
        for line in server.lines() {
            assert!(line.trim_start_matches("{\"timestamp\":\"").starts_with("20"), "{line}");
            assert!(!line.contains("secret") && !line.contains(char::is_control), "{line}");
        }
    }
}

#[tokio::test]
async fn a_log_that_nobody_reads_loses_lines_and_holds_up_no_call() {
    let server = Server::start(&[]).await;
    let client = server.client();
    server.pause_log(true);
    for _ in 0..100 {
        composed(&client.run(&Call::new("print(\"x\" * 60000)\nitems = []")).await);
    }
    server.pause_log(false);
    let dropped = &server.logged("the log's reader fell behind, so lines were dropped").await["lines"];
    let kept = server.lines().iter().filter(|line| line.contains("the program printed")).count();
    assert_eq!(*dropped, 100 - kept);
}
