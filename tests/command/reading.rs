//! Files of ads as people save them.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use tempfile::tempdir;

use crate::harness::{CHECKOUT, PROGRAM, Ran, finish, python, run, run_in, run_on};

fn saved(name: &str) -> String {
    format!("{CHECKOUT}/tests/fixtures/saved/{name}")
}

fn values(ran: &Ran) -> Vec<String> {
    let value = |row: &serde_json::Value| row["value"].as_str().unwrap_or("no value").to_owned();
    ran.json().as_array().unwrap().iter().map(value).collect()
}

#[test]
fn a_damaged_file_is_read_as_libclassad_reads_it_with_a_warning() {
    for (name, warning, ads) in [
        ("wrapped.long", "4: `&& (Cpus >` is no name, but is read as one: a wrapped line?", 1),
        ("plus.long", "1: (also line 2) a `+`", 1),
        ("trailing-text.long", "1: (also lines 2, 3, 4, 5, 6) the expression ends early", 1),
        ("no-blank-line.long", "3: a name is repeated", 1),
        ("prompt.long", "1: this line looks like a shell prompt", 2),
        ("resaved.json", r"5: `\/Expr(…)\/` has lost its backslashes", 1),
    ] {
        let file = saved(name);
        let [ours, theirs] = ["rust", "libclassad"]
            .map(|engine| run(&["eval", "--json", "--engine", engine, &file]).exits(0));
        assert!(ours.err.starts_with(&format!("warning: {file}:{warning}")), "{ours:?}");
        assert_eq!((values(&ours), values(&ours).len()), (values(&theirs), ads), "{name}");
    }
}

#[test]
fn every_subcommand_that_reads_ads_warns() {
    let (file, sound) = (saved("plus.long"), saved("cron.long"));
    for words in [
        &["check", &file][..],
        &["check", &sound, "--against", &file],
        &["reduce", &file],
        &["coverage", &file],
        &["run", "--right", "rust", "--count", "1", "--jobs", "1", "--from", &file],
    ] {
        let ran = run(words);
        assert_eq!(ran.err.matches("plus.long:1: ").count(), 1, "{words:?}: {ran:?}");
    }
}

#[test]
fn the_advice_for_resaved_json_brings_the_expressions_back() {
    let file = saved("resaved.json");
    let warning = run(&["eval", &file]).err;
    let (_, sed) = warning.trim_end().split_once("pass the file through ").unwrap();
    let script = format!("{sed} \"$1\" | \"$0\" eval -");
    let ran = finish(Command::new("sh").args(["-c", &script, PROGRAM, &file])).exits(0);
    assert!(ran.out.contains("Requirements = false") && ran.err.is_empty(), "{ran:?}");
}

#[test]
fn dashes_and_semicolons_stand_between_ads() {
    for (name, ads) in [
        ("cron.long", [r#"[Cpus = 4; Name = "slot1"]"#, r#"[Cpus = 8; Name = "slot2"]"#]),
        ("semicolons.ad", ["[a = 1]", "[a = 2]"]),
    ] {
        let ran = run(&["eval", "--json", &saved(name)]).exits(0);
        assert_eq!((values(&ran), &*ran.err), (ads.map(String::from).into(), ""));
    }
}

#[test]
fn logs_and_configuration_are_refused_by_name() {
    for (name, kind) in [
        ("event.log", "this is a job event log"),
        ("job_queue.log", "this is a transaction log"),
        ("config-dump.txt", "this is HTCondor configuration"),
        ("site.conf", "this is HTCondor configuration"),
    ] {
        let file = saved(name);
        for words in [&["eval"][..], &["reduce"], &["run", "--count", "1", "--from"]] {
            let ran = run(&[words, &[&file]].concat()).exits(2);
            assert!(ran.err.contains(kind) && ran.out.is_empty(), "{words:?}: {ran:?}");
        }
        let checked = run(&["check", "--json", &file]).exits(2);
        assert!(checked.err.contains(kind) && checked.json()["ads"] == 0, "{checked:?}");
    }
    let dump = b"# Configuration from machine: ep\nSTART = 1 < 2\n";
    assert_eq!(run_on(&["eval", "--form", "long", "-"], dump).exits(0).out, "START = true\n\n");
}

#[test]
fn an_empty_queue_is_no_ads() {
    for input in ["", "[]", "$ condor_q -json\n[]\n$ "] {
        for subcommand in ["eval", "check"] {
            let ran = run_on(&[subcommand, "-"], input.as_bytes()).exits(2);
            assert!(ran.err.contains("no ads"), "{ran:?}");
        }
    }
}

fn ways_of_saving(text: &str) -> [Vec<u8>; 6] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    [
        text.into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "\r\n").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        gzip.finish().unwrap(),
    ]
}

