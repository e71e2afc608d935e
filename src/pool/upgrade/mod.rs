//! What an upgrade changes for a pool: in its configuration, its ads and its matches.
//!
//! The unit is the distinct expression, since that is what an administrator edits. Each is asked of
//! both releases as text, so nothing here knows how any release reads the language.

mod accounts;
mod attributes;
mod cached;
mod candidates;
mod chains;
mod change;
mod clauses;
mod config;
mod edit;
mod equivalence;
mod examine;
mod inside;
mod knobs;
mod matches;
mod mending;
mod negotiator;
mod patch;
mod pool;
mod pool_strings;
mod queue_log;
mod references;
mod releases;
mod rewrite;
mod search;
mod stand_in;
mod together;
mod wording;
mod words;

use anyhow::{Result, ensure};
pub use change::{Change, Clock, Harm, NotChecked, Place, Report, Witness};
pub use config::Configuration;
pub use edit::edit;
pub use equivalence::equivalence;
use examine::{Examiner, Source};
pub use patch::Patch;
pub use pool::{Pool, Role};
pub use queue_log::is_queue_log;
pub use releases::Releases;
pub use search::Equivalence;
pub use stand_in::StandIns;
pub use wording::early_end;

use crate::checks::Pair;
use crate::engines::Identity;
use crate::model::{Form, Op, Settings};

/// Is told what is being done, and how many of how many of what are done.
pub type Watch<'w> = &'w dyn Fn(&str, usize, usize, &str);

/// Where the clock comes from, unless the user gives it.
fn clock(pool: &Pool, given: Option<i64>) -> Clock {
    let (now, source) = match (given, pool.time) {
        (Some(now), _) => (now, "given"),
        (None, Some(now)) => (now, "ads"),
        (None, None) => (jiff::Timestamp::now().as_second(), "present"),
    };
    Clock { now, source }
}

pub fn upgrade(
    pair: Pair,
    configuration: &Configuration,
    mut pool: Pool,
    now: Option<i64>,
    watch: Watch<'_>,
) -> Result<(Report, Patch)> {
    let clock = clock(&pool, now);
    let settings = Settings { now: clock.now, form: Form::Long, ..Settings::default() };
    for (engine, label) in pair.engines.iter().zip(pair.labels()) {
        let offers =
            |op| engine.abilities().allow(&Settings { op, cache: true, ..settings.clone() });
        ensure!(
            [Op::Tree, Op::Assign, Op::Match, Op::Negotiate].into_iter().all(offers),
            "{label} does not show how it parses or negotiates, which `upgrade` needs. Name a release \
             that `engines list` shows; `check` compares values with any engine"
        );
    }
    let mut report = Report::new(&pair, clock);
    report.cache_in_matches = configuration.has_cache();
    report.not_checked.extend(configuration.not_checked.iter().chain(&pool.not_checked).cloned());
    let has_nested_ads = || pool.has_nested_ads() || cached::has_nested_ads(configuration);
    if pair.identities().iter().any(Identity::is_ours) && has_nested_ads() {
        let what = "What the expression cache does to names in nested ads, which some of these \
                    expressions have.";
        report.not_checked.push(NotChecked::anywhere(what));
    }
    let mut examiner = Examiner::new(Releases::new(pair, settings));
    let patch = knobs::check(&mut examiner, configuration, &pool, &mut report)?;
    examiner.read_as(Source::Ad, configuration.dialect(None));
    let mut effects = attributes::check(&mut examiner, &mut pool, &mut report, watch)?;
    matches::check(&mut examiner, &pool, &mut effects, &mut report, watch)?;
    effects.report(&mut examiner, &pool, &mut report)?;
    report.finish();
    Ok((report, patch))
}
