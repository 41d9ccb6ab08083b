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

#[tokio::test]
async fn a_large_copy_in_the_evaluator_is_cut_into_slices() {
    let limits = Limits { workers: NonZeroUsize::MIN, ..limits() };
    let sandbox = fkw_sandbox::Sandbox::load(Precompiled::EVALUATOR, limits).unwrap();
    let (record, slices) = std::sync::mpsc::channel();
    let scheduler =
        sandbox.start_scheduler(move |owner, time| _ = record.send((owner.clone(), time))).unwrap();
    let sandbox = Sandbox(crate::Evaluator::new(sandbox), Arc::new(scheduler));
    let rival = spawn(
        &sandbox,
        "rival",
        inline("_n = range(9999)\nx = [0 for a in _n for b in _n for c in _n if a < 0]"),
    );
    // In one piece, the longest copy would be over a quarter of the work. A busy machine may delay a tick, so it has several tries.
    let mut is_sliced = false;
    for _ in 0..10 {
        let copying = inline("_a = 'a' * 40000000\nx = len(_a + _a)");
        call(&sandbox, "tenant", copying, EvalOptions::default()).await.result.unwrap();
        let own = slices.try_iter().filter(|(owner, _)| &*owner.tenant == "tenant");
        let mut times: Vec<_> = own.map(|(_, time)| time).collect();
        // The last slice frees the instance.
        times.pop();
        is_sliced = times.iter().max().is_some_and(|longest| *longest * 8 < times.iter().sum());
        if is_sliced {
            break;
        }
    }
    rival.abort();
    assert!(is_sliced);
}
