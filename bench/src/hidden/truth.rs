//! Whether a change alters a program's answer. The engines before and after it are asked directly,
//! so no ledger, pattern or verdict of a run has a say.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use anyhow::Result;
use classad_diff::internals::{Engine, Outcome, Pair, Program, Request, Spec, Tolerance};

const BATCH: usize = 128;
/// For each `ORDINARY_BYTES` of a program. It is over twice what a run allows at first.
const SHORT_DEADLINE: Duration = Duration::from_millis(10);
const ORDINARY_BYTES: usize = 1024;
/// A timeout counts only if the program also outlasts this many times the short deadline.
const PATIENCE: u32 = 20;
/// A change that shows one time and not the next is no answer to hold a run to.
const REPEATS: usize = 3;

pub enum Truth {
    Changed(Program),
    Unchanged,
    /// Time ran out, as it does where most programs hang.
    Undecided,
}

fn short_deadline(program: &Program) -> Duration {
    SHORT_DEADLINE * (1 + program.text.len() / ORDINARY_BYTES) as u32
}

fn outcomes<'p>(
    engine: &mut dyn Engine,
    programs: impl Iterator<Item = &'p Program>,
) -> Result<Vec<Outcome>> {
    let request = |program| Request { deadline: short_deadline(program), ..Request::new(program) };
    let answers = engine.ask(&programs.map(request).collect::<Vec<_>>())?;
    Ok(answers.into_iter().map(|answer| answer.outcome).collect())
}

#[derive(Clone, Copy)]
enum Asking {
    Briefly,
    Patiently,
    /// With poisoned memory.
    Carefully,
}

struct Seen {
    outcomes: [Outcome; 2],
    differs: bool,
}

impl Seen {
    fn has_the_kinds_of(&self, other: &Seen) -> bool {
        self.outcomes.iter().map(discriminant).eq(other.outcomes.iter().map(discriminant))
    }
}

/// An engine before and after a change.
pub struct Change {
    /// These two sift many programs by the bytes of their answers.
    before: Box<dyn Engine>,
    after: Box<dyn Engine>,
    /// This reads printed text back, and leaves out what depends on `random`.
    across: Pair,
    /// The engine before the change, against itself.
    control: Pair,
    tolerance: Tolerance,
}

impl Change {
    /// Fails if one of the two does not load.
    pub fn start(before: &Spec, after: &Spec, tolerance: Tolerance) -> Result<Change> {
        let (after, before) = (after.start()?, before.start()?);
        let across = Pair::new([before.fresh()?, after.fresh()?]);
        let control = Pair::new([before.fresh()?, before.fresh()?]);
        Ok(Change { before, after, across, control, tolerance })
    }

