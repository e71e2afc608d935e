//! Each refusal of the loader.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::scratch::{ABOUT, Scratch};

#[track_caller]
fn assert_refused(scratch: &Scratch, fault: &str) {
    let refusal = scratch.refusal(&["check"]);
    assert!(refusal.contains(fault), "wanted `{fault}` in {refusal}");
}

#[track_caller]
fn assert_file_refused(path: &str, content: &str, fault: &str) {
    let scratch = Scratch::with_entry();
    scratch.write(&format!("corpus/conformance/{path}"), content);
    assert_refused(&scratch, fault);
}

#[test]
fn a_sound_entry_loads() {
    let scratch = Scratch::with_entry();
    scratch.write("corpus/conformance/README.md", "About.");
    assert!(scratch.text(0, &["check"]).contains("1 entry with 1 value"));
}

#[test]
fn an_empty_or_absent_corpus_is_refused() {
    let scratch = Scratch::empty();
    assert!(scratch.refusal(&["run", "--corpus", "nowhere"]).contains("no corpus at nowhere"));
    scratch.write("corpus/conformance/README.md", "About.");
    assert_refused(&scratch, "the corpus is empty");
}

#[test]
fn files_out_of_place_are_refused() {
    for (path, fault) in [
        ("notes.txt", "notes.txt: a stray file"),
        ("one/notes.txt", "one/notes.txt: a stray file"),
        ("one/.hidden", "one/.hidden: a stray file"),
        ("one/inner/input.ad", "one/inner: a stray folder"),
        ("one/flattened.json", "one/flattened.json: this name is reserved"),
        ("Two/input.ad", "Two: an entry's name is lower-case"),
        ("one/\x1b[2J", "one/\\u{1b}[2J: a stray file"),
    ] {
        assert_file_refused(path, "", fault);
    }
}

#[test]
fn a_missing_file_is_refused() {
    for file in ["one/entry.json", "one/input.ad", "one/expected.json"] {
        let scratch = Scratch::with_entry();
        fs::remove_file(scratch.path("corpus/conformance").join(file)).unwrap();
        assert_refused(&scratch, &format!("{file}: missing"));
    }
}

#[test]
fn links_and_special_files_are_refused() {
    let scratch = Scratch::with_entry();
    symlink("input.ad", scratch.path("corpus/conformance/one/partner.ad")).unwrap();
    symlink("one", scratch.path("corpus/conformance/two")).unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(scratch.path("corpus/conformance/pipe"))
            .status()
            .unwrap()
            .success()
    );
    for fault in
        ["one/partner.ad: a symbolic link", "two: a symbolic link", "pipe: not a regular file"]
    {
        assert_refused(&scratch, fault);
        assert!(scratch.refusal(&["digest"]).contains(fault));
    }
}

