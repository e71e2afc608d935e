//! Looks for values of attributes on which two releases compute or negotiate otherwise, by asking them
//! about many. Finding none proves nothing.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use fastrand::Rng;
use serde::Serialize;

use super::Witness;
use super::candidates::{Variable, variables};
use super::clauses::Clauses;
use super::negotiator::{Attribute, lines_of};
use super::releases::{HOLDER, Releases};
use crate::checks::SHORT_DEADLINE;
use crate::model::canon::{self, Value};
use crate::model::{Form, Op, Outcome, Program};
use crate::pool::witness::differ;

/// Sets of values that are asked about at once.
const BATCH: usize = 32;
/// Batches without a better score, after which a climb starts afresh.
const PATIENCE: usize = 6;
/// What a quick search tries, and the start of a thorough one.
const FEW: usize = 192;
/// A thorough search tries every combination if there are no more than this, and else this many.
const MANY: usize = 6000;
/// An expression with more bytes than this gets fewer tries, in proportion.
const USUAL_LENGTH: usize = 1000;
/// Making a witness smaller stops after this many more.
const MOST_TO_SHRINK: usize = 3000;

/// An expression in one of the two engines.
#[derive(Clone, Copy)]
pub struct Version<'t> {
    pub side: usize,
    pub text: &'t str,
    /// It is a syntax error there, although a line of an ad would be read in part.
    pub is_rejected: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Value,
    /// Whether the negotiator finds it fulfilled, as a job's `Requirements`.
    Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only values that a pool might have.
    Quick,
    /// As many again, and also odd ones.
    Brief,
    Thorough,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Equivalence {
    pub witness: Option<Witness>,
    /// Of a directed search: one for each way in which the result turns, and the two versions of each
    /// change that it could not tell about.
    pub witnesses: Vec<Witness>,
    pub unreached: Vec<[String; 2]>,
    /// The sets of values on which both gave a result that could be compared.
    pub tried: usize,
    /// Every combination of the usual values was tried, or a directed search has settled every change.
    #[serde(rename = "exhaustive")]
    pub is_exhaustive: bool,
}

/// For each variable, the position of its value.
type Choice = Vec<usize>;

struct Found {
    choice: Choice,
    results: [Shown; 2],
}

/// A value, or what happened in its place.
pub type Shown = Result<Value, &'static str>;

pub struct Search<'s> {
    releases: &'s mut Releases,
    versions: [Version<'s>; 2],
    question: Question,
    variables: Vec<Variable>,
    /// Lines that the expression's own ad always has.
    given: String,
    clauses: Clauses,
    random: Rng,
    asked: HashSet<Choice>,
    compared: usize,
    best: Option<Found>,
}

fn is_true(result: &Shown) -> bool {
    result.as_ref().is_ok_and(|value| {
        value.as_bool() == Some(true) || value.as_f64().is_some_and(|real| real != 0.0)
    })
}

impl<'s> Search<'s> {
    /// `hint` is another spelling, whose constants are tried too.
    pub fn new(
        releases: &'s mut Releases,
        versions: [Version<'s>; 2],
        question: Question,
        hint: &str,
    ) -> Search<'s> {
        let mut variables =
            variables(&[hint, versions[0].text, versions[1].text], releases.settings.now);
        variables.retain(|each| {
            each.is_target
                || !each.name.eq_ignore_ascii_case("requirements")
                || question == Question::Value
        });
        let clauses = Clauses::of(hint, releases.settings.native());
        let (random, asked) = (Rng::with_seed(1), HashSet::new());
        Search {
            releases,
            versions,
            question,
            variables,
            given: String::new(),
            clauses,
            random,
            asked,
            compared: 0,
            best: None,
        }
    }

