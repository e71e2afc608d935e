//! Compares one pair of ads by itself: where asking about many at once failed, and under poison.

use anyhow::Result;

use super::explain::Subject;
use super::matches::{Party, deciding_names, field_name, field_path};
use super::slices::Ads;
use super::{Checker, Effect, Reason};
use crate::checks::{Check, Results};
use crate::engines::{DEADLINE, is_slot, pairing};
use crate::model::canon::{Path, Step};
use crate::model::{Op, Outcome, Program};
use crate::pool::matching::{Verdict, Verdicts, hash_of, matched};
use crate::syntax::Written;

/// The fields of the verdicts that are asked about together: the match, and each rank.
const QUESTIONS: [&[usize]; 3] = [&[0, 1], &[2], &[3]];
/// The most pairs that are matched under poison. Each takes milliseconds, and a pool has millions.
const MOST_POISONED: usize = 500;

pub struct Meeting<'m> {
    pub ours: &'m Party,
    pub theirs: &'m Party,
}

impl Meeting<'_> {
    pub fn place(&self) -> String {
        format!("{} against {}", self.ours.item.place(), self.theirs.item.place())
    }

    fn is_rejected_by(&self, side: usize) -> bool {
        self.ours.rejections[side] || self.theirs.rejections[side]
    }

    /// An engine that rejects one of the ads has no verdict to give.
    pub fn is_answered_by(&self, verdicts: Verdicts) -> bool {
        (0..2).all(|side| verdicts[side].is_some() || self.is_rejected_by(side))
    }

    /// The attribute that decides a field of the verdicts.
    pub fn attribute(&self, field: usize) -> Option<&Written> {
        let outline = [self.ours, self.theirs][field % 2].outline()?;
        let mut names = deciding_names(field).iter();
        Some(&outline.attributes[names.find_map(|name| outline.position(name.as_bytes()))?])
    }

    /// The two ads, cut down to what these fields of the verdicts use.
    pub fn slices(&self, fields: &[usize]) -> [Program; 2] {
        let Some((ours, theirs)) = self.ours.outline().zip(self.theirs.outline()) else {
            return [self.ours, self.theirs].map(|party| party.item.program.clone());
        };
        let ads = Ads(vec![ours, theirs]);
        let mut start = Vec::new();
        for &field in fields {
            let named = deciding_names(field).iter().flat_map(|name| ads.named(name.as_bytes()));
            start.extend(named.filter(|(ad, _)| *ad == field % 2));
        }
        let used = ads.used_by(&start);
        ads.each_with_only(&used).try_into().expect("there are two ads")
    }
}

/// Stands for the expressions that an ad's `Requirements` and `Rank` are made of, whatever the
/// values of its literals.
pub fn policy(party: &Party) -> u64 {
    let Some(outline) = party.outline() else { return hash_of(&party.item.program) };
    let ads = Ads(vec![outline]);
    let start: Vec<_> = [0, 2]
        .into_iter()
        .flat_map(deciding_names)
        .flat_map(|name| ads.named(name.as_bytes()))
        .collect();
    let used = ads.named_by(&start).into_iter().map(|place| ads.at(place));
    hash_of(used.filter(|used| !used.is_literal).map(|used| &used.text).collect::<Vec<_>>())
}

impl Checker<'_> {
    /// Asks for the match and each rank separately, so that none hides another.
    pub(super) fn compare_pair(&mut self, meeting: &Meeting<'_>) -> Result<()> {
        for fields in QUESTIONS {
            let slices = meeting.slices(fields);
            let mut verdicts = self.match_one(&slices)?;
            for side in (0..2).filter(|&side| meeting.is_rejected_by(side)) {
                verdicts[side] = None;
            }
            if meeting.is_answered_by(verdicts) {
                self.compare_verdicts(meeting, verdicts, fields)?;
                continue;
            }
            // Only a single match says how an engine failed.
            let program = pairing(self.matching, &slices[0], &slices[1]).unwrap_or_default();
            let results = self.ask_carefully(&program, DEADLINE)?;
            if self.differs(&program, &results) {
                self.report_pair(meeting, fields[0], &program, &results)?;
                if fields[0] == 0 {
                    self.checked.count_pairs(1, matched(verdicts));
                }
            } else {
                let reason = self.reason(&program, &results).unwrap_or(Reason::GaveUp);
                self.checked.leave(&question_path(fields[0]), reason, || meeting.place());
            }
        }
        Ok(())
    }

    /// A pool repeats its slices, and one that is slow takes a second each time.
    fn match_one(&mut self, slices: &[Program; 2]) -> Result<Verdicts> {
        let key = hash_of(slices);
        if let Some(verdicts) = self.matched.get(&key) {
            return Ok(*verdicts);
        }
        let op = self.matching;
        let answers =
            self.hot.on_both(|_, engine| engine.match_many(op, &slices[0], &slices[1..]))?;
        let verdicts = answers.map(|outcome| *Verdict::all(&outcome)?.first()?);
        self.matched.insert(key, verdicts);
        Ok(verdicts)
    }

    /// Matches a pair under poison, unless two ads with the same policies have been.
    pub(super) fn poison_pair(&mut self, meeting: &Meeting<'_>) -> Result<()> {
        let has_room = self.can_poison && self.poisoned.len() < MOST_POISONED;
        if !has_room || !self.poisoned.insert([meeting.ours.policy(), meeting.theirs.policy()]) {
            return Ok(());
        }
        for fields in QUESTIONS {
            let [ours, theirs] = meeting.slices(fields);
            let program = pairing(self.matching, &ours, &theirs).unwrap_or_default();
            let results = self.ask_carefully(&program, DEADLINE)?;
            match self.reason(&program, &results) {
                _ if !results.has(&Outcome::Unstable) => {}
                None => self.report_pair(meeting, fields[0], &program, &results)?,
                Some(reason) => {
                    self.checked.leave(&question_path(fields[0]), reason, || meeting.place());
                }
            }
        }
        Ok(())
    }

    /// Reports a pair on which one engine fails.
    fn report_pair(
        &mut self,
        meeting: &Meeting<'_>,
        field: usize,
        program: &Program,
        results: &Results,
    ) -> Result<()> {
        let is_left = (field == 2) == is_slot(&meeting.theirs.item.program);
        let names: &[&str] = match (field, self.matching == Op::Negotiate, is_left) {
            (0, true, _) => &["leftMatchesRight"],
            (0, false, _) => &["symmetricMatch"],
            (_, true, true) => &["leftRank"],
            (_, true, false) => &["rightRank"],
            (_, false, true) => &["left", "Rank"],
            (_, false, false) => &["right", "Rank"],
        };
        let effect = if field == 0 { Effect::Match } else { Effect::Rank };
        let in_answer = Path(names.iter().map(|&name| Step::Name(name.into())).collect());
        let subject = Subject { program, whole: program, attribute: None };
        let words = self.failure_in_words(&subject, &in_answer, results);
        let mut change = self.change(&meeting.ours.item, effect, question_path(field), words);
        change.against = Some(meeting.theirs.item.place());
        self.report(change, &subject, Check::Answers).map(|_| ())
    }
}

/// A match takes the `Requirements` of both ads.
fn question_path(field: usize) -> Path {
    if field == 0 { Path(vec![Step::Name(field_name(0).into())]) } else { field_path(field) }
}
