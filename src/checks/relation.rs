//! Changes to a program that should change no answer. They show the bugs that both engines have.

use std::collections::HashSet;

use anyhow::Result;
use classad::Release;

use super::pair::AskSide;
use super::{Pair, Results};
use crate::engines::{Request, Rust};
use crate::model::canon::{self, Value};
use crate::model::{Op, Outcome, Program};
use crate::syntax::{Kind, Node, has_word, is_scope_word, name_key};

/// What renaming adds to a name.
const SUFFIX: &[u8] = b"_renamed";
/// Names that mean something to the language: the clock, and the fields of a time.
const RESERVED: [&str; 10] = [
    "currenttime",
    "year",
    "month",
    "day",
    "hours",
    "minutes",
    "seconds",
    "days",
    "offset",
    "type",
];
/// These can turn an expression into text, which rightly shows how it is written.
const SHOWING_CODE: [&str; 17] = [
    "string",
    "strcat",
    "join",
    "toupper",
    "tolower",
    "strcmp",
    "stricmp",
    "unparse",
    "unresolved",
    "versioncmp",
    "versionlt",
    "versionle",
    "versiongt",
    "versionge",
    "versioneq",
    "version_in_range",
    "listtoargs",
];

/// Makes the second request of each relation. Where the sides differ on either request, that is the
/// result. Otherwise the result is their common answer before and after the change.
pub(super) fn ask_again(
    pair: &mut Pair,
    requests: &[Request<'_>],
    all: &mut [Results],
    ask: AskSide<'_>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for (at, Request { program, .. }) in requests.iter().enumerate() {
        let op = program.settings.op;
        if op.is_relation()
            && !pair.differs_at_all(program, &all[at])
            && holds_in(pair.language(), program)
            && let Some(before) = comparable(op, &all[at].answers[1].outcome)
        {
            waiting.extend(changed(program).map(|second| (at, before, second)));
        }
    }
    if waiting.is_empty() {
        return Ok(());
    }
    let second: Vec<_> =
        waiting.iter().map(|(at, _, program)| Request { program, ..requests[*at] }).collect();
    let answers = ask(pair, 0, &second)?.into_iter().zip(ask(pair, 1, &second)?);
    for ((at, before, second), answers) in waiting.iter().zip(answers) {
        let mut results = Results::of(all[*at].check, answers.into());
        for (answer, first) in results.answers.iter_mut().zip(&mut all[*at].answers) {
            answer.follow(first);
        }
        if !pair.differs_at_all(second, &results)
            && let Some(after) =
                comparable(requests[*at].program.settings.op, &results.answers[1].outcome)
        {
            [results.answers[0].outcome, results.answers[1].outcome] = [before.clone(), after];
            results.are_related = true;
        }
        all[*at] = results;
    }
    Ok(())
}

/// Whether a relation's change keeps a program's meaning in this release.
fn holds_in(release: Release, program: &Program) -> bool {
    let tree = |release| {
        let settings = program.settings.with(Op::Tree, program.settings.form);
        Rust::of(release).answer(&Request::new(&Program::new(&settings, &*program.text))).outcome
    };
    match program.settings.op {
        _ if release == Release::DEFAULT => true,
        // Parentheses go where the default release groups, and another may group `?:` otherwise.
        Op::SameParenthesised if program.text.contains(&b'?') => {
            tree(release) == tree(Release::DEFAULT)
        }
        // A copy of a hash table has another order, which shows in its text.
        Op::SameCopied if !release.sorts_attributes() => {
            Node::of(program).is_some_and(|tree| !tree.any(&shows_code))
        }
        _ => true,
    }
}

fn is_scalar(operand: &Node) -> bool {
    operand.kind == Kind::Literal
}

fn shows_code(node: &Node) -> bool {
    // A string may be code for `eval`.
    let spells_a_call = || {
        let calls = |name: &&str| has_word(&node.text.to_ascii_lowercase(), name.as_bytes());
        node.is_string() && node.text.contains(&b'(') && SHOWING_CODE.iter().any(calls)
    };
    node.is_call_of(&SHOWING_CODE) && !node.children.iter().all(is_scalar) || spells_a_call()
}

/// Whether the change of this relation may rightly change a node's value.
pub fn is_sensitive(op: Op, node: &Node) -> bool {
    // A name inside a string is not renamed.
    let reads_names = || {
        let has_text_index = |index: &Node| !is_scalar(index) || index.is_string();
        node.is_call_of(&["eval"])
            || node.kind == Kind::Subscript && has_text_index(&node.children[1])
    };
    match op {
        Op::SameCopied => false,
        Op::SameRenamed => shows_code(node) || reads_names(),
        _ => op.is_relation() && shows_code(node),
    }
}

