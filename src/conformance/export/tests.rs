use bstr::ByteSlice;
use tempfile::tempdir;

use super::*;
use crate::conformance::{Conclusion, ExpectedFailures, Report};
use crate::engines::Rust;
use crate::model::canon::Tolerance;
use crate::triage::tests::{Fault, against_rust, misread, program};
use crate::triage::{Sought, Triage};

/// It crashes on `toUpper`, takes `floor` for `ceil`, reads `1 2` as 1, and prints 7 in JSON as 8.
const BUGGY: Fault = |rust, program| match program.settings.op {
    _ if program.text.contains_str("toUpper") => Outcome::Crashed.into(),
    Op::PrintJson => misread(rust, program, &[("7", "8")]),
    _ => misread(rust, program, &[("floor(", "ceil("), ("1 2", "1"), ("TARGET.", "MY.")]),
};

fn buggy() -> Box<dyn Engine> {
    let [buggy, _] = against_rust(BUGGY).engines;
    buggy
}

/// The bug that triage finds in a program, with that program as its reproducer.
fn bug(text: &str) -> Bug {
    let (mut triage, program) = (Triage::new(against_rust(BUGGY), Tolerance::Exact), program(text));
    let cause = triage.cause_of(&program, Sought::default()).unwrap().expect("the engines differ");
    let found = triage.witness(cause, Sought::default()).unwrap().unwrap();
    Bug::new(triage.pair.labels(), Case::new(&found, &program, &triage.pair.identities()))
}

/// The conclusion, and how many entries passed and failed.
fn run(out: &Path, engine: &mut dyn Engine) -> (Conclusion, usize, usize) {
    let corpus = Corpus::load(Origin::Folder(out.into())).unwrap();
    let report = Report::run(&corpus, engine, &ExpectedFailures::default());
    (report.conclusion, report.passed, report.failed)
}

#[test]
fn the_buggy_engine_fails_every_entry_and_a_sound_one_passes() {
    let bugs = [
        "[a=floor(1.5);b={.1,\"\\377\",[c=relTime(1)],absTime(1),undefined,error,true}]",
        "[a=toUpper(\"a\")]",
        "[a=1 2]",
        "//! op=print-json\n[a=7]",
        "//! op=match\n[Requirements=TARGET.b][b=true]",
        "//! tz=America/Chicago\n[a=floor(1.5);b=formatTime(time())]",
    ]
    .map(bug);
    let out = tempdir().unwrap();
    let exported = export(&bugs.each_ref(), &mut Rust::default(), out.path()).unwrap();
    assert_eq!((exported.written.len(), &exported.warning), (6, &None), "{exported}");
    assert_eq!(run(out.path(), buggy().as_mut()), (Conclusion::Fail, 0, 6));
    assert_eq!(run(out.path(), &mut Rust::default()), (Conclusion::Pass, 6, 0));
    let timed = fs::read(out.path().join(&exported.written[5]).join(INPUT)).unwrap();
    assert!(timed.contains_str("now="));
}

#[test]
fn what_has_no_sound_answer_is_left_out_and_named() {
    let out = tempdir().unwrap();
    let refusal = |bug: Bug, reference: &mut dyn Engine| {
        export(&[&bug], reference, &out.path().join("corpus")).unwrap_err().to_string()
    };
    let mut of_another_pair = bug("[a=toUpper(\"a\")]");
    of_another_pair.pair[0] = "other@1".into();
    let mut misread_by_another = bug("[a=1 2]");
    misread_by_another.pair[0] = "other@1".into();
    misread_by_another.cases[0].answers[0] = "[a = int(1)]".into();
    for (said, reason) in [
        (refusal(bug("[a=toUpper(\"a\")]"), buggy().as_mut()), "is the side at fault"),
        (refusal(misread_by_another, buggy().as_mut()), "answers as the side at fault"),
        (refusal(of_another_pair, buggy().as_mut()), "has no answer: crashed"),
        (refusal(bug("[a=floor(1.5);b=random(9)]"), &mut Rust::default()), "depends on chance"),
        (refusal(bug("//! op=flatten\n[a=floor(1.5)]"), &mut Rust::default()), "op=flatten"),
        (refusal(bug("['\\377'=floor(1.5)]"), &mut Rust::default()), "would not pass"),
    ] {
        assert!(said.contains("nothing to export") && said.contains(reason), "{said}");
    }
    assert!(export(&[], &mut Rust::default(), out.path()).is_err());
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
}

#[test]
fn exporting_again_adds_what_is_new_and_changes_nothing_else() {
    let (out, reference) = (tempdir().unwrap(), &mut Rust::default());
    let [old, new, flat] = ["[a=floor(1.5)]", "[a=1 2]", "//! op=flatten\n[a=floor(1.5)]"].map(bug);
    let first = export(&[&old, &old], reference, out.path()).unwrap();
    let (edited, notes) =
        (out.path().join(&first.written[0]).join(INPUT), out.path().join("notes"));
    fs::write(&edited, "[a = floor(1.25)]").unwrap();
    fs::write(&notes, "mine").unwrap();

    let second = export(&[&old, &new, &flat], reference, out.path()).unwrap();
    assert_eq!((&second.kept, second.written.len()), (&first.written, 1));
    assert_eq!(fs::read_to_string(edited).unwrap(), "[a = floor(1.25)]");
    let said = second.to_string();
    assert!(
        said.contains(&format!("left out {}", flat.id)) && said.contains("notes: a stray file"),
        "{said}"
    );
    fs::remove_file(notes).unwrap();
    assert_eq!(run(out.path(), reference), (Conclusion::Pass, 2, 0));
}
