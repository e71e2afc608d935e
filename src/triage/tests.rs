use std::sync::atomic::AtomicBool;

use bstr::ByteSlice;

use super::*;
use crate::campaign::{Limit, Plan, Recorder, run};
use crate::engines::{Abilities, Answer, Engine, Identity, Request, Rust};
use crate::ledger::Ledger;
use crate::model::canon::{self, Value};

type Fault = fn(&mut Rust, &Program) -> Answer;

/// The Rust engine, deliberately wrong.
pub struct Wrong(Rust, Fault);

impl Engine for Wrong {
    fn identity(&self) -> Identity {
        Identity { name: "wrong".into(), version: "1".into(), spec: "exec:wrong".into() }
    }

    fn abilities(&self) -> &Abilities {
        self.0.abilities()
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        Ok(requests.iter().map(|request| self.1(&mut self.0, request.program)).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Wrong(Rust::default(), self.1)))
    }
}

pub fn against_rust(fault: Fault) -> Pair {
    Pair { engines: [Box::new(Wrong(Rust::default(), fault)), Box::new(Rust::default())] }
}

pub fn misread(rust: &mut Rust, program: &Program, swaps: &[(&str, &str)]) -> Answer {
    let text = swaps.iter().fold(program.text.clone(), |text, (old, new)| text.replace(old, new));
    rust.answer(&Request {
        deadline: SHORT_DEADLINE,
        ..Request::new(&Program::new(&program.settings, text))
    })
}

fn changed(rust: &mut Rust, program: &Program, change: fn(&mut Value, u32)) -> Answer {
    fn visit(value: &mut Value, depth: u32, change: fn(&mut Value, u32)) {
        change(value, depth);
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| visit(item, depth + 1, change)),
            Value::Ad(attributes) => {
                attributes.iter_mut().for_each(|(_, item)| visit(item, depth + 1, change))
            }
            _ => {}
        }
    }
    let answer = misread(rust, program, &[]);
    let Some(mut value) = answer.outcome.value() else { return answer };
    visit(&mut value, 0, change);
    Outcome::Value(canon::encode(&value)).into()
}

fn signatures(fault: Fault, text: &str) -> Vec<String> {
    let findings = Triage::new(against_rust(fault))
        .explain(&Program::new(&Settings::default(), text), Tolerance::Rounding);
    let mut signatures: Vec<_> =
        findings.unwrap().iter().map(|finding| finding.key.signature.to_string()).collect();
    signatures.sort();
    signatures
}

#[test]
fn a_difference_travels_from_the_generator_into_the_ledger_once() {
    // Only values are touched, so that the bug shows nowhere else.
    let fault: Fault = |rust, program| {
        let has = |tree: Node| tree.any(&|node| node.is_call_of(&["getdayofyear"]));
        if Node::of(program).is_some_and(has)
            && misread(rust, program, &[]).outcome != Outcome::Rejected
        {
            Outcome::Crashed.into()
        } else {
            misread(rust, program, &[])
        }
    };
    let folder = tempfile::tempdir().unwrap();
    let fuzz = || {
        let (pair, limit) = (against_rust(fault), Limit::Count(3000));
        let plan = Plan::plain(limit, 1, 2);
        let recorder = Recorder::new(
            Ledger::open(folder.path()).unwrap(),
            pair.identities(),
            Tolerance::Exact,
        );
        run(&plan, pair, &recorder, &(), &AtomicBool::new(false)).unwrap()
    };
    let (first, second) = (fuzz(), fuzz());
    assert_eq!(
        (first.new, first.known, second.new, second.known, second.open),
        (1, 0, 0, 1, 1),
        "{:?}",
        first.findings
    );
    assert!(second.findings.values().all(|tally| tally.hits > 5));
    let ledger = Ledger::open(folder.path()).unwrap();
    let entries: Vec<_> = ledger.entries().map(|entry| entry.signature.to_string()).collect();
    assert_eq!(entries, ["crash/evaluate/call:getdayofyear"]);
}

#[test]
fn one_bug_has_one_signature_wherever_it_stands() {
    let fault: Fault = |rust, program| misread(rust, program, &[("floor(", "ceil(")]);
    let places = [
        "[a=1+floor(1.5)*2]",
        "[a={1,{floor(x)}};x=1.5]",
        "[a=n.y;n=[y=floor(x)];x=1.5]",
        "[a=[x=1.5;y=floor(x)]]",
        "[a=sum(evalInEachContext(floor(x),{[x=1.5]}))]",
    ];
    for text in places {
        assert_eq!(signatures(fault, text), ["value/evaluate/call:floor"], "{text}");
    }
}

