//! Our engine as each release, and what stands in where a release cannot be had.

use std::fs;
use std::os::unix::fs::symlink;

use classad_oracle::{Installation, KNOWN_RELEASES};
use serde_json::Value;

use crate::harness::{CHECKOUT, command, finish, python, run, run_in, run_on};

/// The rows of docs/releases.md that are faults of memory or of the cache, or Python's doing.
const NOT_OF_THE_LANGUAGE: [&str; 6] =
    ["7648b8b3", "69415933", "6da4795d", "570b77ac", "6e023e86", "11a5debd"];

#[test]
fn each_change_of_the_language_has_the_recorded_answer_in_both_releases() {
    let manual = fs::read_to_string(format!("{CHECKOUT}/docs/releases.md")).unwrap();
    let records = walkdir::WalkDir::new(format!("{CHECKOUT}/releases")).into_iter().flatten();
    let mut count = 0;
    for record in records.filter(|file| file.file_name() == "entry.json") {
        let bug: Value = serde_json::from_slice(&fs::read(record.path()).unwrap()).unwrap();
        let id = bug["id"].as_str().unwrap();
        if !manual.contains(&format!("| {id} |")) || NOT_OF_THE_LANGUAGE.contains(&id) {
            continue;
        }
        count += 1;
        // The manual shows the shortest.
        let file = |case: &Value| record.path().with_file_name(case["file"].as_str().unwrap());
        let cases = bug["findings"].as_array().unwrap().iter();
        let case = cases.min_by_key(|case| file(case).metadata().unwrap().len()).unwrap();
        let ours = [0, 1]
            .map(|side| format!("rust@{}", case["engines"][side]["version"].as_str().unwrap()));
        let words = ["replay", "--json", "--left", &ours[0], "--right", &ours[1]];
        let replayed = run(&[&words[..], &[file(case).to_str().unwrap()]].concat()).exits(1).json();
        assert_eq!(replayed["results"][0]["answers"], case["answers"], "{id}");
    }
    let rows = manual.lines().filter(|line| line.get(10..12) == Some(" |") && line.contains('`'));
    assert_eq!(count + NOT_OF_THE_LANGUAGE.len(), rows.count());
}

#[test]
fn a_run_against_a_release_takes_its_engine_and_knows_its_faults() {
    for release in KNOWN_RELEASES.iter().filter(|own| **own != classad_oracle::REFERENCE) {
        let right = format!("libclassad@{release}");
        let words = ["run", "--op", "all", "--count", "8000", "--seed", "1", "--jobs", "1"];
        let ran = run(&[&words[..], &["--right", &right]].concat()).exits(0);
        assert!(ran.out.contains(&format!("rust@{release}")), "{ran:?}");
    }
    run(&["check", "--right", "libclassad@23.0.3", "-e", "10K"]).exits(0);
    run(&["check", "--left", "rust", "--right", "libclassad@23.0.3", "-e", "10K"]).exits(1);
    assert!(run(&["eval", "--engine", "rust@26.0", "-e", "1"]).exits(2).err.contains("25.14"));
}

#[test]
fn the_newest_release_agrees_through_python() {
    let chain = |link: &str, count| format!("[a=isError({}u)]", link.repeat(count));
    let programs = [
        "[a=strcat(b,\"a\");b=strcat(a?:\"x\",\"b\");c={c?:1}[0]+1]".into(),
        "[a=isError(error&&absTime(0,-1));b=isError(\"\"?absTime(0,-1):1)]".into(),
        chain("1+", 400),
        chain("1+", 401),
        chain("u.", 400),
        chain("u.", 401),
        "//! form=long\na = 1 + 0 ? : -1 2".into(),
        "//! form=json\n{\"a\":\"\\/Expr(a?:1)\\/\"}".into(),
        "//! op=flatten\n[a=u+2*3;b=1+1]".into(),
        "//! op=print-json\n[a={1,u}]".into(),
        "//! op=print-long\n[a=\"x\"]".into(),
    ];
    let classad2 = python(&format!("'{CHECKOUT}/adapters/classad2_adapter.py'"));
    for program in programs {
        let words = ["replay", "--left", "rust@25.14", "--right", &classad2, "-"];
        run_on(&words, String::as_bytes(&program)).exits(0);
    }
}

#[test]
fn a_conformance_entry_fails_in_just_the_releases_in_which_it_does_not_hold() {
    let failing = |engine: &str| -> Vec<String> {
        let report = run(&["conformance", "run", "--json", "--engine", engine]).exits(0).json();
        let mut rows = report["entries"].as_array().unwrap().clone();
        rows.retain(|row| row["status"] == "normative" && row["verdict"] != "passed");
        rows.iter().map(|row| row["name"].as_str().unwrap().into()).collect()
    };
    assert_eq!(failing("rust@23.0"), ["fn-reltime-text"]);
    assert_eq!(failing("rust@25.14"), ["match-circular", "scope-circular"]);
    for series in ["24.0", "24.12", "25.0", "25.12"] {
        assert_eq!(failing(&format!("rust@{series}")), [""; 0]);
    }
}

#[test]
fn a_patch_that_cannot_be_fetched_is_served_by_the_nearest_of_its_series() {
    let (cache, stock) = (tempfile::tempdir().unwrap(), Installation::release("23.0.3").unwrap());
    symlink(stock.prefix(), cache.path().join("libclassad-23.0.3")).unwrap();
    let shim = stock.shim().unwrap();
    fs::copy(&shim, cache.path().join(shim.file_name().unwrap())).unwrap();
    // It finds no wheel, as once the makers have withdrawn one.
    let mut eval = command(&cache, &["eval", "--engine", "libclassad@23.0.14", "-e", "1K"]);
    let ran =
        finish(eval.env("CLASSAD_DIFF_CACHE", cache.path()).env("PIP_NO_INDEX", "1")).exits(0);
    assert!(ran.out == "1024.0\n" && ran.err.contains("23.0.3 of the same series"), "{ran:?}");
}

#[test]
fn a_release_that_is_too_new_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("conf"), "START = true\n").unwrap();
    let mut upgrade =
        command(&folder, &["upgrade", "--from", "25.0", "--to", "99.0.1", "--config", "conf"]);
    finish(upgrade.env("PATH", "").env("CLASSAD_DIFF_CACHE", folder.path())).exits(2);
    run_in(&folder, &["upgrade", "--from", "rust@25.0", "--to", "rust@25.14", "--config", "conf"])
        .exits(0);
}
