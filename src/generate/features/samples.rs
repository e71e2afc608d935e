//! Small programs that an engine can only answer if it has a feature.

use std::collections::HashSet;

use arbitrary::Unstructured;

use super::FeatureSet;
use crate::generate::choices::Swarm;
use crate::generate::functions::FUNCTIONS;
use crate::generate::{Generator, random_bytes};
use crate::model::{Program, Settings};

/// The features whose samples follow from no other table, with an expression for each way to use them.
#[rustfmt::skip]
pub const WRITTEN: [(&str, &[&str]); 24] = [
    ("kind:real", &["1.5", "0.25", "2.0"]),
    ("kind:string", &["\"b\"", "\"\""]),
    ("kind:list", &["{1}", "{1}[0]"]),
    ("kind:ad", &["[b=1]", "[b=1].b"]),
    ("kind:abstime", &["absTime(1)", "absTime(\"2020-01-02T03:04:05Z\")", "isAbsTime(absTime(1))"]),
    ("kind:reltime", &["relTime(1)", "isRelTime(relTime(1))"]),
    ("syntax:conditional", &["true?1:2", "(true) ? 1 : 2"]),
    ("syntax:select", &["[b=1].b", "b.c"]),
    ("syntax:subscript", &["{1}[0]", "b[0]"]),
    ("syntax:scope", &["MY.b", "self.b", ".b"]),
    ("syntax:comment", &["1/* c */", "1// c\n"]),
    ("syntax:quoted-name", &["'b c'", "'b'"]),
    ("syntax:escape", &["\"\\n\"", "\"\\\"\"", "\"\\101\""]),
    ("syntax:non-ascii", &["\"é\"", "\"b€\""]),
    ("syntax:adjacent-strings", &["\"b\" \"c\"", "\"b\"\"c\""]),
    ("syntax:exponent", &["1e2", "1.5E+2"]),
    ("syntax:capitals", &["TRUE", "B", "ISERROR(1)"]),
    ("syntax:repetition", &["1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1", "!!!!!!!!!!!!!!!!!!!!!!!!!true"]),
    ("unary:-", &["-(1)", "-b"]),
    ("unary:+", &["+(1)", "+b"]),
    ("unary:!", &["!true", "!b"]),
    ("unary:~", &["~(1)", "~b"]),
    ("operator:?:", &["b?:1", "b ? : 1"]),
    ("call:unknown", &["isError(noSuchFunction(1))", "true||f()"]),
];

/// Calls that are drawn for each way to call a function.
const CALLS: usize = 6;

/// Programs with this one feature, in several spellings. They avoid those of `without`, and are always the same.
pub fn samples(feature: FeatureSet, without: FeatureSet) -> Vec<Program> {
    let name = feature.name();
    let written = WRITTEN.iter().find(|(listed, _)| *listed == name);
    let expressions: Vec<Vec<u8>> = match (written, name.split_once(':')) {
        (Some((_, texts)), _) => texts.iter().map(|&text| text.into()).collect(),
        (_, Some(("operator", symbol))) => {
            let operands = [("7", "2"), ("true", "false"), ("b", "c")];
            let spaced = operands.map(|(left, right)| format!("{left} {symbol} {right}").into());
            spaced.into_iter().chain([format!("(7){symbol}(2)").into()]).collect()
        }
        _ => calls(feature, without),
    };
    let program = |expression: Vec<u8>| {
        Program::new(&Settings::default(), [b"[a=", &expression[..], b"]"].concat())
    };
    let mut programs: Vec<_> = expressions.into_iter().map(program).collect();
    // An engine that knows a function in only one case has it all the same.
    let without = without - feature;
    let others = without - FeatureSet::named("syntax:capitals");
    let is_call = name.starts_with("call:");
    programs.retain(|program| !(if is_call { others } else { without }).is_in(program));
    let mut met = HashSet::new();
    programs.retain(|program| met.insert(program.text.clone()));
    programs
}

fn calls(feature: FeatureSet, without: FeatureSet) -> Vec<Vec<u8>> {
    let ways = FUNCTIONS.iter().filter(|function| FeatureSet::calling(function.0) == feature);
    let mut random = fastrand::Rng::with_seed(1);
    let call = |&function| {
        let bytes = random_bytes(&mut random);
        let mut generator =
            Generator::new(Unstructured::new(&bytes), &Settings::default(), without);
        (generator.swarm, generator.nesting) = (Swarm::default(), 1);
        generator.call_of(function, 1);
        generator.out
    };
    let mut calls: Vec<_> = ways.flat_map(|way| [way; CALLS]).map(call).collect();
    calls.sort_by_key(|call| (call.len(), call.clone()));
    let in_case = |call: &Vec<u8>, change: fn(&mut [u8])| {
        let (mut call, name) =
            (call.clone(), call.iter().take_while(|byte| **byte != b'(').count());
        change(&mut call[..name]);
        call
    };
    let cases = [<[u8]>::make_ascii_lowercase, <[u8]>::make_ascii_uppercase];
    let respelled = cases.map(|case| calls.iter().map(|call| in_case(call, case)).collect());
    [calls].into_iter().chain(respelled).flatten().collect()
}
