//! A bug's title: one sentence about one example, such as "`pow(9,17)` is 5 in go, and should be 7".
//!
//! It is made from what the record holds of that example, so it stays as it is while the bug does.

use bstr::ByteSlice;

use super::{Bug, Case, Contrast};
use crate::checks::{Class, StackKind, UNINITIALISED};
use crate::model::{Dialect, Form, Op, Program, Settings};
use crate::repetition::abridged;
use crate::syntax::{Kind, Node, Pattern, is_scope_word, name_key, parse_expression, written_name};
use crate::text::{clipped, printable};

const LONGEST_EXAMPLE: usize = 90;

/// A program in the words of a title.
struct Example {
    /// In backquotes, and with its form unless that is the new syntax.
    text: String,
    /// The program is `[a=…]`, and only its expression is shown.
    is_bare: bool,
}

impl Example {
    fn of(program: &Program, path: &str) -> Example {
        let bare = bare_expression(program).filter(|_| matches!(path, "a" | ""));
        let lines = abridged(bare.unwrap_or(program.text.trim_ascii_end()));
        let quoted = |line| format!("`{}`", printable(line));
        let text = match program.settings.form {
            Form::New => quoted(&lines[..]),
            Form::Long => {
                let each: Vec<_> =
                    lines.lines().filter(|line| !line.is_empty()).map(quoted).collect();
                format!(
                    "the long-form line{} {}",
                    if each.len() == 1 { "" } else { "s" },
                    each.join(", ")
                )
            }
            Form::Json => format!("the JSON {}", quoted(&lines)),
            Form::Xml => format!("the XML {}", quoted(&lines)),
        };
        let cut = clipped(text.clone(), LONGEST_EXAMPLE);
        let is_open = cut != text && cut.matches('`').count() % 2 == 1;
        Example { text: cut + if is_open { "`" } else { "" }, is_bare: bare.is_some() }
    }
}

/// The expression of `[a=…]`, if it means the same without its ad.
fn bare_expression(program: &Program) -> Option<&[u8]> {
    let text = program.text.strip_prefix(b"[a=")?.strip_suffix(b"]")?;
    let may_see_its_ad = |node: &Node| match node.kind {
        Kind::Name | Kind::Rooted | Kind::Select => {
            name_key(&node.text) == b"a" || is_scope_word(&node.text)
        }
        _ => node.is_call_of(&["eval"]),
    };
    let is_bare = !parse_expression(text).ok()?.any(&may_see_its_ad);
    (is_bare && program.settings.form == Form::New).then_some(text.trim_ascii_start())
}

/// What an engine is doing under an operation. A relation is named for the request that it adds.
fn activity(op: Op, example: &str) -> String {
    let (verb, rest) = match op {
        Op::Evaluate | Op::SameRenamed | Op::SameReordered | Op::SameParenthesised => {
            ("evaluating", "")
        }
        Op::Match => ("matching the two ads", ""),
        Op::Negotiate | Op::SameOptimised => ("matching the two ads", " as the negotiator does"),
        Op::PrintNew => ("printing", " and reading it back"),
        Op::PrintLong => ("printing", " in the long form and reading it back"),
        Op::PrintJson => ("printing", " as JSON and reading it back"),
        Op::PrintXml => ("printing", " as XML and reading it back"),
        Op::Flatten => ("flattening", ""),
        Op::Inline => ("flattening and inlining", ""),
        Op::References => ("listing the references of", ""),
        Op::Tree => ("parsing", " to a tree"),
        Op::Edit => ("making the edits", ""),
        Op::Accessors => ("calling the typed accessors on", ""),
        Op::Assign => ("assigning", " with `AssignExpr`"),
        Op::Stream => ("reading two ads from", ""),
        Op::EvaluateCopy | Op::SameCopied => ("evaluating a copy of", ""),
        Op::EvaluateFlattened | Op::SameFlattened => ("flattening and then evaluating", ""),
        Op::EvaluateSignificant => ("evaluating", " and asking which subexpressions decide it"),
    };
    format!("{verb} {example}{rest}")
}

/// The start of a sentence, up to a value; and the verb with which it goes on after "should".
fn claim(op: Op, example: &Example, path: &str) -> (String, &'static str) {
    let Example { text, is_bare } = example;
    match (op, *is_bare || path.is_empty()) {
        (Op::Evaluate, true) => (format!("{text} is"), "be"),
        (Op::Evaluate, false) => (format!("in {text}, `{path}` is"), "be"),
        (_, true) => (format!("{} gives", activity(op, text)), "give"),
        (_, false) => (format!("after {}, `{path}` is", activity(op, text)), "be"),
    }
}

/// The settings that the example needs, as the start of a sentence.
fn circumstances(settings: &Settings) -> String {
    let each = [
        settings.cache.then(|| "with the cache on, ".to_owned()),
        (settings.dialect == Dialect::Strict).then(|| "in the strict dialect, ".into()),
        (settings.tz != "UTC").then(|| format!("in the zone {}, ", settings.tz)),
    ];
    each.into_iter().flatten().collect()
}

