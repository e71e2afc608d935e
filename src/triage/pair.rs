//! Two engines, asked the same thing, and whether they agree.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Class;
use super::volatile::Volatile;
use crate::canon::{self, Difference, Tolerance, Value};
use crate::engines::{Answer, Engine, Identity, Memory, Outcome, Question, Spec};
use crate::program::{Op, Program, Settings};

/// Poisoning slows an evaluation by no more than this.
const POISON_ALLOWANCE: Duration = Duration::from_millis(30);

pub struct Pair {
    pub engines: [Box<dyn Engine>; 2],
}

/// Both answers to one program.
#[derive(Clone, Debug)]
pub struct Seen {
    pub answers: [Answer; 2],
    /// For a print: each side has read the other's text, since their own read back alike.
    pub crossed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agree,
    /// They agree as far as they can be compared.
    Skipped,
    Differ(Class),
}

impl Verdict {
    pub fn class(self) -> Option<Class> {
        if let Verdict::Differ(class) = self { Some(class) } else { None }
    }
}

impl Seen {
    /// For a program that was not asked about.
    pub fn nothing() -> Seen {
        Seen {
            answers: [Outcome::Unsupported, Outcome::Unsupported].map(Into::into),
            crossed: false,
        }
    }

    pub fn outcomes(&self) -> [Outcome; 2] {
        self.answers.each_ref().map(|answer| answer.outcome.clone())
    }

    pub fn has_death(&self) -> bool {
        self.answers.iter().any(|answer| answer.death.is_some())
    }

    pub fn has(&self, outcome: &Outcome) -> bool {
        self.answers.iter().any(|answer| answer.outcome == *outcome)
    }
}

/// How two outcomes differ, if they do.
pub fn classify([left, right]: &[Outcome; 2], tolerance: Tolerance) -> Option<Class> {
    use Outcome::{Crashed, Panicked, Rejected, Timeout, TooLarge, Unstable, Unsupported};
    Some(match (left, right) {
        (Panicked, _) | (_, Panicked) => Class::Panic,
        _ if left == right => return None,
        // Both gave up, each at its own limit.
        (Unsupported, _) | (_, Unsupported) | (Timeout | TooLarge, Timeout | TooLarge) => {
            return None;
        }
        (Unstable, _) | (_, Unstable) => Class::Unstable,
        (Crashed, _) | (_, Crashed) => Class::Crash,
        (Timeout, _) | (_, Timeout) => Class::Timeout,
        (Rejected, _) | (_, Rejected) => Class::Acceptance,
        (TooLarge, _) | (_, TooLarge) => Class::Value,
        _ => match (left.value(), right.value()) {
            (Some(left), Some(right))
                if !canon::differences(&left, &right, tolerance).is_empty() =>
            {
                Class::Value
            }
            (Some(_), Some(_)) => return None,
            _ => Class::Encoding,
        },
    })
}

impl Pair {
    pub fn start(left: &Spec, right: &Spec) -> Result<Pair> {
        Ok(Pair { engines: [left.start()?, right.start()?] })
    }

