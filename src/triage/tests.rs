use bstr::ByteSlice;

use super::*;
use crate::checks::SHORT_DEADLINE;
use crate::engines::{Abilities, Answer, Engine, Identity, Request, Rust};
use crate::model::Settings;
use crate::model::canon::{self, Value};
use crate::syntax::Node;

pub type Fault = fn(&mut Rust, &Program) -> Answer;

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
    Pair::new([Box::new(Wrong(Rust::default(), fault)), Box::new(Rust::default())])
}

pub fn misread(rust: &mut Rust, program: &Program, swaps: &[(&str, &str)]) -> Answer {
    let text = swaps.iter().fold(program.text.clone(), |text, (old, new)| text.replace(old, new));
    rust.answer(&Request {
        deadline: SHORT_DEADLINE,
        ..Request::new(&Program::new(&program.settings, text))
    })
}

/// Answers for the program with its tree edited, innermost nodes first.
pub fn rewritten(rust: &mut Rust, program: &Program, mut edit: impl FnMut(&mut Node)) -> Answer {
    let honest = misread(rust, program, &[]);
    let Some(tree) = Node::of(program).filter(|_| honest.outcome != Outcome::Rejected) else {
        return honest;
    };
    let mut edited = tree.clone();
    edited.visit_mut(&mut edit);
    if edited == tree { honest } else { misread(rust, &edited.written(&program.settings), &[]) }
}

pub fn program(text: &str) -> Program {
    Program::from_bytes(text.as_bytes(), &Settings::default()).unwrap()
}

pub fn causes(pair: Pair, text: &str) -> Vec<Cause> {
    let all =
        Triage::new(pair, Tolerance::Rounding).explain(&program(text), Sought::default()).unwrap();
    all.into_iter().map(|explained| explained.cause).collect()
}

pub fn changed(rust: &mut Rust, program: &Program, change: fn(&mut Value, u32)) -> Answer {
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
    let mut signatures: Vec<_> = causes(against_rust(fault), text)
        .iter()
        .map(|cause| cause.signature().to_string())
        .collect();
    signatures.sort();
    signatures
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
fn parse_differences_name_their_construct() {
    let cases: [(Fault, &str, &str); 4] = [
        (
            |rust, program| misread(rust, program, &[("2K", "2048")]),
            "[x=1;y=f(3,2K+1)]",
            "acceptance/parse/literal:suffixed",
        ),
        (
            |rust, program| misread(rust, program, &[(",}", "}")]),
            "[x=1;y=size({1,2,})]",
            "acceptance/parse/list",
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
    let cause = causes(against_rust(fault), "[a=time()+1]").remove(0);
    let mut triage = Triage::new(against_rust(fault), Tolerance::Exact);
    let finding = triage.confirm(cause, Sought::default()).unwrap().unwrap();
    assert_eq!(finding.cause.signature().to_string(), "unstable/evaluate/call:time");
}

#[test]
fn the_side_that_misreads_valid_json_is_at_fault() {
    let fault: Fault = |rust, program| misread(rust, program, &[("\\u00e9", "e")]);
    let mut swapped = against_rust(fault);
    swapped.engines.reverse();
    let side = |pair| causes(pair, "//! form=json\n{\"a\":\"\\u00e9\"}")[0].side;
    assert_eq!([against_rust(fault), swapped].map(side), [Some(0), Some(1)]);
}

#[test]
fn what_may_vary_becomes_a_hole() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            let is_negative =
                |exponent: &Node| matches!(exponent.value_alone(), Some(Value::Integer(..0)));
            if node.is_call_of(&["pow"]) && node.children.get(1).is_some_and(is_negative) {
                *node = Node::literal("\"wrong\"");
            }
        })
    };
    let cause = causes(against_rust(fault), "[x=3;y=size(strcat(pow(x+2,-4)))]").remove(0);
    let Pattern::Expression(shape) = &cause.pattern else { panic!("{cause:?}") };
    assert_eq!((&*shape.construct, shape.operands[0].any), ("call:pow", true));
    assert!(
        shape.operands[1].sorts.contains("negative integer")
            && !shape.operands[1].sorts.contains("one")
    );
}

#[test]
fn the_form_and_operation_that_found_a_bug_are_incidental() {
    let fault: Fault = |rust, program| misread(rust, program, &[("floor(", "ceil(")]);
    for text in [
        "//! op=print-xml tz=Asia/Kolkata dialect=strict\n[a=floor(1.5)]",
        "//! op=match\n[x=1.5][Requirements=floor(TARGET.x)==1]",
        "//! form=json\n{\"a\":\"\\/Expr(floor(1.5))\\/\"}",
        "//! op=flatten\n[a=b+floor(1.5)]",
    ] {
        assert_eq!(
            causes(against_rust(fault), text)[0].program,
            program("[a=floor(.1)]"),
            "{text}"
        );
    }
}
