//! What is compiled, and how often.

use fkw_program::Compatibility;
use fkw_sandbox::{Limit, MIB};

use super::*;

async fn compilations(sandbox: &Sandbox, files: &[(&str, &str)]) -> u64 {
    let before = sandbox.statistics().compilations;
    run(sandbox, program(layout(files))).await.unwrap();
    sandbox.statistics().compilations - before
}

#[tokio::test]
async fn a_change_compiles_its_unit_and_those_that_import_it() {
    let sandbox = start(limits());
    let mut files =
        [("main.k", "import a\nimport c"), ("a.k", "import b"), ("b.k", ""), ("c.k", ""), ("notes", "")];
    assert_eq!(compilations(&sandbox, &files).await, 4);
    assert_eq!(compilations(&sandbox, &files).await, 0);
    assert_eq!((sandbox.statistics().cache_hits, sandbox.statistics().cache_misses), (1, 1));
    files[4].1 = "changed";
    assert_eq!(compilations(&sandbox, &files).await, 0);
    files[0].1 = "import a\nimport c\nsay changed";
    assert_eq!(compilations(&sandbox, &files).await, 1);
    files[2].1 = "say changed";
    assert_eq!(compilations(&sandbox, &files).await, 3);
}

#[tokio::test]
async fn overrides_are_part_of_the_key() {
    let sandbox = start(limits());
    for overrides in [vec![], vec!["a=1"], vec!["a=", "1"]] {
        let options =
            Options { overrides: overrides.into_iter().map(String::from).collect(), ..Options::default() };
        run(&sandbox, Arc::new(Program::new(Layout::inline("say same"), options))).await.unwrap();
    }
    assert_eq!(sandbox.statistics().compilations, 3);
}

#[tokio::test]
async fn a_cached_rejection_names_each_callers_own_path() {
    let sandbox = start(limits());
    for name in ["secret-project.k", "other.k"] {
        let failure = run(&sandbox, program(layout(&[(name, "compile: fail no")]))).await.unwrap_err();
        assert!(failure.to_string().starts_with(&format!("{name}:1:1: ")), "{failure}");
    }
    assert_eq!(sandbox.statistics().compilations, 1);
}

#[tokio::test]
async fn a_failure_caused_by_a_limit_is_not_cached() {
    let sandbox = start(Limits { max_memory: 16 * MIB, ..limits() });
    for _ in 0..2 {
        assert_eq!(
            run(&sandbox, inline("compile: hold 16")).await,
            Err(Failure::Limit(Limit::Memory(16 * MIB)))
        );
    }
    assert_eq!(sandbox.statistics().compilations, 2);
}

#[tokio::test]
async fn concurrent_misses_compile_once_even_if_the_first_leaves() {
    let sandbox = start(limits());
    let slow = || inline("compile: spin");
    let first = spawn(&sandbox, "first", slow());
    until(&sandbox, |_| sandbox.statistics().compilations == 1).await;
    let second = spawn(&sandbox, "second", slow());
    until(&sandbox, |now| now.instances == 2).await;
    // A third tenant's many turns show that the second has had its own, and has joined.
    run(&sandbox, inline("work 20000")).await.unwrap();
    let compilations = sandbox.statistics().compilations;

    first.abort();
    until(&sandbox, |now| now.instances == 1).await;
    run(&sandbox, inline("work 20000")).await.unwrap();
    assert!(!second.is_finished());
    assert_eq!((compilations, sandbox.statistics().compilations), (2, 2));
    second.abort();
    assert_unharmed(&sandbox).await;
}

#[tokio::test]
async fn the_cache_is_bounded_and_keeps_what_is_in_use() {
    let limits = Limits { memory_budget: 64 * MIB, ..limits() };
    let sandbox = start(limits.clone());
    let (library, padding) = ("l".repeat(500_000), "p".repeat(500_000));
    let regular = [("main.k", "import library"), ("library.k", library.as_str())];
    assert_eq!(compilations(&sandbox, &regular).await, 2);
    for n in 0..50 {
        run(&sandbox, inline(&format!("{padding}{n}"))).await.unwrap();
        assert!(sandbox.statistics().cache_memory <= limits.artifact_cache_size());
        assert_eq!(compilations(&sandbox, &regular).await, 0);
    }
    assert!(sandbox.statistics().cache_evictions > 30);
    assert_eq!(compilations(&sandbox, &[("main.k", "import library\n"), regular[1]]).await, 1);
}

#[tokio::test]
async fn a_tenant_that_fills_the_cache_evicts_its_own_programs() {
    let sandbox = start(Limits { memory_budget: 64 * MIB, ..limits() });
    let padding = "p".repeat(500_000);
    assert_eq!(compilations(&sandbox, &[("main.k", &padding)]).await, 1);
    for n in 0..50 {
        call(&sandbox, "noisy", inline(&format!("{padding}{n}")), EvalOptions::default())
            .await
            .result
            .unwrap();
    }
    assert!(sandbox.statistics().cache_evictions > 30);
    assert_eq!(compilations(&sandbox, &[("main.k", &padding)]).await, 0);
}

#[tokio::test]
async fn each_compatibility_has_its_own_artifacts() {
    let sandbox = start(limits());
    for compatibility in [Compatibility::None, Compatibility::V0123, Compatibility::None] {
        call(&sandbox, "tenant", inline("say same"), EvalOptions { compatibility, ..EvalOptions::default() })
            .await
            .result
            .unwrap();
    }
    assert_eq!(sandbox.statistics().compilations, 2);
}

#[tokio::test]
async fn a_program_too_large_for_the_budget_is_refused_and_forgotten() {
    let limits = Limits { memory_budget: 64 * MIB, ..limits() };
    let sandbox = start(limits.clone());
    let text = "x".repeat(MIB);
    let names: Vec<String> = (0..20).map(|n| format!("m{n}.k")).collect();
    let main: String = (0..20).map(|n| format!("import m{n}\n")).collect();
    let mut files = vec![("main.k", main.as_str())];
    files.extend(names.iter().map(|name| (name.as_str(), text.as_str())));
    let result = run(&sandbox, program(layout(&files))).await;
    assert_eq!(result, Err(Failure::Limit(Limit::MemoryBudget(16 * MIB))));
    assert!(sandbox.statistics().cache_memory <= limits.artifact_cache_size());
    assert_unharmed(&sandbox).await;
}
