//! Wrong answers that look like a known bug, and must fail the run all the same.

use bstr::ByteSlice;
use tempfile::tempdir;

use super::{fuzz, investigate, mark_all, new_against_the_reference};
use crate::campaign::recheck::{WhenGone, recheck};
use crate::campaign::step::Event;
use crate::campaign::{Recorder, Step};
use crate::checks::{Check, Class, Pair};
use crate::engines::{Abilities, Answer, Engine, Identity, Request, Rust, Spec};
use crate::ledger::tests::files;
use crate::ledger::{Ledger, Novelty, Status};
use crate::model::canon::{self, Tolerance, Value};
use crate::model::{Op, Outcome, Program};
use crate::syntax::{Kind, Node};
use crate::triage::tests::{Fault, against_rust, changed, misread, program, rewritten};

fn honest(rust: &mut Rust, program: &Program) -> Answer {
    misread(rust, program, &[])
}

fn under(op: Op, rust: &mut Rust, program: &Program, change: fn(&mut Value, u32)) -> Answer {
    if program.settings.op == op { changed(rust, program, change) } else { honest(rust, program) }
}

fn flip(value: &mut Value, _: u32) {
    match value {
        Value::Boolean(truth) => *truth = !*truth,
        Value::Integer(integer) => *integer = integer.wrapping_add(1),
        _ => {}
    }
}

#[test]
fn a_wrong_answer_beside_a_fault_of_libclassad_is_new_where_libclassad_is_right() {
    let table: [(Fault, &str); 3] = [
        (
            |rust, program| match program.text.contains(&b'{') {
                true => under(Op::Negotiate, rust, program, flip),
                false => honest(rust, program),
            },
            "//! op=negotiate\n[Requirements=TARGET.Gpu.Ids[0]==1][Gpu=[Ids={1}];Requirements=true]",
        ),
        (
            |rust, program| match program.text.contains(&b'{') {
                true => under(Op::EvaluateFlattened, rust, program, flip),
                false => honest(rust, program),
            },
            "//! op=evaluate-flattened\n[g=[ids={1}];n=2+2]",
        ),
        (
            |rust, program| match program.text.contains_str("||") {
                true => under(Op::EvaluateSignificant, rust, program, flip),
                false => honest(rust, program),
            },
            "//! op=evaluate-significant\n[a=true||false]",
        ),
    ];
    for (fault, text) in table {
        assert_eq!(new_against_the_reference(fault, &[text]), 1, "{text}");
    }
}

#[test]
fn a_third_answer_to_each_accepted_reproducer_is_reported_unless_the_text_is_malformed() {
    const THIRD: Fault =
        |rust, program| match (program.settings.op.printed_form(), honest(rust, program)) {
            (Some(_), _) => {
                let other = Program::new(&program.settings, "[third=3]");
                honest(rust, &other)
            }
            // A third answer for the printed text would hide that the printer is at fault.
            (None, answer) if program.text.contains_str("third") => answer,
            _ => Outcome::Value(canon::encode(&Value::Ad(vec![("other".into(), 3.into())]))).into(),
        };
    let (builtin, mut tried) = (Ledger::of_builtin(), 0);
    let wrong = builtin.bugs().flat_map(|bug| &bug.cases);
    // Where the fault is another release's, the reference has the right answer.
    let wrong = wrong.filter(|case| case.labels()[1].ends_with(classad_oracle::REFERENCE));
    for case in
        wrong.filter(|case| matches!(case.signature.class, Class::Value | Class::Acceptance))
    {
        let (folder, [third, _]) = (tempdir().unwrap(), against_rust(THIRD).engines);
        let pair = Pair::new([third, Spec::Reference.start().unwrap()]);
        let ledger = Ledger::open(folder.path()).unwrap().with_builtin(true);
        let recorder = Recorder::new(ledger, &pair, Tolerance::Exact).unwrap();
        let program = case.program().unwrap();
        Step::new(pair, &recorder).unwrap().examine(&recorder, &program, Check::Answers).unwrap();
        let is_malformed = honest(&mut Default::default(), &program).outcome == Outcome::Rejected;
        assert_eq!(recorder.counts().1 > 0, !is_malformed, "{}", case.reproducer.as_bstr());
        tried += 1;
    }
    assert!(tried > 50, "{tried}");
}

