//! Each program here ends in a fatal result that names its limit, and the server serves on.

use serde_json::json;

use crate::support::{Call, ENDLESS, Server, assert_contains, fatal};

async fn assert_all_stopped(flags: &[&str], programs: &[&str], words: &str) {
    let server = Server::start(flags).await;
    let client = server.client();
    for program in programs {
        let response = client.run(&Call::new(program)).await;
        let message = fatal(&response);
        assert!(message.contains(words), "expected {words:?} of {program:.200}, got:\n{message}");
        assert_eq!(client.value(&Call::evaluating("{sum = 1 + 2}")).await, json!({"sum": 3}));
    }
}

#[tokio::test]
async fn endless_programs_reach_the_time_limit() {
    let doubling =
        "_split = lambda n {\n    1 if n > 80 else _split(n + 1) * _split(n + 1)\n}\nx = _split(0)";
    assert_all_stopped(&["--max-cpu-time=200ms"], &[ENDLESS, doubling], "200ms (--max-cpu-time)").await;
}

#[tokio::test]
async fn greedy_programs_reach_the_memory_limit() {
    let programs = [
        "x = len(['ab' * 50000 + str(n) for n in range(100000)])",
        "x = len('ab' * 40000000)",
        // 2^32 + 2 bytes, which is 2 if the length wraps.
        "x = len('ab' * 2147483649)",
        "x = len([1, 2] * 2147483649)",
        "x = len([n for n in range(3000000000)])",
        "import file\n_page = 'ab' * 50000\nx = [file.append('log', _page) for n in range(100000)]",
    ];
    assert_all_stopped(&["--max-memory=64MiB"], &programs, "64MiB (--max-memory)").await;
}

/// The evaluator's own counter must stop each of these, with a place, before any stack overflows.
#[tokio::test]
async fn deep_programs_reach_a_depth_limit_at_a_place() {
    let programs = [
        "_down = lambda n {\n    [_down(n - 1)]\n}\nx = _down(0)".to_owned(),
        "schema Link:\n    to: Link = Link {}\nx = Link {}".to_owned(),
        format!("x = {}0{}", "(".repeat(50_000), ")".repeat(50_000)),
        format!("x = {}0{}", "{a = ".repeat(50_000), "}".repeat(50_000)),
        format!("x = {}True", "not ".repeat(50_000)),
    ];
    let programs: Vec<&str> = programs.iter().map(String::as_str).collect();
    assert_all_stopped(&[], &programs, "prog.k:").await;
}

/// Calls and nesting are each within their own limit here, and fill the stack together.
#[tokio::test]
async fn deep_calls_of_deep_expressions_are_a_limit_too() {
    let (open, close) = ("[{a = ".repeat(60), "}]".repeat(60));
    let program = format!("_down = lambda n {{\n    {open}_down(n){close}\n}}\nx = _down(0)");
    assert_all_stopped(&[], &[&program], "LimitError").await;
}

#[tokio::test]
async fn the_deepest_allowed_recursion_fits_the_stacks() {
    let server = Server::start(&[]).await;
    let source = "_count = lambda n {\n    _rest = [_count(k) for k in [n - 1] if n > 0]\n    1 + sum(_rest)\n}\n\
                  items = [{kind = 'Out', metadata.name = 'out', data.depth = _count(1900)}]";
    assert_eq!(server.client().value(&Call::new(source)).await, json!({"depth": 1901}));
}

#[tokio::test]
async fn a_huge_result_reaches_the_size_limit() {
    let program = "_row = ['cell'] * 1000\nitems = [{kind = 'Out', data = [_row] * 100}]";
    assert_all_stopped(&["--max-response-size=64KiB"], &[program], "--max-response-size").await;
}

#[tokio::test]
async fn a_huge_message_is_cut() {
    let server = Server::start(&[]).await;
    let response = server.client().run(&Call::new("\nassert 1 > 2, 'ab' * 5000000")).await;
    assert_contains(fatal(&response), "prog.k:2:");
    assert_contains(fatal(&response), "EvaluationError");
    assert_contains(fatal(&response), "--max-error-size");
    assert!(fatal(&response).len() <= 8 << 10);
}
