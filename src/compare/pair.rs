//! Two engines, asked the same thing, and whether they agree.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Results;
use super::budget::PROGRAM_COST;
use super::verdict::{Class, Verdict, judge};
use super::volatile::Volatile;
use crate::engines::{Answer, Engine, Identity, Memory, Request, Spec, stop};
use crate::generate::FeatureSet;
use crate::model::canon::{self, Difference, Tolerance};
use crate::model::{Op, Outcome, Phase, Program, Settings};

const POISONED_COST: Duration = Duration::from_millis(1);
/// Poisoning slows an ordinary evaluation by no more than this.
const POISON_ALLOWANCE: Duration = Duration::from_millis(100);

/// A request that looks for leaks is made three times, and takes a few stacks.
const TRACKED_COST: Duration = Duration::from_micros(150);
const TRACKED_RUNS: u32 = 4;

/// A longer program costs in proportion.
const ORDINARY_BYTES: usize = 1024;

/// The cause of an answer that poisoning changes.
pub const UNINITIALISED: &str = "the answer depends on uninitialised memory";

/// Only small programs come up again.
const LONGEST_REMEMBERED: usize = 100;
const MOST_REMEMBERED: usize = 1 << 15;

pub struct Pair {
    pub engines: [Box<dyn Engine>; 2],
    /// About how long its requests have taken. It is reckoned and not timed, so it is repeatable.
    pub effort: Duration,
    /// What each adapter has answered to small programs, if `remember_answers` was called.
    remembered: Option<[HashMap<Program, Answer>; 2]>,
    /// From then on, every request fails with [`OutOfTime`].
    pub end: Option<Instant>,
    /// What fuzzing leaves out. A probe of triage that used it would bring in another difference.
    pub without: FeatureSet,
    /// While this is set, a leak is the only difference. A leak would otherwise hide the answer
    /// that comes with it, or that answer the leak.
    pub seeks_leaks: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("out of time")]
pub struct OutOfTime;

impl Pair {
    pub fn new(engines: [Box<dyn Engine>; 2]) -> Pair {
        Pair {
            engines,
            effort: Duration::ZERO,
            remembered: None,
            end: None,
            without: FeatureSet::default(),
            seeks_leaks: false,
        }
    }

    pub fn start(left: &Spec, right: &Spec) -> Result<Pair> {
        Ok(Pair::new([left.start()?, right.start()?]))
    }

    pub fn fresh(&self) -> Result<Pair> {
        let engines = [self.engines[0].fresh()?, self.engines[1].fresh()?];
        Ok(Pair { without: self.without, seeks_leaks: self.seeks_leaks, ..Pair::new(engines) })
    }

    /// The features that either engine says that it lacks.
    pub fn declared_missing(&self) -> FeatureSet {
        let words = self.engines.iter().flat_map(|engine| &engine.abilities().without);
        words.filter_map(|word| word.parse().ok()).collect()
    }

    pub fn leave_out(&mut self, features: FeatureSet) {
        self.without = (self.without | features).with_dependents();
    }

    /// One triage after another asks about the same small programs, and an adapter may be slow.
    pub fn remember_answers(&mut self) {
        self.remembered.get_or_insert_default();
    }

    pub fn has_adapter(&self) -> bool {
        self.engines.iter().any(|engine| engine.is_adapter())
    }

    pub fn identities(&self) -> [Identity; 2] {
        self.engines.each_ref().map(|engine| engine.identity())
    }

    pub fn labels(&self) -> [String; 2] {
        self.identities().map(|identity| identity.label())
    }

    pub fn allows(&self, settings: &Settings) -> bool {
        self.engines.iter().all(|engine| can_answer(engine.as_ref(), settings))
    }

    /// Whether its settings are on offer, and it uses nothing that is left out.
    pub fn takes(&self, program: &Program) -> bool {
        self.allows(&program.settings) && !self.without.is_in(program)
    }

