//! Bugs of real implementations that are easy to split, merge, slip from or blame wrongly.

use bstr::ByteSlice;
use tempfile::tempdir;

use super::investigate;
use crate::engines::{Answer, Rust};
use crate::generate::FeatureSet;
use crate::ledger::{Bug, Ledger};
use crate::model::canon::{self, Value};
use crate::model::{Form, Op, Outcome, Program};
use crate::syntax::{Kind, Node, is_scope_word, parse_expression, usual_name};
use crate::triage::missing;
use crate::triage::tests::{Fault, against_rust, changed, misread, rewritten};

/// The bugs that these programs are filed as, which must not depend on their order.
fn bugs(fault: Fault, texts: &[&str]) -> Vec<Bug> {
    let file = |texts: &[&str]| {
        let folder = tempdir().unwrap();
        investigate(folder.path(), against_rust(fault), texts);
        Ledger::open(folder.path()).unwrap().bugs().cloned().collect::<Vec<_>>()
    };
    let (bugs, backwards) = (file(texts), file(&texts.iter().rev().copied().collect::<Vec<_>>()));
    assert_eq!(bugs.len(), backwards.len());
    bugs
}

#[track_caller]
fn assert_count(fault: Fault, texts: &[&str], count: usize) {
    let titles: Vec<_> = bugs(fault, texts).iter().map(Bug::title).collect();
    assert_eq!(titles.len(), count, "{titles:#?}");
}

/// The one finding of a program: its signature and its reproducer.
fn finding(fault: Fault, text: &str) -> (String, String) {
    let [bug] = &bugs(fault, &[text])[..] else { panic!("not one bug") };
    (bug.first_case().signature.to_string(), bug.first_case().reproducer.to_str_lossy().into())
}

fn becomes(node: &mut Node, text: &str) {
    *node = parse_expression(text.as_bytes()).unwrap();
}

fn misprinted(rust: &mut Rust, program: &Program, op: Op, edit: fn(&mut Value, u32)) -> Answer {
    if program.settings.op == op {
        changed(rust, program, edit)
    } else {
        misread(rust, program, &[])
    }
}

fn fail_in_odd_case(node: &mut Node) {
    if node.kind == Kind::Call
        && usual_name(&node.text).is_some_and(|usual| usual.as_bytes() != node.text)
    {
        becomes(node, "error");
    }
}

fn fail_to_negate(node: &mut Node) {
    if node.kind == Kind::Unary
        && node.text == b"!"
        && matches!(node.children[0].value_alone(), Some(Value::Integer(_)))
    {
        becomes(node, "error");
    }
}

#[test]
fn a_bare_scope_word_is_one_bug() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            let is_bare = !matches!(node.kind, Kind::Select | Kind::Subscript);
            let words = node
                .children
                .iter_mut()
                .filter(|child| child.kind == Kind::Name && is_scope_word(&child.text));
            words.filter(|_| is_bare).for_each(|word| becomes(word, "undefined"));
        })
    };
    assert_count(fault, &["[a=0*MY]", "[a=bool(self)]", "[a=!root]"], 1);
}

#[test]
fn case_sensitive_function_names_are_one_bug() {
    assert_count(
        |rust, program| rewritten(rust, program, fail_in_odd_case),
        &["[a=Int(1)]", "[a=IsList(b)]"],
        1,
    );
}

#[test]
fn a_misread_escape_is_one_bug_when_a_printer_brings_it_in() {
    let fault: Fault = |rust, program| match program.settings.form {
        Form::Json => misread(rust, program, &[(r"\\303", r"\\303\\203")]),
        _ => misread(rust, program, &[(r"\303", r"\303\203")]),
    };
    assert_count(fault, &[r#"[a="\303"]"#, "//! op=print-json\n[a=size(\"é\")]"], 1);
}

#[test]
fn a_misprinted_infinity_is_one_bug() {
    let fault: Fault = |rust, program| {
        misprinted(rust, program, Op::PrintJson, |value, _| {
            if let Value::String(text) = value {
                *text = text.replace(r#"real(\"INF\")"#, "+Inf");
            }
        })
    };
    assert_count(fault, &["//! op=print-json\n[a=(1e900)]", "//! op=print-json\n[a=.1+1e900]"], 1);
}

#[test]
fn a_misprinted_nested_ad_is_one_bug() {
    let fault: Fault = |rust, program| {
        misprinted(rust, program, Op::PrintLong, |value, _| {
            if let Value::String(text) = value {
                *text = text.replace("([", "(").replace("])", ")").replace("],", ",");
            }
        })
    };
    assert_count(
        fault,
        &["//! op=print-long\n[a=floor([b=1])]", "//! op=print-long\n[a=pow([b=1],1)]"],
        1,
    );
}

#[test]
fn the_order_of_checks_in_the_regex_functions_is_one_bug() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            if node.is_call_of(&["regexp", "regexps", "replace", "replaceall"])
                && !node.children.is_empty()
            {
                let [first, call] = [&node.children[0], &*node]
                    .map(|part| part.print().to_str_lossy().into_owned());
                becomes(node, &format!("(isString({first})||isUndefined({first})?{call}:error)"));
            }
        })
    };
    assert_count(fault, &["[a=regexp(1,1,b)]", "[a=replace(1,1,1,b)]"], 1);
}

