//! Two engines, asked the same thing, and whether they agree.

use std::time::Duration;

use anyhow::{Result, ensure};
use classad::Release;
use hashlink::LruCache;

use super::budget::PROGRAM_COST;
use super::differential::{Agreement, Class, judge};
use super::volatile::Volatile;
use super::{Check, Results, accessors, flattened, leak, poison, relation, round_trip};
use crate::engines::{Answer, Engine, Identity, Memory, Request, Rust, Spec, stop};
use crate::generate::FeatureSet;
use crate::model::canon::{self, Difference, Tolerance};
use crate::model::{Op, Outcome, Program, Settings};

const POISONED_COST: Duration = Duration::from_millis(1);
/// A request that looks for leaks is made several times, and takes a few stacks.
const TRACKED_COST: Duration = Duration::from_micros(150);

/// A longer program costs in proportion.
const ORDINARY_BYTES: usize = 1024;

/// Only small programs come up again.
const LONGEST_REMEMBERED: usize = 100;
const MOST_REMEMBERED: usize = 1 << 15;

pub struct Pair {
    pub engines: [Box<dyn Engine>; 2],
    /// About how long its requests have taken. It is reckoned and not timed, so it is repeatable.
    pub effort: Duration,
    /// What each adapter has answered to small programs, if `remember_answers` was called.
    remembered: Option<[LruCache<Program, Answer>; 2]>,
    /// What fuzzing leaves out. A probe of triage that used it would bring in another difference.
    pub without: FeatureSet,
    /// Whether it is a difference that only the left side answers `unsupported`. In a review, that is
    /// where the head has new code.
    pub compares_new_support: bool,
}

