//! Rations the triage of programs that kill an engine, which costs a thousand times what an
//! ordinary program does. A wrong value is always triaged.
//!
//! The ration is counted in programs tried and not by the clock, so a run can be repeated.

use std::time::Duration;

use anyhow::Result;

use super::{News, Recorder};
use crate::engines::Outcome;
use crate::program::Program;
use crate::triage::{Seen, Triage};

/// The deadline of a first try: a hundred times what a program takes. Triage asks again.
pub const HOT_DEADLINE: Duration = Duration::from_millis(4);

/// The kinds of death, each with its own account.
#[derive(Clone, Copy)]
enum Account {
    /// An endless or overflowing cycle.
    Runaway,
    /// Any other death of a libclassad worker.
    Worker,
    /// A death of an adapter, whose programs are slower to begin with.
    Adapter,
}

/// Each is the number of programs that take fifty times as long as one such triage.
const PRICES: [u64; 3] = [400_000, 30_000, 1_000];
/// How many of each a run can afford at once, and so at its start.
const SAVINGS: [u64; 3] = [3, 20, 20];

/// For each account, what has been spent and not yet earned back.
#[derive(Default)]
pub struct Credit([u64; 3]);

fn account(seen: &Seen) -> Option<Account> {
    let died = seen
        .answers
        .iter()
        .find(|answer| answer.death.is_some() && answer.outcome != Outcome::Panicked);
    Some(match (&died?.outcome, died?.death.as_ref()?.phase) {
        (Outcome::Timeout, _) => Account::Runaway,
        (Outcome::Crashed, None) => Account::Adapter,
        _ => Account::Worker,
    })
}

impl Credit {
    pub fn earn(&mut self, programs: u64) {
        self.0 = self.0.map(|debt| debt.saturating_sub(programs));
    }

    fn affords(&self, account: Option<Account>) -> bool {
        account
            .map(|account| account as usize)
            .is_none_or(|at| self.0[at] + PRICES[at] <= PRICES[at] * SAVINGS[at])
    }

    /// As `Recorder::investigate`; also `None` if the program was passed over.
    pub fn investigate(
        &mut self,
        recorder: &Recorder,
        triage: &mut Triage,
        program: &Program,
        seen: &Seen,
    ) -> Result<Option<Vec<News>>> {
        // A wrong value may have come from freed memory, which only a careful look shows.
        let charged = match account(seen) {
            None => account(&triage.observe(program)?),
            known => known,
        };
        if !self.affords(charged) {
            return Ok(None);
        }
        let news = recorder.investigate(triage, program)?;
        // News is free, so an empty ledger fills as fast as it can.
        if let Some(account) = charged.filter(|_| news.as_ref().is_none_or(Vec::is_empty)) {
            self.0[account as usize] += PRICES[account as usize];
        }
        Ok(news)
    }
}
