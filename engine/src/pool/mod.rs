//! Matching one job against many slots.
//!
//! A pool's ads do not fit in the processor's cache, and its slots mostly share one policy. So each
//! attribute that a policy reads is gathered from all slots into a column, and each policy is
//! simplified once for the job. A slot then costs what is left of it, on a few cells.

mod column;
mod plan;
mod run;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use bumpalo::Bump;
use column::Column;
use plan::Planner;

use crate::ad::Ad;
use crate::limits::Limit;
use crate::matching::Match;
use crate::release::Behaviour;
use crate::settings::Settings;

/// Slots to match many jobs against. It gives the verdicts of [`Match::is_symmetric`], several
/// times as fast. The first job to need an attribute pays for gathering it from every slot. With
/// a [`Release`](crate::Release) before 24.0 or from 25.13 on, it is no faster.
///
/// ```
/// use classad::{Ad, Pool, Settings};
///
/// let slot = |cpus| format!("[Cpus = {cpus}; Requirements = true]").parse::<Ad>();
/// let slots = [slot(1)?, slot(8)?];
/// let job: Ad = "[Requirements = TARGET.Cpus >= 4]".parse()?;
/// assert_eq!(Pool::new(&slots).matches(&job, &Settings::new()), [Ok(false), Ok(true)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pool<'p> {
    slots: Vec<&'p Ad>,
    /// For each slot, whether names mean in it what a plan takes them to.
    is_regular: Vec<bool>,
    /// By the attribute's name in lower case.
    columns: Mutex<HashMap<Vec<u8>, Arc<Column<'p>>>>,
}

/// The ways to evaluate that a plan does not copy.
const UNPLANNED: [Behaviour; 5] = [
    Behaviour::ElvisIsAConditional,
    Behaviour::RelativeTimeLiterals,
    Behaviour::LazyAfterErrors,
    Behaviour::OperatorsCountAsReferences,
    Behaviour::CyclesAreUndefined,
];

/// A plan does not follow a chain, and takes `MY` and `TARGET` for the two ads.
fn is_regular(ad: &Ad) -> bool {
    ad.chained.is_none() && !ad.contains("my") && !ad.contains("target")
}

impl<'p> Pool<'p> {
    /// Borrows the slots, which keep their order.
    pub fn new(slots: impl IntoIterator<Item = &'p Ad>) -> Self {
        let slots: Vec<_> = slots.into_iter().collect();
        let is_regular = slots.iter().copied().map(is_regular).collect();
        Pool { slots, is_regular, columns: Mutex::default() }
    }

    /// For each slot in order, whether it and the job accept each other. The job is on the left.
    ///
    /// Unlike a loop over [`Match`], it reads the clock once, may draw more random numbers than it
    /// uses, and may give a verdict where a low limit on steps would have been reached.
    pub fn matches(&self, job: &Ad, settings: &Settings) -> Vec<Result<bool, Limit>> {
        let (settings, arena) = (settings.clone().with_now(settings.clock()), Bump::new());
        let column = |name: &[u8]| -> Arc<Column<'_>> { self.column(name) };
        let planner = Planner::new(job, &self.slots, &column, &settings, &arena);
        let can_plan = !UNPLANNED.iter().any(|behaviour| settings.has(*behaviour));
        let plans =
            (can_plan && is_regular(job) && !self.slots.is_empty()).then(|| planner.requirements());
        let verdict = |(row, slot)| {
            let plans = plans.as_ref().filter(|_| self.is_regular[row]);
            match plans.and_then(|plans| planner.verdict(plans, row)) {
                Some(verdict) => Ok(verdict),
                None => Match::new(job, slot, &settings).is_symmetric(),
            }
        };
        self.slots.iter().copied().enumerate().map(verdict).collect()
    }

    fn column(&self, name: &[u8]) -> Arc<Column<'p>> {
        let mut columns = self.columns.lock().unwrap_or_else(PoisonError::into_inner);
        let gather = || Arc::new(Column::gather(name, &self.slots));
        columns.entry(name.to_ascii_lowercase()).or_insert_with(gather).clone()
    }
}

impl fmt::Debug for Pool<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Pool").field("slots", &self.slots.len()).finish_non_exhaustive()
    }
}