/// Puts some requests to one side.
pub(super) type AskSide<'a> = &'a dyn Fn(&mut Pair, usize, &[Request<'_>]) -> Result<Vec<Answer>>;

impl Pair {
    pub fn new(engines: [Box<dyn Engine>; 2]) -> Pair {
        let (effort, remembered, without, compares_new_support) = Default::default();
        Pair { engines, effort, remembered, without, compares_new_support }
    }

    pub fn start(left: &Spec, right: &Spec) -> Result<Pair> {
        Ok(Pair::new([left.start()?, right.start()?]))
    }

    /// This engine on the right, and on the left ours, with the answers of its release.
    pub fn with_ours(right: &Spec) -> Result<Pair> {
        let right = right.start()?;
        Ok(Pair::new([Box::new(Rust::of(right.identity().language())), right]))
    }

    /// With no `left`, as `with_ours`.
    pub fn named(left: Option<&Spec>, right: &Spec) -> Result<Pair> {
        left.map_or_else(|| Pair::with_ours(right), |left| Pair::start(left, right))
    }

    /// The release whose answers the engines should give. Of two, it is one that is not the default.
    pub fn language(&self) -> Release {
        let mut both = self.identities().map(|engine| engine.language()).into_iter();
        both.find(|release| *release != Release::DEFAULT).unwrap_or_default()
    }

    pub fn fresh(&self) -> Result<Pair> {
        let engines = [self.engines[0].fresh()?, self.engines[1].fresh()?];
        let Pair { without, compares_new_support, .. } = *self;
        Ok(Pair { without, compares_new_support, ..Pair::new(engines) })
    }

    /// The features that either engine says that it lacks.
    pub fn declared_missing(&self) -> FeatureSet {
        self.engines.iter().map(|engine| engine.abilities().missing_features()).collect()
    }

    pub fn leave_out(&mut self, features: FeatureSet) {
        self.without = (self.without | features).with_dependents();
    }

    /// One triage after another asks about the same small programs, and an adapter may be slow.
    pub fn remember_answers(&mut self) {
        self.remembered.get_or_insert_with(|| [(); 2].map(|()| LruCache::new(MOST_REMEMBERED)));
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
            let (label, asked) = (engine.identity().label(), settings.words());
            ensure!(can_answer(engine.as_ref(), settings), "{label} does not offer {asked}");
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
        self.ask(Check::Answers, false, &programs.iter().map(request).collect::<Vec<_>>())
    }

    /// Asks so that a use of freed or uninitialised memory shows as an unstable answer.
    pub fn observe_carefully(&mut self, program: &Program, deadline: Duration) -> Result<Results> {
        let request = Request { deadline, ..Request::new(program) };
        Ok(self.ask(Check::Answers, true, &[request])?.remove(0))
    }

    pub(super) fn ask(
        &mut self,
        check: Check,
        poison: bool,
        requests: &[Request<'_>],
    ) -> Result<Vec<Results>> {
        let ask = |pair: &mut Pair, side: usize, requests: &[Request<'_>]| match poison
            && check == Check::Answers
            && pair.engines[side].can_poison()
        {
            true => requests.iter().map(|request| poison::ask(pair, side, request)).collect(),
            false => pair.ask_side(check, side, requests),
        };
        let answers = [ask(self, 0, requests)?, ask(self, 1, requests)?];
        self.follow_up(check, requests, answers, &ask)
    }

    /// Puts together the sides' first answers, and makes the requests that depend on those.
    pub(super) fn follow_up(
        &mut self,
        check: Check,
        requests: &[Request<'_>],
        [left, right]: [Vec<Answer>; 2],
        ask: AskSide<'_>,
    ) -> Result<Vec<Results>> {
        let joined = |answers: (_, _)| Results::of(check, answers.into());
        let mut all: Vec<_> = left.into_iter().zip(right).map(joined).collect();
        for (Request { program, .. }, results) in requests.iter().zip(&mut all) {
            if program.settings.op == Op::Accessors {
                accessors::keep_shared(self, results);
            } else if matches!(program.settings.op, Op::Flatten | Op::Inline) {
                flattened::settle_wording(self, program, results);
            }
        }
        round_trip::read_back(self, requests, &mut all, ask)?;
        relation::ask_again(self, requests, &mut all, ask)?;
        Ok(all)
    }

    pub(super) fn ask_side(
        &mut self,
        check: Check,
        side: usize,
        requests: &[Request<'_>],
    ) -> Result<Vec<Answer>> {
        stop::check()?;
        let engine = &mut self.engines[side];
        let requests: &Vec<_> =
            &requests.iter().map(|request| check.request(engine.as_ref(), request)).collect();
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
        Ok(answers.into_iter().map(|answer| check.answer(answer)).collect())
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

    pub fn judge(&self, program: &Program, results: &Results, tolerance: Tolerance) -> Agreement {
        let agreement = match results.answers.each_ref().map(|answer| &answer.outcome) {
            [left @ Outcome::Value(_), right] if left == right => Agreement::Agree,
            [Outcome::Unsupported, right] if self.compares_new_support => {
                match judge(program, [&Outcome::Rejected, right], tolerance, true) {
                    Agreement::Agree | Agreement::Differ(Class::Acceptance) => {
                        Agreement::Differ(Class::Value)
                    }
                    as_if_rejected => as_if_rejected,
                }
            }
            outcomes => judge(program, outcomes, tolerance, self.clock_is_set()),
        };
        match agreement.class() {
            Some(class) if Check::finding(class) != results.check => Agreement::Skipped,
            Some(Class::Leak) if leak::one_side_stops_early(self, results) => Agreement::Skipped,
            Some(_) if results.are_related => Agreement::Differ(Class::Relation),
            _ => agreement,
        }
    }

    /// Whether the sides differ, if only by rounding.
    pub fn differs_at_all(&self, program: &Program, results: &Results) -> bool {
        self.judge(program, results, Tolerance::Exact).class().is_some()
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
    remembered: &mut LruCache<Program, Answer>,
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
        remembered.insert(request.program.clone(), answer.clone());
    }
    Ok(answer)
}

/// A print is compared by reading it back, so that has to be on offer too.
pub fn can_answer(engine: &dyn Engine, settings: &Settings) -> bool {
    let reads = |form| engine.abilities().allow(&settings.with(Op::Evaluate, form));
    let offers = |op| engine.abilities().allow(&settings.with(op, settings.form));
    offers(settings.op.asked())
        && offers(settings.op.asked_second())
        && settings.op.printed_form().is_none_or(reads)
}
