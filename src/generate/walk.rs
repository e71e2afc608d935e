//! The small cases, exhaustively: each operator and function over boundary values of every kind.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::ads::{ODD_NAMES, SCOPES, UNKNOWN};
use super::choices::{GAPS, Type};
use super::depth::at_the_limit_of_references;
use super::functions::FUNCTIONS;
use super::literals::{BOUNDARY_INTEGERS, BOUNDARY_REALS, NEAR_MISSES, NUMERALS, ODD_PIECES};
use super::{FeatureSet, references};
use crate::model::Op;
use crate::syntax::BINARY_OPERATORS;

/// The first few are used where all of them would make too many combinations.
const VALUES: [&str; 26] = [
    "undefined",
    "error",
    "1",
    "\"a\"",
    "{1,\"a\"}",
    "true",
    "2.5",
    "[a=1]",
    "absTime(0,-1)",
    "relTime(61.5)",
    "absTime(5,60)",
    "0",
    "-1",
    "\"\"",
    "false",
    "-0.0",
    "{}",
    "split(\"a b\")",
    "\"7\"",
    "64",
    "4294967297",
    "9223372036854775807",
    "-9223372036854775808",
    "1e999",
    "real(\"nan\")",
    "-2",
];
const VALUES_FOR_THREE: usize = 9;
const VALUES_FOR_FOUR: usize = 5;
const PER_PROGRAM: usize = 8;
const WHOLE_TEXTS_PER_TURN: usize = 64;

fn combinations(count: usize) -> Vec<Vec<&'static str>> {
    let values = match count {
        0..=2 => &VALUES[..],
        3 => &VALUES[..VALUES_FOR_THREE],
        _ => &VALUES[..VALUES_FOR_FOUR],
    };
    (0..count).fold(vec![Vec::new()], |so_far, _| {
        so_far
            .iter()
            .flat_map(|start| values.iter().map(|value| [&start[..], &[*value]].concat()))
            .collect()
    })
}

/// Each integer at or next to the end of a width, with its neighbours and with the smallest numbers.
fn integer_pairs() -> Vec<[i64; 2]> {
    let near = |end: i64| (-2..=1).filter_map(move |step| end.checked_add(step));
    let ends = [1 << 31, 1 << 53, i64::MAX].into_iter().flat_map(near).flat_map(|end| [end, -end]);
    let pairs =
        |end: i64| [-1, 1, 2, end.saturating_add(1)].map(|other| [[end, other], [other, end]]);
    ends.flat_map(pairs).flatten().collect()
}

/// Each spelling that the generator draws only now and then, once.
fn rare_spellings() -> Vec<String> {
    let literals =
        [&BOUNDARY_INTEGERS[..], &BOUNDARY_REALS, &NEAR_MISSES, &SCOPES, &UNKNOWN].concat();
    let strings = ODD_PIECES.iter().chain(&NUMERALS).map(|piece| format!("\"{piece}\""));
    let names = ODD_NAMES.iter().flat_map(|name| [(*name).into(), format!("[{name}=1].{name}")]);
    let scoped = SCOPES.iter().map(|scope| format!("[a=1;y={scope}.a].y"));
    let gaps = GAPS.iter().map(|gap| format!("1{gap}+{gap}1"));
    let words = [
        "TRUE",
        "False",
        "UNDEFINED",
        "Error",
        "1 IS 1",
        "1 Isnt 1",
        "SIZE({})",
        "'size'({})",
        "pow(1;1)",
        "[a=1;;]",
    ];
    let written = literals.into_iter().chain(words).map(Into::into);
    written.chain(strings).chain(names).chain(scoped).chain(gaps).collect()
}

fn each(count: usize, write: &dyn Fn(&[&str]) -> String) -> Vec<String> {
    combinations(count).iter().map(|operands| write(operands)).collect()
}

/// Each operator with the unknown names `u` and `v` among its operands. Flattening has a rule for
/// each place that they can take, and merges the constants of a chain.
fn partly_known_cases() -> Vec<Vec<String>> {
    const WITH_ONE: [&str; 4] = ["X @ u", "u @ X", "X @ u @ v", "u @ (v @ X)"];
    const WITH_TWO: [&str; 3] = ["X @ u @ Y", "X @ (Y @ u)", "u @ X @ (v @ Y)"];
    const OTHERS: [&str; 5] = ["u ? X : Y", "(X) ? u : Y", "(X) ? Y : u", "(X)[u] + Y", "u[X] + Y"];
    let filled = |template: &str| {
        let (firsts, seconds) = match template.contains('Y') {
            true => (&VALUES[..VALUES_FOR_THREE], &VALUES[..VALUES_FOR_THREE]),
            false => (&VALUES[..], &VALUES[..1]),
        };
        let pairs = firsts.iter().flat_map(|x| seconds.iter().map(move |y| (x, y)));
        pairs.map(|(x, y)| template.replace('X', x).replace('Y', y)).collect()
    };
    let operators = BINARY_OPERATORS.iter().copied().flatten().chain(&["?:"]);
    let binary = operators.flat_map(|operator| {
        WITH_ONE.iter().chain(&WITH_TWO).map(|template| template.replace('@', operator))
    });
    binary.chain(OTHERS.map(Into::into)).map(|template| filled(&template)).collect()
}

