//! The first difference of a user's input, reduced.

use anyhow::Result;

use super::Reason;
use super::explain::is_chance;
use crate::checks::{Agreement, Check, Mode};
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
        match reduce_one(triage, program, Check::Answers, show_private)? {
            Reduction::Agreement => {}
            // The whole of a file of ads need not be a program that an engine can take.
            Reduction::NotCompared(_) if index > 0 && index + 1 == programs.len() => {}
            why @ Reduction::NotCompared(_) => result = why,
            found => return Ok(found),
        }
    }
    for program in programs.iter().filter(|program| Some(program.settings.now) == present) {
        let settings = Settings { now: FUZZING_NOW, ..program.settings.clone() };
        let found = reduce_one(
            triage,
            &Program::new(&settings, &*program.text),
            Check::Answers,
            show_private,
        )?;
        if matches!(found, Reduction::Found(_) | Reduction::Private(_)) {
            return Ok(found);
        }
    }
    for check in triage.checks().filter(|check| *check != Check::Answers) {
        for program in programs {
            let found = reduce_one(triage, program, check, show_private)?;
            if matches!(found, Reduction::Found(_) | Reduction::Private(_)) {
                return Ok(found);
            }
        }
    }
    Ok(result)
}

/// Triage remembers an adapter's answers, so it takes fresh engines to see one that was a fluke.
fn first_cause(triage: &mut Triage, program: &Program, check: Check) -> Result<Option<Cause>> {
    let Some(first) = triage.explain(program, check.into())?.into_iter().next() else {
        return Ok(None);
    };
    let (mut fresh, reduced) = (triage.pair.fresh()?, &first.cause.program);
    let is_repeated = fresh.compare(&[reduced], check, Mode::FULL, triage.tolerance)?[0].differs();
    Ok(is_repeated.then_some(first.cause))
}

fn reduce_one(
    triage: &mut Triage,
    program: &Program,
    check: Check,
    show_private: bool,
) -> Result<Reduction> {
    triage.pair.require(&program.settings)?;
    let (found, _) = triage.compare_in_full(program, check.into())?;
    if !found.differs() {
        return Ok(match Reason::of(&found.results, found.agreement) {
            None if found.agreement == Agreement::Skipped => {
                Reduction::NotCompared(Reason::Chance.to_string())
            }
            None | Some(Reason::Rejected) => Reduction::Agreement,
            Some(reason) => Reduction::NotCompared(reason.to_string()),
        });
    }
    let shown = if show_private { program.clone() } else { without_secrets(program.clone()) };
    if let Some(first) = first_cause(triage, &shown, check)? {
        return Ok(Reduction::Found(first));
    }
    if shown != *program
        && let Some(first) = first_cause(triage, program, check)?
    {
        return Ok(Reduction::Private(first));
    }
    Ok(Reduction::NotCompared(match is_chance(triage, program, check)? {
        true => Reason::Chance.to_string(),
        false => "the engines differed, and then did not when they were asked again".into(),
    }))
}
