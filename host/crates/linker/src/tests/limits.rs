//! The limits of one call.

use fkw_sandbox::{Limit, MIB};

use super::*;

#[tokio::test]
async fn cpu_time_ends_every_export_and_keeps_the_log() {
    let max_cpu_time = Duration::from_millis(50);
    let sandbox = start(Limits { max_cpu_time, ..limits() });
    for (code, printed) in [("scan: spin", ""), ("compile: spin", ""), ("print before\nspin", "before")] {
        let report = call(&sandbox, "tenant", inline(code), EvalOptions::default()).await;
        let message = report.result.unwrap_err().to_string();
        assert_eq!(message, "the program passed the CPU time limit of 50ms (--max-cpu-time)");
        assert!(report.usage.cpu_time >= max_cpu_time);
        assert_eq!(report.printed, printed);
        assert_unharmed(&sandbox).await;
    }
}

#[tokio::test]
async fn memory_ends_every_export() {
    let sandbox = start(Limits { max_memory: 32 * MIB, ..limits() });
    for code in ["scan: hold 32", "compile: hold 32", "hold 32"] {
        let message = run(&sandbox, inline(code)).await.unwrap_err().to_string();
        assert_eq!(message, "the program passed the memory limit of 32MiB (--max-memory)");
        assert_unharmed(&sandbox).await;
    }
    let report = call(&sandbox, "tenant", inline("hold 16"), EvalOptions::default()).await;
    assert!(report.result.is_ok());
    assert!((24 * MIB..=32 * MIB).contains(&report.usage.peak_memory));
}

#[tokio::test]
async fn a_memory_limit_below_the_initial_size_is_named_too() {
    let result = run(&start(Limits { max_memory: MIB, ..limits() }), inline("")).await;
    assert_eq!(result, Err(Failure::Limit(Limit::Memory(MIB))));
}

#[tokio::test]
async fn the_host_checks_the_size_of_the_output() {
    let sandbox = start(Limits { max_output_size: 1000, ..limits() });
    assert_eq!(run(&sandbox, inline("huge-output 1000")).await.unwrap().len(), 1000);
    assert_eq!(run(&sandbox, inline("huge-output 1001")).await, Err(Failure::Limit(Limit::OutputSize(1000))));
}

#[tokio::test]
async fn print_is_cut_between_characters_and_says_so() {
    let sandbox = start(Limits { max_print_size: 4, ..limits() });
    let printed = async |code| call(&sandbox, "tenant", inline(code), EvalOptions::default()).await.printed;
    assert_eq!(printed("print ab\nprint é\nfail").await, "abé");
    assert_eq!(
        printed("print abc\nprint é\nprint d").await,
        "abc\n[print output cut at 4B (--max-print-size)]\n"
    );
}

#[test]
fn too_small_a_budget_stops_the_start() {
    let error = fkw_sandbox::Sandbox::load(Precompiled::STAND_IN, Limits { memory_budget: MIB, ..limits() })
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "--memory-budget is 1MiB, and must be at least 48MiB");
}

#[tokio::test]
async fn the_smallest_budget_serves() {
    let sandbox = start(Limits { memory_budget: Limits::MIN_MEMORY_BUDGET, ..limits() });
    let calls: Vec<_> =
        (0..20).map(|n| spawn(&sandbox, &format!("t{n}"), inline(&format!("work 500\nsay {n}")))).collect();
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(output(call.await.unwrap()).unwrap(), format!("{n};"));
    }
}
