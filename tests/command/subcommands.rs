//! The command line, against the real libclassad.

use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{CHECKOUT, PROGRAM, Ran, command, run, run_in, run_on, wait_until};

const OLD: &str = "libclassad@23.0.3";
const NEW: &str = "libclassad@25.7.2";

#[test]
fn a_bad_ad_is_reported_and_the_others_are_evaluated() {
    let ran = run_on(&["eval", "--canon", "-"], b"A = 1\n\nA = (2\n\nA = 3\n");
    assert_eq!((ran.status, &*ran.out), (2, "C1,1,AI1;\nrejected\nC1,1,AI3;\n"));
    assert!(
        ran.err.contains("(standard input):3:7: expected `)`\n  A = (2\n        ^"),
        "{}",
        ran.err
    );
    assert_eq!(run_on(&["check", "-"], b"A = 1\n\nA = (2\n").status, 2);
}

#[test]
fn no_ads_is_never_a_pass() {
    for input in ["", "\n# nothing\n", "[\n]\n", "<classads></classads>"] {
        let ran = run_on(&["check", "-"], input.as_bytes());
        assert!(ran.status == 2 && ran.err.contains("no ads"), "{ran:?}");
    }
}

#[test]
fn text_is_an_ad_or_a_bare_expression() {
    for (text, printed) in [
        ("1 + 2", "3\n"),
        ("[b=1].b", "1\n"),
        ("[b=1]", "b = 1\n\n"),
        ("B = 2", "B = 2\n\n"),
        ("{\"b\":1}", "b = 1\n\n"),
        ("\"\\033\"", "\"\\033\"\n"),
    ] {
        assert_eq!(run(&["eval", "-e", text]).out, printed);
    }
    assert_eq!(run(&["eval", "-e", "1;b=2"]).status, 2);
}

#[test]
fn chance_is_counted_and_not_compared() {
    let ran = run(&["check", "--json", "-e", "[a=random(1000000);b=a+1;c=2]"]);
    assert_eq!((ran.status, &ran.json()["not_compared"]), (0, &2.into()));
}