#[test]
fn requirements_that_are_numbers_are_one_bug() {
    let fault: Fault = |rust, program| {
        let answer = misread(rust, program, &[]);
        let Some(Value::Ad(mut parts)) =
            answer.outcome.value().filter(|_| program.settings.op == Op::Match)
        else {
            return answer;
        };
        // `left`, `leftMatchesRight`, `right`, `rightMatchesLeft`, `symmetricMatch`
        if matches!(
            canon::attribute(&parts[2].1, b"Requirements"),
            Some(Value::Integer(_) | Value::Real(_))
        ) {
            parts[1].1 = false.into();
        }
        Outcome::Value(canon::encode(&Value::Ad(parts))).into()
    };
    assert_count(
        fault,
        &[
            "//! op=match\n[][Requirements=1]",
            "//! op=match\n[][Requirements=stringListAvg(\"1\")]",
        ],
        1,
    );
}

#[test]
fn two_faults_of_scope_under_a_subscript_are_two_bugs() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| match node.kind {
            Kind::Name if node.text == b"self" => becomes(node, "undefined"),
            Kind::Subscript if node.children[0].kind == Kind::Ad => {
                let values = node.children[0]
                    .children
                    .iter_mut()
                    .map(|attribute| &mut attribute.children[0]);
                values
                    .filter(|value| value.kind == Kind::Name)
                    .for_each(|name| becomes(name, "undefined"));
            }
            _ => {}
        })
    };
    assert_count(fault, &[r#"[a="";b=self["a"]]"#, r#"[a="";b=[c=a]["c"]]"#], 2);
}

#[test]
fn two_time_formats_are_two_bugs() {
    let fault: Fault =
        |rust, program| misread(rust, program, &[("%V", "%%V"), ("%c", "%a %b %-d %T %Y")]);
    assert_count(fault, &[r#"[a=formatTime(0,"%V")]"#, r#"[a=formatTime(0,"%c")]"#], 2);
}

#[test]
fn reduction_does_not_slip_to_a_call_without_arguments() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            if node.is_call_of(&["join"])
                && (node.children.is_empty() || node.any(&|part| part.kind == Kind::Ad))
            {
                becomes(node, "error");
            }
        })
    };
    assert_eq!(finding(fault, "[a=join({[x=1]})]").1, "[a=join([])]");
    assert_count(fault, &["[a=join({[x=1]})]", "[a=join()]"], 2);
}

#[test]
fn reduction_does_not_bring_in_an_operator_with_a_bug_of_its_own() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            fail_in_odd_case(node);
            fail_to_negate(node);
        })
    };
    assert_eq!(
        finding(fault, "[a=BOOL(true)]"),
        ("value/parse/capitals".into(), "[a=BOOL(0)]".into())
    );
}