    /// Makes these the whole of the expression's own ad, so that only the other ad varies.
    pub fn beside(mut self, given: &[Attribute<'_>]) -> Self {
        let is_given =
            |own: &Variable| given.iter().any(|(name, _)| name.eq_ignore_ascii_case(&own.name));
        self.variables.retain(|own| own.is_target || !is_given(own));
        self.variables.iter_mut().for_each(|own| own.is_target = true);
        self.given = lines_of(given);
        self
    }

    pub fn run(mut self, effort: Effort) -> Result<Equivalence> {
        let (usual, all): (Vec<_>, Vec<_>) =
            self.variables.iter().map(|each| (each.usual, each.values.len())).unzip();
        let mut is_exhaustive = false;
        let many = (MANY * USUAL_LENGTH / self.versions[0].text.len().max(USUAL_LENGTH)).max(FEW);
        let stages = [(&usual, FEW), (&all, FEW), (&usual, many), (&all, many)];
        for (counts, most) in &stages[..[1, 2, 4][effort as usize]] {
            if self.best.is_none() {
                is_exhaustive |= self.explore(counts, *most)?;
            }
        }
        let tried = self.compared;
        self.shrink()?;
        Ok(Equivalence { witness: self.witness(), tried, is_exhaustive, ..Equivalence::default() })
    }

    /// Tries about `most` choices among the first `counts` values. Says whether that was all of them.
    fn explore(&mut self, counts: &[usize], most: usize) -> Result<bool> {
        let total = counts.iter().try_fold(1, |total: usize, count| total.checked_mul(*count));
        let Some(total) = total.filter(|total| *total <= most) else {
            return self.climb(counts, most).map(|()| false);
        };
        let choice = |mut number: usize| {
            let digit = |count: &usize| {
                let lowest = number % count;
                number /= count;
                lowest
            };
            counts.iter().map(digit).collect::<Choice>()
        };
        self.try_all((0..total).map(choice).collect()).map(|()| true)
    }

    /// Changes a few values at a time, and keeps the choice that leaves the most clauses open.
    fn climb(&mut self, counts: &[usize], most: usize) -> Result<()> {
        let (mut top, mut score, mut stale) = (Choice::new(), 0, PATIENCE);
        for round in 0..most / BATCH {
            if self.best.is_some() && round * BATCH >= FEW {
                break;
            }
            if stale >= PATIENCE {
                (top, score, stale) =
                    (counts.iter().map(|count| self.random.usize(..*count)).collect(), 0, 0);
            }
            stale += 1;
            let mut batch = Vec::new();
            for _ in 0..BATCH {
                let mut next = top.clone();
                for _ in 0..self.random.usize(1..=3) {
                    let at = self.random.usize(..counts.len());
                    next[at] = self.random.usize(..counts[at]);
                }
                let own = self.clauses.score(&self.ads(&next));
                if own >= score {
                    (top, stale) = (next.clone(), if own > score { 0 } else { stale });
                    score = own;
                }
                batch.push(next);
            }
            self.try_all(batch)?;
        }
        Ok(())
    }

    /// Gives one attribute after another each of its other usual or plainer values.
    fn shrink(&mut self) -> Result<()> {
        let end = self.asked.len() + MOST_TO_SHRINK;
        while let Some(before) = self.best.as_ref().map(|best| best.choice.clone()) {
            for at in 0..before.len() {
                let Some(Found { choice, .. }) =
                    self.best.as_ref().filter(|_| self.asked.len() < end)
                else {
                    break;
                };
                let with = |value| [&choice[..at], &[value], &choice[at + 1..]].concat();
                self.try_all((0..choice[at].max(self.variables[at].usual)).map(with).collect())?;
            }
            if self.best.as_ref().is_some_and(|best| best.choice == before) {
                break;
            }
        }
        Ok(())
    }

    /// Smaller is better: one that turns a verdict, between proper values, with few and usual values.
    fn rank(&self, Found { choice, results }: &Found) -> impl Ord + use<> {
        let is_improper = |result: &&Shown| matches!(result, Ok(Value::Undefined | Value::Error));
        let odd =
            choice.iter().zip(&self.variables).filter(|(value, own)| **value >= own.usual).count();
        (
            is_true(&results[0]) == is_true(&results[1]),
            odd,
            results.iter().filter(is_improper).count(),
            choice.iter().filter(|value| **value > 0).count(),
            choice.iter().sum::<usize>(),
        )
    }

    fn attributes(&self, choice: &Choice) -> [BTreeMap<String, String>; 2] {
        let mut ads = [BTreeMap::new(), BTreeMap::new()];
        for (variable, &value) in self.variables.iter().zip(choice).filter(|(_, value)| **value > 0)
        {
            ads[usize::from(variable.is_target)]
                .insert(variable.name.clone(), variable.values[value].clone());
        }
        ads
    }

    /// The expression's own ad and the other one, in the long form.
    fn ads(&self, choice: &Choice) -> [String; 2] {
        let [own, other] = self.attributes(choice).each_ref().map(as_lines);
        [own + &self.given, other]
    }

    fn try_all(&mut self, mut choices: Vec<Choice>) -> Result<()> {
        choices.retain(|choice| self.asked.insert(choice.clone()));
        let ads: Vec<_> = choices.iter().map(|choice| self.ads(choice)).collect();
        for (choice, results) in
            choices.into_iter().zip(self.releases.results(self.versions, self.question, &ads)?)
        {
            let Some([before, after]) = results else { continue };
            let differs = match (&before, &after) {
                (Ok(before), Ok(after)) => differ(&[before.clone(), after.clone()]),
                _ => true,
            };
            self.compared += 1;
            let found = Found { choice, results: [before, after] };
            if differs && self.best.as_ref().is_none_or(|best| self.rank(&found) < self.rank(best))
            {
                self.best = Some(found);
            }
        }
        Ok(())
    }

    fn witness(&self) -> Option<Witness> {
        let Found { choice, results } = self.best.as_ref()?;
        let words = |result: &Shown| match (result, self.question) {
            (Ok(_), Question::Verdict) => {
                if is_true(result) { "a match" } else { "no match" }.into()
            }
            (Ok(value), _) => value.to_string(),
            (Err(failure), _) => (*failure).into(),
        };
        Some(Witness::new(self.attributes(choice), results.each_ref().map(words)))
    }
}

pub fn as_lines(ad: &BTreeMap<String, String>) -> String {
    ad.iter().map(|(name, value)| format!("{name} = {value}\n")).collect()
}

const SYNTAX_ERROR: &str = "a syntax error";

/// `None` if it says nothing.
fn result(outcome: &Outcome, question: Question) -> Option<Shown> {
    Some(match (outcome.value(), question) {
        (Some(answer), Question::Value) => {
            Ok(canon::attribute(canon::attribute(&answer, b"left")?, HOLDER.as_bytes())?.clone())
        }
        (Some(answer), Question::Verdict) => {
            Ok(canon::attribute(&answer, b"rightMatchesLeft")?.clone())
        }
        _ if *outcome == Outcome::Rejected => Err(SYNTAX_ERROR),
        _ if *outcome == Outcome::Crashed => Err("a crash"),
        _ => return None,
    })
}

impl Releases {
    fn program(&self, question: Question, text: &str, [own, other]: &[String; 2]) -> Program {
        let (op, holder) = match question {
            Question::Value => (Op::Match, HOLDER),
            Question::Verdict => (Op::Negotiate, "Requirements"),
        };
        let settings = self.settings.with(op, self.settings.form);
        let text = match settings.form {
            Form::Long => format!("{own}{holder} = {text}\n\n{other}"),
            _ => format!(
                "[{}{holder} = {text}\n][{}]",
                own.replace('\n', ";"),
                other.replace('\n', ";")
            ),
        };
        Program::new(&settings, text)
    }