#[test]
fn a_finding_lives_from_check_to_regression() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let ledger = |arguments: &[&str]| run(&[&["ledger", "--ledger", path], arguments].concat());
    let check = || {
        run(&["check", "--ledger", path, "-e", r#"[Secret = "hunter2"; Loop = 1 + self["Loop"]]"#])
    };
    assert!(check().err.contains("overflows its stack"));
    assert!(!check().err.contains("new bug"));
    let entry = &ledger(&["list", "--json"]).json()[0];
    assert_eq!((&entry["class"], &entry["status"]), (&"crash".into(), &"open".into()));
    assert_eq!(entry["reproducer"], r#"[a=self["a"]]"#);
    let shown = ledger(&["show", "crash/evaluate/subscript"]).out;
    assert!(shown.contains("SIGSEGV") && shown.contains("operators.cpp:"), "{shown}");

    let replay = entry["replay"].as_str().unwrap().replace("classad-diff", PROGRAM);
    assert_eq!(Command::new("sh").args(["-c", &replay]).output().unwrap().status.code(), Some(1));
    assert_eq!(ledger(&["mark", "crash/evaluate/subscript", "accepted"]).status, 2);
    assert_eq!(ledger(&["recheck"]).status, 0);
    assert_eq!(ledger(&["mark", "crash/evaluate/subscript", "fixed"]).status, 0);
    let rechecked = ledger(&["recheck"]);
    assert!(rechecked.status == 1 && rechecked.out.contains("regression"), "{rechecked:?}");
}

#[test]
fn a_change_of_precedence_is_one_finding() {
    for text in ["[Cpus = 4; a = Cpus ?: 1 > 8]", "3 ?: 1 * 2", "2 - 1 + u ?: 7", "u ?: -v"] {
        let reduced = run(&["reduce", "--json", "--left", OLD, "--right", NEW, "-e", text]).json();
        assert_eq!(reduced["signature"], "value/parse/precedence:?:", "{text}");
    }
}

#[test]
fn the_upgrade_check_finds_changed_matches_and_trees() {
    let jobs = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&jobs, "Want = 4\nRequirements = TARGET.Busy =!= true\n\nRequirements = true\n")
        .unwrap();
    let slots = b"Name = \"one\"\nRequirements = TARGET.Want ?: 1 > 8\n\nName = \"two\"\nRequirements = true\nIdle = Unset ?: 1 > 8\n\nRequirements = TARGET.Want ?: 1 > 8\nBusy = true\n";
    let ran = run_on(
        &[
            "check",
            "--json",
            "--left",
            OLD,
            "--right",
            NEW,
            "-",
            "--against",
            jobs.path().to_str().unwrap(),
        ],
        slots,
    );
    let (report, cause) = (ran.json(), &ran.json()["causes"][0]);
    assert_eq!(
        (ran.status, report["causes"].as_array().unwrap().len(), &report["pairs"]),
        (1, 1, &6.into())
    );
    assert_eq!(cause["changes"], serde_json::json!({"match": 1, "verdict": 1, "tree": 3}));
    assert_eq!([&report["matches_lost"], &report["matches_gained"]], [1, 0]);
    assert_eq!(
        cause["expressions"],
        serde_json::json!([
            "Requirements = TARGET.Want ?: 1 > 8",
            "TARGET.Want?:1>8",
            "Unset?:1>8"
        ])
    );
    assert_eq!((&cause["ads"], &cause["examples"][0]["name"]), (&3.into(), &"one".into()));
}

#[test]
fn coverage_grows_with_the_corpus() {
    let reached = |programs: &str| {
        run_on(&["coverage", "--json", "--lines", "-"], programs.as_bytes()).json()["core"]["reached"].as_u64().unwrap()
    };
    let (one, many) = (reached("[a=1]"), reached(&run(&["generate", "--count", "2000"]).out));
    // Most of what one program reaches is the start-up of the library.
    assert!((50..500).contains(&one) && many > one + 2000, "{one} and {many}");
}

#[test]
fn the_table_of_changes_is_what_the_ledger_holds() {
    let table = run_in(CHECKOUT, &["ledger", "bugs", "--markdown", "--ledger", "releases"]).out;
    assert!(
        table.contains("binds more tightly")
            && include_str!("../../docs/releases.md").ends_with(&table)
    );
}

#[test]
fn the_table_of_releases_has_every_bug() {
    let bugs = run_in(CHECKOUT, &["ledger", "bugs", "--json"]).json();
    for id in bugs.as_array().unwrap().iter().map(|bug| bug["id"].as_str().unwrap()) {
        assert!(include_str!("../../docs/known-faults.md").contains(id), "{id}");
    }
}

#[test]
fn every_release_agrees_with_itself() {
    for release in classad_oracle::KNOWN_RELEASES {
        let engine = format!("libclassad@{release}");
        let words = ["run", "--json", "--count", "3000", "--seed", "1", "--jobs", "1"];
        let summary = run(&[&words[..], &["--left", &engine, "--right", &engine]].concat()).json();
        assert_eq!(summary["programs"], 3000);
        let is_steady =
            |found: &String| found.starts_with("value") || found.starts_with("acceptance");
        assert!(!summary["findings"].as_object().unwrap().keys().any(is_steady), "{summary}");
    }
}

#[test]
fn an_interrupt_ends_with_the_summary() {
    let folder = tempfile::tempdir().unwrap();
    let words = ["run", "--json", "--time", "1h", "--jobs", "1", "--left", OLD, "--ledger", "."];
    let running =
        command(&folder, &words).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| folder.path().read_dir().unwrap().next().is_some());
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    let summary = Ran::from(running.wait_with_output().unwrap()).json();
    let entries = run_in(&folder, &["ledger", "list", "--json", "--ledger", "."]).json();
    assert_eq!(summary["interrupted"], true);
    assert_eq!(summary["new"], entries.as_array().unwrap().len());
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let mut generate = command(".", &["generate", "--count", "1000000"]);
    let mut child = generate.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(0).err, "");
}

#[test]
fn an_ad_that_a_release_rejects_loses_its_matches() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old"), "[Requirements=true;Memory=1M]").unwrap();
    std::fs::write(folder.path().join("sound"), "[Requirements=true]").unwrap();
    for (ads, against) in [("old", "sound"), ("sound", "old")] {
        let report =
            run_in(&folder, &["check", "--json", "--left", OLD, ads, "--against", against]).json();
        assert_eq!([&report["matches_lost"], &report["matches_gained"]], [1, 0], "{ads}");
    }
}
