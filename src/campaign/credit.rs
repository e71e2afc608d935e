//! Rations what costs a thousand times as much as an ordinary program.
//!
//! The ration is counted in programs tried and not by the clock, so a run can be repeated.

use std::time::Duration;

use strum::EnumCount;

/// About what an ordinary program takes.
const PROGRAM: Duration = Duration::from_micros(30);
/// Each account may take one part in this many of a run's time.
const SHARE: u32 = 100;

/// Each has a ration of its own, so that the common does not crowd out the rare.
#[derive(Clone, Copy, EnumCount)]
pub enum Account {
    /// Asking about a program that will probably run away.
    Dear,
    /// Triage of a death with a symptom that the run has not met.
    Novel,
    /// Triage of a timeout.
    Timeout,
    /// Triage of a crash in a cycle.
    Overflow,
    /// Triage of any other crash, or of an answer from bad memory.
    Fault,
}

impl Account {
    /// What a run may spend ahead of its earnings, and so at its start.
    fn savings(self) -> Duration {
        Duration::from_millis(match self {
            Account::Novel => 300,
            Account::Dear | Account::Fault => 100,
            Account::Timeout | Account::Overflow => 0,
        })
    }
}

/// For each account, what has been spent and not yet earned back.
#[derive(Default)]
pub struct Credit([Duration; Account::COUNT]);

impl Credit {
    pub fn earn(&mut self, programs: usize) {
        let earned = PROGRAM * programs as u32 / SHARE;
        self.0 = self.0.map(|debt| debt.saturating_sub(earned));
    }

    pub fn affords(&self, account: Account) -> bool {
        self.0[account as usize] <= account.savings()
    }

    pub fn spend(&mut self, account: Account, cost: Duration) {
        self.0[account as usize] += cost;
    }

    pub fn forgive(&mut self, account: Account) {
        self.0[account as usize] = Duration::ZERO;
    }
}
