//! Replays a new finding in fresh engines, so that nothing asked earlier is to blame, and
//! gathers what a bug report needs.

use anyhow::Result;

use super::{Class, Finding, Key, Pair, Seen, Triage};
use crate::canon::Tolerance;
use crate::engines::{Answer, DEADLINE, Outcome};
use crate::program::Program;

/// Frames kept as evidence: enough for a recursion to show.
const FRAMES: usize = 8;
/// Askings to see whether an answer varies.
const REPEATS: usize = 3;

/// A finding that is real, reduced and ready to record.
#[derive(Clone, Debug)]
pub struct Confirmed {
    pub key: Key,
    pub program: Program,
    pub outcomes: [Outcome; 2],
    /// How a side died, and where.
    pub evidence: Vec<String>,
}

impl Triage {
    /// `None` if fresh engines, given the full deadline, do not show the difference.
    pub fn confirm(&mut self, finding: &Finding) -> Result<Option<Confirmed>> {
        let mut fresh = self.pair.fresh()?;
        let seen = fresh.observe_carefully(&finding.program, DEADLINE)?;
        let class = fresh.judge(&finding.program, &seen, Tolerance::Exact).class();
        let timed_out = |class| class == Some(Class::Timeout);
        if class.is_none() || timed_out(class) != timed_out(Some(finding.key.signature.class)) {
            return self.varying(&mut fresh, finding, &seen);
        }
        let reduced = Finding { program: self.reduce(finding)?, ..finding.clone() };
        let seen = fresh.observe_carefully(&reduced.program, self.deadline)?;
        let varying = self.varying(&mut fresh, &reduced, &seen)?;
        Ok(varying.or_else(|| Some(confirmed(&fresh, reduced.key, reduced.program, &seen))))
    }

    /// What the engines say today of a reproducer that is kept as it is.
    pub fn witness(&mut self, key: Key, program: Program) -> Result<Confirmed> {
        let seen = self.observe(&program)?;
        Ok(confirmed(&self.pair, key, program, &seen))
    }

    /// The finding as `unstable`, if a side's answer changes from one asking to the next.
    fn varying(
        &mut self,
        fresh: &mut Pair,
        finding: &Finding,
        first: &Seen,
    ) -> Result<Option<Confirmed>> {
        if matches!(finding.key.signature.class, Class::Timeout | Class::Unstable)
            || first.has(&Outcome::Timeout)
        {
            return Ok(None);
        }
        for turn in 0..REPEATS {
            // Garbage that holds an address changes only from one process to another.
            let asked = if turn == 0 { &mut self.pair } else { &mut *fresh };
            let mut again = asked.observe_carefully(&finding.program, DEADLINE)?;
            if fresh.same_answers(&finding.program, first, &again, Tolerance::Exact) {
                continue;
            }
            for (now, before) in again.answers.iter_mut().zip(&first.answers) {
                if now.outcome != before.outcome {
                    let cause = format!(
                        "answered {}, then {}",
                        before.outcome.describe(),
                        now.outcome.describe()
                    );
                    *now = Answer::died(Outcome::Unstable, cause);
                }
            }
            let Key { signature, variant } = finding.key.clone();
            let key = Key::new(
                Class::Unstable,
                signature.phase,
                signature.construct,
                variant.operands,
                &again.outcomes(),
            );
            return Ok(Some(confirmed(fresh, key, finding.program.clone(), &again)));
        }
        Ok(None)
    }
}

fn confirmed(pair: &Pair, key: Key, program: Program, seen: &Seen) -> Confirmed {
    let mut evidence = Vec::new();
    for (engine, answer) in pair.engines.iter().zip(&seen.answers) {
        if let Some(death) = &answer.death {
            evidence.push(format!("{}: {}", engine.identity().label(), death.cause));
            evidence.extend(
                engine
                    .describe_stack(&death.stack)
                    .into_iter()
                    .take(FRAMES)
                    .map(|frame| format!("  {frame}")),
            );
        }
    }
    Confirmed { key, program, outcomes: seen.outcomes(), evidence }
}
