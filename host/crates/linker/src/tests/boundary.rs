//! What a guest can reach.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use bytes::Bytes;
use fkw_sandbox::{Inputs, OptionProvider};

use super::*;

const ALLOWED_IMPORTS: [&str; 8] = [
    "function-kcl:evaluator/call#find-file",
    "function-kcl:evaluator/call#find-option",
    "function-kcl:evaluator/call#list-directory",
    "function-kcl:evaluator/call#locate",
    "function-kcl:evaluator/call#log",
    "function-kcl:evaluator/call#read",
    "wasi:clocks/wall-clock@0.2.0#now",
    "wasi:random/random@0.2.0#get-random-u64",
];

fn imports_of(component: Precompiled) -> Vec<String> {
    let mut imports = fkw_sandbox::Sandbox::load(component, limits()).unwrap().imports();
    imports.sort();
    imports
}

#[test]
fn the_evaluator_imports_nothing_but_what_is_allowed() {
    // The stand-in uses them all, which shows that the listing misses none.
    assert_eq!(imports_of(Precompiled::STAND_IN), ALLOWED_IMPORTS);
    for import in imports_of(Precompiled::EVALUATOR) {
        assert!(ALLOWED_IMPORTS.contains(&import.as_str()), "the evaluator imports {import}");
    }
}

#[tokio::test]
async fn every_call_has_a_new_instance() {
    let sandbox = start(limits());
    for _ in 0..100 {
        assert_eq!(run(&sandbox, inline("compile: count\ncount\ncount")).await.unwrap(), "1;2;");
    }
}

#[tokio::test]
async fn scan_and_compile_see_their_source_alone() {
    let sandbox = start(limits());
    for export in ["scan", "compile"] {
        for command in
            ["clock", "random", "option a", "file /inline/prog.k", "list /inline", "locate 0 0", "print a"]
        {
            let failure = run(&sandbox, inline(&format!("{export}: {command}"))).await.unwrap_err();
            assert_eq!(failure, Failure::Trap("it looked beyond its source while compiling".to_owned()));
        }
    }
}

#[tokio::test]
async fn a_program_has_the_time_and_its_own_random_numbers() {
    let sandbox = start(limits());
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let before = now();
    let seconds = run(&sandbox, inline("clock")).await.unwrap();
    assert!((before..=now()).contains(&seconds.trim_end_matches(';').parse().unwrap()));
    let then =
        EvalOptions { time: SystemTime::UNIX_EPOCH + Duration::from_secs(7), ..EvalOptions::default() };
    assert_eq!(
        output(call(&sandbox, "tenant", inline("clock\nwork 2000\nclock"), then).await).unwrap(),
        "7;7;"
    );
    assert_ne!(
        run(&sandbox, inline("random")).await.unwrap(),
        run(&sandbox, inline("random")).await.unwrap()
    );
}

#[tokio::test]
async fn a_program_sees_its_own_files_alone() {
    let code = "file /w/d/a.txt\nfile /w/d\nfile /w/none\nfile /etc/passwd\nfile /w/../etc\nfile d\n\
                list /w/d\nlist /\nlocate 0 0";
    let program = program(layout(&[("main.k", code), ("d/b.txt", ""), ("d/a.txt", "text")]));
    assert_eq!(
        run(&start(limits()), program).await.unwrap(),
        "text;directory;missing;outside;outside;outside;a.txt,b.txt;;/w/main.k in /w;"
    );
}

#[derive(Default)]
struct Provider(AtomicUsize);

impl OptionProvider for Provider {
    fn find(&self, name: &str, inputs: &mut Inputs) -> Option<Bytes> {
        assert_ne!(name, "panic");
        (name == "params").then(|| {
            self.0.fetch_add(1, Ordering::Relaxed);
            format!("see {}", inputs.add(Bytes::from("further")).index).into()
        })
    }
}

#[tokio::test]
async fn provided_options_are_built_once_and_win() {
    let code = "option params\noption params\nread 1 0 7\noption own\noption other";
    let arguments = [("params", "lost"), ("own", "1")].map(|(name, text)| (name.to_owned(), text.to_owned()));
    let options = Options { arguments: arguments.into(), ..Options::default() };
    let program = Arc::new(Program::new(Layout::inline(code), options));
    let provider = Arc::new(Provider::default());
    let with_provider = EvalOptions { options: Some(provider.clone()), ..EvalOptions::default() };
    let report = call(&start(limits()), "tenant", program, with_provider).await;
    assert_eq!(output(report).unwrap(), "encoded see 1;encoded see 1;further;text 1;none;");
    assert_eq!(provider.0.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_panic_in_the_host_costs_one_call() {
    let sandbox = start(limits());
    let panicked = Failure::Trap("the host panicked".to_owned());
    for _ in 0..3 {
        let with_provider =
            EvalOptions { options: Some(Arc::new(Provider::default())), ..EvalOptions::default() };
        let report = call(&sandbox, "tenant", inline("option panic"), with_provider).await;
        assert_eq!(report.result.unwrap_err(), panicked);
    }
    assert_unharmed(&sandbox).await;
}
