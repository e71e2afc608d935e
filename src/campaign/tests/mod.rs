//! Runs against the Rust engine with bugs put in.

mod grouping;
mod inputs;
mod verdict;

use std::path::Path;

use tempfile::tempdir;

use super::recheck::{Rechecked, WhenGone, recheck};
use super::{Limit, Plan, Recorder, Step, Summary, run};
use crate::checks::Pair;
use crate::engines::{DEADLINE, Spec};
use crate::ledger::tests::files;
use crate::ledger::{Ledger, Mark, Novelty, Status};
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome};
use crate::syntax::Node;
use crate::triage::tests::{Fault, against_rust, causes, misread, program};
use crate::triage::{Sought, Triage};

fn fuzz(ledger: &Path, pair: Pair, tolerance: Tolerance, seed: u64, count: u64) -> Summary {
    let plan = Plan::plain(Limit { time: None, count: Some(count) }, seed, 1);
    let recorder = Recorder::new(Ledger::open(ledger).unwrap(), &pair, tolerance).unwrap();
    run(&plan, pair, &recorder, &(), &Default::default()).unwrap()
}

/// Puts these programs through a run, and nothing else.
fn investigate(ledger: &Path, pair: Pair, texts: &[&str]) -> Recorder {
    let recorder =
        Recorder::new(Ledger::open(ledger).unwrap(), &pair, Tolerance::Rounding).unwrap();
    let mut step = Step::new(pair, &recorder).unwrap();
    for program in texts.iter().map(|text| program(text)) {
        let results = step.prefilter.pair.observe_carefully(&program, DEADLINE).unwrap();
        assert!(step.prefilter.pair.differs_at_all(&program, &results), "{program:?}");
        step.take(&recorder, &program, results).unwrap();
    }
    recorder
}

fn mark_all(folder: &Path, status: Status) {
    let mut ledger = Ledger::open(folder).unwrap();
    for id in ledger.bugs().map(|bug| bug.id.clone()).collect::<Vec<_>>() {
        ledger
            .mark(&[id], None, Mark { status, reason: Some("theirs".into()), ..Mark::default() })
            .unwrap();
    }
}

const CRASHES_ON_A_GETTER: Fault = |rust, program| {
    let has =
        |tree: Node| tree.any(&|node| node.is_call_of(&["getdayofyear", "getyear", "getmonth"]));
    let honest = misread(rust, program, &[]);
    if Node::of(program).is_some_and(has) && honest.outcome != Outcome::Rejected {
        Outcome::Crashed.into()
    } else {
        honest
    }
};

#[test]
fn a_bug_is_new_once_and_then_changes_no_file() {
    let folder = tempdir().unwrap();
    let again =
        |seed| fuzz(folder.path(), against_rust(CRASHES_ON_A_GETTER), Tolerance::Exact, seed, 3000);
    let (first, before, second) = (again(1), files(folder.path()), again(2));
    assert_eq!((first.new_bugs, second.new_bugs, second.bugs.len()), (1, 0, 1), "{:?}", first.bugs);
    assert!(second.bugs[0].tally.hits > 5 && second.bugs[0].tally.novelty == Novelty::Open);
    assert_eq!(files(folder.path()), before);
    mark_all(folder.path(), Status::Fixed);
    assert_eq!(
        [again(3), again(4)].map(|summary| summary.bugs[0].tally.novelty),
        [Novelty::Regression, Novelty::Open]
    );
}

#[test]
fn a_frequent_bug_is_steered_round_and_still_sampled() {
    let folder = tempdir().unwrap();
    let hits = |seed, count| {
        fuzz(folder.path(), against_rust(CRASHES_ON_A_GETTER), Tolerance::Exact, seed, count).bugs
            [0]
        .tally
        .hits
    };
    // The walk of the small cases is over by then, and it is not steered.
    let (short, long) = (hits(1, 20_000), hits(1, 60_000));
    assert!((1..40_000 / 500).contains(&(long - short)), "{short} and {long}");
}

