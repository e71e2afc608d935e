//! What a report says of another implementation's bugs, and what an adapter can declare.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{PROGRAM, run, run_in};
use crate::scripted::Scripted;

fn titles(engine: &Scripted) -> Vec<String> {
    engine.bugs().iter().map(|bug| bug["title"].as_str().unwrap().into()).collect()
}

#[test]
fn titles_are_sentences_and_oddities_come_last() {
    let engine = Scripted::new(&json!({
        "swaps": {r"\bfloor\(": "ceiling(", r"\bversionLT\(": "versionGE(", "9223372036854775808": "9223372036854775807"},
        "deaths": {r"\bgetYear\(": "no calendar"},
    }));
    engine.record(&["9223372036854775808", "versionLT(1, 2)", "getYear(0)", "floor(1.5)"]);
    assert_eq!(
        titles(&engine),
        [
            "`floor(.1)` is 1 in scripted, and should be 0",
            "scripted crashes while evaluating `getYear()`",
            "`versionLT(1,0)` is true in scripted, and should be false",
            "`9223372036854775808` is 9223372036854775807 in scripted and 0 in rust, a known oddity of libclassad",
        ]
    );
    let oddity = engine.bug("922");
    assert!(oddity["why"].as_str().unwrap().ends_with("too large is read as 0"), "{oddity}");
    run_in(engine.path(""), &["report", "--html", "page.html"]).exits(0);
    let page = fs::read_to_string(engine.path("page.html")).unwrap();
    assert!(page.contains("<span class=\"label\">scripted@1</span> <code>1</code>"), "{page}");
}

