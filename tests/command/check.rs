//! `check`: what it compares, what it leaves, and what it shows of the ads.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::harness::{CHECKOUT, PROGRAM, Ran, command, finish, python, run, run_in, run_on};

const UPGRADE: [&str; 4] = ["--left", "libclassad@23.0.3", "--right", "libclassad@25.7.2"];
/// 4 in one of those releases and true in the other, since `?:` changed its precedence.
const CHANGES: &str = "(4 ?: 1 > 8)";
const SECRET: &str = "hunter2";

fn fixture(name: &str) -> String {
    format!("{CHECKOUT}/tests/fixtures/check/{name}")
}

/// The Rust engine, with another reply to programs that mention a word.
fn partial(reply: &str, word: &str) -> String {
    python(&format!("'{}' {reply} '{word}' '{PROGRAM}' serve", fixture("partial_adapter.py")))
}

fn check(engines: &[&str], words: &[&str], ads: &str) -> Ran {
    run_on(&[&["check", "-"], engines, words].concat(), ads.as_bytes())
}

fn check_against(engines: &[&str], ads: &str, partners: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, partners).unwrap();
    check(engines, &["--json", "--against", file.path().to_str().unwrap()], ads)
}

/// Each attribute that was left out, as `name reason`.
fn left_out(report: &Value) -> BTreeSet<String> {
    let each = |left: &Value| format!("{} {}", left["attribute"], left["reason"]).replace('"', "");
    report["left_out"].as_array().unwrap().iter().map(each).collect()
}

/// Each difference, as `effect path`.
fn differences(report: &Value) -> BTreeSet<String> {
    let each = |change: &Value| format!("{} {}", change["effect"], change["path"]).replace('"', "");
    report["differences"].as_array().unwrap().iter().map(each).collect()
}

fn set<const N: usize>(texts: [&str; N]) -> BTreeSet<String> {
    texts.map(String::from).into()
}

/// `l0` to `l{last}`, each a list of eight of the one before. `l6` is too large for any engine.
fn growing_lists(last: usize) -> String {
    let list =
        |level: usize| format!("l{level} = {{{}}}\n", vec![format!("l{}", level - 1); 8].join(","));
    format!("l0 = 1\n{}", (1..=last).map(list).collect::<String>())
}

#[test]
fn slow_attributes_are_named_and_hide_no_other() {
    let report = run(&[&["check", "--json", &fixture("slow.long")], &UPGRADE[..]].concat());
    let report = report.exits(1).json();
    assert!(
        differences(&report).iter().all(|change| change.starts_with("attribute [T")),
        "{report}"
    );
    let left = left_out(&report);
    assert!(left.contains("a40 depends") && left.iter().any(|left| left.ends_with("gave-up")));
    assert_eq!(report["attributes"].as_u64().unwrap() + left.len() as u64, 42);
}

#[test]
fn an_engine_that_is_only_slower_has_no_bug() {
    // The last of these takes our engine millions of steps, and the other one too long.
    let doubled: String = (1..=19).map(|n| format!("a{n} = a{0} + a{0}\n", n - 1)).collect();
    let ad = format!("a0 = 1\n{doubled}{}", growing_lists(6));
    let ran = check(&["--right", &partial("timeout", "a19")], &[], &ad).exits(0);
    assert!(ran.out.contains("too large in both engines\n  attributes  a19, l6\n"), "{ran:?}");
    // Where the other engine is quick, a timeout is a difference.
    let ad = format!("Quick = 1 + 1\n{}", growing_lists(6));
    let report =
        check(&["--right", &partial("timeout", "Quick")], &["--json"], &ad).exits(1).json();
    assert_eq!(differences(&report), set(["attribute [Quick]"]));
}

#[test]
fn an_attribute_that_never_evaluates_the_large_one_is_compared() {
    let ad = format!("{}Lazy = isList(l6) && {CHANGES}\nAll = l6\n", growing_lists(6));
    let report = check(&UPGRADE, &["--json"], &ad).exits(1).json();
    assert_eq!(differences(&report), set(["attribute [Lazy]", "tree [Lazy]"]));
    assert_eq!(left_out(&report), set(["l6 gave-up", "All depends"]));
    assert_eq!([&report["attributes"], &report["not_compared"]], [7, 2]);
}

#[test]
fn an_attribute_that_crashes_both_hides_no_other_in_any_form() {
    let ad: classad::Ad =
        r#"[Loop = self["Loop"]; Any = eval(strcat("N")); N = 1]"#.parse().unwrap();
    for form in [classad::Form::New, classad::Form::Long, classad::Form::Json, classad::Form::Xml] {
        let text = String::from_utf8(ad.print(form).unwrap()).unwrap();
        let report = check(&UPGRADE, &["--json"], &text).exits(0).json();
        assert_eq!((left_out(&report), &report["attributes"]), (set(["Loop crashed"]), &json!(2)));
    }
}