/// The cases of each operator, and of each function with each number of arguments.
fn cases_by_construct() -> Vec<Vec<String>> {
    let mut groups = vec![
        each(1, &|x| format!("({}).a", x[0])),
        each(1, &|x| format!("({})?1:2", x[0])),
        each(2, &|x| format!("({})[{}]", x[0], x[1])),
    ];
    groups
        .extend(["-", "+", "!", "~"].map(|operator| each(1, &|x| format!("{operator}({})", x[0]))));
    let operators = BINARY_OPERATORS.iter().copied().flatten().chain(&["?:"]);
    groups.extend(operators.map(|operator| each(2, &|x| format!("{} {operator} {}", x[0], x[1]))));
    let on_integers =
        |write: &dyn Fn([i64; 2]) -> String| integer_pairs().into_iter().map(write).collect();
    for operator in BINARY_OPERATORS.iter().copied().flatten() {
        groups.push(on_integers(&|[left, right]| format!("{left} {operator} {right}")));
    }
    for (name, .., types) in FUNCTIONS {
        if types.len() == 2 && types.iter().all(|kind| kind.broad() == Type::Int) {
            groups.push(on_integers(&|[first, second]| format!("{name}({first},{second})")));
        }
    }
    let mut arities = BTreeMap::<_, (usize, usize)>::new();
    for &(name, _, required, types) in FUNCTIONS {
        let (least, most) = arities.entry(name).or_insert((required, types.len()));
        (*least, *most) = (required.min(*least), types.len().max(*most));
    }
    for (name, (least, most)) in arities {
        let call = |arguments: &[&str]| format!("{name}({})", arguments.join(","));
        groups.push([0, most + 1].map(|count| call(&vec!["1"; count])).into());
        groups.extend((least..=most).map(|count| each(count, &call)));
    }
    groups
}

/// Ads in the new syntax that hold an operation's small cases between them, but for these features.
/// Most operations have none.
///
/// A slow engine gets through only the first part. So the constructs take turns, which completes
/// those with few cases first, and `random` decides the order of each one's cases.
pub fn small_cases(op: Op, without: FeatureSet, random: &mut Rng) -> Vec<Vec<u8>> {
    let (spellings, groups, mut whole_texts) = match op {
        Op::Evaluate => {
            let whole_texts = [misplaced_tokens(), references::small_cases()].concat();
            (rare_spellings(), cases_by_construct(), whole_texts)
        }
        Op::Flatten => (Vec::new(), partly_known_cases(), Vec::new()),
        Op::References => (Vec::new(), Vec::new(), at_the_limit_of_references()),
        _ => return Vec::new(),
    };
    let is_wanted = |case: &String| {
        without.is_empty() || !without.meets(FeatureSet::of_expression(case.as_bytes()))
    };
    let has_test = !without.meets(FeatureSet::calling("isError"));
    // `absTime(0,-1)` aborts. Alone that looks like `error`, but `isError` tells the two apart.
    let attribute = |(name, case): (char, &String)| {
        if has_test && case.contains("absTime(0,-1)") {
            format!("{name}=isError({case})")
        } else {
            format!("{name}={case}")
        }
    };
    let program = |cases: &[String]| {
        format!("[{}]", ('b'..).zip(cases).map(attribute).collect::<Vec<_>>().join(";"))
    };
    // One that is malformed would hide the others of its program.
    let mut turns: Vec<_> =
        spellings.into_iter().filter(is_wanted).map(|case| (1, program(&[case]))).collect();
    for mut cases in groups {
        cases.retain(is_wanted);
        random.shuffle(&mut cases);
        turns.extend(cases.chunks(PER_PROGRAM).map(program).enumerate());
    }
    random.shuffle(&mut whole_texts);
    turns.extend(
        whole_texts
            .into_iter()
            .filter(is_wanted)
            .enumerate()
            .map(|(index, text)| (index / WHOLE_TEXTS_PER_TURN, text)),
    );
    random.shuffle(&mut turns);
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, text)| text.into()).collect()
}

/// Every token in each place where a parser expects a particular one. Most are malformed.
fn misplaced_tokens() -> Vec<String> {
    const TOKENS: &str =
        r#"1 2.5 "a" true undefined error b . , ; : ? ?: = ( ) [ ] { } ! ~ =? =! $"#;
    const PLACES: [&str; 16] = [
        "@",
        "[@=1]",
        "[a @ 1]",
        "[a=@]",
        "[a=1 @]",
        "[a=1]@",
        "[a=b.@]",
        "[a=.@]",
        "[a=f(@)]",
        "[a=f(1 @)]",
        "[a={@}]",
        "[a={1 @}]",
        "[a=(1 @]",
        "[a=b[1 @]",
        "[a=1 @ )]",
        "[a=1?2 @ 3]",
    ];
    let tokens = TOKENS.split(' ').chain(BINARY_OPERATORS.iter().copied().flatten().copied());
    // No token starts with one of these. A lexer's error may be lost where the parser wants no more.
    let strays = ["#", "@", "`", "\\", "\"", "'", "/*", "\x01", "\x7f", "é"];
    tokens.chain(strays).flat_map(|token| PLACES.map(|place| place.replace('@', token))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_expression;

    #[test]
    fn the_cases_of_every_construct_parse() {
        for case in [cases_by_construct(), partly_known_cases()].concat().concat() {
            assert!(parse_expression(case.as_bytes()).is_ok(), "{case}");
        }
    }

    #[test]
    fn constructs_with_few_cases_are_completed_early_for_any_seed() {
        for seed in 1..4 {
            let programs =
                small_cases(Op::Evaluate, FeatureSet::default(), &mut Rng::with_seed(seed));
            let early = String::from_utf8(programs[..programs.len() / 4].concat()).unwrap();
            assert!(VALUES.iter().all(|value| early.contains(&format!("~({value})"))));
        }
    }
}
