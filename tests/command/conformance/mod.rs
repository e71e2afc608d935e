//! The conformance corpus and its commands, through the binary.

mod archive;
mod loader;
mod runner;
mod scratch;

use std::fs;

use scratch::Scratch;
use serde_json::{Value, json};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/conformance");

fn passes_every_normative_entry(engine: &str) -> Value {
    let report = Scratch::empty().json(0, &["run", "--engine", engine, "--corpus", CORPUS]);
    assert_eq!(report["passed"], report["normative_entries"]);
    assert_eq!([&report["failed"], &report["not_asked"], &report["excused"]], [0, 0, 0]);
    report
}

#[test]
fn the_rust_engine_passes_every_normative_entry() {
    passes_every_normative_entry("rust");
}

#[test]
fn libclassad_passes_every_normative_entry_and_fails_each_contradicted_one() {
    for entry in passes_every_normative_entry("libclassad")["entries"].as_array().unwrap() {
        let name = entry["name"].as_str().unwrap();
        if !entry["source"].as_str().unwrap().starts_with("Not in the manual") {
            assert_eq!(entry["status"] == "provisional", entry["verdict"] == "mismatch", "{name}");
            assert_eq!(
                entry["status"] == "provisional",
                name.starts_with("contradicted-"),
                "{name}"
            );
        }
        assert!(
            entry["read_back"] == true
                || entry["status"] == "provisional"
                || name.starts_with("reject-"),
            "{name}"
        );
    }
}

#[test]
fn the_documented_contradictions_are_what_the_tool_writes() {
    let table = Scratch::empty()
        .text(0, &["run", "--engine", "libclassad", "--corpus", CORPUS, "--contradictions"]);
    assert!(table.contains("| `[value = pow(-2, 3)]` | `int(-8)` | `int(-7)` |"), "{table}");
    let page = include_str!("../../../corpus/RESULTS.md");
    assert!(page.ends_with(&table), "end corpus/RESULTS.md with:\n{table}");
}

#[test]
fn the_built_in_corpus_is_the_checkout_s_and_is_large_enough() {
    let scratch = Scratch::empty();
    let (built_in, checkout) =
        (scratch.json(0, &["run"]), scratch.json(0, &["check", "--corpus", CORPUS]));
    assert_eq!(built_in["corpus"], "(built in)");
    assert_eq!(built_in["digest"], checkout["digest"]);
    assert_eq!(checkout["digest_checked"], false, "no digest is committed");
    assert!(checkout["normative_entries"].as_u64().unwrap() >= 120);
    assert!(checkout["normative_values"].as_u64().unwrap() >= 1500);
}

#[test]
fn every_function_of_the_manual_has_a_normative_entry() {
    let functions = "eval unparse unresolved ifThenElse isUndefined isError isString isInteger isReal isList isClassAd \
        isBoolean isAbstime isReltime member anyCompare allCompare identicalMember int real string bool absTime relTime \
        floor ceiling pow quantize round random sum avg min max strcat join substr strcmp stricmp versioncmp versionGT \
        versionLT versionGE versionLE versionEQ version_in_range toUpper toLower size split splitUserName splitSlotName \
        time formatTime interval evalInEachContext countMatches debug envV1ToV2 mergeEnvironment stringListSize \
        stringListSum stringListAvg stringListMin stringListMax stringListMember stringListIMember stringListsIntersect \
        stringListSubsetMatch stringListISubsetMatch regexp regexpMember regexps replace replaceall \
        stringList_regexpMember userHome userMap";
    let report = Scratch::empty().json(0, &["run"]);
    for function in functions.split(' ') {
        let source = format!("HTCondor Manual, Predefined Functions: {function}");
        let covers = |entry: &Value| entry["source"] == source && entry["status"] == "normative";
        assert!(report["entries"].as_array().unwrap().iter().any(covers), "{function}");
    }
}

#[test]
fn every_committed_list_of_expected_failures_names_normative_entries() {
    let lists = fs::read_dir(format!("{CORPUS}/../expected-failures")).unwrap();
    let lists: Vec<_> = lists.map(|list| list.unwrap().path()).collect();
    assert!(!lists.is_empty());
    for list in lists {
        // The Rust engine passes them all, so each name is an unexpected pass and none is refused.
        let report =
            Scratch::empty().json(1, &["run", "--expected-failures", list.to_str().unwrap()]);
        assert_ne!(report["unexpected_passes"], 0);
    }
}

#[test]
fn add_starts_an_entry_that_loads_once_its_author_has_filled_it_in() {
    let scratch = Scratch::with_entry();
    scratch
        .run(&["check", "--ledger", "findings", "--form", "json", "-e", r#"{"a":"\u00e9"}"#])
        .exits(1);
    let findings = scratch.run(&["ledger", "list", "--json"]).json();
    let add = ["add", findings[0]["signature"].as_str().unwrap(), "--name", "escape"];
    assert_eq!(scratch.json(0, &add)["entry"], "corpus/conformance/escape");
    assert!(scratch.read("corpus/conformance/escape/input.ad").starts_with("//! form=json\n"));
    let refusal = scratch.refusal(&["check"]);
    assert!(
        refusal.contains("`source` must be") && refusal.contains("a: no value yet"),
        "{refusal}"
    );

    let mut about: Value =
        serde_json::from_str(&scratch.read("corpus/conformance/escape/entry.json")).unwrap();
    about["source"] = json!("Not in the manual; RFC 8259");
    scratch.write("corpus/conformance/escape/entry.json", &about.to_string());
    scratch.write(
        "corpus/conformance/escape/expected.json",
        r#"{"values": {"a": {"string": "\u00e9"}}}"#,
    );
    assert_eq!(scratch.json(0, &["check"])["provisional_entries"], 1);

    assert!(scratch.refusal(&add).contains("exists"));
    assert!(
        scratch.refusal(&[add[0], add[1], "--name", "../outside"]).contains("lower-case letters")
    );
    assert!(scratch.refusal(&["add", "value/evaluate/nothing"]).contains("no entry"));
}

#[test]
fn every_subcommand_s_help_has_an_example() {
    for subcommand in ["run", "check", "add", "digest", "pack"] {
        let help = Scratch::empty().text(0, &[subcommand, "--help"]);
        assert!(
            help.contains(&format!("Example:\n  classad-diff conformance {subcommand}")),
            "{help}"
        );
    }
}