/// A build of the reference, with one more fault.
struct Rebuilt(Box<dyn Engine>, fn(&Program, Answer) -> Answer);

impl Engine for Rebuilt {
    fn identity(&self) -> Identity {
        Identity {
            version: "25.7.2+mine".into(),
            spec: "libclassad:mine".into(),
            ..self.0.identity()
        }
    }

    fn abilities(&self) -> &Abilities {
        self.0.abilities()
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> anyhow::Result<Vec<Answer>> {
        let answers = requests.iter().zip(self.0.ask(requests)?);
        Ok(answers.map(|(request, answer)| self.1(request.program, answer)).collect())
    }

    fn fresh(&self) -> anyhow::Result<Box<dyn Engine>> {
        Ok(Box::new(Rebuilt(self.0.fresh()?, self.1)))
    }

    fn can_poison(&self) -> bool {
        true
    }
}

/// The new bugs that a run makes of one program in such a build.
fn new_in_a_build(fault: fn(&Program, Answer) -> Answer, text: &str) -> usize {
    let build = Rebuilt(Spec::Reference.start().unwrap(), fault);
    let (folder, pair) =
        (tempdir().unwrap(), Pair::new([Box::new(Rust::default()), Box::new(build)]));
    let ledger = Ledger::open(folder.path()).unwrap().with_builtin(true);
    let recorder = Recorder::new(ledger, &pair, Tolerance::Rounding).unwrap();
    let event =
        Step::new(pair, &recorder).unwrap().examine(&recorder, &program(text), Check::Answers);
    assert_ne!(event.unwrap(), Event::Agreed, "{text}");
    recorder.counts().1
}

#[test]
fn a_build_has_only_the_faults_that_its_release_has_on_that_very_program() {
    let overflows = |program: &Program, answer| match program.text.contains_str("}.") {
        true => {
            let cycle = crate::triage::tests::program("[a={a.b}]");
            Spec::Reference.start().unwrap().ask(&[Request::new(&cycle)]).unwrap().remove(0)
        }
        false => answer,
    };
    assert_eq!(["[a={a}.b]", "[a={a.b}]"].map(|text| new_in_a_build(overflows, text)), [1, 0]);
    let loses_scope = |program: &Program, answer| match program.settings.cache
        && program.text.contains_str("sum(")
    {
        true => Outcome::Value("C2,1,aI1;1,bU".into()).into(),
        false => answer,
    };
    let cached = ["sum({1})", "([c = a].c)"]
        .map(|code| format!("//! form=long cache=on\na = 1\nb = {code}"));
    assert_eq!(cached.map(|text| new_in_a_build(loses_scope, &text)), [1, 0]);
}

#[test]
fn a_build_may_overflow_on_a_shorter_chain_than_its_release_but_not_on_a_short_one() {
    let overflows = |program: &Program, answer| match program.text.len() > 3000 {
        true => Outcome::Crashed.into(),
        false => answer,
    };
    let chains = [12_000, 2000].map(|count| format!("[a={}1]", "1+".repeat(count)));
    assert_eq!(chains.map(|text| new_in_a_build(overflows, &text)), [0, 1]);
}

#[test]
fn a_build_that_no_longer_crashes_is_held_to_the_confirmed_answer_unless_the_text_is_malformed() {
    let answers = |_: &Program, answer: Answer| match answer.crash {
        Some(_) => Outcome::Value("C1,1,aI7;".into()).into(),
        None => answer,
    };
    let crashing = ["[a={a.b}]", "//! form=xml\n<c><a n=\"a><l><e>"];
    assert_eq!(crashing.map(|text| new_in_a_build(answers, text)), [1, 0]);
}

#[test]
fn a_new_bug_is_found_behind_any_number_of_known_ones() {
    const WRONG: Fault = |rust, program| misread(rust, program, &[("floor(", "ceil(")]);
    const BOTH: Fault =
        |rust, program| misread(rust, program, &[("floor(", "ceil("), ("toUpper(", "toLower(")]);
    let folder = tempdir().unwrap();
    let many: String = (0..30).map(|at| format!("a{at:02}=floor({at}.5);")).collect();
    let text = format!("[{many}z=toUpper(\"a\")]");
    // In the run that finds a bug, its first hits are triaged one by one.
    assert_eq!(investigate(folder.path(), against_rust(BOTH), &[&text]).counts().1, 2);
    assert_eq!(investigate(folder.path(), against_rust(WRONG), &[&text]).counts().1, 0);
}

fn undefine(node: &mut Node) {
    *node = Node::literal("undefined");
}

/// Records a bug, and returns what a run makes of the engine once it has a second fault beside that.
fn after_a_second_fault(first: Fault, both: Fault, status: Status) -> Vec<Novelty> {
    let folder = tempdir().unwrap();
    let run = |fault, seed, count| {
        fuzz(folder.path(), against_rust(fault), Tolerance::Exact, seed, count)
    };
    assert!(run(first, 1, 12_000).new_bugs > 0);
    mark_all(folder.path(), status);
    let before = files(folder.path());
    assert_eq!((run(first, 1, 1).new_bugs, files(folder.path())), (0, before));
    let bugs = run(both, 2, 1).bugs;
    // The regression is an open bug now.
    assert_eq!(run(both, 2, 1).new_bugs, 0);
    bugs.iter().map(|bug| bug.tally.novelty).filter(|novelty| novelty.is_new()).collect()
}

#[test]
fn a_program_that_passed_beside_an_accepted_bug_regresses() {
    const ITSELF: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            if node.kind == Kind::Attribute
                && node.children[0].text.eq_ignore_ascii_case(&node.text)
            {
                undefine(&mut node.children[0]);
            }
        })
    };
    const TWICE_TOO: Fault = |rust, program| {
        let answer = rewritten(rust, program, |node| {
            if let (Kind::Binary, [left, right]) = (&node.kind, &mut node.children[..])
                && left.kind == Kind::Name
                && left == right
            {
                undefine(right);
            }
        });
        if answer.outcome == honest(rust, program).outcome { ITSELF(rust, program) } else { answer }
    };
    assert!(
        after_a_second_fault(ITSELF, TWICE_TOO, Status::Accepted).contains(&Novelty::Regression)
    );
}