    pub fn require(&self, settings: &Settings) -> Result<()> {
        for engine in &self.engines {
            let (label, asked) = (engine.identity().label(), settings.header());
            ensure!(
                can_answer(engine.as_ref(), settings),
                "{label} does not offer{}",
                asked[3..].trim_end()
            );
        }
        Ok(())
    }

    pub fn can_poison(&self) -> bool {
        self.engines.iter().any(|engine| engine.can_poison())
    }

    pub fn is_sanitized(&self) -> bool {
        self.engines.iter().any(|engine| engine.is_sanitized())
    }

    pub fn clock_is_set(&self) -> bool {
        self.engines.iter().all(|engine| engine.abilities().clock)
    }

    pub fn volatile(&self, program: &Program) -> Volatile {
        Volatile::of(program, self.clock_is_set())
    }

    /// Asks about many programs at once, with the engines as their users run them.
    pub fn observe(&mut self, programs: &[Program], deadline: Duration) -> Result<Vec<Results>> {
        let request = |program| Request { deadline, ..Request::new(program) };
        self.ask(&programs.iter().map(request).collect::<Vec<_>>())
    }

    pub fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Results>> {
        let answers = [self.ask_side(0, requests)?, self.ask_side(1, requests)?];
        self.join(requests, answers)
    }