    /// What both versions give in each pair of ads. `None` where one says nothing, or both fail alike.
    pub(super) fn results(
        &mut self,
        versions: [Version<'_>; 2],
        question: Question,
        ads: &[[String; 2]],
    ) -> Result<Vec<Option<[Shown; 2]>>> {
        let mut of = |Version { side, text, is_rejected }: Version<'_>| {
            let programs: Vec<_> = ads
                .iter()
                .filter(|_| !is_rejected)
                .map(|ads| self.program(question, text, ads))
                .collect();
            let mut own: Vec<_> = self
                .ask(side, &programs, SHORT_DEADLINE)?
                .iter()
                .map(|outcome| result(outcome, question))
                .collect();
            own.resize(ads.len(), Some(Err(SYNTAX_ERROR)));
            anyhow::Ok(own)
        };
        let both = |(before, after): (Option<Shown>, Option<Shown>)| {
            Some([before?, after?]).filter(|own| own[0].is_ok() || own[0] != own[1])
        };
        Ok(of(versions[0])?.into_iter().zip(of(versions[1])?).map(both).collect())
    }

    /// Whether an expression's value may differ from one evaluation to the next.
    pub(super) fn depends_on_chance(&self, text: &str) -> bool {
        self.pair.volatile(&self.holding(Op::Evaluate, text)).count() > 0
    }
}
