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
fn the_ledger_opens_with_other_line_ends_and_with_an_edited_reproducer() {
    let folder = tempfile::tempdir().unwrap();
    finish(Command::new("cp").arg("-r").arg(format!("{CHECKOUT}/findings")).arg(folder.path()))
        .exits(0);
    let bugs = || run_in(&folder, &["ledger", "bugs", "--json"]).exits(0);
    let (before, mut reproducers) = (bugs(), Vec::new());
    for file in
        walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|file| file.path().is_file())
    {
        fs::write(
            file.path(),
            bstr::ByteSlice::replace(&fs::read(file.path()).unwrap()[..], "\n", "\r\n"),
        )
        .unwrap();
        reproducers.extend(
            file.path().extension().is_some_and(|end| end == "ad").then(|| file.into_path()),
        );
    }
    assert_eq!((bugs().out, bugs().err), (before.out.clone(), String::new()));
    fs::write(&reproducers[0], "[edited=1]").unwrap();
    let after = bugs();
    assert!(
        after.out.contains("[edited=1]") && after.err.contains("has been changed"),
        "{}",
        after.err
    );
    assert_eq!(after.json().as_array().unwrap().len(), before.json().as_array().unwrap().len());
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
