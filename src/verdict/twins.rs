//! Confirms that where our engine and a release differ, the release is the one at fault.
//!
//! Most wrong answers are confirmed by a *twin*: a program that means the same and avoids the fault.
//! If the release itself gives our answer for the twin, it has contradicted itself.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::{malformed, respelling};
use crate::checks::{Class, Comparison, judge, relation};
use crate::model::canon::{self, Tolerance, Value};
use crate::model::script::{self, Verb};
use crate::model::{Op, Outcome, Program, Settings};

/// Compares our engine, on the left, with the release.
pub type Ask<'a> = &'a mut dyn FnMut(&Program) -> Result<Comparison>;

/// `None` if the program has no such twin.
type Twin = fn(&Program) -> Option<Program>;

/// Each is made from the one before, since several faults may meet in one program.
const TWINS: [Twin; 6] = [
    without_the_cache,
    by_the_usual_evaluator,
    respelling::plainly,
    without_moves,
    without_shortcuts_in_patterns,
    malformed::without_recovery_in_eval,
];

fn without_the_cache(program: &Program) -> Option<Program> {
    Some(program.uncached())
}

fn by_the_usual_evaluator(program: &Program) -> Option<Program> {
    let settings = program.settings.with(Op::Evaluate, program.settings.form);
    (program.settings.op == Op::EvaluateSignificant)
        .then(|| Program::new(&settings, &*program.text))
}

