//! Triage's questions. One with poisoned memory takes fifty times as long as a plain one.

use std::time::Duration;

use anyhow::Result;

use super::{Class, Seen, Triage};
use crate::canon::Tolerance;
use crate::engines::{DEADLINE, Outcome};
use crate::program::Program;

const REDUCING_DEADLINE: Duration = Duration::from_millis(4);
/// Locating comes back to the same few programs.
const RECENT: usize = 8;

impl Triage {
    pub fn observe(&mut self, program: &Program) -> Result<Seen> {
        if self.is_tired() {
            return Ok(Seen::nothing());
        }
        let deadline = self.deadline;
        if let Some((.., seen)) =
            self.recent.iter().find(|(asked, with, _)| asked == program && *with == deadline)
        {
            return Ok(seen.clone());
        }
        if self.steady && self.pair.can_poison() {
            let seen = self.pair.observe_zeroed(program, deadline)?;
            if self.pair.judge(program, &seen, Tolerance::Exact).class().is_none() {
                return Ok(seen);
            }
        }
        let seen = self.pair.observe_carefully(program, deadline)?;
        self.effort += effort(&seen, deadline);
        self.recent.truncate(RECENT - 1);
        self.recent.push_front((program.clone(), deadline, seen.clone()));
        Ok(seen)
    }

    /// A reducer asks again and again, so it does without poison where that cannot matter, and
    /// waits only a moment for a timeout.
    pub(super) fn observe_for(&mut self, program: &Program, class: Class) -> Result<Seen> {
        match class {
            Class::Timeout if self.deadline != DEADLINE => {
                self.observe_hastily(program, REDUCING_DEADLINE)
            }
            Class::Acceptance => self.observe_hastily(program, self.deadline),
            _ => self.observe(program),
        }
    }

    fn observe_hastily(&mut self, program: &Program, deadline: Duration) -> Result<Seen> {
        if self.is_tired() {
            return Ok(Seen::nothing());
        }
        let seen = self.pair.observe(std::slice::from_ref(program), deadline)?.remove(0);
        self.effort += effort(&seen, deadline);
        Ok(seen)
    }

    /// A hasty `class_of`. It may take a slow program for an endless one, and a read of freed
    /// memory for a crash.
    pub(super) fn has_class(&mut self, program: &Program, class: Class) -> Result<bool> {
        let seen = match class {
            Class::Crash => self.observe_hastily(program, self.deadline)?,
            _ => self.observe_for(program, class)?,
        };
        Ok(self.pair.judge(program, &seen, Tolerance::Exact).class() == Some(class))
    }

    pub(super) fn class_of(&mut self, program: &Program) -> Result<Option<Class>> {
        let seen = self.observe(program)?;
        Ok(self.pair.judge(program, &seen, Tolerance::Exact).class())
    }
}

fn effort(seen: &Seen, deadline: Duration) -> Duration {
    const POISONED_QUESTION: Duration = Duration::from_millis(1);
    const FORK: Duration = Duration::from_millis(10);

    POISONED_QUESTION
        + FORK * seen.has_death().into()
        + deadline * seen.has(&Outcome::Timeout).into()
}
