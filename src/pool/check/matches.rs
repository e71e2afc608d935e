//! Compares how ads match and rank one another.

use std::cell::OnceCell;

use anyhow::Result;

use super::alone::Rejections;
use super::explain::Subject;
use super::pairs::{Meeting, policy};
use super::{Checker, Effect, Reason};
use crate::checks::Check;
use crate::engines::pairing;
use crate::input::Item;
use crate::model::canon::{self, Path, Step, Value};
use crate::model::{Outcome, Program};
use crate::syntax::Outline;

/// An ad that at least one engine reads.
pub struct Party {
    pub item: Item,
    pub rejections: Rejections,
    outline: OnceCell<Option<Outline>>,
    policy: OnceCell<u64>,
}

/// The ads of one form to match against.
#[derive(Default)]
pub struct Partners {
    /// Those that are asked about in one request, and their programs.
    together: Vec<Party>,
    programs: Vec<Program>,
    /// Those that have cost the answers for all before.
    singly: Vec<Party>,
}

/// What each engine's `match_many` says of one pair: whether each ad accepts the other, and each
/// one's rank. `None` where it gave no answer.
pub type Verdicts<'v> = [Option<&'v [Value]>; 2];

pub fn verdicts(answers: &[Option<Value>; 2], partner: usize) -> Verdicts<'_> {
    answers.each_ref().map(|answer| match answer {
        Some(Value::List(pairs)) => match pairs.get(partner) {
            Some(Value::List(fields)) if fields.len() == 4 => Some(&fields[..]),
            _ => None,
        },
        _ => None,
    })
}

pub fn matched(verdicts: Verdicts<'_>) -> [bool; 2] {
    verdicts.map(|side| side.is_some_and(|fields| fields[..2] == [true.into(), true.into()]))
}

/// The attribute that decides a field of the verdicts.
pub fn field_name(field: usize) -> &'static str {
    if field < 2 { "Requirements" } else { "Rank" }
}

/// The same, after the attribute that the negotiator takes in its place.
pub fn deciding_names(field: usize) -> &'static [&'static str] {
    if field < 2 { &["NegotiatorRequirements", "Requirements"] } else { &["Rank"] }
}

pub fn field_path(field: usize) -> Path {
    Path(
        [["MY", "TARGET"][field % 2], field_name(field)].map(|step| Step::Name(step.into())).into(),
    )
}

impl Party {
    pub fn all(items: Vec<Item>, rejections: Vec<Rejections>) -> impl Iterator<Item = Party> {
        let party = |(item, rejections)| Party {
            item,
            rejections,
            outline: OnceCell::new(),
            policy: OnceCell::new(),
        };
        items.into_iter().zip(rejections).map(party).filter(|party| party.rejections != [true; 2])
    }

    pub fn policy(&self) -> u64 {
        *self.policy.get_or_init(|| policy(self))
    }

    pub fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| Outline::of(&self.item.program)).as_ref()
    }
}

impl Partners {
    pub fn grouped(parties: impl Iterator<Item = Party>) -> Vec<Partners> {
        let mut groups = Vec::<Partners>::new();
        for party in parties {
            let settings = &party.item.program.settings;
            if groups.last().is_none_or(|group| group.programs[0].settings != *settings) {
                groups.push(Partners::default());
            }
            let group = groups.last_mut().expect("one was just added");
            group.programs.push(party.item.program.clone());
            group.together.push(party);
        }
        groups
    }
}

impl Checker<'_> {
    /// Asks both engines at once.
    pub(super) fn match_many(
        &mut self,
        ad: &Program,
        partners: &[Program],
    ) -> Result<[Outcome; 2]> {
        let op = self.matching;
        self.hot.on_both(|_, engine| engine.match_many(op, ad, partners))
    }

    pub(super) fn compare_matches(&mut self, ours: &Party, partners: &mut Partners) -> Result<()> {
        for theirs in &partners.singly {
            self.compare_pair(&Meeting { ours, theirs })?;
        }
        let answers = self.match_many(&ours.item.program, &partners.programs)?;
        let answers = answers.each_ref().map(Outcome::value);
        let mut troublesome = Vec::new();
        for (index, theirs) in partners.together.iter().enumerate() {
            let (meeting, verdicts) = (Meeting { ours, theirs }, verdicts(&answers, index));
            let is_known = |side: usize| verdicts[side].is_some() || meeting.is_rejected_by(side);
            if is_known(0) && is_known(1) {
                self.compare_verdicts(&meeting, verdicts, &[0, 1, 2, 3])?;
                self.poison_pair(&meeting)?;
            } else if !self.compare_pair(&meeting)? {
                troublesome.push(index);
            }
        }
        // If it fails with every partner, the fault is this ad's own.
        if troublesome.len() < partners.together.len() {
            for index in troublesome.into_iter().rev() {
                partners.programs.remove(index);
                partners.singly.push(partners.together.remove(index));
            }
        }
        Ok(())
    }

    /// Compares these fields of a pair's verdicts. With the first, the pair is counted.
    pub(super) fn compare_verdicts(
        &mut self,
        meeting: &Meeting<'_>,
        verdicts: Verdicts<'_>,
        fields: &[usize],
    ) -> Result<()> {
        let matched = matched(verdicts);
        // A rejection is reported with the ad itself.
        let mut is_changed = verdicts.contains(&None);
        if let [Some(left), Some(right)] = verdicts {
            for &field in fields {
                let effect = match field {
                    0 | 1 if matched[0] != matched[1] => Effect::Match,
                    0 | 1 => Effect::Verdict,
                    _ => Effect::Rank,
                };
                for difference in canon::differences(&left[field], &right[field], self.tolerance) {
                    let difference = canon::Difference { path: field_path(field), ..difference };
                    let is_counted = self.report_verdict(meeting, effect, field, difference)?;
                    is_changed |= is_counted && effect == Effect::Match;
                }
            }
        }
        if fields.contains(&0) {
            self.checked.count_pair(if is_changed { matched } else { [matched[0]; 2] });
        }
        Ok(())
    }

    /// Says whether the difference counts, which it does unless it came by chance.
    fn report_verdict(
        &mut self,
        meeting: &Meeting<'_>,
        effect: Effect,
        field: usize,
        difference: canon::Difference,
    ) -> Result<bool> {
        let [ours, theirs] = meeting.slices(&[field]);
        let program = &pairing(self.matching, &ours, &theirs).unwrap_or_default();
        let volatile = self.hot.volatile(program);
        if deciding_names(field).iter().any(|name| volatile.covers(name.as_bytes())) {
            self.checked.leave(&difference.path, Reason::Chance, || meeting.place());
            return Ok(false);
        }
        let subject = Subject { program, whole: program, attribute: meeting.attribute(field) };
        let words = self.words(&subject, &difference);
        let mut change = self.change(&meeting.ours.item, effect, difference.path, words);
        change.against = Some(meeting.theirs.item.place());
        self.report(change, &subject, Check::Answers)
    }
}