#[test]
fn a_bug_inside_eval_is_not_a_bug_of_eval() {
    let fault: Fault = |rust, program| {
        misread(rust, program, &[("=floor(", "=ceil("), ("eval(\"floor(", "eval(\"ceil(")])
    };
    assert_eq!(signatures(fault, "[a=eval(\"floor(1.5)\")]"), ["value/evaluate/call:floor"]);
}

#[test]
fn a_bug_is_found_behind_another() {
    let fault: Fault =
        |rust, program| misread(rust, program, &[("floor(", "ceil("), ("toUpper(", "toLower(")]);
    let both = ["value/evaluate/call:floor", "value/evaluate/call:toupper"];
    assert_eq!(signatures(fault, "[a=toUpper(strcat(\"x\",floor(1.5)))]"), both);
}

#[test]
fn two_late_bugs_get_two_signatures() {
    let fault: Fault = |rust, program| {
        changed(rust, program, |value, depth| match value {
            Value::List(items) if items.contains(&Value::Undefined) => items.fill(Value::Error),
            Value::Ad(attributes) if depth > 0 => {
                attributes.iter_mut().for_each(|(_, value)| *value = Value::Error)
            }
            _ => {}
        })
    };
    assert_eq!(signatures(fault, "[a={1,u};b=[c=2]]"), ["value/force/list", "value/nested/ad"]);
}

#[test]
fn an_abort_is_blamed_and_not_what_catches_it() {
    let fault: Fault =
        |rust, program| misread(rust, program, &[("absTime(1,-1)", "absTime(1,{})")]);
    assert_eq!(
        signatures(fault, "[a=isError(b);b=1+absTime(1,-1)]"),
        ["value/evaluate/call:abstime"]
    );
}

#[test]
fn parse_differences_name_their_token() {
    let cases: [(Fault, &str, &str); 4] = [
        (
            |rust, program| misread(rust, program, &[("2K", "2048")]),
            "[x=1;y=f(3,2K+1)]",
            "acceptance/parse/literal:suffixed",
        ),
        (
            |rust, program| misread(rust, program, &[(",}", "}")]),
            "[x=1;y=size({1,2,})]",
            "acceptance/parse/token:comma",
        ),
        (
            |rust, program| misread(rust, program, &[("/*", "@")]),
            "[x=1; /* note */ y=2]",
            "acceptance/parse/comment",
        ),
        (
            |rust, program| misread(rust, program, &[("?:", "? :")]),
            "[x=4;y=x ?: 1 > 8]",
            "value/parse/precedence:?:",
        ),
    ];
    for (fault, text, signature) in cases {
        assert_eq!(signatures(fault, text), [signature]);
    }
}

#[test]
fn a_panic_and_a_broken_encoding_are_findings() {
    let panics: Fault = |rust, program| {
        if program.text.contains(&b'%') {
            Rust::guarded(|| panic!("planted"))
        } else {
            misread(rust, program, &[])
        }
    };
    assert_eq!(signatures(panics, "[a=1+5%2]"), ["panic/evaluate/operator:%"]);
    let garbles: Fault = |rust, program| {
        if program.text.contains(&b'~') {
            Outcome::Value("C1,".into()).into()
        } else {
            misread(rust, program, &[])
        }
    };
    assert_eq!(signatures(garbles, "[a=1+~2]"), ["encoding/evaluate/unary:~"]);
}

#[test]
fn an_answer_that_varies_is_unstable() {
    let fault: Fault =
        |rust, program| misread(rust, program, &[("time()", &fastrand::u32(..).to_string())]);
    let mut triage = Triage::new(against_rust(fault));
    let finding =
        triage.first(&Program::new(&Settings::default(), "[a=time()+1]")).unwrap().unwrap();
    assert_eq!(
        triage.confirm(&finding).unwrap().unwrap().key.signature.to_string(),
        "unstable/evaluate/call:time"
    );
}

#[test]
fn a_variant_says_which_side_misreads_valid_json() {
    let fault: Fault = |rust, program| misread(rust, program, &[("\\u00e9", "e")]);
    let json = Settings::default().with(Op::Evaluate, Form::Json);
    let variant = |pair| {
        let finding = Triage::new(pair).first(&Program::new(&json, r#"{"a":"\u00e9"}"#));
        finding.unwrap().unwrap().key.variant.to_string()
    };
    let mut swapped = against_rust(fault);
    swapped.engines.reverse();
    assert_eq!([against_rust(fault), swapped].map(variant), ["-> lost/kept", "-> kept/lost"]);
}