    pub fn alters(&mut self, program: &Program) -> Result<bool> {
        let (short, tolerance) = (short_deadline(program), self.tolerance);
        let see = |pair: &mut Pair, asking| {
            let alone = std::slice::from_ref(program);
            let results = match asking {
                Asking::Briefly => pair.observe(alone, short)?.remove(0),
                Asking::Patiently => pair.observe(alone, short * PATIENCE)?.remove(0),
                Asking::Carefully => pair.observe_carefully(program, short * PATIENCE)?,
            };
            let differs = pair.judge(program, &results, tolerance).class().is_some();
            let outcomes = results.answers.each_ref().map(|answer| answer.outcome.clone());
            anyhow::Ok(Seen { outcomes, differs })
        };
        let first = see(&mut self.across, Asking::Briefly)?;
        // A stack overflow is a crash one time and a timeout the next.
        let is_failure = |outcome: &_| matches!(outcome, Outcome::Crashed | Outcome::Timeout);
        if !first.differs || first.outcomes.iter().all(is_failure) {
            return Ok(false);
        }
        let control = see(&mut self.control, Asking::Carefully)?;
        // An engine that breaks a relation differs even from itself, and steadily so.
        let was_so_before = match program.settings.op.is_relation() {
            true => control.outcomes == first.outcomes,
            false => control.differs,
        };
        if was_so_before || control.outcomes.contains(&Outcome::Unstable) {
            return Ok(false);
        }
        for _ in 1..REPEATS {
            let again = see(&mut self.across, Asking::Patiently)?;
            // Then the short deadline decided, and it may do so either way in a run.
            let is_near_deadline = first.outcomes.contains(&Outcome::Timeout)
                && !again.has_the_kinds_of(&first)
                && !is_failure(&again.outcomes[1]);
            if !again.differs || is_near_deadline || again.outcomes.iter().all(is_failure) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first of these programs that it alters. `earlier` keeps what the engine before the change
    /// has answered, for a search of the same programs after another change to it.
    pub fn first_altered(
        &mut self,
        programs: &[Program],
        earlier: &mut Vec<Outcome>,
        cap: Duration,
    ) -> Result<Truth> {
        self.search(programs, earlier, cap, |_| Ok(true))
    }

    fn search(
        &mut self,
        programs: &[Program],
        earlier: &mut Vec<Outcome>,
        cap: Duration,
        mut counts: impl FnMut(&Program) -> Result<bool>,
    ) -> Result<Truth> {
        let start = Instant::now();
        for (number, batch) in programs.chunks(BATCH).enumerate() {
            if earlier.len() <= number * BATCH {
                earlier.extend(outcomes(self.before.as_mut(), batch.iter())?);
            }
            // An adapter cannot be given a deadline, and would take a second for each endless program.
            let asked: Vec<_> = (batch.iter().zip(&earlier[number * BATCH..]))
                .filter(|(_, before)| **before != Outcome::Timeout || !self.after.is_adapter())
                .collect();
            let later = outcomes(self.after.as_mut(), asked.iter().map(|(program, _)| *program))?;
            for ((program, before), after) in asked.into_iter().zip(later) {
                if *before != after && self.alters(program)? && counts(program)? {
                    return Ok(Truth::Changed(program.clone()));
                }
                if start.elapsed() > cap {
                    return Ok(Truth::Undecided);
                }
            }
        }
        Ok(Truth::Unchanged)
    }

    pub fn shortest_altered(&mut self, programs: Vec<Program>, cap: Duration) -> Result<Truth> {
        self.shortest_altered_that(programs, cap, |_| Ok(true))
    }

    pub fn shortest_altered_that(
        &mut self,
        mut programs: Vec<Program>,
        cap: Duration,
        counts: impl FnMut(&Program) -> Result<bool>,
    ) -> Result<Truth> {
        programs.sort_by_key(|program| program.text.len());
        self.search(&programs, &mut Vec::new(), cap, counts)
    }
}

/// A program with its settings, on one line.
pub fn shown(program: &Program) -> String {
    let text = String::from_utf8_lossy(&program.to_bytes()).into_owned();
    let plain = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use classad_diff::internals::Settings;

    use super::*;

    #[test]
    fn only_a_steady_answer_that_differs_is_altered() {
        // It answers `[a = 3]` to everything.
        let adapter = r#"read -r _
            echo '{"protocol":1,"name":"three","version":"1","operations":["evaluate"]}'
            id=0
            while read -r _; do
                id=$((id + 1))
                echo "{\"id\":$id,\"outcome\":\"value\",\"value\":\"QzEsMSxhSTM7\"}"
            done"#;
        let three = Spec::Command(adapter.into());
        let mut change = Change::start(&Spec::RUST, &three, Tolerance::Exact).unwrap();
        let programs = ["[a = 1 + 1 + 0]", "[a=3]", "[a=random(2)]", "[a = 1000 + 1000 + 1]"]
            .map(|text| Program::new(&Settings::default(), text));
        let mut search = |programs: &[Program]| {
            change.shortest_altered(programs.into(), Duration::from_secs(60)).unwrap()
        };
        assert!(matches!(search(&programs), Truth::Changed(found) if found == programs[0]));
        assert!(matches!(search(&programs[1..3]), Truth::Unchanged));
    }
}
