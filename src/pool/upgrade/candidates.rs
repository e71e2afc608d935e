//! The attributes that an expression reads, and the values that are worth giving each.

use super::inside::codes;
use super::words::{Word, names, words};
use crate::model::TokenKind;

/// How many words away a constant still says what an attribute is compared with.
const NEAR: usize = 4;
const MOST_NEAR: usize = 9;
const MOST_CONSTANTS: usize = 12;
const ODD: [&str; 14] = [
    "1", "0", "true", "false", "2", "-1", "0.5", "7", "100", "1000000", "\"a\"", "\"\"", "{1}",
    "error",
];

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// It belongs to the other ad of a match.
    pub is_target: bool,
    /// The plainest first. The very first is empty, and leaves the attribute out.
    pub values: Vec<String>,
    /// How many of them a pool might really have.
    pub usual: usize,
}

impl Variable {
    fn add(&mut self, values: impl IntoIterator<Item = String>) {
        for value in values {
            self.values.extend((!self.values.contains(&value)).then_some(value));
        }
    }
}

fn is_truth(word: &Word<'_>) -> bool {
    word.is("true") || word.is("false")
}

/// A constant, and the values on either side of it.
fn around(constant: &Word<'_>) -> Vec<String> {
    if constant.kind == TokenKind::String {
        // It may be a list of words, or a pattern.
        let is_mark = |letter: char| "\",|^$()* ".contains(letter);
        let first =
            constant.text.split(is_mark).find(|part| !part.is_empty() && !part.contains('\\'));
        let parts = first.map(|part| format!("\"{part}\""));
        return [constant.text.into()]
            .into_iter()
            .chain(parts)
            .chain(["\"other\"".into()])
            .collect();
    }
    if is_truth(constant) {
        return vec!["true".into(), "false".into()];
    }
    let digits = constant.text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    match (digits.strip_suffix(".0").unwrap_or(digits).parse::<i64>(), digits.parse::<f64>()) {
        (Ok(whole), _) => [0, 1, -1].map(|step| whole.saturating_add(step).to_string()).into(),
        (_, Ok(real)) if real.is_finite() => {
            [1.0, 2.0, 0.5].map(|times| format!("{:?}", real * times)).into()
        }
        _ => Vec::new(),
    }
}

/// The constants that stand beside a word, with no `&&` or `||` between.
fn constants_near<'w, 't>(words: &'w [Word<'t>], at: usize) -> impl Iterator<Item = &'w Word<'t>> {
    let is_joined = |word: &&Word<'_>| !matches!(word.text, "&&" | "||");
    let after = words[at + 1..].iter().take(NEAR).take_while(is_joined);
    let before = words[..at].iter().rev().take(NEAR).take_while(is_joined);
    after.chain(before).filter(|word| word.is_constant() || is_truth(word))
}

/// `texts` are the spellings of one expression, or two expressions that are to be compared.
pub fn variables(texts: &[&str], now: i64) -> Vec<Variable> {
    let codes: Vec<_> = texts.iter().flat_map(|text| codes(text)).collect();
    let all: Vec<_> =
        texts.iter().copied().chain(codes.iter().map(|code| &*code.text)).map(words).collect();
    let mut found: Vec<(Variable, Vec<String>, Vec<&str>)> = Vec::new();
    for words in &all {
        for at in names(words).into_iter().filter(|&at| !words[at].is("currenttime")) {
            let scope =
                at.checked_sub(2).filter(|_| words[at - 1].text == ".").map(|at| &words[at]);
            let is_target = scope.is_some_and(|scope| scope.is("target") || scope.is("other"));
            if scope.is_some_and(|scope| {
                !is_target && !scope.is("my") && !scope.is("self") && !scope.is_operator()
            }) {
                continue;
            }
            let is_it = |(own, ..): &(Variable, _, _)| {
                own.is_target == is_target && words[at].is(&own.name)
            };
            let position = found.iter().position(is_it).unwrap_or(found.len());
            let (name, values) = (words[at].text.into(), vec![String::new()]);
            let new = (Variable { name, is_target, values, usual: 0 }, Vec::new(), Vec::new());
            found.extend((position == found.len()).then_some(new));
            let (_, near, fields) = &mut found[position];
            near.extend(constants_near(words, at).flat_map(around));
            let field = words.get(at + 2).filter(|_| words[at + 1].text == ".");
            fields.extend(field.map(|field| field.text));
        }
    }
    let reads_clock = all.iter().flatten().any(|word| word.is("time") || word.is("currenttime"));
    let constants = all.iter().flatten().filter(|word| word.is_constant()).take(MOST_CONSTANTS);
    let constants: Vec<_> = constants.flat_map(around).collect();
    let fill = |(mut variable, near, fields): (Variable, Vec<String>, Vec<&str>)| {
        variable.add(near.iter().take(MOST_NEAR).cloned());
        let is_text = near.first().is_some_and(|value| value.starts_with('"'));
        let plain = &["1", "0", "true", "false"][..if is_text {
            1
        } else if near.is_empty() {
            4
        } else {
            2
        }];
        variable.add(plain.iter().map(|value| (*value).into()));
        variable.add(
            fields.iter().flat_map(|field| [0, 1].map(|value| format!("[{field} = {value}]"))),
        );
        variable.add(
            [now - 1, now + 1].into_iter().filter(|_| reads_clock).map(|time| time.to_string()),
        );
        variable.usual = variable.values.len();
        variable.add(ODD.map(Into::into).into_iter().chain(near.clone()).chain(constants.clone()));
        variable.add(near.first().map(|value| format!("{{{value}}}")));
        variable
    };
    found.into_iter().map(fill).collect()
}
