//! What a change does to one program, on which the base (left) and the head (right) differ.
//!
//! The right answer is the reference's, unless a second opinion [confirms](twins) that the reference is
//! at fault. It is looked at part by part, so that an old bug in one attribute does not hide a
//! regression in the next.

use anyhow::Result;
use serde::Serialize;

use super::{Case, Referee, Role, Seat, fails, is_same, overflowing, parts, twins};
use crate::checks::{Check, Class, Comparison, Mode, Pair, Results};
use crate::engines::{Answer, LIBCLASSAD, RUST, Spec};
use crate::model::canon::{Path, Tolerance};
use crate::model::{Outcome, Program};

pub const BASE: usize = 0;
pub const HEAD: usize = 1;

/// The least important comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    /// Neither is right, or nothing says which is.
    Change,
    Fix,
    /// The base was right, or the head newly crashes, hangs, leaks or reads bad memory.
    Regression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ruling {
    /// Whether it fails the review.
    pub fails: bool,
    pub effect: Effect,
    /// Whether the head is wrong, and no bug that the base has too can be the reason.
    pub blames_head: bool,
}

impl Ruling {
    /// Whether a report with this ruling does justice to a program with the other. A mere change is
    /// often a regression or a fix beside an old bug, so the report may be of either.
    pub fn covers(self, other: Ruling) -> bool {
        self.fails >= other.fails
            && self.blames_head >= other.blames_head
            && [self.effect, Effect::Change].contains(&other.effect)
    }
}

#[derive(Clone, Debug)]
pub struct Standard {
    pub reference: Spec,
    /// Both engines are libclassad, which defines the language. Any changed answer then fails, unless
    /// the base's came from a fault.
    pub is_between_builds: bool,
}

impl Default for Standard {
    fn default() -> Standard {
        Standard { reference: Spec::Reference, is_between_builds: false }
    }
}

/// Who has the right answer to a program.
struct Authority {
    /// `None` if there is no right answer.
    seat: Option<Seat>,
    /// The witness on the left, and the reference on the right.
    answers: Comparison,
}

impl Referee {
    /// `None` if both have the same fault, which shows otherwise in each. The two must differ.
    pub fn rule(&mut self, case: &mut Case<'_>) -> Result<Option<Ruling>> {
        let found = case.found;
        let [base, head] = found.results.answers.each_ref().map(|answer| &answer.outcome);
        let head_fails = fails_alone(head, base);
        let base_fails = fails_alone(base, head) || *base == Outcome::Unsupported;
        let is_shared = match found.class() {
            Some(class) if class.is_failure() => !base_fails && !head_fails,
            class => class == Some(Class::Relation),
        };
        if is_shared || self.both_overflow(case)? {
            return Ok(None);
        }
        let authority = self.authority(case)?;
        if is_unseen_garbage(case.pair, &authority) {
            return Ok(None);
        }
        let seat = authority.seat.as_ref();
        let failing = head_fails.then_some(HEAD).or(base_fails.then_some(BASE));
        let effect = if self.only_reaches_a_known_fault(case, failing, seat)? {
            Effect::Change
        } else if head_fails {
            Effect::Regression
        } else if base_fails {
            let is_right = found.results.check != Check::Answers
                || self.wrong_parts(case, HEAD, seat)?.is_some_and(|parts| parts.is_empty());
            if is_right { Effect::Fix } else { Effect::Change }
        } else {
            match (self.wrong_parts(case, BASE, seat)?, self.wrong_parts(case, HEAD, seat)?) {
                (Some(base), Some(head)) if has_more(&head, &base) => Effect::Regression,
                (Some(base), Some(head)) if has_more(&base, &head) => Effect::Fix,
                // Both are right when they are asked again, so one is right only sometimes.
                (Some(base), Some(head)) if base.is_empty() && head.is_empty() => {
                    self.by_first_answers(case, &authority)
                }
                _ => Effect::Change,
            }
        };
        let fails = effect == Effect::Regression
            || self.standard.is_between_builds && !base_fails && !self.is_base_at_fault(case)?;
        let blames_head = match effect {
            Effect::Regression => true,
            Effect::Fix => false,
            Effect::Change => self.is_head_wrong_by_itself(case, seat)?,
        };
        Ok(Some(Ruling { fails, effect, blames_head }))
    }

