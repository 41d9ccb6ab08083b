//! How diagnostics read.

use super::*;

async fn message(program: Arc<Program>) -> String {
    run(&start(limits()), program).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_message_has_its_place_its_line_and_its_notes() {
    let files = [("main.k", "import p"), ("p/a.k", ""), ("p/b.k", "\n\nhuge-notes 2\n")];
    let expected = "\
p/b.k:3:1: EvaluationError: noted
  3 | huge-notes 2
    | ^^^^^^^^^^^^
  note: p/b.k:3:1: note
  note: p/b.k:3:1: note";
    assert_eq!(message(program(layout(&files))).await, expected);
}

#[tokio::test]
async fn columns_count_characters() {
    let expected = "prog.k:1:4: EvaluationError: lost\n  1 | é 😀abc\n    |    ^^";
    assert_eq!(message(inline("é\t😀abc\nwild-place 0 0 7 9")).await, expected);
}

#[tokio::test]
async fn a_long_line_is_shown_around_the_place() {
    let code = format!("{0}here{0}\nwild-place 0 0 400000 400004", "x".repeat(400_000));
    let (line, marks) = (format!("...{}here{}...", "x".repeat(60), "x".repeat(96)), " ".repeat(63) + "^^^^");
    let expected = format!("prog.k:1:400001: EvaluationError: lost\n  1 | {line}\n    | {marks}");
    assert_eq!(message(inline(&code)).await, expected);
}

#[tokio::test]
async fn an_override_is_a_place() {
    let options = Options { overrides: vec!["a=1".to_owned(), "b=?".to_owned()], ..Options::default() };
    let program = Program::new(Layout::inline("compile: wild-place 0 2 2 3"), options);
    assert_eq!(
        message(Arc::new(program)).await,
        "<override 2>:1:3: EvaluationError: lost\n  1 | b=?\n    |   ^"
    );
}

#[tokio::test]
async fn a_programs_text_cannot_pose_as_anything_else() {
    let text = message(program(layout(&[("a\nb\x1b.k", "fail \x1b[2J\u{202e}\\nb.k:1:1: Warning")]))).await;
    let mut lines = text.lines();
    assert_eq!(lines.next(), Some("a\\nb\\u{1b}.k:1:1: EvaluationError: \\u{1b}[2J\\u{202e}"));
    assert_eq!(lines.next(), Some("    b.k:1:1: Warning"));
    assert!(!text.contains(['\x1b', '\u{202e}']));
}

#[tokio::test]
async fn a_long_message_is_cut_and_keeps_its_line() {
    let text = message(inline("huge-message 500000")).await;
    assert!(text.len() <= Limits::DEFAULT_MAX_ERROR_SIZE);
    assert!(text.contains("x [cut to fit 8KiB (--max-error-size)]\n  1 | huge-message 500000\n"));
    assert!(message(inline("huge-notes 1000")).await.ends_with("note: and 984 more"));
}

#[tokio::test]
async fn no_setting_is_too_small() {
    for max_error_size in [0, 1, 40, 100] {
        let sandbox = start(Limits { max_error_size, ..limits() });
        let failure = run(&sandbox, inline(&format!("fail {}", "é".repeat(100)))).await.unwrap_err();
        assert!(failure.to_string().len() <= max_error_size);
    }
}