#[test]
fn an_unsupported_attribute_hides_no_other() {
    let engines = ["--left", "libclassad@23.0.3", "--right", &partial("unsupported", "strcat")];
    let ad = format!("A = strcat()\nB = {CHANGES}\nC = 1\n");
    let report = check(&engines, &["--json"], &ad).exits(1).json();
    assert_eq!(differences(&report), set(["attribute [B]", "tree [B]"]));
    assert_eq!(left_out(&report), set(["A unsupported"]));
    assert_eq!(report["left_out"][0]["examples"], json!(["(standard input):1"]));
}

#[test]
fn a_rank_that_fails_in_both_hides_no_match() {
    let slot = format!("Requirements = {CHANGES} =?= 4\n");
    let endless = "Requirements = true\nRank = 0 ? 1 : Rank\n";
    let jobs = format!("{endless}\nRequirements = true\n\nRequirements = self[\"Requirements\"]\n");
    let report = check_against(&UPGRADE, &format!("{slot}\n{slot}"), &jobs).exits(1).json();
    assert_eq!(report["pairs"], 4);
    assert_eq!(
        report["matches_lost"].as_u64().unwrap() + report["matches_gained"].as_u64().unwrap(),
        4
    );
    let left = left_out(&report);
    assert!(left.is_superset(&set(["TARGET.Rank gave-up", "Requirements crashed"])), "{left:?}");
}

#[test]
fn an_adapter_s_match_is_compared_beside_an_unsupported_attribute() {
    let engines = ["--left", "libclassad@23.0.3", "--right", &partial("unsupported", "strcat")];
    let slot = format!("A = strcat()\nRequirements = {CHANGES} =?= 4\n");
    let jobs = "Requirements = true\n\nRequirements = strcat() == \"\"\n";
    let report = check_against(&engines, &slot, jobs).exits(1).json();
    assert_eq!(report["pairs"], 1);
    assert!(differences(&report).contains("match [MY,Requirements]"), "{report}");

    let report = check_against(&engines, "Requirements = strcat()\nB = 1", "Requirements = true");
    assert!(report.exits(2).err.contains("no pair of ads could be compared"));
}

#[test]
fn a_crash_in_a_match_alone_is_a_difference() {
    let slot = "Requirements = isUndefined(TARGET.Cpus) || self[\"Requirements\"]\n";
    let report = check_against(&[], slot, "Cpus = 1\nRequirements = true\n").exits(1).json();
    assert_eq!(differences(&report), set(["match [Requirements]"]));
    assert_eq!(report["differences"][0]["right"], "crashed");
}

#[test]
fn comparing_nothing_is_no_pass() {
    let unsupported = partial("unsupported", "");
    for words in [
        &["-e", "[a={{[],[]}.a}[0]]"][..],
        &["-e", "random(9) + 1"],
        &["-e", "[a=1;b=2]", "--right", &unsupported],
        &["--lines", "-e", "[a=1", "--right", &unsupported],
        &["--lines", "-e", "[a=self[\"a\"]]", "--left", "libclassad"],
        &["-e", "[a=(]"],
    ] {
        let ran = run(&[&["check"], words].concat()).exits(2);
        assert!(
            ran.out.contains("nothing was compared") && !ran.out.contains("no difference"),
            "{ran:?}"
        );
    }
}

#[test]
fn text_that_both_reject_is_no_ad_but_is_a_raw_program() {
    let report = check(&[], &["--json"], "A = 1\n\nB = (\nC = 2\n").exits(2).json();
    assert_eq!([&report["ads"], &report["attributes"], &report["rejected"]], [1, 1, 0]);
    let ran = run(&["check", "--lines", "-e", "[a=("]).exits(0);
    assert!(ran.out.ends_with("no difference in 1 program that both reject\n"), "{ran:?}");
    run(&["check", "--lines", "-e", "[]"]).exits(0);
}

#[test]
fn a_use_after_free_is_found_in_a_large_ad_and_for_one_value() {
    // There are more blocks in this ad than the allocator fences at once.
    let padding: String = (0..5000).map(|n| format!("Pad{n} = {n} + 1\n")).collect();
    let ad = |used| format!("{padding}Used = {used}\nZ = Used ? [c=[]][\"c\"].b : undefined\n\n");
    let report = check(&[], &["--json"], &(ad(false) + &ad(true))).exits(1).json();
    assert_eq!(differences(&report), set(["attribute [Z]"]));
    let change = &report["differences"][0];
    assert_eq!((&change["line"], &change["right"]), (&json!(5004), &json!("unstable")));
    assert_eq!(report["attributes"], 10_004);
}