/// Some versions of PCRE2 wrongly rule a subject out by what a leading look-ahead asks of it. This
/// option turns off all such shortcuts, and changes no match.
fn without_shortcuts_in_patterns(program: &Program) -> Option<Program> {
    let text = program.text.replace(r#""(?="#, r#""(*NO_START_OPT)(?="#);
    Some(Program::new(&program.settings, text))
}

const STEPS_OF_A_MOVE: usize = 4;

/// A script that copies an ad and empties the original, where it moved one.
fn without_moves(program: &Program) -> Option<Program> {
    let calls = script::calls(&program.text).filter(|_| program.settings.op == Op::Edit)?;
    calls.iter().find(|(verb, _)| *verb == Verb::Move)?;
    let written = |verb: Verb, arguments: &[&[u8]]| {
        [<&str>::from(verb).as_bytes(), b"(", &arguments.join(&b','), b");"].concat()
    };
    let steps = calls.iter().flat_map(|(verb, arguments)| match (verb, &arguments[..]) {
        (Verb::Move, &[to, from]) => vec![
            written(Verb::CleanAll, &[to]),
            written(Verb::Copy, arguments),
            written(Verb::Clear, &[from]),
            written(Verb::CleanAll, &[from]),
        ],
        _ => vec![written(*verb, arguments)],
    });
    Some(Program::new(&program.settings, steps.flatten().collect::<Vec<_>>()))
}

/// `found` must differ.
pub fn confirm(program: &Program, found: &Comparison, ask: Ask<'_>) -> Result<bool> {
    let [ours, theirs] = found.results.answers.each_ref().map(|answer| &answer.outcome);
    Ok(match (ours, theirs) {
        (Outcome::Panicked, _) => false,
        // Both give the same answers, so ours is not in question.
        _ if found.class() == Some(Class::Relation) => true,
        (
            _,
            Outcome::Crashed
            | Outcome::Timeout
            | Outcome::Unstable
            | Outcome::Leaked
            | Outcome::Inconsistent(_),
        ) => true,
        _ if program.settings.op.is_relation() => by_each_request(program, ask)?,
        (Outcome::Rejected, _) if found.results.printed.is_none() => {
            malformed::confirm(program, ask)?
        }
        _ => by_a_twin(program, found, ask)? || by_the_original(program, found, ask)?,
    })
}

fn by_a_twin(program: &Program, found: &Comparison, ask: Ask<'_>) -> Result<bool> {
    let Some(twin) = TWINS.iter().find_map(|twin| twin(program).filter(|twin| twin != program))
    else {
        return Ok(false);
    };
    let again = ask(&twin)?;
    // A print's answer is what somebody's text reads back as, and no answer of ours alone.
    let is_printed = program.settings.op.printed_form().is_some();
    let both = [found, &again].map(|each| &each.results.answers[0].outcome);
    let we_answer_alike =
        is_printed || are_alike(program, both[0], &as_answer_to(program, both[1]));
    Ok(we_answer_alike && is_settled(&twin, &again, ask)?)
}

/// The engines differ on one of a relation's two requests.
fn by_each_request(program: &Program, ask: Ask<'_>) -> Result<bool> {
    let Settings { op, form, .. } = program.settings;
    let first = Program::new(&program.settings.with(op.asked(), form), &*program.text);
    let mut has_fault = false;
    for request in [first].into_iter().chain(relation::changed(program)) {
        let found = ask(&request)?;
        if !is_settled(&request, &found, ask)? {
            return Ok(false);
        }
        has_fault |= found.differs();
    }
    Ok(has_fault)
}

/// Whether the release gives our answer, or is confirmed to be at fault once more.
fn is_settled(program: &Program, found: &Comparison, ask: Ask<'_>) -> Result<bool> {
    match found.differs() {
        true => confirm(program, found, ask),
        false => Ok(!found.results.has(&Outcome::Unsupported)),
    }
}

/// The twin of a text that was printed and read back is the ad that was printed. Our text must read
/// back as that ad, and the engines must read the ad and both texts alike. All that is then left to
/// differ is the release's text.
fn by_the_original(program: &Program, found: &Comparison, ask: Ask<'_>) -> Result<bool> {
    let Some([our_text, their_text]) = found.results.printed.as_deref() else { return Ok(false) };
    let settings = &program.settings;
    let original = Program::new(&settings.with(Op::Evaluate, settings.form), &*program.text);
    let mut ours = Vec::new();
    for text in [&original, our_text, their_text] {
        let read = ask(text)?;
        if !is_settled(text, &read, ask)? {
            return Ok(false);
        }
        ours.push(read.results.answers[0].outcome.clone());
    }
    // A sound printer may add parentheses, which functions such as `unparse` then show.
    let parenthesised = settings.with(Op::SameParenthesised, settings.form);
    if are_alike(&Program::new(&parenthesised, original.text), &ours[0], &ours[1]) {
        return Ok(true);
    }
    // Where summer time is not one hour, a time may read back as another in both engines. If the
    // release prints each of our times alike, all that is left in question is the same in any zone.
    let times = times_in(our_text);
    let twin = Program::new(&Settings { tz: "UTC".into(), ..settings.clone() }, &*program.text);
    Ok(twin != *program
        && !times.is_empty()
        && times.is_subset(&times_in(their_text))
        && is_settled(&twin, &ask(&twin)?, ask)?)
}

/// The times in a printed text, such as `2000-01-01T00:00:00+11:00`.
fn times_in(text: &Program) -> BTreeSet<&[u8]> {
    let words = text.text.split(|byte| !matches!(byte, b'0'..=b'9' | b'T' | b':' | b'+' | b'-'));
    words.filter(|word| word.contains(&b'T') && word.contains(&b':')).collect()
}

/// A twin's answer in the shape of the program's own.
fn as_answer_to(program: &Program, outcome: &Outcome) -> Outcome {
    match outcome.value() {
        // The steps that stand for a move have one result between them.
        Some(Value::Ad(mut parts)) if without_moves(program).is_some() => {
            let calls = script::calls(&program.text).unwrap_or_default();
            let steps = |(verb, _): &script::Call<'_>| {
                if *verb == Verb::Move { STEPS_OF_A_MOVE } else { 1 }
            };
            let mut positions = calls.iter().flat_map(|call| 0..steps(call));
            if let Some((_, Value::List(results))) = parts.first_mut() {
                results.retain(|_| positions.next().is_none_or(|position| position == 0));
            }
            Outcome::Value(canon::encode(&Value::Ad(parts)))
        }
        // It has undefined where `evaluate` has a list or an ad.
        Some(Value::Ad(mut attributes)) if program.settings.op == Op::EvaluateSignificant => {
            for (_, value) in &mut attributes {
                if matches!(value, Value::List(_) | Value::Ad(_)) {
                    *value = Value::Undefined;
                }
            }
            Outcome::Value(canon::encode(&Value::Ad(attributes)))
        }
        _ => outcome.clone(),
    }
}

fn are_alike(program: &Program, first: &Outcome, second: &Outcome) -> bool {
    judge(program, [first, second], Tolerance::Exact, true).class().is_none()
}
