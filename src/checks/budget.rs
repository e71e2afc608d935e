//! Samples work that costs as much as hundreds of ordinary programs.
//!
//! A budget is earned in programs tried and not by the clock, so a run can be repeated.

use std::time::Duration;

use crate::engines::DEADLINE;
use crate::model::Program;

/// About what an ordinary program takes.
pub const PROGRAM_COST: Duration = Duration::from_micros(30);

#[derive(Clone, Debug)]
pub struct Budget {
    /// The share of a run's time that the work may take.
    percent: u32,
    /// What may be spent before it is earned, and so at the start of a run.
    advance: Duration,
    debt: Duration,
}

impl Budget {
    pub const fn new(percent: u32, advance: Duration) -> Budget {
        Budget { percent, advance, debt: Duration::ZERO }
    }

    pub fn earn(&mut self, programs: usize) {
        self.debt = self.debt.saturating_sub(PROGRAM_COST * programs as u32 * self.percent / 100);
    }

    pub fn is_used_up(&self) -> bool {
        self.debt > self.advance
    }

    pub fn spend(&mut self, cost: Duration) {
        self.debt += cost;
    }
}

/// A short deadline, with time added for reading a long program.
pub fn deadline_for(program: &Program, short: Duration) -> Duration {
    const TIME_PER_KILOBYTE: Duration = Duration::from_millis(1);
    (short + TIME_PER_KILOBYTE * (program.text.len() / 1024) as u32).min(DEADLINE.max(short))
}
