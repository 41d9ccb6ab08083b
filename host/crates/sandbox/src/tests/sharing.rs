//! Tenants side by side.

use super::*;
use crate::Limit;
use crate::limits::MIB;

#[tokio::test]
async fn a_flood_queues_behind_itself_only() {
    let sandbox = start(limits());
    let flood: Vec<_> = (0..100).map(|_| spawn(&sandbox, "noisy", inline("spin"))).collect();
    until(&sandbox, |now| (now.running_calls, now.waiting_calls) == (4, 96)).await;
    for n in 0..20 {
        assert_eq!(run(&sandbox, inline(&format!("say {n}"))).await.unwrap(), format!("{n};"));
    }
    assert!(!flood.iter().any(JoinHandle::is_finished));
    flood.iter().for_each(JoinHandle::abort);
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn busy_tenants_leave_instances_for_others() {
    let sandbox = start(Limits { memory_budget: 512 * MIB, ..limits() });
    let flood: Vec<_> =
        (0..40).map(|n| spawn(&sandbox, &format!("noisy-{}", n % 5), inline("spin"))).collect();
    until(&sandbox, |now| now.running_calls >= 13).await;
    assert_eq!(run(&sandbox, inline("say served")).await.unwrap(), "served;");
    flood.iter().for_each(JoinHandle::abort);
    assert_unharmed(&sandbox).await;
}

#[test]
fn a_full_queue_refuses_that_tenant_alone() {
    let sandbox = start(Limits { max_queued_calls: 3, ..limits() });
    let mut tickets: Vec<_> = (0..3).map(|_| sandbox.enter("noisy", 0).unwrap()).collect();
    assert_eq!(sandbox.enter("noisy", 0).err(), Some(Failure::QueueFull));
    assert!(sandbox.enter("quiet", 0).is_ok());
    tickets.pop();
    assert!(sandbox.enter("noisy", 0).is_ok());
}

#[test]
fn large_requests_fill_half_the_queue_at_most() {
    let sandbox = start(Limits { memory_budget: 512 * MIB, ..limits() });
    let tickets: Vec<_> = std::iter::from_fn(|| sandbox.enter("noisy", 4 * MIB).ok()).collect();
    assert_eq!(tickets.len(), 16);
    assert!(sandbox.enter("quiet", 16 * MIB).is_ok());
    assert_eq!(sandbox.enter("quiet", usize::MAX).err(), Some(Failure::QueueFull));
    drop(tickets);
    assert_eq!(sandbox.statistics().request_memory, 0);
}

#[tokio::test]
async fn the_largest_instance_gives_way() {
    let memory_budget = 256 * MIB;
    let sandbox = start(Limits { memory_budget, ..limits() });
    let large = spawn(&sandbox, "large", inline("hold 100\nspin"));
    until(&sandbox, |now| now.instance_memory > 116 * MIB - sandbox.limits().warm_memory()).await;
    assert_eq!(run(&sandbox, inline("hold 60\nsay fits")).await.unwrap(), "fits;");
    assert_eq!(large.await.unwrap().result, Err(Failure::Limit(Limit::MemoryBudget(memory_budget))));
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn warm_memory_is_not_counted_twice() {
    const STACK: usize = 8 * MIB;
    let sandbox = start(limits());
    let memory = call(&sandbox, "tenant", inline("hold 20"), Call::default()).await.usage.peak_memory;
    let holder = spawn(&sandbox, "tenant", inline("hold 20\nspin"));
    until(&sandbox, |now| now.instance_memory == memory + STACK - limits().warm_memory()).await;
    holder.abort();
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn endless_allocation_stays_within_the_budget_and_spares_the_quiet() {
    let memory_budget = 192 * MIB;
    let sandbox = start(Limits { memory_budget, ..limits() });
    let hogs: Vec<_> =
        (0..16).map(|n| spawn(&sandbox, &format!("hog-{}", n % 4), inline("hold 1000"))).collect();
    while !hogs.iter().all(JoinHandle::is_finished) {
        assert!(sandbox.statistics().instance_memory <= memory_budget / 4 * 3);
        assert_eq!(run(&sandbox, inline("say quiet")).await.unwrap(), "quiet;");
    }
    for hog in hogs {
        assert_eq!(hog.await.unwrap().result, Err(Failure::Limit(Limit::MemoryBudget(memory_budget))));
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

#[tokio::test]
async fn an_endless_program_gives_its_callers_thread_back() {
    let sandbox = start(limits());
    // Only the second run finds it compiled, and so starts on this thread.
    for _ in 0..2 {
        let endless = spawn(&sandbox, "noisy", inline("spin"));
        until(&sandbox, |now| now.running_calls == 1 && now.cache_entries == 3).await;
        endless.abort();
        until(&sandbox, |now| now.running_calls == 0).await;
    }
    assert_eq!(sandbox.statistics().cache_hits, 1);
    assert_unharmed(&sandbox).await;
}