fn feature_in_words(feature: &str) -> String {
    match feature.split_once(':') {
        Some(("call", "unknown")) => "calls of unknown functions".into(),
        Some(("call", _)) => format!("the function `{}`", written_name(feature)),
        Some(("operator", symbol)) => format!("the operator `{symbol}`"),
        Some(("unary", symbol)) => format!("the unary operator `{symbol}`"),
        Some(("kind", kind)) => format!("{kind} values"),
        _ => format!("{} syntax", written_name(feature).replace('-', " ")),
    }
}

impl Case {
    /// What an engine does that is wrong whatever the other one answers.
    fn failure(&self) -> Option<String> {
        let stack = self.cause.as_ref().and_then(|cause| cause.stack.as_ref());
        let says = |words| self.evidence.first().is_some_and(|line| line.contains(words));
        let kind = stack.map(|stack| stack.kind);
        let words = match self.signature.class {
            Class::Unstable if says(UNINITIALISED) => "reads uninitialised memory",
            Class::Unstable if kind == Some(StackKind::FreedMemory) || says("freed memory") => {
                "reads freed memory"
            }
            Class::Unstable => "gives an answer that varies",
            Class::Crash | Class::Panic | Class::Timeout if kind == Some(StackKind::Overflow) => {
                "overflows its stack"
            }
            Class::Crash | Class::Panic => match stack.and_then(|stack| stack.report.as_ref()) {
                Some(report) => return Some(format!("gets the sanitizer's report {report}")),
                None => "crashes",
            },
            Class::Timeout => "hangs",
            Class::Leak => "leaks memory",
            Class::SelfCheck => "contradicts itself",
            Class::Value
            | Class::Acceptance
            | Class::Encoding
            | Class::Relation
            | Class::Missing => {
                return None;
            }
        };
        Some(words.into())
    }

    /// What the example is an example of, where it does not show that by itself.
    fn remark(&self) -> Option<String> {
        let cause = self.cause.as_ref()?;
        match (&cause.stack, &cause.pattern) {
            (Some(stack), _) if stack.kind == StackKind::SelfCheck => {
                Some(stack.functions.join(", and "))
            }
            (_, Pattern::Repetition(long)) => {
                Some(if long.is_nest { "a deep nest" } else { "a long chain" }.into())
            }
            (_, Pattern::Grouping(_)) => Some(cause.pattern_in_words()),
            (Some(_), pattern) if pattern.is_malformed() => Some("malformed text".into()),
            _ => None,
        }
    }
}

impl Bug {
    /// The two engines, without their versions unless only those tell them apart.
    fn short_names(&self) -> [&str; 2] {
        let names = self.pair.each_ref().map(|label| label.split('@').next().unwrap_or(label));
        if names[0] == names[1] { self.pair.each_ref().map(|label| &**label) } else { names }
    }

    pub fn title(&self) -> String {
        self.title_of(self.worst_case())
    }

    /// The title that it would have for this one of its findings.
    pub fn title_of(&self, case: &Case) -> String {
        let Ok(program) = case.program() else { return case.signature.to_string() };
        let remark = case.remark().map(|remark| format!(" ({remark})")).unwrap_or_default();
        printable(circumstances(&program.settings) + &self.sentence(case, &program) + &remark)
    }

    fn sentence(&self, case: &Case, program: &Program) -> String {
        let (op, names, blame) = (program.settings.op, self.short_names(), self.blame_for(case));
        let who = blame.as_ref().map_or("an engine", |blame| names[blame.side]);
        let whole = Example::of(program, "").text;
        if let Some(failure) = case.failure() {
            return format!("{who} {failure} while {}", activity(op, &whole));
        }
        let accused = blame.as_ref().filter(|blame| !blame.is_oddity).map(|blame| blame.side);
        if let (Some(side), Some(texts)) = (accused, &case.printed) {
            let words: Vec<_> = texts[side].split("\\n").flat_map(str::split_whitespace).collect();
            let text = clipped(words.join(" "), LONGEST_EXAMPLE);
            return format!(
                "{who} prints {whole} as `{text}`, which does not read back as the same"
            );
        }
        if accused.is_some_and(|side| case.variant.outcomes[1 - side] == "rejected") {
            return format!("{who} accepts {whole}, which should be a syntax error");
        }
        let Contrast { path, values } = case.contrast_or_answers();
        let example = Example::of(program, &path);
        let (subject, verb) = claim(op, &example, &path);
        match (blame, case.signature.class, op.change()) {
            (blame, Class::Relation, Some(change)) => {
                let (subject, [before, after]) = (claim(op.asked(), &example, &path).0, values);
                let engines = match blame {
                    Some(_) => who.into(),
                    None => format!("both {}", names.join(" and ")),
                };
                format!("{subject} {before} as written, but {after} when {change}, in {engines}")
            }
            (Some(blame), Class::Missing, _) => {
                let feature = feature_in_words(&case.signature.construct);
                format!("{who} lacks {feature}: {subject} {}", values[blame.side])
            }
            (Some(blame), ..) if !blame.is_oddity => {
                let [wrong, right] = [&values[blame.side], &values[1 - blame.side]];
                format!("{subject} {wrong} in {who}, and should {verb} {right}")
            }
            (blame, ..) => {
                let oddity = if blame.is_some() { ", a known oddity of libclassad" } else { "" };
                let ([left, right], [first, second]) = (values, names);
                format!("{subject} {left} in {first} and {right} in {second}{oddity}")
            }
        }
    }
}
