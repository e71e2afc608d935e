//! Real bugs of other implementations, each of which takes a rare kind of input.

use bstr::ByteSlice;
use tempfile::tempdir;

use crate::campaign::{Limit, Plan, Recorder, all_operations, run};
use crate::ledger::Ledger;
use crate::model::canon::Tolerance;
use crate::model::{Form, Op, Outcome, Program, Settings};
use crate::syntax::{Kind, Node, name_key};
use crate::triage::tests::{Fault, against_rust, misread};

const PROGRAMS: u64 = 20_000;

/// A run of `--op all` must record a reproducer that has this text.
#[track_caller]
fn assert_caught(fault: Fault, text: &str) {
    let (folder, pair) = (tempdir().unwrap(), against_rust(fault));
    let plan = Plan {
        operations: all_operations(&Settings::default(), &pair),
        vary_settings: true,
        ..Plan::plain(Limit { time: None, count: Some(PROGRAMS) }, 1, 1)
    };
    let ledger = Ledger::open(folder.path()).unwrap().with_builtin(true);
    let recorder = Recorder::new(ledger, &pair, Tolerance::Rounding).unwrap();
    let summary = run(&plan, pair, &recorder, &(), &Default::default()).unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let mut cases = ledger.bugs().flat_map(|bug| &bug.cases);
    assert!(cases.any(|case| case.reproducer.contains_str(text)), "{:#?}", summary.bugs);
}

fn crash_if(is_faulty: bool, honest: crate::engines::Answer) -> crate::engines::Answer {
    if is_faulty && honest.outcome != Outcome::Rejected { Outcome::Crashed.into() } else { honest }
}

#[test]
fn a_stray_byte_after_a_whole_ad() {
    let fault: Fault = |rust, program| match program.text.strip_suffix(b"]#") {
        Some(ad) => misread(rust, &Program::new(&program.settings, [ad, b"]"].concat()), &[]),
        None => misread(rust, program, &[]),
    };
    assert_caught(fault, "]#");
}

#[test]
fn a_cycle_through_a_string() {
    let fault: Fault = |rust, program| {
        let runs_itself = |node: &Node| {
            let own = [b"\"eval(", &node.text[..], b")\""].concat();
            node.kind == Kind::Attribute && node.children[0].text == own
        };
        let has_it = program.text.contains_str("\"eval(")
            && Node::of(program).is_some_and(|tree| {
                tree.any(&runs_itself) && tree.any(&|node| node.is_call_of(&["eval"]))
            });
        crash_if(has_it, misread(rust, program, &[]))
    };
    assert_caught(fault, "\"eval(");
}

#[test]
fn two_cached_lines_that_differ_in_the_case_of_a_string() {
    let fault: Fault = |rust, program| {
        let (first, second) = program.ads();
        if !program.settings.cache || program.settings.form != Form::Long || second.is_empty() {
            return misread(rust, program, &[]);
        }
        let cached = |line| {
            let is_like = |own: &&[u8]| own.contains(&b'"') && own.eq_ignore_ascii_case(line);
            first.lines().find(is_like).unwrap_or(line)
        };
        let text = [first, b"\n\n", &bstr::join("\n", second.lines().map(cached))].concat();
        misread(rust, &Program::new(&program.settings, text), &[])
    };
    assert_caught(fault, "cache=on");
}

#[test]
fn a_long_chain_of_attributes() {
    let fault: Fault = |rust, program| {
        let links = |tree: Node| {
            let uses_a_name = |own: &&Node| own.any(&|node| node.kind == Kind::Name);
            tree.children[0].children.iter().filter(uses_a_name).count()
        };
        let is_long = program.settings.op == Op::Evaluate && program.text.len() > 100;
        crash_if(is_long && Node::of(program).map(links) > Some(30), misread(rust, program, &[]))
    };
    assert_caught(fault, "=");
}

#[test]
fn a_cycle_behind_a_lazy_operand() {
    let fault: Fault = |rust, program| {
        let hides_itself = |node: &Node| {
            let is_own = |name: &Node| name.kind == Kind::Name && name.text == name_key(&node.text);
            matches!(&node.children[..], [value] if node.kind == Kind::Attribute
                && value.kind == Kind::Conditional
                && value.children[0].text == b"false"
                && is_own(&value.children[1]))
        };
        let has_it = program.text.contains_str("false")
            && Node::of(program).is_some_and(|tree| tree.any(&hides_itself));
        crash_if(has_it, misread(rust, program, &[]))
    };
    assert_caught(fault, "false?");
}
