//! Differences that take a long chain or a deep nest. They are reduced by bisecting the count, which
//! takes a dozen requests where cutting one term at a time would take thousands.

use anyhow::Result;

use super::reduce;
use crate::checks::{Class, Comparison};
use crate::model::{Form, Op, Outcome, Program};
use crate::repetition::{LONG, Repetition, Run, replaced, runs};
use crate::syntax::{markup, meaning};
use crate::triage::Tester;

/// What is left of a run that does not matter. Two keep what happens between neighbours.
const FEW: usize = 2;
/// A program with more runs is a user's data, and is cut down in the usual way.
const MOST_RUNS: usize = 8;

fn count_of(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.count).min().unwrap_or(0)
}

/// Takes as many pieces out of each run, so that brackets stay balanced, and leaves `count` in the
/// shortest.
fn with_count(program: &Program, runs: &[Run], count: usize) -> Program {
    let (text, least) = (&program.text, count_of(runs));
    Program::new(
        &program.settings,
        replaced(text, runs, |run| run.piece(text).repeat(run.count - least + count)),
    )
}

/// Whether it is well formed, but for its length. With `FEW`, a run that was cut already would balance it.
fn is_sound(program: &Program) -> bool {
    let all = runs(&program.text);
    let short = with_count(program, &all, (FEW + 1).min(count_of(&all)));
    match program.settings.form {
        Form::Json | Form::Xml => markup::is_valid(&short),
        Form::New | Form::Long => meaning(&short).is_some(),
    }
}

/// The program without the length that its difference does not need.
pub fn shortened(tester: &mut Tester<'_>, program: &Program) -> Result<Program> {
    let (goal, mut best) = (tester.compare(program)?, program.clone());
    'shorter: while let all = runs(&best.text)
        && all.len() <= MOST_RUNS
    {
        let pairs =
            (0..all.len()).flat_map(|second| (0..second).map(move |first| vec![first, second]));
        for chosen in (0..all.len()).map(|one| vec![one]).chain(pairs) {
            let chosen: Vec<_> = chosen.into_iter().map(|index| all[index].clone()).collect();
            for count in [FEW, LONG - 1] {
                let candidate = with_count(&best, &chosen, count);
                // Taking brackets from one side only could lead to a fault on malformed text.
                if (is_sound(&candidate) || !is_sound(&best))
                    && tester.compare(&candidate)?.is_like(&goal)
                {
                    best = candidate;
                    continue 'shorter;
                }
            }
        }
        break;
    }
    Ok(best)
}

/// The pattern of a program whose difference goes with its length.
pub fn pattern(tester: &mut Tester<'_>, program: &Program) -> Result<Option<Repetition>> {
    let all = runs(&program.text);
    // A run of letters or digits is one long token, and no chain.
    let is_one_token = |run: &Run| run.piece(&program.text).iter().all(u8::is_ascii_alphanumeric);
    if all.len() > MOST_RUNS || all.iter().all(is_one_token) {
        return Ok(None);
    }
    let short = tester.compare(&with_count(program, &all, FEW))?;
    let matters =
        !short.is_like(&*tester.compare(program)?) && !short.results.has(&Outcome::Rejected);
    Ok(matters.then(|| Repetition { is_nest: all.len() > 1, count: count_of(&all) }))
}

/// For a program that has such a pattern.
pub fn reduced(tester: &mut Tester<'_>, program: &Program) -> Result<Program> {
    let goal = tester.compare(program)?;
    let mut keeps = |candidate: &Program| Ok(tester.compare(candidate)?.is_like(&goal));
    let mut best = reduce::settings(program.clone(), &mut keeps)?;
    let evaluating =
        Program::new(&best.settings.with(Op::Evaluate, best.settings.form), best.ads().0);
    if keeps(&evaluating)? {
        best = evaluating;
    }
    let best = least_count(best, &goal, &mut keeps)?;
    around_the_runs(&best, &mut keeps)
}

fn least_count(
    program: Program,
    goal: &Comparison,
    keeps: reduce::Keeps<'_, Program>,
) -> Result<Program> {
    let all = runs(&program.text);
    let (mut passing, mut failing) = (LONG - 1, count_of(&all));
    // The shortest chain that overflows a stack would not do so every time.
    let is_exact = !goal.class().is_some_and(Class::is_failure);
    while failing - passing > if is_exact { 1 } else { failing / 8 } {
        let middle = passing.midpoint(failing);
        *(if keeps(&with_count(&program, &all, middle))? { &mut failing } else { &mut passing }) =
            middle;
    }
    let with_margin = if is_exact { failing } else { failing + failing / 4 };
    let candidate = with_count(&program, &all, with_margin);
    Ok(if keeps(&candidate)? { candidate } else { program })
}

/// Reduces the rest of the text, in which one control byte stands for each run.
fn around_the_runs(program: &Program, keeps: reduce::Keeps<'_, Program>) -> Result<Program> {
    let (text, all) = (&program.text, runs(&program.text));
    let mut markers = 1..;
    let outline = replaced(text, &all, |_| Vec::from_iter(markers.next()));
    let expand = |outline: &Program| {
        let part =
            |byte: &u8| match usize::from(*byte).checked_sub(1).and_then(|index| all.get(index)) {
                Some(run) => text[run.range()].to_vec(),
                None => vec![*byte],
            };
        Program::new(&outline.settings, outline.text.iter().flat_map(part).collect::<Vec<_>>())
    };
    let outline = Program::new(&program.settings, outline);
    if expand(&outline) != *program {
        return Ok(program.clone());
    }
    // A parser that overflows never sees the rest, but the reproducer should be sound.
    let stays_sound = |outline: &Program| {
        let candidate = expand(outline);
        let kept = runs(&candidate.text);
        kept.len() == all.len() && meaning(&with_count(&candidate, &kept, FEW)).is_some()
    };
    Ok(expand(&reduce::text(&outline, &mut |outline| {
        Ok(stays_sound(outline) && keeps(&expand(outline))?)
    })?))
}
