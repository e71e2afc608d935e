//! Nightly runs, their reports, and the merging of shards.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::tempdir;

use crate::harness::{CHECKOUT, PROGRAM, command, faulty, finish, run, run_in, wait_until};

const HOSTILE_AD: &str = "[a = strcat(\"<img src=x>```\")]";

fn nightly(folder: &Path, right: &str, time: &str) -> Command {
    command(
        folder,
        &["nightly", "--right", right, "--time", time, "--seed", "1", "--jobs", "1", "--json"],
    )
}

/// Its `run` stage tries one program.
fn short_nightly(folder: &Path, right: &str) -> Command {
    let mut command = nightly(folder, right, "1h");
    command.args(["--count", "1"]);
    command
}

struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Running {
        Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn until(mut self, condition: impl Fn() -> bool) -> Running {
        wait_until(|| {
            assert_eq!(self.0.try_wait().unwrap(), None, "the run ended early");
            condition()
        });
        self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The files below a folder, leaving out those that are still being written.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten();
    let paths = paths.filter(|file| !file.file_name().as_encoded_bytes().starts_with(b"."));
    paths
        .filter_map(|file| {
            Some((file.path().strip_prefix(folder).ok()?.into(), fs::read(file.path()).ok()?))
        })
        .collect()
}

fn has_entry(folder: &Path) -> bool {
    files(&folder.join("findings")).keys().any(|path| path.ends_with("entry.json"))
}

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

fn record(folder: &Path, ledger: &str, fault: &str, ad: &str) {
    run_in(folder, &["check", "--ledger", ledger, "--right", &faulty(fault), "-e", ad]).exits(1);
}

fn with_targets<'c>(command: &'c mut Command, targets: &str) -> &'c mut Command {
    let path = format!("{CHECKOUT}/tests/fixtures:{}", std::env::var("PATH").unwrap());
    command.arg("--libfuzzer").env("PATH", path).env("TARGETS", targets)
}

#[test]
fn a_run_with_nothing_new_leaves_the_ledger_alone() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    record(folder, "findings", "lie", HOSTILE_AD);
    let before = files(&folder.join("findings"));
    let summary = finish(&mut short_nightly(folder, "rust")).exits(0).json();
    let stages: Vec<_> =
        summary["stages"].as_array().unwrap().iter().map(|stage| &stage["name"]).collect();
    assert_eq!(stages, ["recheck", "conformance", "run"]);
    assert_eq!(files(&folder.join("findings")), before);
    assert!(read(folder, "nightly/summary.md").starts_with("# Nothing new; 1 open bug\n"));
}

#[test]
fn the_next_run_reports_the_bugs_of_a_killed_one_once() {
    let (folder, engine) = (tempdir().unwrap(), faulty("lie"));
    let folder = folder.path();
    let running = Running::start(&mut nightly(folder, &engine, "1h")).until(|| has_entry(folder));
    assert!(
        finish(&mut short_nightly(folder, &engine)).exits(2).err.contains("another nightly run")
    );
    drop(running);
    assert!(!folder.join("nightly/report.html").exists());
    let summary = finish(&mut short_nightly(folder, &engine)).exits(1).json();
    assert_eq!(summary["news"][0]["standing"], "new");
    let page = read(folder, "nightly/report.html");
    assert!(page.find("new bug").unwrap() < page.find("id=\"stages\"").unwrap());
    finish(&mut short_nightly(folder, &engine)).exits(0);
}

#[test]
fn a_run_that_is_asked_to_stop_still_reports() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let mut running =
        Running::start(&mut nightly(folder, &faulty("lie"), "1h")).until(|| has_entry(folder));
    kill_process(Pid::from_child(&running.0), Signal::TERM).unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
    assert!(read(folder, "nightly/summary.md").contains("interrupted"));
}

#[test]
fn a_fixed_entry_that_reproduces_is_a_regression() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    record(folder, "findings", "lie", HOSTILE_AD);
    let listed = run_in(folder, &["ledger", "list", "--json"]).exits(0).json();
    run_in(folder, &["ledger", "mark", listed[0]["signature"].as_str().unwrap(), "fixed"]).exits(0);
    let summary = finish(&mut short_nightly(folder, &faulty("lie"))).exits(1).json();
    assert_eq!(summary["news"][0]["standing"], "regression");
}

#[test]
fn a_failed_conformance_entry_is_named() {
    let words = ["nightly", "--left", &faulty("lie"), "--right", "rust", "--time", "0s", "--json"];
    let stage = &run(&words).json()["stages"][1];
    assert!(stage["detail"].as_str().unwrap().contains("\nfailed: fn-strcat"), "{stage}");
}

#[test]
fn the_corpus_outlives_a_kill_and_is_minimised() {
    let folder = tempdir().unwrap();
    let (folder, corpus) = (folder.path(), folder.path().join("nightly/corpus/run"));
    let start = |time| {
        command(
            folder,
            &["nightly", "--left", "libclassad", "--time", time, "--jobs", "1", "--json"],
        )
    };
    drop(Running::start(&mut start("1h")).until(|| !files(&corpus).is_empty()));
    fs::write(corpus.join("short"), "[a=1]").unwrap();
    fs::write(corpus.join("redundant"), "[a=2]").unwrap();
    let carried = files(&corpus).len();
    let summary = finish(start("1h").args(["--count", "1"])).json();
    let kept = files(&corpus);
    let detail = summary["stages"][2]["detail"].as_str().unwrap();
    assert!(detail.contains(&format!("{carried} carried over, {} kept", kept.len())), "{detail}");
    assert!(
        !kept.is_empty()
            && kept.values().filter(|text| matches!(&text[..], b"[a=1]" | b"[a=2]")).count() < 2
    );
}

