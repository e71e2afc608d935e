//! What becomes of bugs: blamed, marked, split, joined, mended and brought back.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{finish, run_in};
use crate::scripted::Scripted;

const FLOOR: (&str, &str) = (r"\bfloor\(", "ceiling(");
const UPPER: (&str, &str) = (r"\btoUpper\(", "toLower(");
const MIN: (&str, &str) = (r"\bmin\(", "max(");
const THREE_ADS: [&str; 3] = ["floor(1.5)", "toUpper(\"a\")", "min({1,2})"];

fn swaps(swaps: &[(&str, &str)]) -> Value {
    json!({"swaps": swaps.iter().map(|(old, new)| (old.to_string(), json!(new))).collect::<serde_json::Map<_, _>>()})
}

fn with_three_bugs() -> Scripted {
    let engine = Scripted::new(&swaps(&[FLOOR, UPPER, MIN]));
    engine.record(&THREE_ADS);
    engine
}

/// Crashes with one stack look like one bug.
fn crashing_on(functions: &str) -> Value {
    json!({"replies": {functions: {"outcome": "crashed", "stack": ["fail"]}}})
}

fn with_one_bug_of_two_findings() -> Scripted {
    let engine = Scripted::new(&crashing_on("sum|size"));
    engine.record(&["sum({1})", "size({1})"]);
    assert_eq!(engine.id("sum"), engine.id("size"));
    engine
}

fn statuses(engine: &Scripted) -> Value {
    json!(["floor", "toUpper", "min"].map(|name| engine.bug(name)["status"].clone()))
}

fn copy_ledger(engine: &Scripted, to: &str) {
    finish(Command::new("cp").arg("-r").args([engine.path("findings"), engine.path(to)])).exits(0);
}

#[test]
fn mending_one_of_three_bugs_marks_just_that_and_its_return_is_a_regression() {
    let engine = with_three_bugs();
    engine.change(&swaps(&[FLOOR, MIN]));
    assert!(engine.compare(&["ledger", "recheck"]).exits(1).out.contains("--update"));
    assert_eq!(statuses(&engine), json!(["open", "open", "open"]));
    engine.compare(&["ledger", "recheck", "--update"]).exits(0);
    assert_eq!(statuses(&engine), json!(["open", "fixed", "open"]));
    engine.compare(&["ledger", "recheck"]).exits(0);
    engine.change(&swaps(&[FLOOR, UPPER, MIN]));
    let said = engine.fuzz("1", &[]).exits(1).err;
    assert!(said.contains(&format!("regression {}", engine.id("toUpper"))), "{said}");
    assert_eq!(statuses(&engine), json!(["open", "open", "open"]));
}

#[test]
fn a_bug_that_is_half_mended_is_split_and_that_half_can_regress() {
    let engine = with_one_bug_of_two_findings();
    let id = engine.id("sum");
    copy_ledger(&engine, "shard");
    engine.change(&crashing_on("sum"));
    engine.compare(&["ledger", "recheck", "--update"]).exits(0);
    engine.ledger(&["merge", "shard"]).exits(0);
    assert_eq!([&engine.bug("sum")["id"], &engine.bug("size")["status"]], [&id, "fixed"]);
    engine.change(&crashing_on("sum|size"));
    assert_eq!(engine.fuzz("1", &["--json"]).exits(1).json()["bugs"][0]["standing"], "regression");
}

#[test]
fn what_an_engine_stops_supporting_is_not_mended() {
    let engine = with_three_bugs();
    engine.change(&json!({"replies": {"": {"outcome": "unsupported"}}}));
    assert!(
        engine.compare(&["ledger", "recheck", "--update"]).exits(2).out.contains("cannot tell")
    );
    assert_eq!(statuses(&engine), json!(["open", "open", "open"]));
}

#[test]
fn a_split_and_a_join_survive_recheck_and_merge_in_either_order() {
    let engine = with_one_bug_of_two_findings();
    for (old, action, count) in [("joined", "split", 2), ("parted", "join", 1)] {
        copy_ledger(&engine, old);
        let other = if action == "split" { "*/call:size".into() } else { engine.id("size") };
        engine.ledger(&[action, &engine.id("sum"), &other]).exits(0);
        assert_eq!(engine.bugs().len(), count);
        engine.compare(&["ledger", "recheck", "--shrink"]).exits(0);
        assert_eq!(engine.bugs().len(), count);
        engine.ledger(&["merge", old]).exits(0);
        engine.ledger(&["merge", "--ledger", old, "findings"]).exits(0);
        assert_eq!(engine.bugs().len(), count);
        assert_eq!(
            engine.ledger(&["bugs", "--json", "--ledger", old]).json(),
            json!(engine.bugs())
        );
    }
    assert!(engine.ledger(&["split", &engine.id("sum"), "*"]).exits(2).err.contains("no finding"));
}

#[test]
fn mark_takes_several_ids_and_globs_and_changes_nothing_if_one_is_wrong() {
    let engine = with_three_bugs();
    engine.ledger(&["mark", &engine.id("floor"), "nothing*", "fixed"]).exits(2);
    assert_eq!(statuses(&engine), json!(["open", "open", "open"]));
    engine.ledger(&["mark", &engine.id("floor"), "value/*/call:m*", "fixed"]).exits(0);
    assert_eq!(statuses(&engine), json!(["fixed", "open", "fixed"]));
    engine.ledger(&["mark", "*", "accepted", "--reason", "ours"]).exits(0);
    assert_eq!(statuses(&engine), json!(["fixed", "accepted", "fixed"]));
}

