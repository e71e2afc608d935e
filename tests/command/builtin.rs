//! The known faults of libclassad: in the binary, in the committed ledger, and in what is shown of them.

use std::fs;
use std::process::Command;

use classad_oracle::Installation;

use crate::harness::{CHECKOUT, finish, run, run_in};

const FAULTY: [&str; 3] = [
    "[Loop = 1 + self[\"Loop\"]]",
    "[x = splitTime(99999999999999999).Day]",
    "[x = countMatches(1, split(\"a\"))]",
];

#[test]
fn they_are_known_in_an_empty_folder_for_each_release() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ads"), FAULTY.join("\n")).unwrap();
    let words = ["run", "--json", "--from", "ads", "--count", "5", "--jobs", "1", "--seed", "1"];
    for release in classad_oracle::KNOWN_RELEASES {
        let right = format!("libclassad@{release}");
        let summary = run_in(&folder, &[&words[..], &["--right", &right]].concat()).json();
        let bugs = summary["bugs"].as_array().unwrap();
        let is_failure =
            |(name, _): &(&String, _)| name.starts_with("crash") || name.starts_with("unstable");
        let mut failures = summary["findings"].as_object().unwrap().iter().filter(is_failure);
        assert!(failures.all(|(_, tally)| tally["standing"] == "accepted"), "{summary:#}");
        let known = bugs.iter().find(|bug| bug["standing"] == "accepted").unwrap();
        run(&["ledger", "show", known["id"].as_str().unwrap()]).exits(0);
    }
    let without = run_in(&folder, &[&words[..], &["--no-builtin"]].concat()).exits(1).json();
    assert_eq!(without["new_bugs"], FAULTY.len());
}

#[test]
fn every_accepted_bug_of_the_checkout_is_built_in() {
    let bugs = run_in(CHECKOUT, &["ledger", "bugs", "--json"]).json();
    for bug in bugs.as_array().unwrap().iter().filter(|bug| bug["status"] == "accepted") {
        let shown = run(&["ledger", "show", "--json", bug["id"].as_str().unwrap()]);
        assert_eq!(
            shown.status, 0,
            "after a change to findings/, touch src/ledger/builtin.rs: {}",
            shown.err
        );
        assert_eq!(shown.json()["reproducers"], bug["reproducers"]);
    }
}

#[test]
fn git_keeps_the_line_ends_of_a_ledger_and_an_edited_reproducer_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let script = "git init -q && git add findings && rm -r findings && git -c core.autocrlf=true checkout -q .";
    run_in(&folder, &["check", "--ledger", "findings", "--cache", "on", "-e", "[a=1;b=1+{a}[0]]"])
        .exits(1);
    let bugs = || run_in(&folder, &["ledger", "bugs", "--json"]).exits(0);
    let before = bugs().out;
    finish(Command::new("sh").current_dir(&folder).args(["-c", script])).exits(0);
    assert_eq!((bugs().out, bugs().err), (before, String::new()));
    let mut files = walkdir::WalkDir::new(folder.path().join("findings")).into_iter().flatten();
    let reproducer = files.find(|file| file.path().extension().is_some_and(|end| end == "ad"));
    fs::write(reproducer.unwrap().path(), "[edited=1]").unwrap();
    let after = bugs();
    assert!(
        after.out.contains("[edited=1]") && after.err.contains("has been changed"),
        "{after:?}"
    );
}

#[test]
fn the_cpp_program_shows_a_bug_without_this_tool() {
    let installation = Installation::reference().unwrap();
    let (folder, lib) = (tempfile::tempdir().unwrap(), installation.library_directory());
    let shown = run(&["ledger", "show", "34f93e35"]).exits(0).out;
    assert!(shown.contains("prints {"), "{shown}");
    fs::write(folder.path().join("bug.cc"), shown.split_once("bug.cc:\n").unwrap().1).unwrap();
    let compile = shown.lines().find_map(|line| line.strip_prefix("// g++")).unwrap();
    let mut shell = Command::new("sh");
    shell
        .current_dir(&folder)
        .env("PREFIX", lib.parent().unwrap())
        .args(["-c", &format!("c++ {compile} && ./a.out")]);
    let printed = finish(&mut shell).exits(0).out;
    let (before, after) = printed.split_once("which reads back as").unwrap();
    assert!(
        before.starts_with("a = error\n") && before.contains("0.b") && after.trim() != "a = error",
        "{printed}"
    );
}

#[test]
fn raw_bytes_are_shown_as_a_command_that_writes_them() {
    let shown = run(&["ledger", "show", "1588d0de"]).exits(0).out;
    let command = shown.lines().find_map(|line| line.trim().strip_prefix("program")).unwrap();
    let written = finish(Command::new("sh").args(["-c", command])).exits(0).out;
    assert!(written.contains('\r'));
    assert_eq!(written, run(&["ledger", "show", "--json", "1588d0de"]).json()["reproducer"]);
}

#[test]
fn recheck_asks_a_release_about_the_built_in_faults_in_any_folder() {
    let folder = tempfile::tempdir().unwrap();
    let words = ["ledger", "recheck", "--json", "--right", "libclassad@23.0.3"];
    let done = crate::harness::run_in(&folder, &words).exits(0).json();
    let verdicts: Vec<_> =
        done["bugs"].as_array().unwrap().iter().map(|bug| &bug["verdict"]).collect();
    assert!(["still-there", "fixed"].iter().all(|word| verdicts.iter().any(|own| own == word)));
    assert!(verdicts.len() > 60 && folder.path().read_dir().unwrap().next().is_none());
    crate::harness::run_in(&folder, &[&words[..], &["--ledger", "fndings"]].concat()).exits(2);
}