#[test]
fn a_target_that_cannot_run_does_not_stop_the_others() {
    let folder = tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let summary =
        finish(with_targets(&mut short_nightly(&folder, "rust"), "broken sound")).exits(2).json();
    assert_eq!(summary["stages"][2]["health"], "failed");
    assert_eq!(summary["stages"][3]["detail"], "21 programs; corpus: 1 kept");
    assert_eq!(summary["stages"][4]["health"], "ok");
    let corpus = files(&folder.join("nightly/corpus/targets/sound"));
    assert_eq!(corpus.keys().collect::<Vec<_>>(), [Path::new("useful")]);
    assert!(
        read(&folder, "calls").contains(&format!("sound 1 {}/findings rust", folder.display()))
    );
    let page = read(&folder, "nightly/report.html");
    assert!(page.contains("1 stage could not run") && page.contains("&lt;i&gt;cannot start"));
}

#[test]
fn a_target_does_not_outlive_a_killed_run() {
    let folder = tempdir().unwrap();
    let mut command = nightly(folder.path(), "rust", "1h");
    let running = Running::start(with_targets(&mut command, "endless"))
        .until(|| folder.path().join("started").exists());
    let held_by_target = File::open(folder.path().join("running")).unwrap();
    assert!(held_by_target.try_lock().is_err());
    drop(running);
    wait_until(|| held_by_target.try_lock().is_ok());
}

#[test]
fn hostile_text_stays_text() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    record(folder, "findings", "lie", HOSTILE_AD);
    fs::create_dir(folder.join("empty")).unwrap();
    run_in(folder, &["report", "--html", "page", "--markdown", "summary", "--since", "empty"])
        .exits(1);
    let (page, summary) = (read(folder, "page"), read(folder, "summary"));
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;b&gt;faulty"));
    assert!(!["<script", "<img", "<b>"].iter().any(|element| page.contains(element)));
    assert!(
        summary.contains("- `<b>faulty</b>@1`: ```` ") && summary.contains("<script>"),
        "{summary}"
    );
    assert!(!page.contains('\x1b') && !summary.contains('\x1b'));
    run_in(folder, &["report", "--html", "page"]).exits(0);
}

#[test]
fn three_shards_merge_to_the_same_ledger_in_any_order() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    record(folder, "a", "lie", "[a = strcat(1, 2)]");
    record(folder, "b", "die", "[a = strcat()]");
    record(folder, "c", "lie", "[a = size(STRCAT({}))]");
    let merged = ["abc", "acb", "bac", "bca", "cab", "cba"].map(|order| {
        let shards = [&order[..1], &order[1..2], &order[2..]];
        run_in(folder, &[&["ledger", "merge", "--ledger", order][..], &shards].concat()).exits(0);
        files(&folder.join(order))
    });
    assert!(merged[0].len() > files(&folder.join("a")).len());
    assert!(merged.iter().all(|ledger| *ledger == merged[0]));
}

#[test]
fn the_dags_merge_misses_a_shard_that_did_not_finish() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir_all(folder.join("kit/findings")).unwrap();
    let pack = "ln -s \"$0\" kit/classad-diff && tar -czf kit.tar.gz kit && rm -r kit";
    finish(Command::new("sh").current_dir(folder).args(["-c", pack, PROGRAM])).exits(0);
    let mut merge = Command::new(format!("{CHECKOUT}/contrib/htcondor/merge.sh"));
    finish(merge.current_dir(folder).arg("3")).exits(2);
    assert!(read(folder, "result/summary.md").contains("Only 0 of 3 shards finished"));
}

#[test]
fn with_fail_on_regression_only_what_passed_before_fails_a_night() {
    let all = serde_json::json!({
        "operations": ["evaluate", "match"],
        "forms": ["new", "long", "json", "xml"],
        "dialects": ["compatible", "strict"],
        "zones": true,
    });
    let script = |swaps| serde_json::json!({"handshake": all, "swaps": swaps});
    let night = |engine: &crate::scripted::Scripted, count| {
        let words = ["nightly", "--json", "--fail-on", "regression", "--time", "1h", "--jobs", "1"];
        engine.compare(&[&words[..], &["--seed", "1", "--count", count]].concat())
    };
    let buggy =
        crate::scripted::Scripted::new(&script(serde_json::json!({r"\bfloor\(": "ceiling("})));
    assert_eq!(night(&buggy, "3000").exits(0).json()["news"][0]["standing"], "new");
    // Even an engine with no bugs has something that passed before.
    let sound = crate::scripted::Scripted::new(&script(serde_json::json!({})));
    night(&sound, "1").exits(0);
    std::fs::remove_dir_all(sound.path("nightly")).unwrap();
    sound.change(&script(serde_json::json!({r"\bfloor\(": "ceiling("})));
    assert_eq!(night(&sound, "1").exits(1).json()["news"][0]["standing"], "regression");
}
