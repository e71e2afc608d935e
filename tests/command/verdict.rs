//! Commands that must not pass, although what they meet looks known, or agrees, or is no difference.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{run, run_on};
use crate::scripted::Scripted;

fn standings(summary: &Value) -> Vec<&str> {
    let bugs = summary["bugs"].as_array().unwrap().iter();
    bugs.filter_map(|bug| bug["standing"].as_str()).filter(|word| *word != "open").collect()
}

#[test]
fn a_regression_beside_an_open_bug_fails_the_run_and_the_merged_report_once() {
    let first = (r#"\bjoin\("-","#, "join(\"+\",");
    let engine = Scripted::new(&json!({"swaps": {first.0: first.1}}));
    engine.record(&["join(\"-\",\"a\",\"b\")"]);
    engine.ledger(&["merge", "--ledger", "before", "findings"]).exits(0);
    engine.fuzz("1", &[]).exits(0);
    let second = (r"(\bjoin\([^()]*),undefined\b[^()]*\)", r"\1)");
    engine.change(&json!({"swaps": {first.0: first.1, second.0: second.1}}));
    let summary = engine.fuzz("1", &["--json"]).exits(1).json();
    assert!(standings(&summary).contains(&"regression"), "{summary:#}");
    // A shard that still has the old ledger neither hides the regression nor brings it back.
    engine.ledger(&["merge", "before"]).exits(0);
    let words = ["report", "--json", "--markdown", "page", "--since", "before"];
    let report = crate::harness::run_in(engine.path(""), &words).exits(1).json();
    assert!(report["news"].as_array().unwrap().iter().any(|news| news["standing"] == "regression"));
    engine.fuzz("1", &[]).exits(0);
}

#[test]
fn a_bug_is_guarded_in_the_operations_that_build_on_its_own() {
    let handshake = json!({"operations": ["evaluate", "evaluate-copy"]});
    let swaps = json!({r#"\bjoin\("-","#: "join(\"+\","});
    let engine = Scripted::new(&json!({"handshake": handshake, "swaps": swaps}));
    engine.record(&["join(\"-\",\"a\",\"b\")"]);
    let memory = engine.path("findings/passed").read_dir().unwrap().next().unwrap().unwrap();
    let memory = fs::read_to_string(memory.path()).unwrap();
    let is_near = |line: &&str| line.contains("evaluate-copy") && line.contains("join(");
    assert!(memory.lines().filter(is_near).count() > 12, "{memory}");
}

#[test]
fn a_function_that_is_missing_does_not_excuse_a_crash_in_it() {
    let swaps = json!({r"\bfloor\(": "nosuch("});
    let engine = Scripted::new(&json!({"swaps": swaps}));
    engine.fuzz("2000", &[]).exits(1);
    assert_eq!(engine.bugs()[0]["class"], "missing");
    engine.fuzz("1", &[]).exits(0);
    engine.change(&json!({"swaps": swaps, "deaths": {r"\bfloor\(error\)": "no such operand"}}));
    assert_eq!(standings(&engine.fuzz("1", &["--json"]).exits(1).json()), ["regression"]);
}

#[test]
fn a_ledger_that_remembers_nothing_says_so_until_it_is_rechecked() {
    let engine = Scripted::new(&json!({"swaps": {r"\bfloor\(": "ceiling("}}));
    engine.record(&["floor(1.5)"]);
    fs::remove_dir_all(engine.path("findings/passed")).unwrap();
    assert!(engine.fuzz("1", &[]).exits(0).err.contains("remembers nothing"));
    assert!(!engine.path("findings/passed").exists());
    engine.compare(&["ledger", "recheck"]).exits(0);
    assert!(!engine.fuzz("1", &[]).exits(0).err.contains("remembers nothing"));
    let memory = engine.path("findings/passed").read_dir().unwrap().next().unwrap().unwrap();
    assert!((10_000..500_000).contains(&memory.metadata().unwrap().len()));
    fs::write(memory.path(), "no program\n").unwrap();
    assert!(engine.fuzz("1", &[]).exits(2).err.contains(".tsv:1 is damaged"));
}

#[test]
fn a_fixed_bug_guards_its_reproducer_however_the_pair_is_spelt() {
    let crash = json!({"deaths": {r"\btoUpper\(\)": "no argument"}});
    let mended = || {
        let engine = Scripted::new(&crash);
        engine.record(&["toUpper()"]);
        engine.change(&json!({}));
        engine.ledger(&["mark", &engine.id("toUpper"), "fixed"]).exits(0);
        engine.fuzz("1", &[]).exits(0);
        engine
    };
    let engine = mended();
    engine.change(&json!({"swaps": {r"\btoUpper\(\)": "42"}}));
    engine.fuzz("1", &[]).exits(1);
    let engine = mended();
    engine.change(&crash);
    let adapter = &engine.engines()[1];
    let words = ["run", "--count", "1", "--json", "--left", "libclassad", "--right", adapter];
    let summary = crate::harness::run_in(engine.path(""), &words).exits(1).json();
    assert_eq!(standings(&summary), ["regression"]);
}

#[test]
fn what_passed_may_not_become_unsupported_unless_that_is_accepted() {
    let swaps = json!({r"\bfloor\(1\.5": "ceiling(1.5"});
    let engine = Scripted::new(&json!({"swaps": swaps}));
    engine.record(&["floor(1.5)"]);
    let replies = json!({r"\bfloor\([^1]": {"outcome": "unsupported"}});
    engine.change(&json!({"swaps": swaps, "replies": replies}));
    engine.compare(&["ledger", "recheck"]).exits(0);
    assert!(engine.fuzz("1", &[]).exits(2).err.contains("that passed before"));
    engine.compare(&["ledger", "recheck", "--update"]).exits(0);
    engine.fuzz("1", &[]).exits(0);
}

#[test]
fn a_mended_regression_is_guarded_again_after_a_recheck() {
    let first = (r"\bfloor\(1\.5", "ceiling(1.5");
    let [before, after] =
        [json!({first.0: first.1}), json!({first.0: first.1, r"\bfloor\(true": "floor(false"})];
    let engine = Scripted::new(&json!({"swaps": before}));
    engine.record(&["floor(1.5)"]);
    let given_up = || {
        let file = engine.path("findings/passed").read_dir().unwrap().next().unwrap().unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        text.lines()
            .filter(|line| line.split('\t').nth(1) == Some("1") && line.contains('['))
            .count()
    };
    engine.change(&json!({"swaps": after}));
    engine.fuzz("1", &[]).exits(1);
    assert!(given_up() > 0);
    engine.change(&json!({"swaps": before}));
    engine.compare(&["ledger", "recheck"]).exits(1);
    assert_eq!(given_up(), 0);
}

#[test]
fn a_private_value_stays_in_its_reproducer() {
    let engine = Scripted::new(&json!({"swaps": {r#"ClaimId="madeUpSecret""#: "ClaimId=1"}}));
    let ad = r#"[ClaimId="madeUpSecret"]"#;
    engine.compare(&["check", "--ledger", "findings", "--show-private", "-e", ad]).exits(1);
    let file = engine.path("findings/passed").read_dir().unwrap().next().unwrap().unwrap();
    let memory = fs::read_to_string(file.path()).unwrap();
    assert!(memory.contains("claimid") && !memory.contains("madeUpSecret"));
}

#[test]
fn a_death_with_another_message_is_another_bug() {
    let negative = (r"substr\([^()]*,-[0-9]", "slice bounds out of range [-3:]");
    let engine = Scripted::new(&json!({"deaths": {negative.0: negative.1}}));
    engine.record(&["substr(\"abc\",-3)"]);
    let empty = (r#"substr\("",1"#, "index 1 is past the end");
    engine.change(&json!({"deaths": {negative.0: negative.1, empty.0: empty.1}}));
    engine.record(&["substr(\"abcd\",-1)", "substr(\"\",1)"]);
    assert_eq!(engine.bugs().len(), 2);
    assert!(engine.bug(r#"substr(\"\",1)"#)["evidence"].to_string().contains(empty.1));
}

#[test]
fn text_that_is_no_program_is_not_fixed() {
    let cut_short =
        ["[a = self[\"a\"", "[a = 1]\n[b = ", "//! form=long\n", "//! op=match\n[a=1]["];
    for text in ["<html>404 Not Found</html>\n"].iter().chain(&cut_short) {
        assert!(
            run_on(&["replay", "-"], text.as_bytes()).exits(2).out.ends_with("cannot tell\n"),
            "{text}"
        );
    }
    run_on(&["replay", "-"], b"a = 1\nb = 2\n\na = 3\n").exits(0);
    let engine = Scripted::new(&json!({"swaps": {r"\bfloor\(": "ceiling("}}));
    engine.record(&["floor(1.5)"]);
    let mut files = walkdir::WalkDir::new(engine.path("findings")).into_iter().flatten();
    let reproducer =
        files.find(|file| file.path().extension().is_some_and(|end| end == "ad")).unwrap();
    for text in ["", "[a=floor("] {
        fs::write(reproducer.path(), text).unwrap();
        assert!(
            engine.compare(&["ledger", "recheck", "--update"]).exits(2).out.contains("cannot tell")
        );
        assert_eq!(engine.bugs()[0]["status"], "open");
    }
}

#[test]
fn replay_masks_private_attributes() {
    let ad = b"ClaimId = \"<host>#1700#1#madeUpSecret\"\nStart = Cpus ?: 1 > 8\nCpus = 1\n";
    let shown = |more: &[&str]| {
        let ran =
            run_on(&[&["replay", "--left", "libclassad@23.0.3", "-"], more].concat(), ad).exits(1);
        (ran.out + &ran.err).contains("madeUpSecret")
    };
    assert_eq!([&[][..], &["--json"], &["--show-private"]].map(shown), [false, false, true]);
}

#[test]
fn a_conformance_entry_that_passed_last_night_and_fails_is_a_regression() {
    let all = json!({
        "operations": ["evaluate", "match"],
        "forms": ["new", "long", "json", "xml"],
        "dialects": ["compatible", "strict"],
        "zones": true,
    });
    let engine = Scripted::new(&json!({"handshake": all}));
    let night = || {
        engine.compare(&[
            "nightly", "--json", "--time", "1h", "--count", "1", "--jobs", "1", "--seed", "1",
        ])
    };
    night().exits(0);
    engine.change(&json!({"handshake": all, "swaps": {r"\bstrcmp\(": "stricmp("}}));
    let second = night().exits(1).json();
    assert_eq!(
        [&second["stages"][1]["health"], &second["news"][0]["standing"]],
        ["regressed", "regression"]
    );
    assert!(
        fs::read_to_string(engine.path("nightly/summary.md")).unwrap().contains("**Regressed:**")
    );
    night().exits(0);
}

#[test]
fn a_renamed_copy_of_the_stock_library_and_a_black_box_of_it_pass() {
    let stock = classad_oracle::Installation::release("25.7.2").unwrap();
    let copy = format!("libclassad:{},name=copy", stock.prefix().display());
    let served = format!("exec:exec '{}' serve --engine '{copy}'", crate::harness::PROGRAM);
    for right in [copy, served] {
        run(&[
            "run", "--op", "all", "--count", "8000", "--jobs", "1", "--seed", "1", "--right",
            &right,
        ])
        .exits(0);
    }
}
