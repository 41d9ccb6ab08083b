//! Which units a program has, their names and their order, as KCL 0.13.2 has them.

use super::*;

/// Says which file ran, as which unit.
fn with_tracing(files: &[(&str, &str)]) -> Layout {
    let texts: Vec<String> = files.iter().map(|(path, text)| format!("{text}\nsay $unit={path}")).collect();
    layout(&files.iter().zip(&texts).map(|(&(path, _), text)| (path, text.as_str())).collect::<Vec<_>>())
}

/// What ran before the entry files, or the first line of the error.
async fn outcome(layout: Layout) -> String {
    match run(&start(limits()), program(layout)).await {
        Ok(trace) => trace.split("__main__=").next().unwrap().to_owned(),
        Err(failure) => failure.to_string().lines().next().unwrap().to_owned(),
    }
}

async fn trace(files: &[(&str, &str)]) -> String {
    outcome(with_tracing(files)).await
}

/// The directories `e` and `f` are external packages, by those names.
async fn trace_with_packages(files: &[(&str, &str)]) -> String {
    let mut layout = with_tracing(files);
    layout.packages = ["e", "f"].map(|name| (name.to_owned(), format!("/w/{name}"))).into();
    outcome(layout).await
}

#[tokio::test]
async fn a_directory_is_its_kcl_files_in_byte_order() {
    let names = ["p/a_b.k", "p/a.k", "p/B.k", "p/.h.k", "p/_x.k", "p/x_test.k", "p/c.txt", "p/q/a.k"];
    let mut files = vec![("main.k", "import p")];
    files.extend(names.map(|name| (name, "")));
    assert_eq!(trace(&files).await, "p=p/.h.k;p=p/B.k;p=p/a.k;p=p/a_b.k;");
}

#[tokio::test]
async fn a_directory_wins_over_a_file_even_if_it_is_empty() {
    assert_eq!(trace(&[("main.k", "import p"), ("p.k", ""), ("p/a.k", "")]).await, "p=p/a.k;");
    assert_eq!(trace(&[("main.k", "import p"), ("p.k", ""), ("p/readme", "")]).await, "");
    assert_eq!(trace(&[("main.k", "import p"), ("p.k", ""), ("p", "")]).await, "p=p.k;");
}

#[tokio::test]
async fn a_file_imported_alone_and_with_its_directory_runs_twice() {
    let files = [("main.k", "import p.a\nimport p\nimport p._b"), ("p/a.k", ""), ("p/_b.k", "")];
    assert_eq!(trace(&files).await, "p.a=p/a.k;p=p/a.k;p._b=p/_b.k;");
}

#[tokio::test]
async fn the_only_file_of_a_subdirectory_stands_for_it() {
    let main = ("main.k", "import p.a\nimport p");
    assert_eq!(trace(&[main, ("p/a.k", ""), ("p/b_test.k", ""), ("p/q/c.k", "")]).await, "p=p/a.k;");
    assert_eq!(trace(&[("main.k", "import p.a_test"), ("p/a_test.k", "")]).await, "p.a_test=p/a_test.k;");
    assert_eq!(trace(&[("app/main.k", "import a"), ("kcl.mod", ""), ("a.k", "")]).await, "a=a.k;");

    let files = |main| [("app/main.k", main), ("e/m.k", "import p.a"), ("e/p/a.k", "")];
    assert_eq!(trace_with_packages(&files("import e")).await, "e.p=e/p/a.k;e=e/m.k;");
    assert_eq!(trace_with_packages(&files("import e.p.a")).await, "e.p.a=e/p/a.k;");
}

#[tokio::test]
async fn relative_imports_are_named_from_the_root() {
    let main = ("my-app/main.k", "import .p\nimport ..q\nimport q");
    let files = [main, ("kcl.mod", ""), ("my-app/p/a.k", "import ...r"), ("q.k", ""), ("r.k", "")];
    assert_eq!(trace(&files).await, "r=r.k;my-app.p=my-app/p/a.k;q=q.k;");
}

#[tokio::test]
async fn absolute_imports_start_at_the_entrys_root_whatever_lies_between() {
    let files =
        [("main.k", "import p"), ("p/kcl.mod", ""), ("p/a.k", "import q"), ("p/q/a.k", ""), ("q.k", "")];
    assert_eq!(trace(&files).await, "q=q.k;p=p/a.k;");
}

#[tokio::test]
async fn nothing_above_the_root_can_be_imported() {
    assert_eq!(
        trace(&[("app/main.k", "mention ..q"), ("app/q.k", ""), ("q.k", "")]).await,
        "app/main.k:1:1: CompileError: cannot import `..q`: it lies above the package's root"
    );
}

#[tokio::test]
async fn each_entry_file_has_its_own_root() {
    let mut layout =
        with_tracing(&[("a/main.k", "import p"), ("b/more.k", "import p"), ("a/p.k", ""), ("b/p.k", "")]);
    layout.entries.extend(["/w/b/more.k".to_owned(), "/w/a/main.k".to_owned()]);
    let trace = run(&start(limits()), program(layout)).await.unwrap();
    assert_eq!(trace, "p=a/p.k;p#2=b/p.k;__main__=a/main.k;__main__=b/more.k;");
}

