//! A run ends when it is told to, whatever its engines do, and passes only if it has compared.

use std::fs::File;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{Ran, command, descendants, run, wait_until};
use crate::scripted::Scripted;

fn start(engine: &Scripted, words: &[&str]) -> Child {
    let mut command = command(engine.path(""), words);
    command.args(engine.engines()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(process: u32, signal: Signal) {
    // It may have ended by itself.
    let _ = kill_process(Pid::from_raw(process.cast_signed()).unwrap(), signal);
}

#[test]
fn a_run_that_compares_nothing_is_no_pass() {
    let engine = Scripted::new(&json!({"replies": {"": {"outcome": "unsupported"}}}));
    assert!(engine.fuzz("200", &[]).exits(2).err.contains("0 of 200 programs were compared"));
    engine.compare(&["nightly", "--time", "1h", "--count", "50"]).exits(2);
    for limit in ["--count", "--time"] {
        run(&["run", "--right", "rust", limit, "0"]).exits(2);
    }
    run(&["nightly", "--right", "rust", "--time", "0"]).exits(2);
}

#[test]
fn an_adapter_that_dies_at_random_is_no_pass() {
    let engine = Scripted::new(&json!({"dies": 0.3}));
    assert_ne!(engine.fuzz("40", &[]).status, 0);
}

#[test]
fn a_slow_adapter_is_compared_and_does_not_seem_to_hang() {
    let engine = Scripted::new(&json!({"seconds": 0.5}));
    assert_eq!(engine.fuzz("4", &["--json"]).exits(0).json()["compared"], 4);
    assert_eq!(engine.requests().lines().count(), 4);
}

#[test]
fn the_end_of_a_run_does_not_wait_for_a_stuck_adapter() {
    let engine = Scripted::new(&json!({"seconds": 1e6}));
    let summary = engine.compare(&["run", "--time", "1s", "--jobs", "1", "--json"]).exits(2).json();
    assert_eq!((&summary["compared"], engine.requests().lines().count()), (&0.into(), 1));
}

#[test]
fn a_difference_that_is_met_as_the_time_ends_is_still_judged() {
    let engine = Scripted::new(&json!({"seconds": 0.05, "swaps": {r"\bfloor\(": "ceiling("}}));
    std::fs::write(engine.path("ad"), "[a=floor(1.5)]").unwrap();
    engine.compare(&["run", "--time", "1s", "--jobs", "1", "--from", "ad"]).exits(1);
}

#[test]
fn an_interrupt_while_a_difference_is_judged_is_no_pass() {
    let engine = Scripted::new(&json!({"seconds": 0.5, "swaps": {r"\bfloor\(": "ceiling("}}));
    std::fs::write(engine.path("ad"), "[a=floor(1.5)]").unwrap();
    let mut running = start(&engine, &["run", "--time", "1h", "--jobs", "1", "--from", "ad"]);
    wait_until(|| engine.requests().matches("floor").count() > 1);
    signal(running.id(), Signal::INT);
    assert_eq!(running.wait().unwrap().code(), Some(2));
}

#[test]
fn a_stuck_adapter_does_not_outlive_a_command() {
    for (words, ending) in [
        (&["run", "--time", "1h"][..], Signal::INT),
        // `check` has no handler, and a shell's background job ignores Ctrl-C.
        (&["check", "-e", "1"], Signal::TERM),
        (&["check", "-e", "1"], Signal::KILL),
    ] {
        let engine = Scripted::new(&json!({"seconds": 1e6}));
        let mut running = start(&engine, words);
        wait_until(|| !engine.requests().is_empty());
        // The adapter has a lock on its log for as long as it is stuck.
        let log = File::open(engine.path("requests")).unwrap();
        assert!(log.try_lock().is_err());
        signal(running.id(), ending);
        running.wait().unwrap();
        wait_until(|| log.try_lock().is_ok());
    }
}

#[test]
fn a_signal_to_every_process_ends_with_the_summary_and_no_finding() {
    let engine = Scripted::new(&json!({}));
    let mut command = command(engine.path(""), &["run", "--time", "1h", "--json", "--seed", "1"]);
    let running = command
        .args(&engine.engines()[..2])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| engine.requests().lines().count() > 100);
    for process in descendants(running.id()).into_iter().chain([running.id()]) {
        signal(process, Signal::TERM);
    }
    let summary = Ran::from(running.wait_with_output().unwrap()).exits(0).json();
    assert_eq!((&summary["interrupted"], engine.bugs().len()), (&true.into(), 0));
}

#[test]
fn a_worker_that_is_killed_or_stopped_between_requests_is_replaced() {
    use std::io::Write;

    for (fate, child_only) in
        [(Signal::KILL, true), (Signal::KILL, false), (Signal::STOP, true), (Signal::STOP, false)]
    {
        let mut command =
            command(".", &["eval", "--engine", "libclassad", "--canon", "--lines", "-"]);
        let mut running = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let is_worker = |process: &u32| {
            std::fs::read_to_string(format!("/proc/{process}/cmdline"))
                .is_ok_and(|line| line.contains("--libclassad-worker"))
        };
        let workers =
            || descendants(running.id()).into_iter().filter(is_worker).collect::<Vec<_>>();
        wait_until(|| workers().len() == 2);
        workers().into_iter().skip(child_only.into()).for_each(|process| signal(process, fate));
        running.stdin.take().unwrap().write_all(b"[a=1]\n[a=2]\n").unwrap();
        assert_eq!(
            Ran::from(running.wait_with_output().unwrap()).exits(0).out,
            "C1,1,aI1;\nC1,1,aI2;\n"
        );
    }
}

#[test]
fn a_closed_pipe_does_not_turn_a_new_bug_into_a_pass() {
    let engine = Scripted::new(&json!({"swaps": {r"\btrue\b": "false"}}));
    let mut running = start(&engine, &["run", "--count", "30", "--seed", "1", "--jobs", "1"]);
    drop(running.stdout.take());
    Ran::from(running.wait_with_output().unwrap()).exits(1);
}
