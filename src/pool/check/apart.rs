//! An engine answers for a whole ad, so one attribute that crashes it, or that is slow, large or
//! unsupported, costs the answers for all. This halves such an ad until those attributes stand alone.

use std::time::Duration;

use anyhow::Result;

use super::slices::{Ads, Place, Places};
use super::visit::Visit;
use super::{Checker, Effect, Reason};
use crate::checks::{Class, Results, SHORT_DEADLINE};
use crate::engines::DEADLINE;
use crate::model::{Outcome, Program};

/// Once this many attributes of an ad have failed, groups that fail are no longer halved.
const MOST_FAILURES: usize = 100;
/// A group that takes longer is halved. Only a single attribute gets the full deadline.
const GROUP_DEADLINE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Progress {
    answered: Places,
    /// Those that an engine failed on, and those that were left out.
    failed: Places,
    /// Some attribute crashes, hangs or is rejected on one side only.
    has_shown_failure: bool,
    both_gave_up: bool,
}

impl Checker<'_> {
    /// Says whether it reported an attribute on which one engine fails.
    pub(super) fn compare_apart(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        both_gave_up: bool,
    ) -> Result<bool> {
        let order = ads.in_order();
        let (first, second) = order.split_at(order.len() / 2);
        let (mut groups, mut progress) =
            (vec![second, first], Progress { both_gave_up, ..Progress::default() });
        while let Some(group) = groups.pop() {
            let is_answered = match group {
                [] => true,
                [place] => self.compare_one(visit, ads, *place, &mut progress)?,
                _ => self.compare_group(visit, ads, group, &progress)?,
            };
            if is_answered {
                progress.answered.extend(group);
            } else if let [place] = group {
                progress.failed.insert(*place);
            } else if progress.failed.len() < MOST_FAILURES {
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([second, first]);
            } else {
                group
                    .iter()
                    .for_each(|&place| self.leave(visit, &ads.path(place), Reason::TooMany));
            }
        }
        Ok(progress.has_shown_failure)
    }

    /// Says whether both engines answered.
    fn compare_group(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        group: &[Place],
        progress: &Progress,
    ) -> Result<bool> {
        let is_tree = visit.effect == Effect::Tree;
        let used = if is_tree { group.iter().copied().collect() } else { ads.used_by(group) };
        if !used.is_disjoint(&progress.failed) {
            return Ok(false);
        }
        let program = ads.with_only(&used);
        let results = self.hot.observe(std::slice::from_ref(&program), GROUP_DEADLINE)?.remove(0);
        Ok(self.is_answered(&program, &results)
            && (is_tree || self.is_sound(ads, group)?)
            && self.compare_together(visit, ads, group, &program, &results)?)
    }

    /// Says whether both engines answered.
    fn compare_one(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        place: Place,
        progress: &mut Progress,
    ) -> Result<bool> {
        let used =
            if visit.effect == Effect::Tree { [place].into() } else { ads.used_by(&[place]) };
        let mut asked = None;
        if used.is_disjoint(&progress.failed) {
            let slice = ads.with_only(&used);
            let results = self.ask_carefully(&slice, DEADLINE)?;
            if self.is_answered(&slice, &results) {
                return self.conclude(visit, ads, place, &slice, &results).map(|()| true);
            }
            asked = Some((slice, results));
        }
        // The fault may lie with another attribute of the slice, which this one never evaluates.
        if used.iter().any(|other| *other != place && !progress.answered.contains(other))
            && let Some(lazy) = ads.lazy_slice(place)
        {
            let names_a_failure = !ads.named_by(&[place]).is_disjoint(&progress.failed);
            let deadline = if names_a_failure { SHORT_DEADLINE } else { DEADLINE };
            let results = self.ask_carefully(&lazy, deadline)?;
            if self.is_answered(&lazy, &results) {
                self.count_answered(visit, ads, &[place], &ads.with_only(&used));
                return self.compare_values(visit, None, &lazy, &results).map(|()| true);
            }
            if !names_a_failure && !results.has(&Outcome::Rejected) {
                asked = asked.or(Some((lazy, results)));
            }
        }
        match asked {
            None => self.leave(visit, &ads.path(place), Reason::Depends),
            Some((program, results))
                if progress.both_gave_up && self.is_only_slower(&program, &results)? =>
            {
                self.leave(visit, &ads.path(place), Reason::GaveUp);
            }
            Some((program, results)) => {
                progress.has_shown_failure |= self.differs(&program, &results);
                self.conclude(visit, ads, place, &program, &results)?;
            }
        }
        Ok(false)
    }

    /// Whether one side timed out where the other is slow too. In an ad whose attributes grow ever
    /// slower, some always fall between the limits of the two engines.
    fn is_only_slower(&mut self, program: &Program, results: &Results) -> Result<bool> {
        if self.hot.judge(program, results, self.tolerance).class() != Some(Class::Timeout) {
            return Ok(false);
        }
        let hasty = self.hot.observe(std::slice::from_ref(program), SHORT_DEADLINE)?.remove(0);
        Ok(self.reason(program, &hasty) == Some(Reason::GaveUp))
    }
}
