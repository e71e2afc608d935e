//! Compares how ads match and rank one another.

use std::sync::OnceLock;

use anyhow::Result;

use super::alone::Rejections;
use super::explain::Subject;
use super::pairs::{Meeting, policy};
use super::{Checker, Effect, Reason};
use crate::checks::Check;
use crate::engines::{Names, pairing};
use crate::input::Item;
use crate::model::Program;
use crate::model::canon::{self, Path, Step, Value};
use crate::pool::matching::{self, Matching, REQUIREMENTS, Verdict, Verdicts, matched};
use crate::syntax::{Outline, Written};

/// An ad that at least one engine reads.
pub struct Party {
    pub item: Item,
    pub rejections: Rejections,
    outline: OnceLock<Option<Outline>>,
    policy: OnceLock<u64>,
}

/// The ads of one form to match against.
#[derive(Default)]
pub struct Partners {
    all: Vec<Party>,
    /// What the matches with them have read so far.
    read: [Names; 2],
}

/// The fields of a verdict: whether each ad accepts the other, and each one's rank.
fn field_of(verdict: Verdict, field: usize) -> Value {
    if field < 2 { verdict.accepts[field].into() } else { Value::Real(verdict.ranks[field - 2]) }
}

/// The attribute that decides a field of the verdicts.
pub fn field_name(field: usize) -> &'static str {
    if field < 2 { "Requirements" } else { "Rank" }
}

/// The same, after the attribute that the negotiator takes in its place.
pub fn deciding_names(field: usize) -> &'static [&'static str] {
    if field < 2 { &REQUIREMENTS } else { &["Rank"] }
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
            outline: OnceLock::new(),
            policy: OnceLock::new(),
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

fn name_of(written: &Written) -> String {
    String::from_utf8_lossy(&written.name).to_ascii_lowercase()
}

impl matching::Party for Vec<Party> {
    fn count(&self) -> usize {
        self.len()
    }

    fn names(&self) -> Names {
        self.iter().flat_map(Party::outline).flat_map(|ad| &ad.attributes).map(name_of).collect()
    }

    fn slices(&self, ads: &[usize], read: &Names, side: usize) -> Vec<Program> {
        let slice = |party: &Party| {
            let outline = party.outline().filter(|_| !party.rejections[side])?;
            let all = 0..outline.attributes.len();
            let kept: Vec<_> =
                all.filter(|at| read.contains(&name_of(&outline.attributes[*at]))).collect();
            (kept.len() < outline.attributes.len()).then(|| outline.with_only(kept))
        };
        ads.iter()
            .map(|at| slice(&self[*at]).unwrap_or_else(|| self[*at].item.program.clone()))
            .collect()
    }
}

impl Partners {
    pub fn grouped(parties: impl Iterator<Item = Party>) -> Vec<Partners> {
        let mut groups = Vec::<Partners>::new();
        for party in parties {
            let settings = &party.item.program.settings;
            if groups.last().is_none_or(|group| group.all[0].item.program.settings != *settings) {
                groups.push(Partners::default());
            }
            groups.last_mut().expect("one was just added").all.push(party);
        }
        groups
    }
}

impl Checker<'_> {
    pub(super) fn compare_matches(
        &mut self,
        ads: Vec<Party>,
        groups: &mut [Partners],
    ) -> Result<()> {
        for Partners { all: partners, read } in groups {
            let mut matching = Matching::new(self.matching, [&ads, partners], std::mem::take(read));
            while let rows @ [_, ..] = &matching.next_rows(&mut self.hot)?[..] {
                for (ours, row) in rows {
                    for (theirs, verdicts) in matching.kinds_of_partner().iter().zip(row) {
                        let meet = |own: usize, other: usize| Meeting {
                            ours: &ads[own],
                            theirs: &partners[other],
                        };
                        if verdicts[0].is_some() && verdicts[0] == verdicts[1] {
                            self.checked.count_pairs(ours.len() * theirs.len(), matched(*verdicts));
                            self.poison_pair(&meet(ours[0], theirs[0]))?;
                            continue;
                        }
                        for own in ours {
                            theirs.iter().try_for_each(|other| {
                                self.compare_meeting(&meet(*own, *other), *verdicts)
                            })?;
                        }
                    }
                }
            }
            *read = matching.read;
        }
        Ok(())
    }

    fn compare_meeting(&mut self, meeting: &Meeting<'_>, verdicts: Verdicts) -> Result<()> {
        if !meeting.is_answered_by(verdicts) {
            return self.compare_pair(meeting);
        }
        self.compare_verdicts(meeting, verdicts, &[0, 1, 2, 3])?;
        self.poison_pair(meeting)
    }

    /// Compares these fields of a pair's verdicts. With the first, the pair is counted.
    pub(super) fn compare_verdicts(
        &mut self,
        meeting: &Meeting<'_>,
        verdicts: Verdicts,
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
                let [left, right] = [left, right].map(|verdict| field_of(verdict, field));
                for difference in canon::differences(&left, &right, self.tolerance) {
                    let difference = canon::Difference { path: field_path(field), ..difference };
                    let is_counted = self.report_verdict(meeting, effect, field, difference)?;
                    is_changed |= is_counted && effect == Effect::Match;
                }
            }
        }
        if fields.contains(&0) {
            self.checked.count_pairs(1, if is_changed { matched } else { [matched[0]; 2] });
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
