//! Accounts for the attributes of one ad: each is compared, or else named as left out.

use std::collections::HashSet;

use anyhow::Result;

use super::explain::Subject;
use super::slices::{Ads, Place};
use super::{Checker, Effect, Reason};
use crate::checks::{Check, Class, Results};
use crate::input::Item;
use crate::model::canon::Path;
use crate::model::{Outcome, Program};

/// The comparison of one ad.
pub struct Visit<'v> {
    pub item: &'v Item,
    pub effect: Effect,
    /// An attribute is in the slice of each of its users, and is reported only once.
    reported: HashSet<(Effect, String)>,
    left_out: HashSet<String>,
}

impl<'v> Visit<'v> {
    pub fn new(item: &'v Item) -> Self {
        Visit {
            item,
            effect: Effect::Attribute,
            reported: HashSet::new(),
            left_out: HashSet::new(),
        }
    }
}

pub fn both(results: &Results, test: impl Fn(&Outcome) -> bool) -> bool {
    results.answers.iter().all(|answer| test(&answer.outcome))
}

impl Checker<'_> {
    /// Whether both sides gave values that can be compared attribute by attribute.
    pub(super) fn is_answered(&self, program: &Program, results: &Results) -> bool {
        both(results, |outcome| matches!(outcome, Outcome::Value(_)))
            && self.hot.judge(program, results, self.tolerance).class() != Some(Class::Encoding)
    }

    /// Counts and reports one attribute by what the engines made of `program`, which holds it.
    pub(super) fn conclude(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        place: Place,
        program: &Program,
        results: &Results,
    ) -> Result<()> {
        if self.is_answered(program, results) {
            return self.compare_together(visit, ads, &[place], program, results).map(|_| ());
        }
        match self.reason(program, results) {
            Some(reason) => self.leave(visit, &ads.path(place), reason),
            // Encoding a tall tree overflows the stack in code that is no engine's own.
            None if visit.effect == Effect::Tree => {
                self.leave(visit, &ads.path(place), Reason::Tree)
            }
            None => {
                self.checked.attributes += 1;
                self.checked.compared += 1;
                let subject = Subject { program, whole: program, attribute: Some(ads.at(place)) };
                self.report_failure(visit, &subject, ads.path(place), results)?;
            }
        }
        Ok(())
    }

    /// Counts and reports attributes that both engines answered. Says whether it could.
    pub(super) fn compare_together(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        places: &[Place],
        program: &Program,
        results: &Results,
    ) -> Result<bool> {
        let is_counted = self.count_answered(visit, ads, places, program);
        if is_counted {
            self.compare_values(visit, Some(ads), program, results)?;
        }
        Ok(is_counted)
    }

    /// Counts nothing, and says so, if it cannot tell which of the attributes depend on chance.
    pub(super) fn count_answered(
        &mut self,
        visit: &mut Visit<'_>,
        ads: &Ads<'_>,
        places: &[Place],
        program: &Program,
    ) -> bool {
        if visit.effect == Effect::Tree {
            return true;
        }
        let volatile = self.hot.volatile(program);
        if volatile.is_everything() && places.len() > 1 {
            return false;
        }
        for &place in places {
            let name = &ads.at(place).name;
            self.checked.attributes += 1;
            self.checked.compared += usize::from(volatile.has_steady_kind(name));
            if volatile.covers(name) {
                self.leave(visit, &ads.path(place), Reason::Chance);
            }
        }
        true
    }

    /// Reports each place at which two values differ.
    pub(super) fn compare_values(
        &mut self,
        visit: &mut Visit<'_>,
        ads: Option<&Ads<'_>>,
        program: &Program,
        results: &Results,
    ) -> Result<()> {
        if !self.differs(program, results) {
            return Ok(());
        }
        for mut difference in self.hot.differences(program, results, self.tolerance) {
            if visit.effect == Effect::Tree {
                difference.path.0.truncate(1);
            }
            if !visit.reported.insert((visit.effect, difference.path.to_string())) {
                continue;
            }
            let found = ads.and_then(|ads| Some((ads, ads.place_of(&difference.path)?)));
            let slice = found.map(|(ads, place)| match visit.effect {
                // A parse tree does not depend on other attributes.
                Effect::Tree => ads.with_only(&[place].into()),
                _ => ads.slice(&[place]),
            });
            let subject = Subject {
                program: slice.as_ref().unwrap_or(program),
                whole: program,
                attribute: found.map(|(ads, place)| ads.at(place)),
            };
            let words = self.words(&subject, &difference);
            let change = self.change(visit.item, visit.effect, difference.path, words);
            self.report(change, &subject, Check::Answers)?;
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, visit: &mut Visit<'_>, path: &Path, reason: Reason) {
        let reason = if visit.effect == Effect::Tree { Reason::Tree } else { reason };
        if visit.left_out.insert(path.to_string()) {
            self.checked.leave(path, reason, || visit.item.place());
        }
    }
}
