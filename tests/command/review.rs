//! `review`: what a change does, beside bugs that both sides have.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{CHECKOUT, PROGRAM, Ran, python, run, run_in};
use crate::mutant::mutant;

const OLD_BUG: (&str, &str) = (r"\bfloor\(", "ceiling(");
/// Only outside strings, where it would be a second bug.
const NEW_BUG: (&str, &str) = (r#"\btoUpper\((?=(?:[^"]|"(?:[^"\\]|\\.)*")*$)"#, "toLower(");

/// A folder with two adapters, whose faults are as in scripted_adapter.py.
struct Change(tempfile::TempDir);

impl Change {
    fn new(base: &Value, head: &Value) -> Change {
        let folder = tempfile::tempdir().unwrap();
        for (name, script) in [("base", base), ("head", head)] {
            fs::write(folder.path().join(name), script.to_string()).unwrap();
        }
        Change(folder)
    }

    fn review(&self, more: &[&str]) -> Ran {
        let [base, head] = ["base", "head"].map(|script| {
            python(&format!(
                "'{CHECKOUT}/tests/fixtures/scripted_adapter.py' {script} '{PROGRAM}' serve"
            ))
        });
        run_in(
            &self.0,
            &[&["review", "--base", &base, "--head", &head, "--jobs", "1"], more].concat(),
        )
    }

    /// Reviews just this program.
    fn on(&self, program: &str, more: &[&str]) -> Ran {
        fs::write(self.0.path().join("ad"), program).unwrap();
        self.review(&[&["--json", "--count", "1", "--from", "ad"], more].concat())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn swaps(all: &[(&str, &str)]) -> Value {
    json!({"swaps": Value::from_iter(all.iter().copied())})
}

/// The reproducers of the regressions, of the fixes and of the other changes.
fn reproducers(report: &Value) -> [Vec<&str>; 3] {
    ["regressions", "fixes", "changes"].map(|kind| {
        report[kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["reproducer"].as_str().unwrap())
            .collect()
    })
}

fn counts(report: &Value) -> [usize; 3] {
    reproducers(report).map(|all| all.len())
}

#[test]
fn a_regression_is_placed_where_the_head_departs_from_the_base() {
    let with_lines = |mut script: Value, numbers: [u32; 3]| {
        script["handshake"] = json!({"coverage": true});
        script["callees"] = json!({"floor": numbers.map(|line| format!("round (math.py:{line})"))});
        script
    };
    // The head has three more lines above the function, and its edit after the function's second.
    let (base, head) =
        (with_lines(swaps(&[]), [10, 11, 12]), with_lines(swaps(&[OLD_BUG]), [13, 14, 19]));
    let report = Change::new(&base, &head).on("[a=floor(1.5)]", &[]).exits(1).json();
    assert_eq!(report["regressions"][0]["place"], "math.py:14", "{report}");
}

#[test]
fn a_second_bug_is_one_regression_and_the_other_way_round_one_fix() {
    let (old, both) = (swaps(&[OLD_BUG]), swaps(&[OLD_BUG, NEW_BUG]));
    let words = ["--json", "--count", "4000"];
    let change = Change::new(&old, &both);
    let forwards = change.review(&words).exits(1);
    assert_eq!(counts(&forwards.json()), [1, 0, 0], "{}", forwards.out);
    assert!(reproducers(&forwards.json())[0][0].starts_with("[a=toUpper("));
    assert_eq!(change.review(&words).json()["regressions"], forwards.json()["regressions"]);
    assert!(!change.0.path().join("findings").exists());
    assert_eq!(counts(&Change::new(&both, &old).review(&words).exits(0).json()), [0, 1, 0]);
    assert_eq!(counts(&Change::new(&both, &both).review(&words).exits(0).json()), [0, 0, 0]);
}

#[test]
fn the_reference_decides_what_a_difference_is() {
    let dies = json!({"deaths": {r"\bfloor\(": "no floor"}});
    let (sound, old, both) = (json!({}), swaps(&[OLD_BUG]), swaps(&[OLD_BUG, NEW_BUG]));
    let [seven, eight] = ["7", "8"].map(|wrong| swaps(&[(r"floor\(1\.5\)", wrong)]));
    let dies_on_one = json!({"deaths": {r"floor\(1\.5\)": "no floor"}});
    let traded = swaps(&[NEW_BUG]);
    let unchecked = json!({"replies": {r"\bfloor\(": {"outcome": "rejected"}}});
    let mut checked = unchecked.clone();
    checked["replies"][r"\bfloor\("]["failed_checks"] = json!(["a copy differs"]);
    let lacks = json!({"replies": {r"\bfloor\(": {"outcome": "unsupported"}}});
    let hangs = json!({"hangs": [r"floor\(1\.5\)"]});
    let table = [
        (&dies_on_one, &hangs, "[a=floor(1.5)]", [1, 0, 0]),
        (&lacks, &dies, "[a=floor(1.5)]", [1, 0, 0]),
        (&lacks, &sound, "[a=floor(1.5)]", [0, 1, 0]),
        (&seven, &eight, "[a=floor(1.5)]", [0, 0, 1]),
        (&old, &dies, "[a=floor(1.5)]", [1, 0, 0]),
        (&dies_on_one, &seven, "[a=floor(1.5)]", [0, 0, 1]),
        (&dies, &sound, "[a=floor(1.5)]", [0, 1, 0]),
        (&unchecked, &checked, "[a=floor(1.5)]", [1, 0, 0]),
        // An old bug hides no regression: in another attribute, or in the same expression.
        (&old, &both, r#"[a=floor(1.5);b=toUpper("x")]"#, [1, 0, 0]),
        (&old, &both, r#"[a=strcat(floor(1.5),toUpper("x"))]"#, [1, 0, 0]),
        (&old, &traded, r#"[a=floor(1.5);b=toUpper("x")]"#, [1, 1, 0]),
        // Nor does a fault of libclassad, which overflows its stack on this one.
        (&sound, &swaps(&[(r"\{a\.b\}", "7")]), "[a={a.b}]", [1, 0, 0]),
    ];
    for (base, head, program, expected) in table {
        let ran = Change::new(base, head).on(program, &[]).exits((expected[0] > 0).into());
        assert_eq!(counts(&ran.json()), expected, "{base} to {head} on {program}: {}", ran.out);
    }
}

#[test]
fn a_review_that_could_not_compare_is_no_pass() {
    let refuses = json!({"replies": {r"\bfloor\(": {"outcome": "unsupported"}}});
    let ran = Change::new(&json!({}), &refuses).review(&["--count", "2000"]).exits(2);
    assert!(ran.err.contains("the head answers `unsupported`"), "{ran:?}");
    let matches = json!({"handshake": {"operations": ["evaluate", "match"]}});
    let ran = Change::new(&matches, &json!({})).review(&["--count", "20"]).exits(2);
    assert!(ran.err.contains("no longer offers match"), "{ran:?}");
    let dies_at_random = Change::new(&json!({}), &json!({"dies": 0.2}));
    assert_ne!(dies_at_random.review(&["--count", "30"]).status, 0);
    let words = ["review", "--base", "rust", "--head", "rust", "--count"];
    run(&[&words[..], &["0"]].concat()).exits(2);
    run(&[&words[..], &["9", "--reference", "exec:false"]].concat()).exits(2);
}

#[test]
fn a_head_that_goes_wrong_only_after_many_requests_is_no_pass() {
    let aged = json!({"swaps": {r"\btrue\b": "false"}, "swaps_after": 400});
    let ran = Change::new(&json!({}), &aged).review(&["--count", "3000"]).exits(2);
    assert!(ran.err.contains("the head's answers depend on earlier requests"), "{ran:?}");
}

#[test]
fn one_stray_answer_is_no_pass_beside_a_steady_base() {
    let once = json!({"swaps": {"^": "("}, "swaps_after": 40, "swaps_until": 41});
    let change = Change::new(&json!({}), &once);
    let ran = change.review(&["--count", "200", "--markdown", "page", "--sarif", "sarif"]).exits(2);
    assert!(ran.err.contains("the head's answers depend on earlier requests"), "{ran:?}");
    assert!(["page", "sarif"].iter().all(|name| change.read(name).contains("differed only once")));
}

#[test]
fn a_head_that_hangs_only_after_many_requests_is_no_pass() {
    // The process that takes its place does not get that old.
    let aged = json!({"hangs": [""], "hangs_after": 150});
    let ran = Change::new(&json!({}), &aged).review(&["--count", "220"]).exits(2);
    assert!(ran.err.contains("the head's answers depend on earlier requests"), "{ran:?}");
}

#[test]
fn a_fix_that_falls_short_is_listed_beside_the_fix_and_an_old_bug_is_not() {
    let lacks = json!({"replies": {r"\bfloor\(": {"outcome": "unsupported"}}, "swaps": swaps(&[NEW_BUG])["swaps"]});
    let review = |head: &Value| {
        let change = Change::new(&lacks, head);
        let ads = "[a=floor(1.5)]\n[a=floor(-1.5)]\n[a=floor(2.5);b=toUpper(\"x\")]";
        fs::write(change.0.path().join("ads"), ads).unwrap();
        change.review(&["--json", "--count", "3", "--from", "ads"]).exits(0).json()
    };
    assert_eq!(counts(&review(&swaps(&[NEW_BUG]))), [0, 1, 0]);
    let short = review(&swaps(&[NEW_BUG, (r"floor\(-", "ceiling(-")]));
    assert_eq!(counts(&short), [0, 1, 1]);
    assert!(reproducers(&short)[2][0].starts_with("[a=floor(-"), "{short}");
}

#[test]
fn a_reference_that_lacks_the_operation_passes_no_change() {
    let matches = json!({"handshake": {"operations": ["evaluate", "match"]}});
    let mut wrong = matches.clone();
    wrong["swaps"] = json!({"true": "false"});
    wrong["swaps_under"] = json!("match");
    let change = Change::new(&matches, &wrong);
    fs::write(change.0.path().join("reference"), "{}").unwrap();
    let reference = python(&format!(
        "'{CHECKOUT}/tests/fixtures/scripted_adapter.py' reference '{PROGRAM}' serve"
    ));
    let words = ["--op", "match", "--count", "200", "--reference", &reference];
    let ran = change.review(&words).exits(2);
    assert!(ran.err.contains("the reference does not offer"), "{ran:?}");
}

#[test]
fn a_feature_that_only_the_head_declares_missing_is_a_regression() {
    let lacks =
        json!({"swaps": {r"\bfloor\(": "nosuch("}, "handshake": {"without": ["call:floor"]}});
    Change::new(&json!({}), &lacks).on("[a=floor(1.5)]", &[]).exits(1);
}

#[test]
fn a_crash_that_comes_by_chance_in_both_sides_is_no_regression() {
    let flaky = json!({"dies": 0.3});
    let ran = Change::new(&flaky, &flaky).review(&["--json", "--count", "12"]);
    assert_eq!(counts(&ran.json()), [0, 0, 0], "{ran:?}");
}

#[test]
fn hostile_text_stays_text_in_markdown_and_sarif() {
    let stack = ["<b>floor</b> (src/a b.go:12)"];
    let reply =
        json!({"outcome": "crashed", "message": "``` [x](y) @all \u{1b}[2J", "stack": stack});
    let change = Change::new(&json!({}), &json!({"replies": {r"\bfloor\(": reply}}));
    let ran = change.on("[a=floor({1})]", &["--markdown", "page", "--sarif", "sarif"]).exits(1);
    let item = &ran.json()["regressions"][0];
    assert_eq!(item["answers"], json!(["[a = error]", "crashed", "[a = error]"]));
    assert_eq!(item["place"], "src/a b.go:12");
    let page = change.read("page");
    assert!(page.starts_with("**The head has 1 regression in 1 program.**"), "{page}");
    assert!(page.contains("- head: `crashed`") && !page.contains('\u{1b}'), "{page}");
    let mut outside_code = page.split('`').step_by(2);
    assert!(
        page.contains("`<b>floor</b>") && outside_code.all(|text| !text.contains('<')),
        "{page}"
    );
    let sarif: Value = serde_json::from_str(&change.read("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["regression", "error"]);
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[a=floor("));
    let place = json!({"artifactLocation": {"uri": "src/a%20b.go"}, "region": {"startLine": 12}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn between_builds_a_changed_answer_fails_unless_the_bases_came_from_a_fault() {
    let folder = tempfile::tempdir().unwrap();
    let changed = mutant(&folder.path().join("mutant"));
    let on = |base: &str, head: &str, program: &str| {
        fs::write(folder.path().join("ad"), program).unwrap();
        let words = ["review", "--json", "--count", "1", "--from", "ad", "--sarif", "sarif"];
        run_in(&folder, &[&words[..], &["--base", base, "--head", head]].concat())
    };
    assert_eq!(counts(&on(&changed, "libclassad", "[a=size()]").exits(0).json()), [0, 1, 0]);
    assert_eq!(
        counts(&on("libclassad@23.0.3", "libclassad", "[a=0?:1>0]").exits(1).json()),
        [0, 1, 0]
    );
    // The mutant gives up before the argument, whose leak it has too.
    let leaks = r#"[a=size(regexps("","","\\1"))]"#;
    assert_eq!(counts(&on("libclassad", &changed, leaks).json())[1], 0);
    fs::create_dir_all(folder.path().join("src/classad")).unwrap();
    fs::write(folder.path().join("src/classad/fnCall.cpp"), "").unwrap();
    assert_eq!(counts(&on("libclassad", &changed, "[a=size()]").exits(1).json()), [1, 0, 0]);
    let sarif = fs::read_to_string(folder.path().join("sarif")).unwrap();
    assert!(sarif.contains(r#""uri": "src/classad/fnCall.cpp""#), "{sarif}");
}

#[test]
fn an_engine_against_itself_gives_nothing() {
    for engine in ["rust", "libclassad"] {
        let words = ["review", "--json", "--count", "6000", "--base", engine, "--head", engine];
        let report = run(&words).exits(0).json();
        assert_eq!(counts(&report), [0, 0, 0]);
        assert!(report["compared"].as_u64().unwrap() > 5000);
    }
}