#[test]
fn programs_survive_every_way_of_saving() {
    for bytes in ways_of_saving("[a=1]\n\n\u{FEFF}[a=2]\n") {
        let ran = run_on(&["eval", "--json", "--lines", "-"], &bytes).exits(0);
        assert_eq!(values(&ran), ["[a = 1]", "[a = 2]"], "{}", bytes.escape_ascii());
    }
    for bytes in ways_of_saving("//! op=match form=long now=7\nA = TARGET.B\n\nB = time()\n") {
        let ran = run_on(&["eval", "--json", "-"], &bytes).exits(0);
        assert!(values(&ran)[0].contains("left = [A = 7]"), "{}: {ran:?}", bytes.escape_ascii());
    }
}

#[test]
fn a_reproducer_keeps_every_byte() {
    let with_return = run_on(&["eval", "--canon", "-"], b"//!\n[a=\"\r\n\"]");
    assert_eq!(with_return.out, "C1,1,aS2,\r\n\n");
    assert_eq!(run(&["eval", "--canon", "--lines", "-e", "\u{FEFF}[a=1]"]).out, "rejected\n");
}

#[test]
fn programs_that_will_not_be_read_as_meant_get_a_warning() {
    let ran = run_on(&["eval", "-"], b"\n//! now=7\n[a = time()]");
    assert!(ran.err.contains("(standard input):2: this `//!` line is only a comment"), "{ran:?}");
    let ran = run(&["eval", "--lines", &saved("cron.long")]);
    assert!(ran.err.contains("cron.long:1: no line is a whole ad"), "{ran:?}");
    assert_eq!(run_on(&["eval", "--lines", "-"], b"[a=\n[a=1]\n").err, "");
}

#[test]
fn a_line_of_two_gigabytes_is_refused() {
    let folder = tempdir().unwrap();
    for (start, words) in [
        ("[a=1]\n[a=", "eval --lines"),
        ("[a=1]\n[a=", "reduce --lines"),
        ("//!\n[a=", "eval"),
        ("//!\n[a=", "reduce"),
        ("Name = ", "reduce"),
    ] {
        // The file is sparse, and the command gets half as much memory as it would take.
        let mut file = File::create(folder.path().join("huge")).unwrap();
        file.write_all(start.as_bytes()).and_then(|()| file.set_len(2 << 30)).unwrap();
        let script = format!("ulimit -v {}; \"$0\" {words} huge", 1 << 20);
        let ran = finish(Command::new("sh").current_dir(&folder).args(["-c", &script, PROGRAM]));
        assert!(ran.status == 2 && ran.err.contains("limit of 64 MiB"), "{words}: {ran:?}");
    }
}

#[test]
fn evaluating_nothing_is_a_failure() {
    const ADAPTER: &str = r#"
import json, sys
input()
print(json.dumps({"protocol": 1, "name": "shy", "version": "1", "operations": ["evaluate"], "clock": True}), flush=True)
for number, line in enumerate(sys.stdin):
    outcome = "rejected" if number else "unsupported"
    print(json.dumps({"id": json.loads(line)["id"], "outcome": outcome}), flush=True)
"#;
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("adapter.py"), ADAPTER).unwrap();
    let words = ["eval", "--engine", &python("adapter.py"), "--lines", "-e", "[a=1]"];
    assert!(run_in(&folder, &words).exits(2).err.contains("nothing was evaluated"));
    run_in(&folder, &[&words[..], &["-e", "[a="]].concat()).exits(0);
    fs::create_dir(folder.path().join("empty")).unwrap();
    assert!(run_in(&folder, &["coverage", "empty"]).exits(2).err.contains("no programs"));
}
