//! Tells a difference between two engines from an answer that varies by itself in both.
//!
//! A library that reads past a buffer crashes in one process and not in the next, and poison does not
//! always show that. A review meets such a program thousands of times, so two or three tries would not do.

use anyhow::Result;

use crate::checks::{Comparison, Mode, Pair};
use crate::generate;
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome, Program};

/// One side must differ from the other this often, while the other never varies. If both were the same
/// engine, that would happen by chance less than once in a thousand programs whose answers vary.
const ENOUGH: usize = 10;
const MOST_TRIES: usize = 30;
/// A hang takes a second to see, and does not come by chance.
const ENOUGH_HANGS: usize = 2;

pub enum Steadiness {
    Repeated,
    /// The side that has to be steady is not.
    Varies,
    TooRare,
}

/// Asks new processes again and again. `found` is the difference, and `steady` the side that must not vary.
pub fn test(
    pair: &Pair,
    program: &Program,
    found: &Comparison,
    steady: usize,
    tolerance: Tolerance,
) -> Result<Steadiness> {
    let (check, first) = (found.results.check, &found.results.answers[steady].outcome);
    let late = found.results.answers.iter().position(|own| own.outcome == Outcome::Timeout);
    let is_hang = late.is_some();
    let (mut missing, mut random) =
        (if is_hang { ENOUGH_HANGS } else { ENOUGH }, fastrand::Rng::with_seed(0));
    for tried in 0..MOST_TRIES {
        let mut fresh = pair.fresh()?;
        // What bad memory holds also depends on the programs that came before.
        let evaluating = program.settings.with(Op::Evaluate, program.settings.form);
        let earlier = generate::program_without(
            &mut random,
            &evaluating,
            pair.without,
            generate::Size::Small,
        );
        if tried > 0 && !is_hang {
            fresh.observe(&[earlier], Mode::QUICK.deadline)?;
        }
        let mut ask =
            |mode| anyhow::Ok(fresh.compare(&[program], check, mode, tolerance)?.remove(0));
        // A program that takes both sides about the whole deadline times out in either by chance.
        if let Some(late) = late
            && ask(Mode::PLAIN)?.results.answers[1 - late].outcome == Outcome::Timeout
        {
            return Ok(Steadiness::Varies);
        }
        let again = ask(Mode::FULL)?;
        let own = &again.results.answers[steady].outcome;
        if !pair.are_alike(program, [first, own], tolerance) {
            return Ok(Steadiness::Varies);
        }
        missing -= usize::from(again.differs());
        if missing == 0 {
            return Ok(Steadiness::Repeated);
        }
        if missing >= MOST_TRIES - tried {
            break;
        }
    }
    Ok(Steadiness::TooRare)
}