#[tokio::test]
async fn a_unit_runs_if_any_unit_refers_to_it() {
    let unchecked = "compile: fail unchecked";
    assert_eq!(trace(&[("main.k", "mention p"), ("p.k", unchecked)]).await, "");
    assert_eq!(trace(&[("main.k", "mention p"), ("p.k", "mention q"), ("q.k", "")]).await, "");
    assert_eq!(trace(&[("main.k", "mention p"), ("p.k", "import q"), ("q.k", "")]).await, "q=q.k;");
}

#[tokio::test]
async fn an_unreferenced_import_still_decides_the_order() {
    let files = [("main.k", "mention q\nimport p"), ("p.k", "import r\nimport q"), ("q.k", ""), ("r.k", "")];
    assert_eq!(trace(&files).await, "q=q.k;r=r.k;p=p.k;");
}

#[tokio::test]
async fn an_unreferenced_import_must_exist_and_scan_all_the_way_down() {
    let missing = trace(&[("main.k", "mention p"), ("p.k", "\nmention q")]).await;
    assert_eq!(missing, "p.k:2:1: CompileError: cannot find the module `q`");
    let broken = trace(&[("main.k", "mention p"), ("p.k", "mention q"), ("q.k", "scan: fail broken")]).await;
    assert_eq!(broken, "q.k:1:1: EvaluationError: broken");
}

#[tokio::test]
async fn cycles_are_errors_referenced_or_not() {
    let through = trace(&[("main.k", "mention p"), ("p/a.k", "mention q"), ("q/a.k", "\nmention p")]).await;
    assert_eq!(through, "q/a.k:2:1: CompileError: circular import: p -> q -> p");
    assert_eq!(
        trace(&[("main.k", "import main")]).await,
        "main.k:1:1: CompileError: circular import: main -> main"
    );
    let own_directory = trace(&[("app/main.k", "mention app"), ("kcl.mod", "")]).await;
    assert_eq!(own_directory, "app/main.k:1:1: CompileError: circular import: app -> app");
}

#[tokio::test]
async fn a_file_may_import_its_sibling() {
    let files = [("main.k", "import p"), ("p/a.k", "import .b"), ("p/b.k", "")];
    assert_eq!(trace(&files).await, "p.b=p/b.k;p=p/a.k;p=p/b.k;");
}

#[tokio::test]
async fn an_optional_import_is_local_if_it_can_be() {
    assert_eq!(trace(&[("main.k", "import duration?")]).await, "");
    assert_eq!(trace(&[("main.k", "import duration?"), ("duration.k", "")]).await, "duration=duration.k;");
}

#[tokio::test]
async fn an_external_package_has_one_name_for_each_unit() {
    let inner = "import q\nimport e.q\nimport ..q\nimport f";
    let files =
        [("app/main.k", "import e.p"), ("app/q.k", ""), ("e/p/a.k", inner), ("e/q.k", ""), ("f/a.k", "")];
    assert_eq!(trace_with_packages(&files).await, "e.q=e/q.k;f=f/a.k;e.p=e/p/a.k;");
}

#[tokio::test]
async fn an_external_package_cannot_import_its_importers_modules() {
    let files = [("app/main.k", "import e"), ("app/q.k", ""), ("e/a.k", "import q")];
    assert_eq!(trace_with_packages(&files).await, "e/a.k:1:1: CompileError: cannot find the module `q`");
}

#[tokio::test]
async fn a_local_module_may_not_shadow_an_external_one() {
    let files = |main| [("app/main.k", main), ("app/e/local.k", ""), ("e/p.k", "")];
    assert_eq!(trace_with_packages(&files("import e.p")).await, "e.p=e/p.k;");
    assert_eq!(
        trace_with_packages(&files("import e")).await,
        "app/main.k:1:1: CompileError: `e` names both app/e and the dependency `e`"
    );
}

#[tokio::test]
async fn what_an_external_package_lacks_matters_only_if_it_is_used() {
    let files = |main| [("app/main.k", main), ("app/p.k", "import e.gone"), ("e/a.k", "")];
    assert_eq!(trace_with_packages(&files("mention e.gone\nmention p")).await, "");
    let used = trace_with_packages(&files("import p")).await;
    assert_eq!(used, "app/p.k:1:1: CompileError: cannot find the module `e.gone`");
}

#[tokio::test]
async fn a_missing_package_is_named_for_the_caller() {
    let sandbox = start(limits());
    let failure = run(&sandbox, inline("import k8s.api")).await.unwrap_err();
    assert_eq!(failure.missing_package(), Some("k8s"));
    assert!(
        failure.to_string().ends_with("there is no k8s/api/ or k8s/api.k, and no dependency is called `k8s`")
    );
    assert_eq!(run(&sandbox, inline("fail")).await.unwrap_err().missing_package(), None);
}

#[tokio::test]
async fn a_long_chain_needs_no_stack() {
    let files: Vec<_> = (0..3000).map(|n| (format!("m{n}.k"), format!("mention m{}", n + 1))).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    assert_eq!(outcome(layout(&files)).await, "m2999.k:1:1: CompileError: cannot find the module `m3000`");
}