#[test]
fn show_takes_a_part_of_a_name_and_suggests_near_ones() {
    let engine = with_three_bugs();
    let id = engine.id("floor");
    for part in ["FLOOR", &id[..6]] {
        assert!(engine.ledger(&["show", part]).exits(0).out.starts_with(&format!("bug {id}")));
    }
    assert!(engine.ledger(&["show", "call:"]).exits(2).err.contains(&id));
    let said = engine.ledger(&["show", "value/evaluate/call:flor"]).exits(2).err;
    assert!(said.contains("did you mean `value/evaluate/call:floor`"), "{said}");
}

#[test]
fn a_new_version_keeps_its_ledger() {
    let engine = with_three_bugs();
    let mut script = swaps(&[FLOOR, UPPER]);
    script["handshake"] = json!({"version": "2"});
    engine.change(&script);
    engine.record(&THREE_ADS);
    assert_eq!(engine.bugs().len(), 3);
    engine.compare(&["ledger", "recheck", "--update"]).exits(0);
    assert_eq!(statuses(&engine), json!(["open", "open", "fixed"]));
}

#[test]
fn a_bug_is_blamed_by_the_manual_or_by_libclassads_answer() {
    let engine = Scripted::new(&swaps(&[
        FLOOR,
        (r"\bgetYear\(", "getMonth("),
        (r"\bint\(undefined", "int(error"),
    ]));
    engine.record(&["floor(1.5)", "getYear(absTime(0))", "int(undefined)"]);
    let blame = |text| format!("{} {}", engine.bug(text)["side"], engine.bug(text)["why"]);
    assert!(
        blame("floor").starts_with("\"scripted@1\" \"it contradicts the manual"),
        "{}",
        blame("floor")
    );
    assert!(
        blame("getYear").ends_with("no example of the manual decides\""),
        "{}",
        blame("getYear")
    );
    assert!(blame("int(").starts_with("\"rust\" \"a known oddity"), "{}", blame("int("));
}

#[test]
fn crashes_are_told_apart_by_the_stacks_that_an_adapter_gives() {
    let crash = |frame| json!({"outcome": "crashed", "message": "oops\n::error::x ##[error]y", "stack": [frame, "main"]});
    let engine = Scripted::new(
        &json!({"replies": {"floor|size": crash("first (a.go:7)"), "round": crash("second")}}),
    );
    engine.record(&["floor(1)", "size(1)", "round(1)"]);
    assert_eq!((engine.bugs().len(), engine.id("floor")), (2, engine.id("size")));
    assert_eq!(engine.bug("floor")["place"], "a.go:7");

    let id = engine.id("floor");
    engine
        .ledger(&["mark", &id, "accepted", "--reason", "::warning::a\n  ::stop-commands::b"])
        .exits(0);
    let shown = engine.ledger(&["show", &id]).out;
    assert!(shown.contains("error::x") && shown.contains("stop-commands"), "{shown}");
    assert!(
        !shown.contains("##[") && !shown.lines().any(|line| line.trim_start().starts_with("::")),
        "{shown}"
    );
}

#[test]
fn a_folder_that_is_no_ledger_is_neither_merged_nor_rechecked() {
    let engine = with_three_bugs();
    fs::create_dir_all(engine.path("shard-1")).unwrap();
    engine.ledger(&["recheck", "--ledger", "shard-1"]).exits(2);
    copy_ledger(&engine, "shard-1/findings");
    let said = engine.ledger(&["merge", "--ledger", "merged", "shard-1"]).exits(2).err;
    assert!(said.contains("shard-1/findings is one") && !engine.path("merged").exists(), "{said}");
    // Only the adapter's bugs are there.
    engine.ledger(&["recheck", "--left", "rust", "--right", "rust"]).exits(2);
}

#[test]
fn a_bug_keeps_only_a_few_of_many_findings_with_one_stack() {
    let functions = ["min", "round", "toUpper", "getYear", "isString", "bool", "interval", "split"];
    let engine = Scripted::new(&crashing_on(&functions.join("|")));
    let calls = functions.map(|name| format!("{name}(1)"));
    engine.record(&calls.each_ref().map(String::as_str));
    let bugs = engine.bugs();
    assert_eq!(bugs.len(), 1);
    assert!((2..=4).contains(&bugs[0]["reproducers"].as_array().unwrap().len()), "{bugs:#?}");
}

#[test]
fn exported_tests_fail_until_the_engine_is_mended() {
    let engine = with_three_bugs();
    engine.ledger(&["export", "tests"]).exits(0);
    let words = ["conformance", "run", "--corpus", "tests", "--engine", &engine.engines()[1]];
    assert!(run_in(engine.path(""), &words).exits(1).out.contains("3 failed"));
    engine.change(&json!({}));
    assert!(run_in(engine.path(""), &words).exits(0).out.contains("3 passed"));
}