#[test]
fn a_fault_of_is_on_computed_lists_is_not_blamed_on_what_computes_them() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            let is_computed = |list: &Node| {
                list.kind == Kind::Call && matches!(list.value_alone(), Some(Value::List(_)))
            };
            if node.text == b"is"
                && is_computed(&node.children[0])
                && node.children[1].kind == Kind::List
            {
                becomes(node, "undefined");
            }
        })
    };
    assert_eq!(finding(fault, r#"[a=split("")is{}]"#).0, "value/evaluate/operator:is");
    assert_count(
        fault,
        &[r#"[a=split("")is{}]"#, r#"[a=splitSlotName("a")is{}]"#, r#"[a=argsToList("")is{}]"#],
        1,
    );
}

#[test]
fn a_probe_does_not_bring_in_a_bug_of_the_lexer() {
    let fault: Fault = |rust, program| {
        let mut text = program.text.clone();
        if let Some(at) =
            text.find("=!").filter(|at| text.get(at + 2).is_some_and(|next| *next != b'='))
        {
            text.remove(at + 2);
        }
        rewritten(rust, &Program::new(&program.settings, text), fail_to_negate)
    };
    assert_eq!(finding(fault, "[a= !1]").0, "value/evaluate/unary:!");
}

#[test]
fn a_fault_of_every_call_is_one_bug() {
    fn fail(node: &mut Node) {
        if node.kind == Kind::Call {
            becomes(node, "error");
        }
    }
    let texts = ["[a=int(0)]", "[a=time()]", "[a=toUpper(\"a\")]", "[a=allCompare(\"==\",{},0)]"];
    assert_count(|rust, program| rewritten(rust, program, fail), &texts, 1);
}

#[test]
fn a_crash_on_one_construct_under_several_operations_is_one_bug() {
    let crash = |rust: &mut Rust, program: &Program| {
        let has_it = |tree: Node| tree.any(&|node| node.kind == Kind::Conditional);
        let copies = matches!(program.settings.op, Op::Accessors | Op::References);
        match copies && Node::of(program).is_some_and(has_it) {
            true => Outcome::Crashed.into(),
            false => misread(rust, program, &[]),
        }
    };
    assert_count(crash, &["//! op=accessors\n[a=1?2:3]", "//! op=references\n[a=0?1:1]"], 1);
}

#[test]
fn a_fault_that_needs_equal_operands_is_one_bug() {
    fn fail(node: &mut Node) {
        if node.is_call_of(&["stringlistsintersect"])
            && node.value_alone() == Some(Value::Boolean(true))
        {
            becomes(node, "false");
        }
    }
    let texts = ["a", "0", "_"].map(|word| format!("[a=stringListsIntersect({word:?},{word:?})]"));
    assert_count(
        |rust, program| rewritten(rust, program, fail),
        &texts.each_ref().map(|text| &**text),
        1,
    );
}

#[test]
fn a_fault_of_an_operator_takes_in_the_functions_that_it_defines() {
    fn fail(node: &mut Node) {
        let is_real = |node: &Node| node.kind == Kind::Literal && node.text.contains(&b'.');
        let compares = node.text == b"==" || node.is_call_of(&["member", "anycompare"]);
        if compares && node.any(&is_real) {
            becomes(node, "undefined");
        }
    }
    let texts = ["[a=1==.5]", "[a=member(1,{.5})]", r#"[a=anyCompare("==",{.5},1)]"#];
    assert_count(|rust, program| rewritten(rust, program, fail), &texts, 1);
}

#[test]
fn a_function_is_not_missing_for_a_fault_in_its_constants() {
    fn forget_strings(node: &mut Node) {
        if node.is_string() {
            becomes(node, "b");
        }
    }
    fn lack_split(node: &mut Node) {
        if node.is_call_of(&["split"]) {
            becomes(node, "error");
        }
    }
    let lacks_split = |fault: Fault| {
        missing(&mut against_rust(fault), FeatureSet::calling("split")).unwrap().is_some()
    };
    assert!(lacks_split(|rust, program| rewritten(rust, program, lack_split)));
    assert!(!lacks_split(|rust, program| rewritten(rust, program, forget_strings)));
}

#[test]
fn code_that_uses_the_name_a_is_taken_out_of_its_line() {
    let fault: Fault = |rust, program| rewritten(rust, program, fail_to_negate);
    let (signature, _) = finding(fault, "//! form=long\n1=isUndefined(a)?!1:a\n");
    assert_eq!(signature, "value/evaluate/unary:!");
}

#[test]
fn a_quoted_name_is_not_blamed_because_a_subscript_spells_it() {
    let fault: Fault = |rust, program| {
        rewritten(rust, program, |node| {
            let finds_a_real = || matches!(node.value_alone(), Some(Value::Real(_)));
            if node.kind == Kind::Subscript && node.children[1].is_string() && finds_a_real() {
                becomes(node, "error");
            }
        })
    };
    assert_eq!(finding(fault, r#"[a=['b c'=.5]["b c"]]"#).0, "value/evaluate/subscript");
}
