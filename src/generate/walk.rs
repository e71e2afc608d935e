//! The small cases, exhaustively: each operator and function over boundary values of every kind.

use std::collections::BTreeMap;

use super::FeatureSet;
use super::functions::FUNCTIONS;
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

/// Ads in the new syntax that hold every small case between them, but for these features.
pub fn small_cases(without: FeatureSet) -> Vec<Vec<u8>> {
    let mut cases = Vec::new();
    for value in VALUES {
        cases.extend(["-", "+", "!", "~"].map(|operator| format!("{operator}({value})")));
        cases.extend([format!("({value}).a"), format!("({value})?1:2")]);
        for other in VALUES {
            let operators = BINARY_OPERATORS.iter().copied().flatten().chain(&["?:"]);
            cases.extend(operators.map(|operator| format!("{value} {operator} {other}")));
            cases.push(format!("({value})[{other}]"));
        }
    }
    let mut arities = BTreeMap::<_, (usize, usize)>::new();
    for &(name, _, required, types) in FUNCTIONS {
        let (least, most) = arities.entry(name).or_insert((required, types.len()));
        (*least, *most) = (required.min(*least), types.len().max(*most));
    }
    for (name, (least, most)) in arities {
        let wrong_counts = [0, most + 1].map(|count| vec!["1"; count]);
        let arguments = (least..=most).flat_map(combinations).chain(wrong_counts);
        cases.extend(arguments.map(|arguments| format!("{name}({})", arguments.join(","))));
    }
    cases.retain(|case| {
        without.is_empty() || !without.meets(FeatureSet::of_expression(case.as_bytes()))
    });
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
    cases.chunks(PER_PROGRAM).map(|cases| program(cases).into()).collect()
}

/// Every token in each place where a parser expects a particular one. Most are malformed.
pub fn misplaced_tokens() -> Vec<Vec<u8>> {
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
    tokens.flat_map(|token| PLACES.map(|place| place.replace('@', token).into())).collect()
}