#[test]
fn faults_in_entry_json_are_refused() {
    for (content, fault) in [
        (r#"{"description": "d", "source": "s", "author": "a"}"#, "unknown field `author`"),
        (r#"{"description": "d", "source": "s", "source": "t"}"#, "the key `source` is repeated"),
        (r#"{"description": "d"}"#, "`source` must be a string"),
        (r#"{"description": " ", "source": "s"}"#, "`description` must be a string"),
        (r#"{"description": "d", "source": "s", "status": "draft"}"#, "`status` is"),
        (r#"{"description": "d", "source": "s", "status": null}"#, "`status` is"),
        (
            r#"{"description": "d", "source": "Not in the manual"}"#,
            "an answer that is not in the manual must be provisional",
        ),
        (r#"["d", "s"]"#, "must be a JSON object"),
        ("{", "not JSON"),
    ] {
        assert_file_refused("one/entry.json", content, &format!("one/entry.json: {fault}"));
    }
}

#[test]
fn faults_in_the_ads_are_refused() {
    for (path, content, fault) in [
        ("one/input.ad", "//! colour=red\n[a = 1]", "unknown setting `colour`"),
        ("one/input.ad", "//! form=yaml\n[a = 1]", "`yaml` is no value for form"),
        ("one/input.ad", "//! op=flatten\n[a = 1]", "may set only form, dialect, now and tz"),
        ("one/partner.ad", "//! form=long\na = 1", "belongs in input.ad"),
        ("one/partner.ad", "[a = 1]", "a match expects the ads left and right"),
    ] {
        assert_file_refused(path, content, fault);
    }
}

#[test]
fn faults_in_expected_json_are_refused() {
    for (content, fault) in [
        (r#"{"rejected": true, "message": "syntax error"}"#, "unknown field `message`"),
        (r#"{"rejected": false}"#, "must hold either"),
        (r#"{"rejected": true, "values": {"a": "error"}}"#, "must hold either"),
        (r#"{"values": {}}"#, "must hold either"),
        (r#"{"values": {"a": "error", "a": "error"}}"#, "the key `a` is repeated"),
        (r#"{"values": {"a": "error", "A": "error"}}"#, "two names differ only in case"),
    ] {
        assert_file_refused("one/expected.json", content, fault);
    }
}

#[test]
fn a_value_in_any_other_spelling_is_refused() {
    for (value, fault) in [
        (r#"{"integer": "012"}"#, r#"a: "012" is a second spelling; write "12""#),
        (r#"{"integer": "+1"}"#, r#"write "1""#),
        (r#"{"integer": "-0"}"#, r#"write "0""#),
        (r#"{"integer": "9223372036854775808"}"#, "not a decimal integer of 64 bits"),
        (r#"{"integer": 1}"#, "must be a JSON string"),
        (r#"{"real": 1.5}"#, "must be a JSON string"),
        (r#"{"real": "1.5"}"#, r#"write "0x1.8p+0""#),
        (r#"{"real": "0x1.80p+0"}"#, r#"write "0x1.8p+0""#),
        (r#"{"real": "0X1.8P0"}"#, r#"write "0x1.8p+0""#),
        (r#"{"real": "NaN"}"#, r#"write "nan""#),
        (r#"{"real": "0x3p-1"}"#, "is not a real"),
        (r#"{"real": "0x1.00000000000008p+0"}"#, "is not a real"),
        (r#"{"reltime": "5"}"#, r#"write "0x1.4p+2""#),
        (r#"{"abstime": {"seconds": "00", "offset": "0"}}"#, r#"write "0""#),
        (r#"{"abstime": {"seconds": "0", "offset": "0", "zone": "UTC"}}"#, "and no others"),
        (r#"{"bytes": "YQ=="}"#, "UTF-8 is written as a `string`"),
        (r#"{"bytes": "/w"}"#, "padded base64"),
        (r#"{"bytes": "/x=="}"#, "padded base64"),
        (r#"{"list": ["error", {"ad": {"b": {"integer": "01"}}}]}"#, r#"a[1].b: "01""#),
        (r#"{"boolean": "true"}"#, "a value is"),
        (r#"{"undefined": null}"#, "a value is"),
        (r#"{"integer": "1", "real": "0x1p+0"}"#, "a value is"),
        ("1", "a value is"),
        ("null", "no value yet"),
    ] {
        assert_file_refused(
            "one/expected.json",
            &format!(r#"{{"values": {{"a": {value}}}}}"#),
            fault,
        );
    }
}

#[test]
fn every_fault_of_every_entry_is_reported_at_once() {
    let scratch = Scratch::with_entry();
    scratch.entry("two", r#"{"x": 1, "y": 2}"#, "//! op=tree\n", r#"{"values": {"a": 1, "b": 2}}"#);
    scratch.entry("three", ABOUT, "[]", "[]");
    scratch.write("corpus/conformance/one/stray", "");
    for subcommand in ["check", "run", "pack"] {
        let refusal = scratch.refusal(&[subcommand]);
        assert!(refusal.contains("has 9 faults") && refusal.lines().count() == 10, "{refusal}");
    }
}