/// The second request of a relation. `None` if the change cannot be made.
pub fn changed(program: &Program) -> Option<Program> {
    let (op, settings) = (program.settings.op, &program.settings);
    let asked = settings.with(op.asked_second(), settings.form);
    let change = match op {
        Op::SameRenamed => rename,
        Op::SameReordered => reorder,
        Op::SameParenthesised => parenthesise,
        // The negotiator uses this in place of `Requirements`, which is a change of meaning.
        Op::SameOptimised if mentions(program, "negotiatorrequirements") => return None,
        _ => return op.is_relation().then(|| Program::new(&asked, &*program.text)),
    };
    let mut tree = Node::of(program).filter(|_| !mentions(program, "_renamed"))?;
    change(&mut tree);
    Some(tree.written(&asked))
}

fn mentions(program: &Program, word: &str) -> bool {
    has_word(&program.text.to_ascii_lowercase(), word.as_bytes())
}

fn rename(tree: &mut Node) {
    let is_free =
        |key: &Vec<u8>| !is_scope_word(key) && !RESERVED.iter().any(|word| word.as_bytes() == key);
    let keys: HashSet<_> = tree.children[0].keyed().map(|(key, _)| key).filter(is_free).collect();
    tree.visit_mut(&mut |node| {
        let has_name =
            matches!(node.kind, Kind::Attribute | Kind::Name | Kind::Rooted | Kind::Select);
        if has_name && keys.contains(&name_key(&node.text)) {
            let end = node.text.len() - usize::from(node.text.starts_with(b"'"));
            node.text.splice(end..end, SUFFIX.iter().copied());
        }
    });
}

fn reorder(tree: &mut Node) {
    tree.visit_mut(&mut |node| {
        // Of two attributes with one name, the later counts.
        let has_no_repeats = |ad: &Node| {
            ad.keyed().map(|(key, _)| key).collect::<HashSet<_>>().len() == ad.children.len()
        };
        if node.kind == Kind::Ad && has_no_repeats(node) {
            node.children.reverse();
        }
    });
}

fn parenthesise(tree: &mut Node) {
    tree.visit_mut(&mut |node| {
        if !matches!(node.kind, Kind::Program | Kind::Ad | Kind::Group) {
            node.children =
                std::mem::take(&mut node.children).into_iter().map(Node::group).collect();
        }
    });
}

/// What is compared of an answer to either request. `None` if it has no value.
fn comparable(op: Op, outcome: &Outcome) -> Option<Outcome> {
    let value = match op {
        Op::SameOptimised => {
            let Value::Ad(mut parts) = outcome.value()? else { return None };
            parts
                .retain(|(name, _)| matches!(&name[..], b"leftMatchesRight" | b"rightMatchesLeft"));
            Value::Ad(parts)
        }
        Op::SameRenamed => with_old_names(outcome.value()?),
        Op::SameFlattened => without_nested_values(outcome.value()?, 0),
        _ => return matches!(outcome, Outcome::Value(_)).then(|| outcome.clone()),
    };
    Some(Outcome::Value(canon::encode(&value)))
}

fn with_old_names(value: Value) -> Value {
    match value {
        Value::List(items) => Value::List(items.into_iter().map(with_old_names).collect()),
        Value::Ad(attributes) => {
            let old = |(name, value): (Vec<u8>, _)| {
                (name.strip_suffix(SUFFIX).unwrap_or(&name).to_vec(), with_old_names(value))
            };
            let mut attributes: Vec<_> = attributes.into_iter().map(old).collect();
            attributes.sort_by(|(first, _), (second, _)| first.cmp(second));
            Value::Ad(attributes)
        }
        scalar => scalar,
    }
}

/// The encoding evaluates a nested ad cut off from its parent, whose values flattening rightly uses.
fn without_nested_values(value: Value, ads_around: usize) -> Value {
    match value {
        _ if ads_around > 1 => Value::Undefined,
        Value::List(items) => Value::List(
            items.into_iter().map(|item| without_nested_values(item, ads_around)).collect(),
        ),
        Value::Ad(attributes) => Value::Ad(
            attributes
                .into_iter()
                .map(|(name, value)| (name, without_nested_values(value, ads_around + 1)))
                .collect(),
        ),
        scalar => scalar,
    }
}
