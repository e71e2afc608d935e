//! Says whose fault a difference is, where one engine contradicts itself or a standard.

use anyhow::Result;

use crate::checks::Class;
use crate::model::{Op, Program};
use crate::syntax::Pattern;
use crate::triage::Tester;

/// `respelled` means the same as the program, and has not got the pattern.
pub fn at_fault(
    tester: &mut Tester<'_>,
    program: &Program,
    pattern: &Pattern,
    respelled: Option<&Program>,
) -> Result<Option<usize>> {
    let (found, settings) = (tester.compare(program)?, &program.settings);
    let Some(symptom) = &found.symptom else { return Ok(None) };
    if symptom.class.is_failure() {
        return Ok(symptom.failed_side());
    }
    if found.results.is_corrected {
        return Ok(tester.pair.engines.iter().position(|engine| engine.is_adapter()));
    }
    let wrong = match (&found.results.printed, respelled) {
        _ if symptom.class == Class::Relation => return Ok(None),
        _ if settings.cache => tester.changes(program, &program.uncached())?,
        // A sound printer may add parentheses, which `unparse` then shows.
        (Some(_), _)
            if matches!(pattern, Pattern::Grouping(_)) && symptom.outcomes == ["string"; 2] =>
        {
            return Ok(None);
        }
        (Some(texts), _) => {
            let unprinted =
                Program::new(&settings.with(Op::Evaluate, settings.form), &*program.text);
            let mut loses = |text| anyhow::Ok(tester.changes(&unprinted, text)?.contains(&true));
            [loses(&texts[0])?, loses(&texts[1])?]
        }
        _ if pattern.is_malformed() => return Ok(symptom.rejecting_side().map(|side| 1 - side)),
        // An ad's value has its names as they are spelled, so a sound engine's answer changes too.
        _ if symptom.outcomes.iter().any(|outcome| outcome == "missing")
            && matches!(pattern, Pattern::Spelling(_)) =>
        {
            return Ok(None);
        }
        (None, Some(respelled)) => tester.changes(program, respelled)?,
        (None, None) => return Ok(None),
    };
    Ok((wrong[0] != wrong[1]).then_some(usize::from(wrong[1])))
}
