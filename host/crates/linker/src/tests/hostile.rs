//! A guest that breaks the rules costs its own call and no more.

use fkw_sandbox::{DiagnosticKind, Limit};

use super::*;

#[tokio::test]
async fn breaking_the_interface_is_a_trap_in_every_export() {
    let sandbox = start(limits());
    let offences = [
        ("trap", "unreachable"),
        ("read 99 0 1", "it read outside its inputs"),
        ("read 0 1000 1", "it read outside its inputs"),
        ("read 0 4294967295 2", "it read outside its inputs"),
        ("read 0 0 1048577", "it read more than 1 MiB at once"),
        ("not-utf8", "utf-8"),
        ("huge-message 70000000", "too much data"),
        ("huge-notes 2500000", "too much data"),
    ];
    for (command, cause) in offences {
        for export in ["scan: ", "compile: ", ""] {
            let result = run(&sandbox, inline(&format!("{export}{command}"))).await;
            assert!(
                matches!(&result, Err(Failure::Trap(text)) if text.contains(cause)),
                "{command}: {result:?}"
            );
            assert_unharmed(&sandbox).await;
        }
    }
}

#[tokio::test]
async fn breaking_the_rules_of_an_evaluation_is_a_trap() {
    let sandbox = start(limits());
    let offences = [
        ("wild-pointer", "out of bounds"),
        ("huge-output 100000000", "too much data"),
        ("warn 500000", "too much data"),
        ("print-bytes 1048577", "it logged more than 1 MiB at once"),
        ("long-path 1000000", "it passed a path of more than 1 MiB"),
        ("locate 9 0", "a file that it was not given"),
        ("import a/b", "not a dotted name"),
        ("import a..b", "not a dotted name"),
    ];
    for (command, cause) in offences {
        let result = run(&sandbox, inline(command)).await;
        assert!(matches!(&result, Err(Failure::Trap(text)) if text.contains(cause)), "{command}: {result:?}");
        assert_unharmed(&sandbox).await;
    }
}

#[tokio::test]
async fn endless_recursion_is_a_limit() {
    let sandbox = start(limits());
    let result = run(&sandbox, inline("recurse")).await;
    assert!(
        matches!(&result, Err(Failure::Diagnostic(error)) if error.kind == DiagnosticKind::Limit),
        "{result:?}"
    );
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn endless_host_calls_reach_the_time_limit() {
    let max_cpu_time = Duration::from_millis(100);
    let sandbox = start(Limits { max_cpu_time, max_print_size: 100, ..limits() });
    let report = call(&sandbox, "tenant", inline("pester /inline/prog.k"), EvalOptions::default()).await;
    assert_eq!(report.result, Err(Failure::Limit(Limit::CpuTime(max_cpu_time))));
    assert!(report.printed.len() < 200);
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn no_place_is_trusted() {
    let sandbox = start(limits());
    let mut random = fastrand::Rng::with_seed(1);
    let mut placed = 0;
    for _ in 0..300 {
        let [unit, file] = [(); 2].map(|()| random.choice([0, 0, 0, 1, u32::MAX]).unwrap());
        let [start, end] = [(); 2].map(|()| if random.u8(..8) == 0 { u32::MAX } else { random.u32(..400) });
        let code = format!("{}\r\n\t\nwild-place {unit} {file} {start} {end}", "é😀x".repeat(40));
        let text = run(&sandbox, inline(&code)).await.unwrap_err().to_string();
        let first_line = text.lines().next().unwrap();
        assert!(first_line.ends_with("EvaluationError: lost"), "{text}");
        let is_valid = (unit, file) == (0, 0) && start as usize <= code.len();
        assert_eq!(first_line.starts_with("prog.k:"), is_valid, "{code}");
        placed += usize::from(is_valid);
    }
    assert!(placed > 30);
}

#[tokio::test]
async fn warnings_are_few_and_never_errors() {
    let report =
        call(&start(limits()), "tenant", inline("warn 1000\nsay done"), EvalOptions::default()).await;
    assert_eq!(report.warnings.len(), 16);
    assert!(report.warnings[0].to_string().starts_with("prog.k:1:1: Warning: 1000\n"));
    assert_eq!(output(report).unwrap(), "done;");
}
