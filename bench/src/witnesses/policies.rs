//! The policies that are edited: those of real ads, and made-up ones of the clauses that sites write.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::Result;
use classad_diff::internals::{Kind, Node, parse_expression};
use fastrand::Rng;

/// `N`, `S` and `B` stand for attributes that hold a number, a string and a truth value, `#` for a
/// number, `@` for a word, and `C` for another clause.
const CLAUSES: [&str; 30] = [
    "N > #",
    "N <= #",
    "N >= #*1024*1024",
    "N <= N",
    "N + # < N",
    "N * # > N / 2",
    "N - N >= #",
    "(N ?: #) > #",
    "N == #",
    "time() - N > #*3600",
    "N - time() >= #",
    "real(N) / N < 0.8",
    "quantize(N, 128) <= N",
    "floor(N / 60) < #",
    "S == \"@\"",
    "S =!= \"@\"",
    "toLower(S) != \"@\"",
    "stringListMember(S, \"@,@,@\")",
    "stringListIMember(\"@\", S)",
    "member(S, {\"@\", \"@\"})",
    "regexp(\"^@[0-9]+\", S)",
    "regexp(\"[.]@[.](org|edu)$\", S, \"i\")",
    "substr(S, 0, 3) == \"gpu\"",
    "versionGE(S, \"9.#.0\")",
    "B =?= true",
    "(isUndefined(B) || !B)",
    "countMatches(Capability >= 7.5 && Size > #, Devices) >= N",
    "(C || C)",
    "ifThenElse(C, C, C)",
    "!(C && C)",
];
const WORDS: [&str; 12] = [
    "bio", "chem", "geo", "north", "south", "ann", "node", "long", "short", "cms", "atlas", "test",
];

fn clause(random: &mut Rng, depth: u8) -> String {
    let simple = CLAUSES.len() - if depth == 0 { 3 } else { 0 };
    let pattern = CLAUSES[random.usize(..simple)];
    let mut out = String::new();
    for (at, letter) in pattern.char_indices() {
        let is_letter = |own: Option<char>| own.is_some_and(char::is_alphabetic);
        let is_alone = !is_letter(pattern[..at].chars().last())
            && !is_letter(pattern[at + 1..].chars().next());
        match letter {
            'N' | 'S' | 'B' if is_alone => {
                let number = random.u8(..120);
                out +=
                    &format!("{}{letter}{number}", ["", "TARGET.", "MY."][usize::from(number % 3)]);
            }
            'C' if is_alone => out += &clause(random, depth - 1),
            '#' => {
                out += &random.choice([2, 4, 8, 24, 60, 100, 2048, 16_000]).unwrap_or(1).to_string()
            }
            '@' => out += WORDS[random.usize(..WORDS.len())],
            other => out.push(other),
        }
    }
    out
}

pub fn made_up(random: &mut Rng) -> Node {
    let joint = if random.u8(..4) == 0 { " || " } else { " && " };
    let clauses: Vec<_> = (0..random.u8(1..=10)).map(|_| clause(random, 2)).collect();
    parse_expression(clauses.join(joint).as_bytes()).expect("each clause is an expression")
}

/// Each distinct expression of the ads in a folder that tests an attribute.
pub fn real(folder: &Path) -> Result<Vec<Node>> {
    let (settings, mut texts) = (classad::Settings::new(), BTreeSet::new());
    for entry in folder.read_dir()? {
        for ad in classad::Reader::new(File::open(entry?.path())?, &settings).map_while(Result::ok)
        {
            texts.extend(ad.iter().map(|(_, expression)| expression.to_string()));
        }
    }
    let tests = |node: &Node| node.kind == Kind::Binary && !b"+-*/%".contains(&node.text[0]);
    let is_policy = |policy: &Node| {
        policy.any(&tests)
            && policy.any(&|node| node.kind == Kind::Name)
            && !policy.any(&|node| node.is_call_of(&["random"]))
    };
    Ok(texts
        .iter()
        .filter_map(|text| parse_expression(text.as_bytes()).ok())
        .filter(is_policy)
        .collect())
}
