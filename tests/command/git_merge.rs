//! Two branches that have each changed the ledger, merged by git.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::harness::{Ran, finish};
use crate::scripted::Scripted;

fn git(engine: &Scripted, script: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.current_dir(engine.path("")).args(["-ec", script]);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@invalid");
    }
    finish(&mut shell)
}

/// Starts from a ledger with two bugs, does one thing on each branch, and merges them.
fn merged(style: &str, ours: impl Fn(&Scripted), theirs: impl Fn(&Scripted)) -> Scripted {
    let swaps =
        json!({r"\bfloor\(": "ceiling(", r"\btoUpper\(": "toLower(", r"\bsize\(": "string("});
    let engine = Scripted::new(&json!({"swaps": swaps}));
    engine.record(&["floor(1.5)", "toUpper(\"a\")"]);
    let commit = "git add findings; git commit -qm .";
    git(&engine, &format!("git init -qb main; {commit}; git checkout -qb other")).exits(0);
    theirs(&engine);
    git(&engine, &format!("{commit}; git checkout -q main")).exits(0);
    ours(&engine);
    git(&engine, &format!("{commit}; git -c merge.conflictStyle={style} merge other")).exits(1);
    engine
}

fn accept(engine: &Scripted, reason: &str) {
    engine.ledger(&["mark", &engine.id("floor"), "accepted", "--reason", reason]).exits(0);
}

#[test]
fn a_conflict_is_named_and_one_command_mends_it_and_joins_the_duplicates() {
    for style in ["merge", "diff3"] {
        let ours = |engine: &Scripted| {
            accept(engine, "at first");
            accept(engine, "on second thought");
            engine.record(&["size(\"a\")"]);
        };
        let theirs = |engine: &Scripted| {
            accept(engine, "theirs");
            engine.record(&["size({})"]);
        };
        let engine = merged(style, ours, theirs);
        let said = engine.fuzz("1", &[]).exits(2).err;
        assert!(
            said.contains("conflict from a git merge") && said.contains("ledger mend"),
            "{said}"
        );
        let mended = engine.ledger(&["mend", "--json"]).exits(0).json();
        assert_eq!(mended, json!({"conflicts": 1, "joined": 1, "bugs": 3}));
        assert_eq!(engine.bug("floor")["reason"], "on second thought");
        assert_eq!(engine.bug("size")["reproducers"].as_array().unwrap().len(), 2);
        engine.fuzz("1", &[]).exits(0);
        assert_eq!(engine.ledger(&["mend", "--json"]).json()["conflicts"], 0);
    }
}

#[test]
fn a_bug_that_one_branch_marks_and_the_other_joins_to_another_loses_no_finding() {
    let join = |engine: &Scripted| {
        engine.ledger(&["join", &engine.id("toUpper"), &engine.id("floor")]).exits(0);
    };
    let engine = merged("merge", |engine| accept(engine, "ours"), join);
    assert!(engine.ledger(&["bugs"]).exits(2).err.contains("ledger mend"));
    engine.ledger(&["mend"]).exits(0);
    assert_eq!(engine.id("floor"), engine.id("toUpper"));
}

#[test]
fn a_conflict_in_what_passed_keeps_both_sides() {
    let engine = Scripted::new(&json!({"swaps": {r"\bfloor\(": "ceiling("}}));
    engine.record(&["floor(1.5)"]);
    let file = engine.path("findings/passed").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(&file, "<<<<<<< HEAD\n0\t0\t[a=1]\n=======\n0\t0\t[a=2]\n>>>>>>> other\n").unwrap();
    assert!(engine.fuzz("1", &[]).exits(2).err.contains("ledger mend"));
    engine.ledger(&["mend"]).exits(0);
    assert!(fs::read_to_string(file).unwrap().ends_with("0\t0\t[a=1]\n0\t0\t[a=2]\n"));
}