#[test]
fn an_unusual_value_is_poisoned_however_many_like_ads_came_before() {
    let ad =
        |time: u64| format!("Pad = \"{:3000}\"\nT = {time}\nDay = formatTime(T, \"%a\")\n\n", "");
    let ads: String = (1_700_000_000..1_700_000_050).chain([9 * 10_u64.pow(16)]).map(ad).collect();
    let report = check(&[], &["--json"], &ads).exits(1).json();
    assert_eq!(report["differences"][0]["right"], "unstable");
}

#[test]
fn a_use_after_free_is_found_in_a_match() {
    let slot = "Requirements = isUndefined(TARGET.Cpus) || isUndefined([c=[]][\"c\"].b)\n";
    let report = check_against(&[], slot, "Cpus = 1\nRequirements = true\n").exits(1).json();
    assert_eq!(report["differences"][0]["right"], "unstable");
}

#[test]
fn a_difference_that_does_not_come_again_is_still_reported() {
    let engines = ["--right", &partial("once", "true")];
    let ran = check(&engines, &[], "A = true\n").exits(1);
    assert!(
        ran.out.contains("not reproduced (1)") && ran.out.contains("A: bool(true) -> bool(false)")
    );
    let report = check(&engines, &["--json"], "A = true\n").exits(1).json();
    assert_eq!(report["not_reproduced"][0], report["differences"][0]);
    let ran = run(&[&["reduce", "-e", "true"], &engines[..]].concat()).exits(2);
    assert!(ran.err.contains("asked again"), "{ran:?}");
}

#[test]
fn chance_in_computed_code_is_named_and_is_no_difference() {
    let ad = "A = eval(strcat(\"ran\", \"dom(1000000000)\"))\nB = 1\n";
    assert_eq!(left_out(&check(&[], &["--json"], ad).exits(0).json()), set(["A chance"]));
}

#[test]
fn every_replay_command_of_the_committed_ledger_fails() {
    let entries = walkdir::WalkDir::new(format!("{CHECKOUT}/findings")).into_iter().flatten();
    let mut replays = Vec::new();
    for entry in entries.filter(|file| file.file_name() == "entry.json") {
        let bug: Value = serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
        if bug["mark"]["status"] != "fixed" {
            let findings = bug["findings"].as_array().unwrap().iter();
            replays.extend(findings.map(|finding| finding["replay"].as_str().unwrap().to_owned()));
        }
    }
    assert!(!replays.is_empty());
    let waiting = Mutex::new(replays);
    let next = || waiting.lock().unwrap().pop();
    let replay_all = || {
        while let Some(replay) = next() {
            let script = replay.replacen("classad-diff ", &format!("'{PROGRAM}' "), 1);
            let ran = finish(Command::new("sh").args(["-c", &script]));
            assert!(ran.status == 1 && !ran.out.contains("not reproduced"), "{replay}: {ran:?}");
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(replay_all);
        }
    });
}

/// An ad whose `Start` is a chain of `||`, with `odd` as one of its terms.
fn chain(terms: usize, odd: &str) -> String {
    let mut chain: Vec<_> = (0..terms).map(|n| format!("Machine == \"n{n:05}\"")).collect();
    chain[terms * 2 / 3] = odd.into();
    format!("Machine = \"x\"\nStart = {}\n", chain.join(" || "))
}

#[test]
fn a_chain_that_overflows_a_stack_is_reported() {
    let ad = chain(30_000, "false");
    let report = check(&[], &["--json"], &ad).exits(1).json();
    assert_eq!(differences(&report), set(["attribute [Start]"]));
    assert!(report["causes"][0]["signature"].as_str().unwrap().starts_with("crash/"), "{report}");
    assert!(run_on(&["reduce", "-"], ad.as_bytes()).exits(1).out.starts_with("[a=0||0||0||"));
}

#[test]
fn the_term_at_fault_is_found_in_a_long_chain() {
    // Chance in an ad that has no tree must not excuse its other attributes.
    let ad = chain(10_000, "(0 ?: 1 < 8)") + "Dice = random(1000000)\n";
    let report = check(&UPGRADE, &["--json"], &ad).exits(1).json();
    assert_eq!(report["causes"][0]["expression"], "0?:1<8");
    assert!(differences(&report).contains("attribute [Start]"), "{report}");
    let reduced = run_on(&["reduce", "-"], chain(10_000, "self[\"Start\"]").as_bytes());
    assert_eq!(reduced.exits(1).out, "[a=self[\"a\"]]\n");
}

