//! From "these two answers differ" to "this bug, in one line".
//!
//! Everything here works by asking about other programs, so it serves any two engines.

mod asking;
mod confirm;
mod isolate;
mod lens;
mod locate;
mod markup;
mod pair;
mod precedence;
mod printing;
mod probe;
pub mod reduce;
mod sign;
mod signature;
mod spelling;
#[cfg(test)]
pub mod tests;
mod through;
mod volatile;

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;

pub use confirm::Confirmed;
pub use pair::{Pair, Seen, Verdict};
#[cfg(feature = "internals")]
pub use probe::Prober;
pub use signature::{Class, Key, Phase, RULES, Signature, Variant};

use crate::canon::Tolerance;
use crate::engines::{DEADLINE, Outcome};
use crate::program::{Form, Op, Program, Settings};
use crate::syntax::Node;

/// The deadline while fuzzing and locating, where a program takes microseconds. A timeout
/// becomes a finding only after it has also outlasted the full deadline.
pub const SHORT_DEADLINE: Duration = Duration::from_millis(50);

/// Deadlines that locating or reducing one program may take. A cycle makes every question slow.
const PATIENCE: u32 = 100;
/// Differences sought behind one another in one program.
const MOST_FINDINGS: usize = 24;

/// One located difference.
#[derive(Clone, Debug)]
pub struct Finding {
    pub key: Key,
    /// A program that shows this difference first.
    pub program: Program,
    /// The smallest expression that differs, and what each side makes of it.
    pub expression: Vec<u8>,
    pub outcomes: [Outcome; 2],
    /// Whether it changes an answer of the program it was found in. One in a branch that
    /// was not taken does not.
    pub causal: bool,
    minimal: bool,
}

impl Finding {
    fn new(key: Key, program: Program, expression: Vec<u8>, outcomes: [Outcome; 2]) -> Finding {
        Finding { key, program, expression, outcomes, causal: true, minimal: false }
    }

    /// Whether more time might name it otherwise. A slow stack overflow passes for a timeout.
    pub fn met_deadline(&self) -> bool {
        self.key.signature.class == Class::Timeout || self.outcomes.contains(&Outcome::Timeout)
    }
}

/// A finding, and the program with that part made harmless.
struct Located {
    finding: Finding,
    rest: Option<Program>,
}

pub struct Triage {
    pub pair: Pair,
    /// About how long its questions have taken. It is reckoned and not timed, so it is repeatable.
    pub effort: Duration,
    deadline: Duration,
    /// When the present piece of work is given up.
    tired_at: Option<Instant>,
    /// The program at hand survived poison, so its parts need poison only where they differ.
    steady: bool,
    /// The latest careful answers, each with its deadline.
    recent: VecDeque<(Program, Duration, Seen)>,
    /// Small probes recur from program to program.
    agreeing: HashSet<Program>,
    /// For each operator, how many others it groups differently with.
    suspicion: HashMap<precedence::Operator, usize>,
    /// For each printer and kind of spelling, whether each side keeps its value.
    keeps: HashMap<(Op, printing::Care), [bool; 2]>,
}

impl Triage {
    pub fn new(pair: Pair) -> Triage {
        Triage {
            pair,
            effort: Duration::ZERO,
            deadline: SHORT_DEADLINE,
            tired_at: None,
            steady: false,
            recent: VecDeque::new(),
            agreeing: HashSet::new(),
            suspicion: HashMap::new(),
            keeps: HashMap::new(),
        }
    }

    /// Every difference in a program, each with the ones before it neutralised. Those that
    /// change its answer come first.
    pub fn explain(&mut self, program: &Program, tolerance: Tolerance) -> Result<Vec<Finding>> {
        self.with_patience(|triage| triage.look_behind(program, tolerance))
    }

    /// Once the time is up, every question is answered as unsupported, so the work unwinds.
    fn with_patience<T>(&mut self, work: impl FnOnce(&mut Triage) -> T) -> T {
        self.tired_at = Some(Instant::now() + self.deadline * PATIENCE);
        let result = work(self);
        (self.tired_at, self.steady) = (None, false);
        result
    }

    fn is_tired(&self) -> bool {
        self.tired_at.is_some_and(|time| Instant::now() > time)
    }

    fn look_behind(&mut self, program: &Program, tolerance: Tolerance) -> Result<Vec<Finding>> {
        let (mut findings, mut current) = (Vec::<Finding>::new(), program.clone());
        let mut seen = self.observe(&current)?;
        self.steady = !seen.has_death();
        for _ in 0..MOST_FINDINGS {
            let Verdict::Differ(class) = self.pair.judge(&current, &seen, tolerance) else { break };
            let Some(Located { mut finding, rest }) = self.locate(&current, &seen, class)? else {
                break;
            };
            // What was located in a hurry may be wrongly named.
            if self.is_tired() {
                break;
            }
            let Some(rest) = rest.filter(|rest| *rest != current) else {
                findings.push(finding);
                break;
            };
            let behind = self.observe(&rest)?;
            finding.causal = !self.pair.same_answers(&current, &seen, &behind, tolerance);
            // Locating is exact. Rounding that changes nothing is not what was asked about.
            if finding.causal || pair::classify(&finding.outcomes, tolerance).is_some() {
                findings.push(finding);
            }
            (current, seen) = (rest, behind);
        }
        findings.sort_by_key(|finding| !finding.causal);
        Ok(findings)
    }

