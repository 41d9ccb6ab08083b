//! Programs of several units, with the values that KCL 0.13.2 gives them.

use serde_json::{Value as Json, json};

use crate::support::{Finished, assert_contains, binary, directory, run};

const SHAPE: &str = "schema Shape:\n    sides: int = 3\n";

fn eval(files: &[(&str, &str)], flags: &[&str]) -> Finished {
    let directory = directory(files);
    run(binary().current_dir(&directory).args(["eval", files[0].0, "--format", "json"]).args(flags))
}

fn value(finished: &Finished) -> Json {
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

#[test]
fn a_type_is_named_by_the_path_that_imported_it() {
    let main = "import geo\nimport geo.flat\nimport lib.solid\n\
                names = [typeof(x, full_name=True) for x in [geo.Shape {}, flat.Shape {}, solid.base]]";
    let files = [
        ("app/main.k", main),
        ("app/geo/flat.k", SHAPE),
        ("app/geo/more.k", ""),
        ("vendor/solid/a.k", "import inner\nbase = inner.Shape {}"),
        ("vendor/inner.k", SHAPE),
    ];
    let names = json!({"names": ["geo.Shape", "geo.flat.Shape", "lib.inner.Shape"]});
    assert_eq!(value(&eval(&files, &["-E", "lib=vendor"])), names);
}

#[test]
fn a_package_runs_if_any_package_refers_to_it() {
    let files = [
        ("main.k", "import idle\nimport used\nprint('main')\nx = used.x"),
        ("idle.k", "import far\nprint('idle')\nx = far.x"),
        ("far.k", "print('far')\nx = 1"),
        ("used.k", "print('used')\nx = 2"),
    ];
    let finished = eval(&files, &[]);
    assert_eq!((value(&finished), finished.stderr.as_str()), (json!({"x": 2}), "far\nused\nmain\n"));
}

#[test]
fn the_standard_library_wins_over_a_local_file() {
    let files = [("main.k", "import math\nx = math.floor(2.5)"), ("math.k", "not KCL at all")];
    assert_eq!(value(&eval(&files, &[])), json!({"x": 2}));
}

#[test]
fn an_error_in_a_package_names_its_file_and_shows_its_line() {
    let files = [
        ("main.k", "import rules\nx = rules.Port {number = 0}"),
        ("rules/a.k", "other = 1"),
        ("rules/port.k", "schema Port:\n    number: int\n    check:\n        number > 0, 'must be positive'"),
    ];
    let finished = eval(&files, &[]);
    assert_eq!(finished.code, Some(1));
    for part in ["rules/port.k:4:", "main.k:2:", "EvaluationError", "must be positive", " | "] {
        assert_contains(&finished.stderr, part);
    }
}
