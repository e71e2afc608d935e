//! Compares each ad by itself: its attributes' values, and their parse trees.

use anyhow::Result;

use super::explain::Subject;
use super::memory::SMALL_BYTES;
use super::slices::Ads;
use super::visit::{Visit, both};
use super::{Checker, Effect, Reason};
use crate::checks::{Check, Results};
use crate::engines::DEADLINE;
use crate::input::Item;
use crate::model::canon::Path;
use crate::model::{Op, Outcome, Program};
use crate::syntax::Outline;

/// Which engines reject an ad.
pub type Rejections = [bool; 2];

/// The number of attributes in an encoded ad, from its first bytes.
fn attribute_count(outcome: &Outcome) -> Option<usize> {
    let Outcome::Value(bytes) = outcome else { return None };
    let digits = bytes.strip_prefix(b"C")?.split(|&byte| byte == b',').next()?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}

impl Checker<'_> {
    pub(super) fn compare_alone(&mut self, items: &[Item]) -> Result<Vec<Rejections>> {
        let programs: Vec<_> = items.iter().map(|item| item.program.clone()).collect();
        let (mut visits, mut trees, mut rejections) = (Vec::new(), Vec::new(), Vec::new());
        for (item, results) in items.iter().zip(self.hot.observe(&programs, DEADLINE)?) {
            let mut visit = Visit::new(item);
            let rejects = results.answers.each_ref().map(|side| side.outcome == Outcome::Rejected);
            if results.has_failed_self_check() {
                self.look_inside(item, Check::SelfChecks)?;
            }
            self.compare_ad(&mut visit, results)?;
            rejections.push(rejects);
            let settings = &item.program.settings;
            let as_tree = settings.with(Op::Tree, settings.form);
            if settings.op == Op::Evaluate && rejects == [false; 2] && self.hot.allows(&as_tree) {
                trees.push(Program::new(&as_tree, &*item.program.text));
                visit.effect = Effect::Tree;
                visits.push(visit);
            }
        }
        let answers = self.hot.observe(&trees, DEADLINE)?;
        for ((mut visit, tree), results) in visits.into_iter().zip(&trees).zip(answers) {
            let is_answered = self.is_answered(tree, &results);
            if is_answered && self.hot.judge(tree, &results, self.tolerance).class().is_none() {
                continue;
            }
            let outlines = Outline::all(tree);
            let ads = outlines.as_ref().map(|outlines| Ads(outlines.iter().collect()));
            match ads {
                Some(ads) if !is_answered => _ = self.compare_apart(&mut visit, &ads, false)?,
                _ => self.compare_values(&mut visit, ads.as_ref(), tree, &results)?,
            }
        }
        Ok(rejections)
    }

    fn compare_ad(&mut self, visit: &mut Visit<'_>, mut results: Results) -> Result<()> {
        let (item, program) = (visit.item, &visit.item.program);
        let outlines = Outline::all(program);
        let ads = outlines.as_ref().map(|outlines| Ads(outlines.iter().collect()));
        let order = ads.as_ref().map(Ads::in_order).unwrap_or_default();
        let by_attribute = program.text.len() > SMALL_BYTES
            && order.len() > 1
            && self.is_answered(program, &results);
        let has_ended =
            |outcome: &Outcome| matches!(outcome, Outcome::Value(_) | Outcome::Rejected);
        if self.can_poison && !by_attribute && both(&results, has_ended) {
            let careful = self.ask_carefully(program, DEADLINE)?;
            // A difference that only the ordinary allocator shows must not get lost.
            if !self.differs(program, &results) || self.differs(program, &careful) {
                results = careful;
            }
        }
        if both(&results, |outcome| *outcome == Outcome::Rejected) {
            self.count_rejected(item);
            return Ok(());
        }
        let before = (self.checked.compared, self.checked.attributes);
        let is_answered = self.is_answered(program, &results);
        match &ads {
            Some(ads) if order.len() > 1 => {
                let is_compared = is_answered
                    && (!by_attribute || self.is_sound(ads, &order)?)
                    && self.compare_together(visit, ads, &order, program, &results)?;
                if !is_compared {
                    let both_gave_up = self.reason(program, &results) == Some(Reason::GaveUp);
                    let has_shown_failure = self.compare_apart(visit, ads, both_gave_up)?;
                    if !is_answered && !has_shown_failure && self.differs(program, &results) {
                        self.compare_whole(visit, program, &results)?;
                    }
                }
            }
            Some(ads) if order.len() == 1 => {
                self.conclude(visit, ads, order[0], program, &results)?
            }
            _ => self.compare_whole(visit, program, &results)?,
        }
        // That both engines answer a raw program is a result, even if it is `[]`.
        if is_answered && self.checked.compared == before.0 && item.complaint().is_none() {
            self.checked.compared += 1;
        }
        self.checked.ads += usize::from((self.checked.compared, self.checked.attributes) != before);
        Ok(())
    }

    /// An ad that both engines reject is an error. On a raw program, that is an agreement.
    fn count_rejected(&mut self, item: &Item) {
        match item.complaint() {
            Some(error) => self.complain(&error, Some(&item.program)),
            None => {
                self.checked.rejected += 1;
                self.checked.compared += 1;
            }
        }
    }

    /// For a difference that no one attribute shows, or an ad that cannot be cut into attributes.
    fn compare_whole(
        &mut self,
        visit: &mut Visit<'_>,
        program: &Program,
        results: &Results,
    ) -> Result<()> {
        if let Some(reason) = self.reason(program, results) {
            self.leave(visit, &Path::default(), reason);
        } else if self.is_answered(program, results) {
            let attributes = attribute_count(&results.answers[0].outcome).unwrap_or(0);
            let volatile = self.hot.volatile(program);
            self.checked.attributes += attributes;
            if !volatile.is_everything() {
                self.checked.compared += attributes.saturating_sub(volatile.count());
            }
            if volatile.count() > 0 {
                self.leave(visit, &Path::default(), Reason::Chance);
            }
            self.compare_values(visit, None, program, results)?;
        } else {
            self.checked.compared += 1;
            let subject = Subject { program, whole: program, attribute: None };
            self.report_failure(visit, &subject, Path::default(), results)?;
        }
        Ok(())
    }
}
