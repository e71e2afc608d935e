//! Finds a side whose answers depend on earlier requests, or on chance.
//!
//! Such a difference does not repeat in a new process, so it never becomes an item. One alone says
//! nothing, since a fault that both sides have strikes either by chance. Many on one side do.

use anyhow::Result;

use super::inspector::Inspected;
use crate::campaign::step::{Event, Reason};
use crate::checks::{Check, Mode, Pair};
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::text::{counted, pasteable};
use crate::verdict::{BASE, HEAD};

/// The head must stray this often, and [`ODDS`] times more for each time that the base does. If both
/// were the same engine, that would happen by chance in about one review in 700 that has many strays.
const ENOUGH: usize = 10;
const ODDS: usize = 4;

/// For each side, the programs to which it alone gave another answer than a new process does.
#[derive(Default)]
pub struct Strays([Vec<Program>; 2]);

impl Strays {
    pub fn look_at(&mut self, each: &Inspected, pair: &Pair, tolerance: Tolerance) -> Result<()> {
        let Inspected { program, event, outcomes: Some(first), .. } = each else { return Ok(()) };
        let was_dropped = matches!(event, Event::Unrepeated | Event::Skipped(Reason::Chance));
        // Whether a program meets its deadline depends on what else the machine does.
        if !was_dropped
            || first.contains(&Outcome::Timeout)
            || pair.are_alike(program, first.each_ref(), tolerance)
        {
            return Ok(());
        }
        let again = pair.fresh()?.compare(&[program], Check::Answers, Mode::FULL, tolerance)?;
        let again = again[0].results.outcomes();
        let has_strayed =
            |side: &usize| !pair.are_alike(program, [&first[*side], &again[*side]], tolerance);
        if let [side] = [BASE, HEAD].into_iter().filter(has_strayed).collect::<Vec<_>>()[..] {
            self.0[side].push(program.clone());
        }
        Ok(())
    }

    pub fn is_head_unsteady(&self) -> bool {
        self.0[HEAD].len() >= ENOUGH + ODDS * self.0[BASE].len()
    }

    /// Why the review is no pass, if the head is unsteady.
    pub fn shortfall(&self) -> Option<String> {
        let smallest = self.0[HEAD].iter().min_by_key(|program| program.text.len())?;
        self.is_head_unsteady().then(|| format!(
            "the head's answers depend on earlier requests, or on chance: a new process answers otherwise to {}, such as {}",
            counted(self.0[HEAD].len(), "program"),
            pasteable(&smallest.to_bytes())
        ))
    }
}
