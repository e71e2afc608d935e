//! What earlier releases stored, each with every status: at commit 2f0b1ce a ledger of format 1 and a
//! night.json, and at 9fc33a5 a ledger of format 2.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{CHECKOUT, run_in};

fn copy_of_the_fixture() -> tempfile::TempDir {
    copy_of_format(1)
}

fn copy_of_format(format: u32) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let fixture = format!("{CHECKOUT}/tests/fixtures/format-{format}");
    assert!(
        Command::new("cp").args(["-rT", &fixture]).arg(folder.path()).status().unwrap().success()
    );
    folder
}

fn ledger(folder: impl AsRef<Path>, action: &str) -> Vec<Value> {
    run_in(folder, &["ledger", action, "--json"]).exits(0).json().as_array().unwrap().clone()
}

/// Each reproducer, with the status of its bug.
fn marks(folder: impl AsRef<Path>) -> Vec<String> {
    let each = |bug: &Value| -> Vec<_> {
        bug["reproducers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|text| format!("{text} {}", bug["status"]))
            .collect()
    };
    let mut marks: Vec<_> = ledger(folder, "bugs").iter().flat_map(each).collect();
    marks.sort();
    marks
}

#[test]
fn it_lists_as_its_release_listed_it() {
    let folder = copy_of_the_fixture();
    let mut listed = ledger(&folder, "list");
    for variant in listed.iter_mut().flat_map(|entry| entry["variants"].as_array_mut().unwrap()) {
        variant.as_object_mut().unwrap().remove("bug");
    }
    assert_eq!(
        json!(listed),
        serde_json::from_str::<Value>(include_str!("../fixtures/format-1/list.json")).unwrap()
    );
    run_in(&folder, &["report", "--html", "page", "--night", "night.json"]).exits(1);
}

#[test]
fn its_bugs_are_known_before_any_recheck() {
    let folder = copy_of_the_fixture();
    let check = |text| run_in(&folder, &["check", "--ledger", "findings", "-e", text]).exits(1).err;
    assert!(!check("[x={1+max(x)}]").contains("new bug"));
    let fixture = format!("{CHECKOUT}/tests/fixtures/format-1");
    assert!(
        Command::new("diff").args(["-r", &fixture]).arg(folder.path()).status().unwrap().success()
    );
    assert!(check("[a=1?(:1]").contains("new bug"));
}

#[test]
fn recheck_groups_it_and_keeps_every_reproducer_and_mark() {
    let (folder, old) = (copy_of_the_fixture(), copy_of_the_fixture());
    let before = marks(&folder);
    run_in(&folder, &["ledger", "recheck"]).exits(0);
    assert_eq!(marks(&folder), before);
    let bugs = ledger(&folder, "bugs");
    let overflow = bugs.iter().find(|bug| bug["reproducer"] == "[a={avg(a)}]").unwrap();
    assert_eq!(
        overflow["signatures"],
        json!(["crash/evaluate/call:avg", "crash/evaluate/call:max"])
    );
    assert!(
        ["one reason", "another reason"]
            .iter()
            .all(|text| overflow["reason"].as_str().unwrap().contains(text))
    );
    assert_eq!(
        bugs.iter().find(|bug| bug["status"] == "duplicate").unwrap()["duplicate_of"],
        overflow["id"]
    );
    // A shard that still has the old ledger brings nothing back.
    run_in(&folder, &["ledger", "merge", old.path().join("findings").to_str().unwrap()]).exits(0);
    assert_eq!((marks(&folder), ledger(&folder, "bugs").len()), (before, bugs.len()));
}

#[test]
fn marking_one_entry_keeps_the_others() {
    let folder = copy_of_the_fixture();
    let count = marks(&folder).len();
    run_in(
        &folder,
        &["ledger", "mark", "acceptance/parse/xml:malformed", "accepted", "--reason", "both"],
    )
    .exits(0);
    assert_eq!(marks(&folder).len(), count);
    let listed = run_in(&folder, &["ledger", "list"]).out;
    assert!(
        listed.contains("accepted  acceptance/parse/xml:malformed") && listed.ends_with("2 open\n"),
        "{listed}"
    );
}

#[test]
fn format_2_opens_with_its_ids_marks_and_reproducers_and_keeps_them_in_a_recheck() {
    let folder = copy_of_format(2);
    let kept = |bugs: &[Value]| {
        let fields = ["id", "status", "reason", "duplicate_of", "reproducers", "pair"];
        let mut bugs: Vec<_> =
            bugs.iter().map(|bug| fields.map(|name| bug[name].to_string())).collect();
        bugs.sort();
        bugs
    };
    let listed: Vec<Value> =
        serde_json::from_str(include_str!("../fixtures/format-2/bugs.json")).unwrap();
    assert_eq!(kept(&ledger(&folder, "bugs")), kept(&listed));
    // That release took a failed self-check for a crash.
    let shown = run_in(&folder, &["ledger", "show", "--json", "c8d377df"]).exits(0).json();
    assert_eq!(shown["class"], "self-check");
    for (op, text) in [("evaluate", "[x={1+avg(x)}]"), ("evaluate-significant", "[x=1?:2]")] {
        let said = run_in(&folder, &["check", "--ledger", "findings", "--op", op, "-e", text])
            .exits(1)
            .err;
        assert!(!said.contains("new bug"), "{said}");
    }
    run_in(&folder, &["ledger", "recheck"]).exits(0);
    assert_eq!(kept(&ledger(&folder, "bugs")), kept(&listed));
}