    pub fn fresh(&self) -> Result<Pair> {
        Ok(Pair { engines: [self.engines[0].fresh()?, self.engines[1].fresh()?] })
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

    pub fn clock_is_set(&self) -> bool {
        self.engines.iter().all(|engine| engine.abilities().clock)
    }

    pub fn volatile(&self, program: &Program) -> Volatile {
        Volatile::of(program, self.clock_is_set())
    }

    /// Asks about many programs at once, with the engines as their users run them.
    pub fn observe(&mut self, programs: &[Program], deadline: Duration) -> Result<Vec<Seen>> {
        let question = |program| Question { program, deadline, memory: Memory::Stock };
        self.ask(&programs.iter().map(question).collect::<Vec<_>>())
    }

    /// With memory zeroed, which shows most faults of memory and costs little.
    pub fn observe_zeroed(&mut self, program: &Program, deadline: Duration) -> Result<Seen> {
        Ok(self.ask(&[Question { program, deadline, memory: Memory::Zeroed }])?.remove(0))
    }

    pub fn ask(&mut self, questions: &[Question<'_>]) -> Result<Vec<Seen>> {
        let answers = [self.engines[0].ask(questions)?, self.engines[1].ask(questions)?];
        self.join(questions, answers)
    }

    /// Puts together what each side has answered to these questions.
    pub fn join(
        &mut self,
        questions: &[Question<'_>],
        [left, right]: [Vec<Answer>; 2],
    ) -> Result<Vec<Seen>> {
        let mut seen = Vec::with_capacity(questions.len());
        for (question, answers) in questions.iter().zip(left.into_iter().zip(right)) {
            let ask = |engine: &mut dyn Engine, program: &Program| {
                Ok(engine.ask(&[Question { program, ..*question }])?.remove(0))
            };
            seen.push(self.read_back(question.program, answers.into(), ask)?);
        }
        Ok(seen)
    }

    /// Asks so that the answer does not depend on what was asked before.
    pub fn observe_carefully(&mut self, program: &Program, deadline: Duration) -> Result<Seen> {
        let clock_is_set = self.clock_is_set();
        let ask = |engine: &mut dyn Engine, program: &Program| {
            ask_carefully(engine, program, deadline, clock_is_set)
        };
        let answers =
            [ask(self.engines[0].as_mut(), program)?, ask(self.engines[1].as_mut(), program)?];
        self.read_back(program, answers, ask)
    }

    /// Printed text is compared by what it reads back as: the bytes need not agree.
    fn read_back(
        &mut self,
        program: &Program,
        answers: [Answer; 2],
        ask: impl Fn(&mut dyn Engine, &Program) -> Result<Answer>,
    ) -> Result<Seen> {
        let mut seen = Seen { answers, crossed: false };
        let Some(form) = program.settings.op.printed_form() else { return Ok(seen) };
        let [Some(Value::String(left)), Some(Value::String(right))] =
            seen.outcomes().map(|outcome| outcome.value())
        else {
            return Ok(seen);
        };
        let texts = [left, right]
            .map(|text| Program::new(&program.settings.with(Op::Evaluate, form), text));
        for crossed in [false, true] {
            seen.crossed = crossed;
            for (side, answer) in seen.answers.iter_mut().enumerate() {
                let earlier = std::mem::take(&mut answer.reached);
                *answer = ask(self.engines[side].as_mut(), &texts[side ^ usize::from(crossed)])?;
                answer.reached.extend(earlier);
            }
            if texts[0] == texts[1]
                || self.judge(program, &seen, Tolerance::Exact).class().is_some()
            {
                break;
            }
        }
        Ok(seen)
    }

    pub fn judge(&self, program: &Program, seen: &Seen, tolerance: Tolerance) -> Verdict {
        match [&seen.answers[0].outcome, &seen.answers[1].outcome] {
            [left @ Outcome::Value(_), right] if left == right => Verdict::Agree,
            [Outcome::Unsupported, _] | [_, Outcome::Unsupported] => Verdict::Skipped,
            _ => judge(program, &seen.outcomes(), tolerance, self.clock_is_set()),
        }
    }

    /// Where two values differ, leaving out what is not compared by value.
    pub fn differences(
        &self,
        program: &Program,
        seen: &Seen,
        tolerance: Tolerance,
    ) -> Vec<Difference> {
        let [Some(left), Some(right)] = seen.outcomes().map(|outcome| outcome.value()) else {
            return Vec::new();
        };
        let (mut differences, volatile) =
            (canon::differences(&left, &right, tolerance), self.volatile(program));
        differences.retain(|difference| !volatile.excuses(difference));
        differences
    }

    /// Whether each side said the same both times.
    pub fn same_answers(
        &self,
        program: &Program,
        first: &Seen,
        second: &Seen,
        tolerance: Tolerance,
    ) -> bool {
        let mut sides = first.outcomes().into_iter().zip(second.outcomes());
        sides.all(|both| self.are_alike(program, &both.into(), tolerance))
    }

    pub fn are_alike(&self, program: &Program, both: &[Outcome; 2], tolerance: Tolerance) -> bool {
        both[0] == both[1] || judge(program, both, tolerance, self.clock_is_set()).class().is_none()
    }
}

/// A print is compared by reading it back, so that has to be on offer too.
fn can_answer(engine: &dyn Engine, settings: &Settings) -> bool {
    let reads = |form| engine.abilities().allow(&settings.with(Op::Evaluate, form));
    engine.abilities().allow(settings) && settings.op.printed_form().is_none_or(reads)
}

fn judge(
    program: &Program,
    outcomes: &[Outcome; 2],
    tolerance: Tolerance,
    clock_is_set: bool,
) -> Verdict {
    let [Some(left), Some(right)] = outcomes.each_ref().map(Outcome::value) else {
        return classify(outcomes, tolerance).map_or(Verdict::Agree, Verdict::Differ);
    };
    let differences = canon::differences(&left, &right, tolerance);
    if differences.is_empty() {
        return Verdict::Agree;
    }
    let volatile = Volatile::of(program, clock_is_set);
    let excused = differences.iter().all(|difference| volatile.excuses(difference));
    if excused { Verdict::Skipped } else { Verdict::Differ(Class::Value) }
}

fn ask_carefully(
    engine: &mut dyn Engine,
    program: &Program,
    deadline: Duration,
    clock_is_set: bool,
) -> Result<Answer> {
    if !engine.can_poison() {
        return Ok(engine.ask(&[Question { program, deadline, memory: Memory::Stock }])?.remove(0));
    }
    let deadline = deadline + POISON_ALLOWANCE;
    let poisoned =
        engine.ask(&[Question { program, deadline, memory: Memory::Poisoned }])?.remove(0);
    if poisoned.death.is_some() || program.settings.op.printed_form().is_some() {
        return Ok(poisoned);
    }
    let zeroed =
        engine.ask(&[Question { program, deadline, memory: Memory::Zeroed }])?.remove(0).outcome;
    let steady = zeroed == poisoned.outcome
        || zeroed == Outcome::Timeout
        || judge(program, &[zeroed, poisoned.outcome.clone()], Tolerance::Exact, clock_is_set)
            .class()
            .is_none();
    Ok(if steady {
        poisoned
    } else {
        Answer::died(Outcome::Unstable, "the answer depends on uninitialised memory")
    })
}
