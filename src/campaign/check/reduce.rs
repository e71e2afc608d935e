//! The first difference of a user's input, reduced.

use anyhow::Result;

use super::Reason;
use super::explain::is_chance;
use crate::compare::{Mode, Tester, Verdict};
use crate::model::{FUZZING_NOW, Program, Settings};
use crate::syntax::without_secrets;
use crate::triage::{Cause, Triage};

pub enum Reduction {
    Found(Cause),
    /// It shows only with a private attribute's real value, so its program may hold a part of that.
    Private(Cause),
    Agreement,
    /// Why some of the input says nothing about the engines.
    NotCompared(String),
}

/// `programs` are the input's ads and then its whole text. Those with the clock `present` are also
/// tried with the clock used for fuzzing.
pub fn reduce(
    triage: &mut Triage,
    programs: &[Program],
    present: Option<i64>,
    show_private: bool,
) -> Result<Reduction> {
    let mut result = Reduction::Agreement;
    for (index, program) in programs.iter().enumerate() {
        match reduce_one(triage, program, show_private)? {
            Reduction::Agreement => {}
            // The whole of a file of ads need not be a program that an engine can take.
            Reduction::NotCompared(_) if index > 0 && index + 1 == programs.len() => {}
            why @ Reduction::NotCompared(_) => result = why,
            found => return Ok(found),
        }
    }
    for program in programs.iter().filter(|program| Some(program.settings.now) == present) {
        let settings = Settings { now: FUZZING_NOW, ..program.settings.clone() };
        let found = reduce_one(triage, &Program::new(&settings, &*program.text), show_private)?;
        if matches!(found, Reduction::Found(_) | Reduction::Private(_)) {
            return Ok(found);
        }
    }
    for program in programs.iter().take(if triage.pair.can_poison() { usize::MAX } else { 0 }) {
        let found = triage.on_leaks(true, |triage| reduce_one(triage, program, show_private))?;
        if matches!(found, Reduction::Found(_) | Reduction::Private(_)) {
            return Ok(found);
        }
    }
    Ok(result)
}

/// Triage remembers an adapter's answers, so it takes fresh engines to see one that was a fluke.
fn first_cause(triage: &mut Triage, program: &Program) -> Result<Option<Cause>> {
    let Some(first) = triage.explain(program)?.into_iter().next() else { return Ok(None) };
    let mut fresh = triage.pair.fresh()?;
    let is_repeated =
        Tester::new(&mut fresh, Mode::FULL, triage.tolerance).differs(&first.cause.program)?;
    Ok(is_repeated.then_some(first.cause))
}

fn reduce_one(triage: &mut Triage, program: &Program, show_private: bool) -> Result<Reduction> {
    triage.pair.require(&program.settings)?;
    let (found, _) = triage.compare_in_full(program)?;
    if !found.differs() {
        return Ok(match Reason::of(&found.results, found.verdict) {
            None if found.verdict == Verdict::Skipped => {
                Reduction::NotCompared(Reason::Chance.to_string())
            }
            None | Some(Reason::Rejected) => Reduction::Agreement,
            Some(reason) => Reduction::NotCompared(reason.to_string()),
        });
    }
    let shown = if show_private { program.clone() } else { without_secrets(program.clone()) };
    if let Some(first) = first_cause(triage, &shown)? {
        return Ok(Reduction::Found(first));
    }
    if shown != *program
        && let Some(first) = first_cause(triage, program)?
    {
        return Ok(Reduction::Private(first));
    }
    Ok(Reduction::NotCompared(match is_chance(triage, program)? {
        true => Reason::Chance.to_string(),
        false => "the engines differed, and then did not when they were asked again".into(),
    }))
}