#[test]
fn an_accepted_pattern_does_not_hide_the_next_bug_in_its_function() {
    const FIRST: Fault = |rust, program| misread(rust, program, &[("%V", "%%V")]);
    const BOTH: Fault = |rust, program| misread(rust, program, &[("%V", "%%V"), ("%j", "%d")]);
    let folder = tempdir().unwrap();
    investigate(folder.path(), against_rust(FIRST), &[r#"[a=formatTime(0,"%V")]"#]);
    mark_all(folder.path(), Status::Accepted);
    // The format is computed, so the accepted pattern fits and removing it removes the difference.
    let recorder =
        investigate(folder.path(), against_rust(BOTH), &[r#"[f="%j";a=formatTime(0,f)]"#]);
    assert_eq!(recorder.counts(), (1, 1));
}

#[test]
fn rounding_within_the_tolerance_is_no_bug() {
    let fault: Fault =
        |rust, program| misread(rust, program, &[("pow(2,1.5)", "(pow(2,1.5)+4e-16)")]);
    let folder = tempdir().unwrap();
    let recorder =
        investigate(folder.path(), against_rust(fault), &["[a=pow(2,1.5)==2.8284271247461903]"]);
    assert_eq!(recorder.counts(), (0, 0));
}

#[test]
fn recheck_shrinks_and_says_what_is_gone() {
    const WRONG: Fault = |rust, program| misread(rust, program, &[("floor(", "ceil(")]);
    let folder = tempdir().unwrap();
    investigate(folder.path(), against_rust(WRONG), &["[a=floor(1.5)]"]);
    let mut ledger = Ledger::open(folder.path()).unwrap();
    let (long, engines) = (program("[Long=1+floor(1.5)]"), against_rust(WRONG).identities());
    let cause = causes(against_rust(WRONG), "[a=floor(1.5)]").remove(0);
    let mut triage = Triage::new(against_rust(WRONG), Tolerance::Exact);
    let finding = triage.witness(cause, Sought::default()).unwrap().unwrap();
    let case = crate::ledger::Case::new(&finding, &long, &engines);
    ledger
        .update(|ledger| Ok(std::mem::replace(&mut ledger.bugs_mut()[0].cases, vec![case])))
        .unwrap();
    let mut result = |fault: Option<Fault>, shrink| {
        let results = recheck(&mut ledger, fault.map(against_rust), shrink, WhenGone::Split, &())
            .unwrap()
            .results;
        results.iter().filter_map(Rechecked::describe).collect::<String>()
    };
    assert!(result(None, false).starts_with("not replayed"));
    assert_eq!(result(Some(WRONG), false), "");
    assert!(result(Some(WRONG), true).contains("smaller"));
    assert_eq!(
        result(Some(|rust, program| misread(rust, program, &[])), false),
        "no longer reproduces"
    );
    assert_eq!(ledger.bugs().next().unwrap().first_case().reproducer, b"[a=floor(.1)]");
}

/// The bugs that are new to the committed ledger, when a faulty engine stands in for ours.
fn new_against_the_reference(fault: Fault, texts: &[&str]) -> usize {
    let folder = tempdir().unwrap();
    let committed = Ledger::open(concat!(env!("CARGO_MANIFEST_DIR"), "/findings")).unwrap();
    Ledger::open(folder.path()).unwrap().merge(&[committed]).unwrap();
    let [wrong, _] = against_rust(fault).engines;
    investigate(folder.path(), Pair::new([wrong, Spec::Reference.start().unwrap()]), texts)
        .counts()
        .1
}

#[test]
fn faults_of_libclassad_suppress_none_of_the_other_engine() {
    let loses_minus_zero: Fault = |rust, program| match program.settings.op {
        Op::PrintJson => misread(rust, program, &[("-0.0", "7")]),
        _ => misread(rust, program, &[]),
    };
    let table: [(Fault, &str); 5] = [
        (
            |rust, program| misread(rust, program, &[("Expr(1+", "Expr(1+)")]),
            "//! form=json\n{\"a\":\"\\/Expr(1+1)\\/\"}",
        ),
        (
            |rust, program| misread(rust, program, &[("&apos;", "!")]),
            "//! form=xml\n<c><a n=\"a\"><s>&apos;</s></a></c>",
        ),
        (
            |rust, program| misread(rust, program, &[("<r>", "<q>")]),
            "//! form=xml\n<c><a n=\"a\"><r>1</r></a></c>",
        ),
        (|rust, program| misread(rust, program, &[("?", "?(")]), "[a=1?2:3]"),
        (loses_minus_zero, "//! op=print-json\n[a=-0.0]"),
    ];
    for (fault, text) in table {
        assert_eq!(new_against_the_reference(fault, &[text]), 1, "{text}");
    }
}

#[test]
fn faults_of_libclassad_are_known_in_disguise() {
    let rows = include_str!("../../../tests/signatures.tsv").lines().skip(1);
    let texts: Vec<_> =
        rows.filter_map(|row| Some(row.split_once('\t')?.0.replace("\\n", "\n"))).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    assert_eq!(new_against_the_reference(|rust, program| misread(rust, program, &[]), &texts), 0);
}

#[test]
fn the_seeds_all_parse() {
    let seeds = super::corpus::seeds();
    assert_eq!(seeds.len(), std::fs::read_dir("corpus/seeds").unwrap().count());
    assert!(seeds.iter().all(|seed| Node::of(seed).is_some()));
}

#[test]
fn a_read_of_freed_memory_is_no_new_bug_beside_a_cycle_that_is_slow_to_poison() {
    let folder = tempdir().unwrap();
    let pair = Pair::start(&Spec::RUST, &Spec::Reference).unwrap();
    let ledger = Ledger::open(folder.path()).unwrap().with_builtin(true);
    let recorder = Recorder::new(ledger, &pair, Tolerance::Rounding).unwrap();
    let corpus =
        vec![program("//! op=flatten\n[a=b^floor(0);c=d;e=splitTime(0);d=toLower(0,a)=!=d]")];
    let plan = Plan { corpus, ..Plan::plain(Limit { time: None, count: Some(1) }, 1, 1) };
    let summary = run(&plan, pair, &recorder, &(), &Default::default()).unwrap();
    assert_eq!((summary.new_bugs, summary.skipped), (0, 1), "{:?}", summary.bugs);
}

#[test]
fn a_misprint_is_no_new_bug_beside_a_time_that_both_engines_misread() {
    let text = "//! op=print-long tz=Australia/Lord_Howe\n\
        [a=getMinutes(1?relTime(8900010)+absTime(\"9000\"):relTime(\"9000000000\"))]";
    assert_eq!(new_against_the_reference(|rust, program| misread(rust, program, &[]), &[text]), 0);
}
