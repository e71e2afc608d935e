//! Leaks, sanitizers, and the evidence for a use of bad memory.

use std::process::Command;

use classad_oracle::Installation;

use crate::harness::{CHECKOUT, PROGRAM, Ran, run_in, run_on};

const FAULTY: &str = include_str!("../fixtures/faulty_functions.cc");

fn marked(word: &str) -> String {
    let line = FAULTY.lines().position(|line| line.ends_with(&format!("// {word}"))).unwrap();
    format!("faulty_functions.cc:{}", line + 1)
}

#[test]
fn four_faults_under_sanitizers_are_four_bugs_each_with_its_line() {
    let (folder, stock) = (tempfile::tempdir().unwrap(), Installation::release("25.7.2").unwrap());
    let library = folder.path().join("libcondor_utils_faulty.so");
    let mut compile = Command::new("c++");
    compile.args(["-std=c++20", "-g", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]);
    compile.args(["-fsanitize=address,undefined", "-isystem"]).arg(stock.prefix().join("include"));
    compile.arg(format!("{CHECKOUT}/tests/fixtures/faulty_functions.cc")).arg("-o").arg(&library);
    assert!(compile.status().unwrap().success());
    let engine = format!("libclassad:{},utils={}", stock.prefix().display(), library.display());
    let fuzz = |seed| {
        run_in(
            &folder,
            &["run", "--count", "3000", "--jobs", "1", "--seed", seed, "--right", &engine],
        )
    };
    fuzz("1").exits(1);
    let bugs = run_in(&folder, &["ledger", "bugs", "--json"]).json();
    let bugs = bugs.as_array().unwrap();
    let mut found: Vec<_> = bugs
        .iter()
        .map(|bug| (bug["place"].as_str().unwrap().into(), bug["class"].as_str().unwrap()))
        .collect();
    found.sort();
    let faults = [
        ("heap-buffer-overflow", "crash"),
        ("heap-use-after-free", "unstable"),
        ("signed-integer-overflow", "crash"),
        ("leak", "leak"),
    ];
    assert_eq!(found, faults.map(|(word, class)| (marked(word), class)));
    let evidence =
        bugs.iter().find(|bug| bug["class"] == "unstable").unwrap()["evidence"].to_string();
    assert!(evidence.contains(&marked("allocated")) && evidence.contains(&marked("freed")));
    fuzz("2").exits(0);
    let checked = run_in(&folder, &["check", "--right", &engine, "-e", "userHome(\"x\")"]).exits(1);
    assert!(checked.out.contains("leak/evaluate/call:userhome"), "{checked:?}");

    // This fails in the outer call, and is first reduced to the known bug of the inner one.
    std::fs::write(folder.path().join("both"), "[a=stringListSize(splitSlotName(1))]").unwrap();
    let other = ["--ledger", "other", "--right", &engine];
    run_in(&folder, &[&["check", "-e", "splitSlotName()"], &other[..]].concat()).exits(1);
    let words = ["run", "--from", "both", "--count", "1", "--jobs", "1"];
    let ran = run_in(&folder, &[&words, &other[..]].concat()).exits(1);
    assert!(ran.out.contains("heap-buffer-overflow"), "{ran:?}");
}

#[test]
fn a_leak_of_the_stock_library_is_found_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    run_in(&folder, &["run", "--no-builtin", "--count", "6000", "--jobs", "1", "--seed", "1"])
        .exits(1);
    let bugs = run_in(&folder, &["ledger", "bugs", "--json"]).json();
    let mut leaks = bugs.as_array().unwrap().iter().filter(|bug| bug["class"] == "leak");
    let leak = leaks.find(|leak| leak["evidence"].to_string().contains("regexp_helper")).unwrap();
    run_in(&folder, &["ledger", "recheck"]).exits(0);
    let (id, black_box) =
        (leak["id"].as_str().unwrap(), format!("exec:'{PROGRAM}' serve --engine libclassad"));
    run_in(&folder, &["replay", id]).exits(1);
    assert!(
        run_in(&folder, &["replay", id, "--right", &black_box])
            .exits(2)
            .out
            .contains("cannot tell")
    );
    let program = br#"[x = 1; y = regexps("a", "abc", "\\7"); z = x + 1]"#;
    assert!(run_on(&["reduce", "-"], program).exits(1).err.contains("leak/evaluate/call:regexps"));
}

#[test]
fn a_table_that_is_filled_once_and_a_message_for_the_log_are_no_leaks() {
    for program in
        ["[a = debug(1)]", "[a = userHome(\"x\")]", "//! tz=Asia/Tokyo\n[a = formatTime(0)]"]
    {
        assert_ne!(run_on(&["replay", "-"], program.as_bytes()).status, 1, "{program}");
    }
}

#[test]
fn freed_memory_comes_with_where_it_was_allocated_and_freed() {
    let folder = tempfile::tempdir().unwrap();
    let words = ["check", "--ledger", "findings", "--lines", "-e", "[a=splitUserName(\"\").b]"];
    let Ran { err, .. } =
        run_in(&folder, &[&words[..], &["--right", "libclassad@25.7.2"]].concat()).exits(1);
    let (_, history) =
        err.split_once("the block was allocated in").unwrap_or_else(|| panic!("{err}"));
    let (allocated, freed) = history.split_once("and freed in").unwrap();
    assert!(allocated.contains(".cpp:") && freed.contains(".cpp:"), "{err}");
}