    pub fn ask_side<'r>(&mut self, side: usize, requests: &[Request<'r>]) -> Result<Vec<Answer>> {
        stop::check()?;
        ensure!(self.end.is_none_or(|end| Instant::now() < end), OutOfTime);
        let engine = &mut self.engines[side];
        let track = |request: &Request<'r>| Request {
            memory: Memory::Tracked,
            deadline: request.deadline * TRACKED_RUNS,
            ..*request
        };
        let tracked: Option<Vec<_>> =
            (self.seeks_leaks && engine.can_poison()).then(|| requests.iter().map(track).collect());
        let requests = tracked.as_deref().unwrap_or(requests);
        let answers = match self.remembered.as_mut().filter(|_| engine.is_adapter()) {
            Some(both) => {
                let each = requests
                    .iter()
                    .map(|request| recall_or_ask(engine.as_mut(), &mut both[side], request));
                each.collect::<Result<_>>()?
            }
            None => engine.ask(requests)?,
        };
        for (request, answer) in requests.iter().zip(&answers) {
            let cost = match request.memory {
                Memory::Poisoned | Memory::Recorded => POISONED_COST,
                Memory::Tracked => TRACKED_COST,
                _ => PROGRAM_COST / 2,
            };
            let weight = 1 + (request.program.text.len() / ORDINARY_BYTES) as u32;
            self.effort += weight * cost;
            self.effort += engine.cost_of_failure(answer, request.deadline);
        }
        Ok(answers)
    }

    /// Does some work with each engine, both at once.
    pub fn on_both<T: Send>(
        &mut self,
        work: impl Fn(usize, &mut dyn Engine) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let [left, right] = &mut self.engines;
        let (left, right) = std::thread::scope(|scope| {
            let left = scope.spawn(|| work(0, left.as_mut()));
            let right = work(1, right.as_mut());
            (left.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), right)
        });
        Ok([left?, right?])
    }

    /// Puts together what each side has answered to these requests.
    pub fn join(
        &mut self,
        requests: &[Request<'_>],
        answers: [Vec<Answer>; 2],
    ) -> Result<Vec<Results>> {
        self.read_back(requests, answers, Pair::ask_side)
    }

    /// Asks so that a use of freed or uninitialised memory shows as an unstable answer.
    pub fn observe_carefully(&mut self, program: &Program, deadline: Duration) -> Result<Results> {
        let request = [Request { deadline, ..Request::new(program) }];
        let answers = [self.ask_carefully(0, &request)?, self.ask_carefully(1, &request)?];
        Ok(self.read_back(&request, answers, Pair::ask_carefully)?.remove(0))
    }

    fn ask_carefully(&mut self, side: usize, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        if !self.engines[side].can_poison() || self.seeks_leaks {
            return self.ask_side(side, requests);
        }
        let ask = |request: &Request<'_>| {
            let with =
                |memory, more| [Request { deadline: request.deadline + more, memory, ..*request }];
            let zeroed = self.ask_side(side, &with(Memory::Zeroed, Duration::ZERO))?.remove(0);
            if zeroed.outcome == Outcome::Timeout {
                return Ok(zeroed);
            }
            let poisoned =
                self.ask_side(side, &with(Memory::Poisoned, POISON_ALLOWANCE))?.remove(0);
            // Then it is the poison that is slow.
            if poisoned.outcome == Outcome::Timeout {
                return Ok(zeroed);
            }
            let (program, both) = (request.program, [&zeroed.outcome, &poisoned.outcome]);
            let steady = poisoned.crash.is_some()
                || program.settings.op.printed_form().is_some()
                || self.are_alike(program, both, Tolerance::Exact);
            Ok(if steady { poisoned } else { Answer::crashed(Outcome::Unstable, UNINITIALISED) })
        };
        requests.iter().map(ask).collect()
    }

    pub fn judge(&self, program: &Program, results: &Results, tolerance: Tolerance) -> Verdict {
        match results.answers.each_ref().map(|answer| &answer.outcome) {
            [left @ Outcome::Value(_), right] if left == right => Verdict::Agree,
            outcomes => match judge(program, outcomes, tolerance, self.clock_is_set()) {
                Verdict::Differ(class) if self.seeks_leaks && class != Class::Leak => {
                    Verdict::Skipped
                }
                Verdict::Differ(Class::Leak) if self.stops_before_leak(results) => Verdict::Skipped,
                Verdict::Differ(_) if results.are_related => Verdict::Differ(Class::Relation),
                verdict => verdict,
            },
        }
    }

    /// Whether the side that does not leak might, if it got as far as the other.
    fn stops_before_leak(&self, results: &Results) -> bool {
        let was_parsed =
            |answer: &Answer| answer.crash.iter().any(|crash| crash.phase != Some(Phase::Parse));
        self.engines.iter().all(|engine| engine.can_poison())
            && results.answers.iter().any(was_parsed)
            && !results.answers.iter().any(|answer| matches!(answer.outcome, Outcome::Value(_)))
    }

    /// Where two values differ, leaving out what is not compared by value.
    pub fn differences(
        &self,
        program: &Program,
        results: &Results,
        tolerance: Tolerance,
    ) -> Vec<Difference> {
        let values = results.answers.each_ref().map(|answer| answer.outcome.value());
        let [Some(left), Some(right)] = values else { return Vec::new() };
        let (mut differences, volatile) =
            (canon::differences(&left, &right, tolerance), self.volatile(program));
        differences.retain(|difference| !volatile.suppresses(difference));
        differences
    }

    pub fn are_alike(&self, program: &Program, both: [&Outcome; 2], tolerance: Tolerance) -> bool {
        both[0] == both[1] || judge(program, both, tolerance, self.clock_is_set()).class().is_none()
    }
}

fn recall_or_ask(
    engine: &mut dyn Engine,
    remembered: &mut HashMap<Program, Answer>,
    request: &Request<'_>,
) -> Result<Answer> {
    if let Some(answer) = remembered.get(request.program) {
        return Ok(answer.clone());
    }
    let answer = engine.ask(std::slice::from_ref(request))?.remove(0);
    let size = if let Outcome::Value(bytes) = &answer.outcome { bytes.len() } else { 0 };
    // A timeout depends on the deadline.
    if request.program.text.len().max(size) <= LONGEST_REMEMBERED
        && answer.outcome != Outcome::Timeout
    {
        if remembered.len() >= MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(request.program.clone(), answer.clone());
    }
    Ok(answer)
}

/// A print is compared by reading it back, so that has to be on offer too.
fn can_answer(engine: &dyn Engine, settings: &Settings) -> bool {
    let reads = |form| engine.abilities().allow(&settings.with(Op::Evaluate, form));
    let offers = |op| engine.abilities().allow(&settings.with(op, settings.form));
    offers(settings.op.asked())
        && offers(settings.op.asked_second())
        && settings.op.printed_form().is_none_or(reads)
}