fn split_wrongly(rust: &mut Rust, program: &Program, separators: &[&str]) -> Answer {
    rewritten(rust, program, |node| {
        if node.is_call_of(&["split"]) && node.children.len() == 1 && node.children[0].is_string() {
            let text = &mut node.children[0].text;
            separators.iter().for_each(|separator| *text = text.replace(separator, "x"));
        }
    })
}

#[test]
fn a_program_that_passed_beside_an_open_bug_regresses() {
    let first: Fault = |rust, program| split_wrongly(rust, program, &[" "]);
    let both: Fault = |rust, program| split_wrongly(rust, program, &[" ", ","]);
    assert_eq!(after_a_second_fault(first, both, Status::Open), [Novelty::Regression]);
}

#[test]
fn a_fault_that_looks_like_a_mended_one_is_a_new_bug_and_no_regression() {
    let folder = tempdir().unwrap();
    let both: Fault = |rust, program| split_wrongly(rust, program, &[" ", ","]);
    let rest: Fault = |rust, program| split_wrongly(rust, program, &[","]);
    investigate(folder.path(), against_rust(both), &["[a=split(\"a b\")]"]);
    let mut ledger = Ledger::open(folder.path()).unwrap();
    let done =
        recheck(&mut ledger, Some(against_rust(rest)), false, WhenGone::MarkFixed, &()).unwrap();
    assert_eq!(done.fixed.len(), 1);
    let recorder = investigate(folder.path(), against_rust(rest), &["[a=split(\"a,b\")]"]);
    assert_eq!(recorder.bugs()[0].tally.novelty, Novelty::New);
}

#[test]
fn an_open_bug_that_has_been_mended_takes_in_nothing() {
    let folder = tempdir().unwrap();
    let first: Fault = |rust, program| split_wrongly(rust, program, &[" "]);
    let second: Fault = |rust, program| split_wrongly(rust, program, &[","]);
    investigate(folder.path(), against_rust(first), &["[a=split(\"a b\")]"]);
    let before = Ledger::open(folder.path()).unwrap();
    assert_eq!(
        investigate(folder.path(), against_rust(second), &["[a=split(\"a,b\")]"]).counts().1,
        1
    );
    // Nor does a merge take the two for one.
    let other = tempdir().unwrap();
    let mut merged = Ledger::open(other.path()).unwrap();
    merged.merge(&[Ledger::open(folder.path()).unwrap()]).unwrap();
    assert_eq!(merged.gained_since(&before).len(), 1);
}
