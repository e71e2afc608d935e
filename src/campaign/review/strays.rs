//! Finds a side whose answers depend on earlier requests, or on chance.
//!
//! Such a difference does not repeat in a new process, so it never becomes an item. A fault that both
//! sides have strikes either by chance, so the head's strays are weighed against the base's.

use std::time::Duration;

use anyhow::Result;

use super::inspector::Inspected;
use crate::campaign::step::{Event, Reason};
use crate::checks::{Check, Mode, Pair, SHORT_DEADLINE};
use crate::engines::DEADLINE;
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::text::{counted, pasteable};
use crate::verdict::{BASE, HEAD};

/// The review ends once the head has strayed this often, and [`ODDS`] times more for each time that the
/// base has. If both were the same engine, that would happen in about one review in 700 with many strays.
const ENOUGH: usize = 10;
const ODDS: usize = 4;
/// While the base has not strayed, it gets this many new processes in which to vary on a program too.
const TRIES: usize = 10;

#[derive(Default)]
pub struct Strays {
    /// For each side, the programs to which it alone gave another answer than a new process does.
    programs: [Vec<Program>; 2],
    /// Whether first answers get the full deadline, which a busy machine does not make a side miss.
    is_patient: bool,
    /// A side has missed the short deadline on a program that a new process answers at once. That may
    /// have been a hang, or only a busy machine.
    pub has_stalled: bool,
}

impl Strays {
    pub fn new(is_patient: bool) -> Strays {
        Strays { is_patient, ..Strays::default() }
    }

    pub fn deadline(&self) -> Duration {
        if self.is_patient { DEADLINE } else { SHORT_DEADLINE }
    }

    pub fn look_at(&mut self, each: &Inspected, pair: &Pair, tolerance: Tolerance) -> Result<()> {
        let Inspected { program, event, outcomes: Some(first), .. } = each else { return Ok(()) };
        let was_late = first.contains(&Outcome::Timeout);
        let was_dropped = matches!(event, Event::Unrepeated | Event::Skipped(Reason::Chance))
            || was_late && *event == Event::Agreed;
        if !was_dropped || pair.are_alike(program, first.each_ref(), tolerance) {
            return Ok(());
        }
        let ask_anew = |mode| {
            let found = pair.fresh()?.compare(&[program], Check::Answers, mode, tolerance)?;
            anyhow::Ok(found[0].results.outcomes())
        };
        if was_late {
            let is_slow = ask_anew(Mode::QUICK)?.contains(&Outcome::Timeout);
            self.has_stalled |= !is_slow && !self.is_patient;
            if is_slow || !self.is_patient {
                return Ok(());
            }
        }
        let mut has_strayed = [false; 2];
        for _ in 0..if self.programs[BASE].is_empty() { TRIES } else { 1 } {
            let again = ask_anew(Mode::FULL)?;
            for side in [BASE, HEAD] {
                has_strayed[side] |=
                    !pair.are_alike(program, [&first[side], &again[side]], tolerance);
            }
            if has_strayed[BASE] {
                break;
            }
        }
        match has_strayed {
            [true, false] => self.programs[BASE].push(program.clone()),
            [false, true] => self.programs[HEAD].push(program.clone()),
            _ => {}
        }
        Ok(())
    }

    /// Whether more programs could no longer clear the head.
    pub fn is_head_unsteady(&self) -> bool {
        self.programs[HEAD].len() >= ENOUGH + ODDS * self.programs[BASE].len()
    }

    /// Why the review is no pass. A single stray is enough, unless the base has some too.
    pub fn shortfall(&self) -> Option<String> {
        let [base, head] = &self.programs;
        let smallest = head.iter().min_by_key(|program| program.text.len())?;
        (base.is_empty() || self.is_head_unsteady()).then(|| format!(
            "the head's answers depend on earlier requests, or on chance: a new process answers otherwise to {}, such as {}",
            counted(head.len(), "program"),
            pasteable(&smallest.to_bytes())
        ))
    }
}