#[test]
fn reduce_claims_no_agreement_without_a_comparison() {
    let unsupported = partial("unsupported", "");
    for words in [&["-e", "[a={{[],[]}.a}[0]]"][..], &["-e", "1", "--right", &unsupported]] {
        let ran = run(&[&["reduce"], words].concat()).exits(2);
        assert!(ran.err.contains("could be compared") && !ran.err.contains("agree"), "{ran:?}");
    }
    assert!(run(&["reduce", "-e", "1"]).exits(0).err.contains("The engines agree"));
}

#[test]
fn a_closed_pipe_does_not_hide_a_difference() {
    for subcommand in ["check", "reduce"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command(".", &[subcommand, &fixture("private.long")]);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(1), "{subcommand}");
    }
}

#[test]
fn a_crash_shows_only_the_attribute_at_fault() {
    for words in [&[][..], &["--json"], &["--show-private"]] {
        let ran = run(&[&["check", &fixture("private.long")], words].concat()).exits(1);
        assert!(ran.out.contains("Loop") && ran.out.contains("crashed"), "{ran:?}");
        assert!(!ran.out.contains("ClaimId") && !ran.out.contains("not-to-be"), "{ran:?}");
    }
}

/// All that a command prints, and writes in its folder.
fn all_output(words: &[&str], ads: &str, status: i32) -> String {
    let (folder, input) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&input, ads).unwrap();
    let ran = run_in(&folder, &[words, &[input.path().to_str().unwrap()]].concat()).exits(status);
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
    let written: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    ran.out + &ran.err + &written
}

#[test]
fn secrets_and_what_is_computed_from_them_are_masked_unless_asked_for() {
    let ad = format!(
        "ClaimId = \"a-{SECRET}\"\nName = ClaimId\nPart = substr(ClaimId, 1)\nOpen = \"-\"\n"
    );
    // The first differs with a stand-in too. The second needs the secret, so reduction keeps it.
    for engine in [partial("wrong", "-"), partial("wrong", &format!("-{SECRET}"))] {
        for words in [
            &["check", "--ledger", "."][..],
            &["check", "--json"],
            &["reduce"],
            &["reduce", "--json"],
        ] {
            let words = [words, &["--right", &engine]].concat();
            let output = all_output(&words, &ad, 1);
            assert!(!output.contains(SECRET), "{output}");
            assert!(words[0] == "reduce" || output.contains("string(private)"), "{output}");
        }
    }
    let engine = partial("wrong", &format!("-{SECRET}"));
    for subcommand in ["check", "reduce"] {
        let output = all_output(&[subcommand, "--show-private", "--right", &engine], &ad, 1);
        assert!(output.contains(SECRET), "{output}");
    }
    let output = all_output(&["check", "--ledger", ".", "--right", &engine], &ad, 1);
    assert!(output.contains("was not recorded"), "{output}");
}

#[test]
fn a_parse_error_quotes_no_secret() {
    let long = "k".repeat(80);
    for ad in [
        format!("A = 1\nClaimId = \"{SECRET}\n"),
        format!("A = 1\nClaimId = \"{long}\n{SECRET}\"\n"),
        format!("[ClaimId = \"{long}{SECRET}\"; B = (]"),
        format!("{{\"TransferKey\": \"{long}{SECRET}\", \"B\": ?}}"),
    ] {
        let output = all_output(&["check", "--json"], &ad, 2);
        assert!(!output.contains(SECRET), "{output}");
    }
    let ad = format!("ClaimId = \"{SECRET}\nB = 1\n");
    assert!(all_output(&["check", "--show-private"], &ad, 2).contains(SECRET));
    let ad = format!("ClaimId = \"{SECRET}\"\nB = (1 +\n");
    assert!(all_output(&["check"], &ad, 2).contains("B = (1 +"));
}

#[test]
fn fuzzing_from_an_ad_stores_no_secret_unless_asked() {
    for (flags, is_stored) in [(&[][..], false), (&["--show-private"], true)] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("ad"), "ClaimId = \"hunter2\"\nCpus = 1 + 1\n").unwrap();
        let words = ["run", "--from", "ad", "--corpus", "corpus", "--count", "1", "--jobs", "1"];
        crate::harness::run_in(&folder, &[&words[..], flags].concat()).exits(0);
        let file = folder.path().join("corpus").read_dir().unwrap().next().unwrap().unwrap();
        let stored = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!((stored.contains("ClaimId"), stored.contains("hunter2")), (true, is_stored));
    }
}
