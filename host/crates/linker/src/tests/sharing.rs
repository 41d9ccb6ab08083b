//! Tenants side by side.

use fkw_sandbox::{Limit, MIB};

use super::*;

#[tokio::test]
async fn endless_programs_in_many_tenants_hold_up_no_light_call() {
    let sandbox = start(Limits { memory_budget: 256 * MIB, ..limits() });
    let flood: Vec<_> = (0..40).map(|n| spawn(&sandbox, &format!("noisy-{n}"), inline("spin"))).collect();
    until(&sandbox, |now| now.instances >= 7 && now.waiting >= 30).await;
    for n in 0..20 {
        assert_eq!(run(&sandbox, inline(&format!("say {n}"))).await.unwrap(), format!("{n};"));
    }
    assert!(!flood.iter().any(JoinHandle::is_finished));
    flood.iter().for_each(JoinHandle::abort);
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn a_tenants_endless_programs_hold_up_none_of_its_other_xrs() {
    let sandbox = start(limits());
    let flood: Vec<_> = (0..40).map(|_| spawn(&sandbox, "tenant", inline("spin"))).collect();
    until(&sandbox, |now| now.instances >= 4 && now.waiting >= 30).await;
    assert_eq!(run(&sandbox, inline("say served")).await.unwrap(), "served;");
    assert!(sandbox.usage().instances <= 5);
    flood.iter().for_each(JoinHandle::abort);
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn a_heavy_call_gives_its_memory_up_and_starts_again() {
    let sandbox = start(Limits { memory_budget: 256 * MIB, ..limits() });
    let large = spawn(&sandbox, "large", inline("hold 80\nspin"));
    until(&sandbox, |now| now.memory > 75 * MIB).await;
    assert_eq!(run(&sandbox, inline("hold 40\nsay fits")).await.unwrap(), "fits;");
    until(&sandbox, |now| now.preemptions > 0 && now.memory > 75 * MIB).await;
    assert!(!large.is_finished());
    large.abort();
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn calls_that_fit_only_one_at_a_time_all_finish_and_print_once() {
    let sandbox = start(Limits { memory_budget: 256 * MIB, ..limits() });
    let code = "print began\nhold 70\nsay done";
    let calls: Vec<_> = (0..6).map(|n| spawn(&sandbox, &format!("team-{n}"), inline(code))).collect();
    for call in calls {
        let report = tokio::time::timeout(PATIENCE, call).await.expect("the call hangs").unwrap();
        assert_eq!((report.printed.clone(), output(report).unwrap()), ("began".into(), "done;".into()));
    }
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn an_instance_counts_for_what_it_touches() {
    let sandbox = start(limits());
    let idle = spawn(&sandbox, "tenant", inline("spin"));
    until(&sandbox, |now| now.instances == 1 && sandbox.statistics().cache_entries == 3).await;
    assert!(sandbox.usage().memory < MIB || !cfg!(target_os = "linux"));
    idle.abort();
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn endless_allocation_stays_within_the_budget_and_spares_the_quiet() {
    let sandbox = start(Limits { memory_budget: 192 * MIB, ..limits() });
    let capacity = sandbox.0.sandbox.budget.capacity();
    let hogs: Vec<_> =
        (0..16).map(|n| spawn(&sandbox, &format!("hog-{}", n % 4), inline("hold 1000"))).collect();
    while !hogs.iter().all(JoinHandle::is_finished) {
        assert!(sandbox.usage().memory <= capacity.memory);
        assert_eq!(run(&sandbox, inline("say quiet")).await.unwrap(), "quiet;");
    }
    for hog in hogs {
        let own_limit = Limit::MemoryBudget(capacity.max_reservation());
        assert_eq!(hog.await.unwrap().result, Err(Failure::Limit(own_limit)));
    }
    assert_unharmed(&sandbox).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn any_mix_of_calls_and_cancellations_ends_clean() {
    let sandbox = start(Limits { memory_budget: 128 * MIB, ..limits() });
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..20 {
        let mut calls = Vec::new();
        for _ in 0..30 {
            let n = random.u8(..4);
            let code =
                format!("scan: work 300\ncompile: work 600\nwork {}\nsay {round}.{n}", u32::from(n) * 300);
            calls.push((spawn(&sandbox, &format!("t{}", random.u8(..6)), inline(&code)), n));
        }
        for (call, n) in calls {
            if random.bool() {
                call.abort();
            } else {
                let report = tokio::time::timeout(PATIENCE, call).await.expect("the call hangs").unwrap();
                assert_eq!(output(report).unwrap(), format!("{round}.{n};"));
            }
        }
    }
    assert_unharmed(&sandbox).await;
}
