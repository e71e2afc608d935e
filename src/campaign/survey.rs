//! Notices the features that an adapter lacks without having said so. Each would otherwise be
//! reported as many bugs, and spoil every program that has it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::Recorder;
use crate::checks::{Agreement, Pair, SHORT_DEADLINE};
use crate::generate::FeatureSet;
use crate::model::{Program, Settings};
use crate::syntax::are_related;
use crate::triage::{Finding, missing};

/// Shared by the threads of a run.
#[derive(Default)]
pub struct Survey(Mutex<State>);

#[derive(Default)]
struct State {
    asked: FeatureSet,
    missing: FeatureSet,
}

impl Survey {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn missing(&self) -> FeatureSet {
        self.state().missing
    }

    /// Whether a program on which the engines did not agree has a feature that one of them lacks.
    /// A sound engine is never surveyed. Once one feature is missing, all are tried, so that one
    /// run gives the whole list.
    pub fn explains(
        &self,
        recorder: &Recorder,
        pair: &mut Pair,
        program: &Program,
    ) -> Result<bool> {
        if !pair.has_adapter() {
            return Ok(false);
        }
        let (state, used) = (&mut *self.state(), FeatureSet::of(program));
        for feature in FeatureSet::each().filter(|feature| used.meets(*feature)) {
            if state.asked.meets(feature) || pair.without.meets(feature) {
                continue;
            }
            state.asked |= feature;
            if missing(pair, feature)?.is_some() {
                state.asked = FeatureSet::each().collect();
                state.missing = survey_all(recorder, pair)?;
            }
        }
        pair.leave_out(state.missing);
        Ok(pair.without.meets(used))
    }
}

fn survey_all(recorder: &Recorder, pair: &mut Pair) -> Result<FeatureSet> {
    // An engine that cannot answer this lacks no one feature.
    let plain = [Program::new(&Settings::default(), "[a=1]")];
    let results = pair.observe(&plain, SHORT_DEADLINE)?.remove(0);
    if pair.judge(&plain[0], &results, recorder.tolerance) != Agreement::Agree {
        return Ok(FeatureSet::default());
    }
    let (mut all, mut families) = (FeatureSet::default(), Vec::<(&str, Vec<Finding>)>::new());
    for feature in FeatureSet::each() {
        if pair.without.meets(feature) {
            continue;
        }
        let Some(finding) = missing(pair, feature)? else { continue };
        all |= feature;
        pair.leave_out(feature);
        let is_its_own = |(name, findings): &&mut (&str, Vec<Finding>)| {
            are_related(name, feature.name()) && findings[0].cause.side == finding.cause.side
        };
        match families.iter_mut().find(is_its_own) {
            Some((_, findings)) => findings.push(finding),
            None => families.push((feature.name(), vec![finding])),
        }
    }
    families.iter().try_for_each(|(_, findings)| recorder.record_as_one(findings))?;
    Ok(all)
}