#[test]
fn any_unknown_escape_is_one_bug_and_so_is_any_malformed_pattern() {
    let unknown_escape = r#"^(?:[^\\]|\\.)*?\\(?-i:[^abfnrtv\\"'?0-7])"#;
    let engine = Scripted::new(&json!({"replies": {unknown_escape: {"outcome": "rejected"}}}));
    engine.record(&[r#""\q""#, r#"size("a\.b")"#, r#"['\z'=1]"#, r#"regexp("\d+", "1")"#]);
    engine.fuzz("3000", &[]);
    assert_eq!(titles(&engine).len(), 1, "{:#?}", titles(&engine));

    let engine =
        Scripted::new(&json!({"swaps": {r"\b(regexp\([^()]*(\([^()]*)?\))": r"(\1=?=true)"}}));
    engine.record(&[r#"regexp("(", "")"#, r#"regexp("[", "")"#, r#"regexp("*", "")"#]);
    assert_eq!(titles(&engine).len(), 1, "{:#?}", titles(&engine));
}

#[test]
fn a_function_that_works_in_one_spelling_is_not_missing() {
    let engine = Scripted::new(&json!({"swaps": {r"\b(?-i:toUpper)\b": "noSuchFunction"}}));
    assert_eq!(engine.fuzz("1000", &["--json"]).exits(1).json()["missing"], json!([]));
}

#[test]
fn an_adapters_coverage_names_the_function_and_is_asked_for_only_in_triage() {
    let script = json!({"handshake": {"coverage": true}, "swaps": {r"\bfloor\(": "ceiling("}});
    let engine = Scripted::new(&script);
    engine.record(&["[a = size({1}) + floor(1.5)]"]);
    let bug = engine.bug("floor");
    assert_eq!([&bug["function"], &bug["place"]], ["floor", "functions.py:5"]);
    fs::remove_file(engine.path("traced")).unwrap();
    engine.change(&json!({"handshake": {"coverage": true}}));
    engine.fuzz("300", &["--ledger", "other"]).exits(0);
    assert!(!engine.path("traced").exists());
}

#[test]
fn serve_passes_on_the_lines_of_libclassad() {
    let served = format!("exec:exec '{PROGRAM}' serve --coverage --engine libclassad@23.0.3");
    let folder = tempfile::tempdir().unwrap();
    let words = ["check", "--left", "rust", "--right", &served, "--ledger", ".", "-e", "1K"];
    run_in(&folder, &words).exits(1);
    let bugs = run_in(&folder, &["ledger", "bugs", "--json", "--ledger", "."]).json();
    assert!(bugs[0]["place"].as_str().unwrap().starts_with("lexer.cpp:"), "{bugs}");
    assert!(run(&["serve", "--coverage"]).exits(2).err.contains("no lines"));
}

#[test]
fn only_the_declared_verbs_and_accessors_are_compared() {
    let handshake = |accessors: Value| json!({"operations": ["evaluate", "edit", "accessors"], "verbs": ["insert", "delete"], "accessors": accessors});
    // An ad with only `a`, for which only `int64` answers: 1.
    let replies =
        json!({r"^\[a=1\]$": {"outcome": "value", "value": "QzEsMSxhQzEsNSxpbnQ2NEkxOw=="}});
    let engine =
        Scripted::new(&json!({"handshake": handshake(json!(["int64"])), "replies": replies}));
    let check = ["check", "--lines", "--op", "accessors", "-e", "[a=1]"];
    engine.compare(&check).exits(0);
    let summary = engine.fuzz("300", &["--op", "edit", "--json"]).exits(0).json();
    assert!(summary["compared"].as_u64() > Some(250), "{summary}");
    let sent = engine.requests();
    assert!(sent.contains("delete(") && !sent.contains("chain("));
    engine.change(&json!({"handshake": handshake(json!(["int64", "int32"])), "replies": replies}));
    engine.compare(&check).exits(1);
}

/// An adapter that flattens `written` as our engine flattens `instead`.
fn flattening(written: &str, instead: &str) -> Scripted {
    let pattern: String = written.chars().map(|own| format!("[{own}]")).collect();
    Scripted::new(&json!({
        "handshake": {"operations": ["evaluate", "flatten"]},
        "swaps": {pattern: instead},
        "swaps_under": "flatten",
    }))
}

#[test]
fn flattened_code_may_be_worded_otherwise_but_not_mean_otherwise() {
    for (written, instead, status) in [
        ("1+u+2", "(u+3)", 0),
        ("1+u+2", "(u+4)", 1),
        ("u*3>300", "u*3>=300", 1),
        // libclassad loses the 2, and the parentheses keep it.
        ("u+1+v*2", "u+1+(v*2)", 0),
    ] {
        let check = ["check", "--lines", "--op", "flatten", "-e", &format!("[a={written}]")];
        flattening(written, instead).compare(&check).exits(status);
    }
}

#[test]
fn right_flattened_code_does_not_excuse_the_other_sides() {
    let (right, wrong) = (flattening("1+u+2", "(u+3)"), flattening("1+u+2", "(u+4)"));
    fs::copy(wrong.path("script"), right.path("wrong")).unwrap();
    let [_, sound, ..] = right.engines();
    let faulty = sound.replace(" script ", " wrong ");
    for engines in [["--left", &sound, "--right", &faulty], ["--left", &faulty, "--right", &sound]]
    {
        let check = ["check", "--lines", "--op", "flatten", "-e", "[a=1+u+2]"];
        run_in(right.path(""), &[&check[..], &engines].concat()).exits(1);
    }
}

#[test]
fn a_report_on_libclassad_makes_the_failing_call_and_does_not_name_our_engine() {
    for (id, call) in
        [("4e09c30b", ".DeepInsert("), ("c8d377df", "->SameAs("), ("80bd34e1", r"\\u00e9")]
    {
        let report = run(&["ledger", "show", id]).exits(0).out;
        assert!(report.contains(call) && !report.contains("rust"), "{report}");
    }
}

#[test]
fn reduce_gives_one_program_for_each_bug_of_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("crashes")).unwrap();
    for (name, text) in [
        ("1", "[x = 2; Loop = 1 + self[\"Loop\"]]"),
        ("2", "[b = self[\"b\"] ? 1 : 2]"),
        ("3", "[q = quantize(-9223372036854775806, -1); r = 1]"),
        ("4", "[a = 1]"),
        (".DS_Store", "\0\0"),
    ] {
        fs::write(folder.path().join("crashes").join(name), text).unwrap();
    }
    let report = run_in(&folder, &["reduce", "--json", "crashes"]).exits(1).json();
    let bugs = report["bugs"].as_array().unwrap();
    assert_eq!(bugs.len(), 2, "{report}");
    assert_eq!(bugs[0]["reproducer"], "[a=self[\"a\"]]");
    assert_eq!(bugs[0]["files"], json!(["crashes/1", "crashes/2"]));
    assert_eq!(report["agreeing"], json!(["crashes/4"]));
    let ran = run_in(&folder, &["reduce", "crashes/3", "gone"]).exits(2);
    assert!(ran.out.contains("quantize(") && ran.err.contains("gone"), "{ran:?}");
}

#[test]
fn a_report_plots_the_nights_that_it_is_given() {
    let engine = Scripted::new(&json!({"swaps": {r"\bfloor\(": "ceiling("}}));
    engine.record(&["floor(1.5)"]);
    for (date, open_bugs) in [("2026-01-01", 4), ("2026-01-03", 1)] {
        let night = json!({
            "started": format!("{date} 01:00 UTC"), "seconds": 1, "seed": 1, "interrupted": false,
            "stages": [], "news": [], "open_bugs": open_bugs,
        });
        fs::write(engine.path(date), night.to_string()).unwrap();
    }
    let words = ["report", "--html", "page.html", "--night", "2026-01-03", "2026-01-01"];
    run_in(engine.path(""), &words).exits(0);
    let page = fs::read_to_string(engine.path("page.html")).unwrap();
    assert!(
        page.contains("0.00,0.00 100.00,75.00") && page.contains("<span>2026-01-02</span>"),
        "{page}"
    );
}