    /// As `explain`, for a program that may be merely slow.
    pub fn explain_patiently(
        &mut self,
        program: &Program,
        tolerance: Tolerance,
    ) -> Result<Vec<Finding>> {
        let findings = self.explain(program, tolerance)?;
        let mut trusted = !findings.is_empty();
        for finding in findings.iter().filter(|finding| finding.met_deadline()) {
            trusted &= self.outlasts_deadline(&finding.program)?;
        }
        if trusted {
            Ok(findings)
        } else {
            self.patiently(|triage| triage.explain_or_admit(program, tolerance))
        }
    }

    /// A difference is reported even when there was no time to locate it.
    fn explain_or_admit(
        &mut self,
        program: &Program,
        tolerance: Tolerance,
    ) -> Result<Vec<Finding>> {
        let started = Instant::now();
        let findings = self.explain(program, tolerance)?;
        let gave_up = findings.is_empty() && started.elapsed() > self.deadline * PATIENCE;
        let Some(class) = gave_up.then(|| self.class_of(program)).transpose()?.flatten() else {
            return Ok(findings);
        };
        let (outcomes, name) = (
            self.observe(program)?.outcomes(),
            format!("unlocated:{}", crate::text::short_hash(&program.text)),
        );
        let key = Key::new(
            class,
            Phase::of(program.settings.op),
            name,
            vec!["unknown".into()],
            &outcomes,
        );
        let finding = Finding::new(key, program.clone(), program.text.clone(), outcomes);
        Ok(vec![Finding { minimal: true, ..finding }])
    }

    fn outlasts_deadline(&mut self, program: &Program) -> Result<bool> {
        Ok(self.patiently(|triage| triage.class_of(program))? == Some(Class::Timeout))
    }

    fn patiently<T>(&mut self, work: impl FnOnce(&mut Triage) -> T) -> T {
        let usual = std::mem::replace(&mut self.deadline, DEADLINE);
        let result = work(self);
        self.deadline = usual;
        result
    }

    /// The first difference in a program.
    pub fn first(&mut self, program: &Program) -> Result<Option<Finding>> {
        let seen = self.observe(program)?;
        let Verdict::Differ(class) = self.pair.judge(program, &seen, Tolerance::Exact) else {
            return Ok(None);
        };
        Ok(self.locate(program, &seen, class)?.map(|located| located.finding))
    }

    /// Whether a program shows this very difference first.
    pub fn shows(&mut self, program: &Program, key: &Key) -> Result<bool> {
        Ok(self.first(program)?.is_some_and(|finding| finding.key == *key) && !self.is_tired())
    }

    /// The smallest program that shows the same difference.
    pub fn reduce(&mut self, finding: &Finding) -> Result<Program> {
        let reduced = self.with_patience(|triage| triage.shrink(finding))?;
        let only_slow =
            finding.key.signature.class == Class::Timeout && !self.outlasts_deadline(&reduced)?;
        Ok(if only_slow { finding.program.clone() } else { reduced })
    }

    /// The difference that matters most in a program that may be merely slow, and its reproducer.
    pub fn reduce_first(
        &mut self,
        program: &Program,
        tolerance: Tolerance,
    ) -> Result<Option<(Key, Program)>> {
        // Reducing comes before any long wait, so that an endless program is waited for once.
        if let Some(finding) = self.explain(program, tolerance)?.into_iter().next() {
            let reduced = self.with_patience(|triage| triage.shrink(&finding))?;
            if !finding.met_deadline() || self.outlasts_deadline(&reduced)? {
                return Ok(Some((finding.key, reduced)));
            }
        }
        let findings = self.patiently(|triage| triage.explain_or_admit(program, tolerance))?;
        findings.first().map(|finding| Ok((finding.key.clone(), self.reduce(finding)?))).transpose()
    }

    fn shrink(&mut self, finding: &Finding) -> Result<Program> {
        // Malformed text is signed without asking anything, which saves waiting twice.
        let (class, malformed) = (finding.key.signature.class, markup::malformed(&finding.program));
        let mut keeps = |candidate: &Program| match malformed.is_some() && class == Class::Timeout {
            true => {
                Ok(markup::malformed(candidate) == malformed && self.has_class(candidate, class)?)
            }
            false => self.shows(candidate, &finding.key),
        };
        // Text that was located by reducing it is as small as it gets.
        if finding.minimal {
            reduce::settings(finding.program.clone(), &mut keeps)
        } else {
            reduce::program(&finding.program, &mut keeps)
        }
    }
}

fn written(tree: &Node, settings: &Settings) -> Program {
    Program::new(&settings.with(settings.op, Form::New), tree.print())
}