    /// Whether the head is wrong, although it is right in each part that the base answers alike. That
    /// tells a fix which falls short from a whole fix beside an old bug.
    fn is_head_wrong_by_itself(
        &mut self,
        case: &mut Case<'_>,
        authority: Option<&Seat>,
    ) -> Result<bool> {
        let parts = parts(case.program);
        // Where the reference is at fault itself, an engine that follows it is not to blame.
        let is_plain = !parts.is_empty() && authority == Some(&self.reference());
        if !is_plain || !self.is_wrong(case, HEAD, authority)? {
            return Ok(false);
        }
        for part in parts.iter().rev() {
            let both = case.pair.compare(&[part], Check::Answers, case.mode, case.tolerance)?;
            let own = &mut Case { program: part, pair: case.pair, ..*case };
            if both[0].agrees() && self.is_wrong(own, HEAD, authority)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_wrong(&mut self, case: &mut Case<'_>, side: usize, by: Option<&Seat>) -> Result<bool> {
        Ok(self.wrong_parts(case, side, by)?.is_some_and(|parts| !parts.is_empty()))
    }

    /// In words, for a report.
    pub fn right_answer(&mut self, pair: &mut Pair, program: &Program) -> Result<String> {
        let found = &Comparison::skipped(Results::nothing());
        let case =
            &mut Case { pair, program, found, mode: Mode::FULL, tolerance: Tolerance::Exact };
        let Authority { seat, answers } = self.authority(case)?;
        let [witnessed, given] = answers.results.described();
        Ok(match seat {
            Some(seat) if seat == self.reference() => given,
            Some(_) => format!("{witnessed}, by a second opinion; itself it gives {given}"),
            None => format!("{given}, which settles nothing"),
        })
    }

    fn by_first_answers(&self, case: &Case<'_>, authority: &Authority) -> Effect {
        let is_reference = authority.seat == Some(self.reference());
        let right = &authority.answers.results.answers[usize::from(is_reference)].outcome;
        let is_right = |first: &Answer| {
            case.pair.are_alike(case.program, [&first.outcome, right], case.tolerance)
        };
        match case.found.results.answers.each_ref().map(is_right) {
            [true, false] => Effect::Regression,
            [false, true] => Effect::Fix,
            _ => Effect::Change,
        }
    }

    fn reference(&self) -> Seat {
        Seat::Stock(self.standard.reference.clone())
    }

    fn authority(&mut self, case: &mut Case<'_>) -> Result<Authority> {
        // Our engine is no witness to a change of its own.
        let is_ours = case.pair.identities()[HEAD].name == RUST;
        let witness =
            if is_ours { Seat::Side(BASE) } else { Seat::Stock(self.standard.reference.as_ours()) };
        let (mut answers, mut is_at_fault) =
            self.second_opinion(case, &witness, &self.reference())?;
        // Without poison, garbage from bad memory would pass for the right answer.
        if answers.differs() && !is_at_fault && !case.mode.poison {
            let careful = &mut Case { mode: Mode::CAREFUL, pair: case.pair, ..*case };
            (answers, is_at_fault) = self.second_opinion(careful, &witness, &self.reference())?;
        }
        let [witnessed, given] = answers.results.answers.each_ref().map(|answer| &answer.outcome);
        let seat = match is_at_fault && !is_same(&answers) {
            // A parser may make what it likes of text that is malformed, and that the reference takes.
            true => matches!(witnessed, Outcome::Value(_)).then_some(witness),
            false => given.is_answer().then(|| self.reference()),
        };
        Ok(Authority { seat, answers })
    }

    /// The answers of a witness and of a suspect, and whether the suspect is confirmed to be at fault.
    fn second_opinion(
        &mut self,
        case: &mut Case<'_>,
        witness: &Seat,
        suspect: &Seat,
    ) -> Result<(Comparison, bool)> {
        let (program, seats) = (case.program, [witness.clone(), suspect.clone()]);
        let ask =
            &mut |program: &Program| self.compare_apart(case, &seats, program, Check::Answers);
        let answers = ask(program)?;
        let is_at_fault = answers.differs() && twins::confirm(program, &answers, ask)?;
        Ok((answers, is_at_fault))
    }

    fn is_base_at_fault(&mut self, case: &mut Case<'_>) -> Result<bool> {
        let ours = Seat::Stock(Spec::Rust(case.pair.identities()[BASE].language()));
        let (answers, is_at_fault) = self.second_opinion(case, &ours, &Seat::Side(BASE))?;
        Ok(is_at_fault && !is_same(&answers))
    }

    /// Where a side's answer is not the right one. `None` if that cannot be told.
    fn wrong_parts(
        &mut self,
        case: &mut Case<'_>,
        side: usize,
        authority: Option<&Seat>,
    ) -> Result<Option<Vec<Path>>> {
        let Some(authority) = authority else { return Ok(None) };
        let (program, seats) = (case.program, [Seat::Side(side), authority.clone()]);
        let found = self.compare_apart(case, &seats, program, Check::Answers)?;
        if found.results.has(&Outcome::Unsupported) {
            return Ok(None);
        }
        let wrong = case.pair.differences(program, &found.results, case.tolerance);
        Ok(Some(match (is_same(&found), wrong.is_empty()) {
            (true, _) => Vec::new(),
            (false, true) => vec![Path::default()],
            (false, false) => wrong.into_iter().map(|part| part.path).collect(),
        }))
    }

    /// Whether the side that fails is libclassad, which fails here in its stock release too, and the
    /// other side merely does not get that far: it fails on a part of the program, or it is a base that
    /// goes wrong first.
    fn only_reaches_a_known_fault(
        &mut self,
        case: &mut Case<'_>,
        failing: Option<usize>,
        authority: Option<&Seat>,
    ) -> Result<bool> {
        let (release, is_a_built_head) = match failing.map(|side| self.roles[side].clone()) {
            None | Some(Role::Adapter | Role::Stock(Spec::Rust(_))) => return Ok(false),
            Some(Role::Stock(release)) => (release, false),
            Some(Role::Build(release)) => (release, failing == Some(HEAD)),
        };
        let (seats, check) = (self.stock_seats(release), case.found.results.check);
        let stock = self.compare_apart(case, &seats, case.program, check)?;
        if !has_failed(&stock.results.answers[1].outcome) {
            return Ok(false);
        }
        for part in parts(case.program) {
            let found = case.pair.compare(&[&part], check, case.mode, case.tolerance)?;
            if found[0].results.answers.iter().all(|answer| has_failed(&answer.outcome)) {
                return Ok(true);
            }
        }
        let is_wrong = |parts: Vec<Path>| !parts.is_empty();
        Ok(is_a_built_head && self.wrong_parts(case, BASE, authority)?.is_none_or(is_wrong))
    }

    /// The length at which a chain overflows the stack depends on the compiler.
    fn both_overflow(&mut self, case: &mut Case<'_>) -> Result<bool> {
        let is_crash = case.found.class().is_some_and(Class::is_crash_or_hang);
        let Some(longer) = overflowing(case.program).filter(|_| is_crash) else { return Ok(false) };
        let found = case.pair.compare(&[&longer], Check::Answers, case.mode, case.tolerance)?;
        Ok(found[0].results.answers.iter().all(|answer| fails(&answer.outcome)))
    }
}

fn has_failed(outcome: &Outcome) -> bool {
    fails(outcome)
        || matches!(outcome, Outcome::Panicked | Outcome::Leaked | Outcome::Inconsistent(_))
}

/// Bad memory may end in any failure, so beside that no failure is a side's own.
fn fails_alone(own: &Outcome, other: &Outcome) -> bool {
    match (own, other) {
        (Outcome::Inconsistent(own), Outcome::Inconsistent(other)) => {
            own.iter().any(|check| !other.contains(check))
        }
        (Outcome::Timeout, Outcome::Crashed | Outcome::Panicked)
        | (Outcome::Crashed | Outcome::Panicked, Outcome::Timeout) => true,
        _ => has_failed(own) && !has_failed(other),
    }
}

/// Behind an adapter libclassad cannot be poisoned, so only the reference shows that it reads bad
/// memory here.
fn is_unseen_garbage(pair: &Pair, authority: &Authority) -> bool {
    authority.answers.results.answers[1].outcome == Outcome::Unstable
        && pair.identities().iter().all(|engine| engine.name == LIBCLASSAD)
        && pair.has_adapter()
}

/// Whether `these` has a part that none of `those` is, holds or lies in.
fn has_more(these: &[Path], those: &[Path]) -> bool {
    let meet =
        |one: &Path, other: &Path| one.0.starts_with(&other.0) || other.0.starts_with(&one.0);
    these.iter().any(|this| !those.iter().any(|that| meet(this, that)))
}
