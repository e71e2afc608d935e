//! `ledger export --as`: the tests that it writes run, and fail on just the bugs.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::harness::{CHECKOUT, PROGRAM, Ran, finish};
use crate::scripted::Scripted;

/// A ledger whose reproducers have every kind of value, and texts that need escapes.
fn engine_with_bugs() -> Scripted {
    let engine = Scripted::new(&json!({"swaps": {
        r"\bfloor\(": "ceiling(", r"\bsplit\(": "size(", r"\breal\(": "isReal(",
        r"\bsplitTime\(": "size(", r"\bisError\(": "isUndefined(", r"\babsTime\(0": "absTime(1",
        r#""\\"\xc3\xa9""#: "1", r"\bnosuch\(": "isError(", r"=\(\]": "=1]",
    }}));
    engine.record(&["floor(1.5)", "split(\"a\")", "real(1)", "splitTime(0)", "isError(1/0)"]);
    engine.record(&["absTime(0)", r#""\"é""#, "nosuch()"]);
    engine
}

fn rows_that(ran: &Ran, start: &str) -> usize {
    ran.out.lines().filter(|line| line.trim_start().starts_with(start)).count()
}

#[test]
fn a_go_test_fails_on_the_bugs_that_are_left() {
    let engine = engine_with_bugs();
    let exported = engine.ledger(&["export", "--json", "--as", "go", "a_test.go"]).exits(0).json();
    let rows = exported["written"].as_array().unwrap().len();
    assert!(rows >= 6 && exported["left_out"].to_string().contains("for a time"), "{exported}");
    let library = "github.com/PelicanPlatform/classad";
    let module = format!(
        "module test\ngo 1.21\nrequire {library} v0.0.0\nreplace {library} => \"{CHECKOUT}/tests/fixtures/go/standin\"\n"
    );
    fs::write(engine.path("go.mod"), module).unwrap();
    let go = |program: &str, words: &[&str]| {
        let mut go = Command::new(program);
        go.current_dir(engine.path(""))
            .args(words)
            .env("GOFLAGS", "-mod=mod")
            .env("GOPROXY", "off");
        go.env("EVALUATE", format!("'{PROGRAM}' eval --canon --form $1 --engine \"$ENGINE\" -"));
        finish(go.env("ENGINE", &engine.engines()[1]))
    };
    assert_eq!(go("gofmt", &["-d", "a_test.go"]).exits(0).out, "");
    go("go", &["vet"]).exits(0);
    assert_eq!(
        rows_that(&go("go", &["test"]).exits(1), "--- FAIL: TestClassadDiffFindings/"),
        rows
    );
    engine.change(&json!({"swaps": {r"\bfloor\(": "ceiling("}}));
    let ran = go("go", &["test"]).exits(1);
    let wrong = |line: &&str| line.contains("and should give");
    assert!(ran.out.lines().filter(wrong).all(|line| line.contains("floor(")), "{ran:?}");
    engine.change(&json!({}));
    go("go", &["test"]).exits(0);
}

#[test]
fn a_pytest_file_fails_on_just_what_classad2_answers_otherwise() {
    let engine = engine_with_bugs();
    // classad2 is newer than the reference, and has changed this answer.
    engine.change(&json!({"swaps": {r"\ba=a\b": "a=undefined"}}));
    engine.record(&["[a=a]"]);
    engine.ledger(&["export", "--as", "pytest", "test_findings.py"]).exits(0);
    let mut pytest = Command::new(std::env::var("CLASSAD2_PYTHON").unwrap());
    let ran = finish(pytest.current_dir(engine.path("")).args(["-m", "pytest", "-rA"])).exits(1);
    assert_eq!(rows_that(&ran, "FAILED"), 1, "{}", ran.out);
    assert!(ran.out.contains("[a=a] gives") && rows_that(&ran, "PASSED") >= 6, "{}", ran.out);
}
