//! What a change does: the base and the head answer the same programs, and where they differ the
//! reference says which is right. No ledger is read or written.
//!
//! A review goes in rounds. The [course] chooses a round's programs, the [inspectors](inspector) share
//! them and have each difference [ruled on](crate::verdict), and the differences are sorted into
//! [items]. It fails if an item does, and is no pass if the head [strays]. No choice depends on the
//! clock, so a seed and a count repeat it.

mod aim;
mod course;
mod inspector;
mod items;
mod steadiness;
mod strays;

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use aim::Aim;
use anyhow::Result;
use course::Course;
use inspector::{Inspected, Inspector};
use items::Items;
pub use items::{Item, SIDES};
use strays::Strays;

use super::census::Census;
use super::coverage::SourcePaths;
use super::step::Event;
use super::{Plan, Watcher};
use crate::checks::{Pair, can_answer};
use crate::engines::Engine;
use crate::generate::FeatureSet;
use crate::model::Program;
use crate::model::canon::Tolerance;
use crate::text::{counted, pasteable};
use crate::verdict::{Effect, Ruling, Standard};

/// A round grows while few programs crash or hang, since the course changes only between rounds.
const SMALLEST_ROUND: usize = 16;
const LARGEST_ROUND: usize = 4096;
const MOST_FAILURES_IN_A_ROUND: usize = 24;
/// The differences with one ruling that are looked at in a round, once some item covers that ruling.
const MOST_FILED: usize = 128;
/// A review that already fails ends when crashes and hangs have cost this much.
const MOST_LOST: Duration = Duration::from_secs(20);

pub struct Review {
    /// The labels of the base, the head and the reference.
    pub engines: [String; 3],
    pub seed: u64,
    pub programs: u64,
    pub compared: u64,
    /// How many differed, and did not when they were asked again.
    pub unrepeated: u64,
    /// The most important first.
    pub items: Vec<Item>,
    /// Why it is no pass, although no item may fail.
    pub shortfall: Option<String>,
    /// Where the head's source files were when it was compiled.
    pub sources: SourcePaths,
}

impl Review {
    pub fn fails(&self) -> bool {
        self.items.iter().any(|item| item.ruling.fails)
    }

    pub fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.ruling.effect == effect)
    }
}

/// A feature that only the head says that it lacks may be a regression, and so is not left out.
fn lacked_by_both(pair: &Pair) -> FeatureSet {
    let [base, head] = pair.engines.each_ref().map(|engine| {
        let words = engine.abilities().without.iter();
        words.filter_map(|word| word.parse().ok()).collect::<FeatureSet>()
    });
    base - (base - head)
}

/// What the base offers and the head does not, so that it cannot be compared.
fn withdrawn(pair: &Pair) -> Option<String> {
    let [base, head] = pair.engines.each_ref().map(|engine| engine.abilities().offers());
    let gone: Vec<_> = base.into_iter().filter(|offer| !head.contains(offer)).collect();
    (!gone.is_empty()).then(|| format!("the head no longer offers {}", gone.join(", ")))
}

fn inspect_in_parallel(
    inspectors: &mut [Inspector],
    programs: &[Program],
    plan: &Plan,
    deadline: Duration,
    is_over: &(impl Fn() -> bool + Sync),
) -> Result<Vec<Inspected>> {
    // Few enough for the threads to get alike shares, and for the clock to be read now and then.
    let chunks: Vec<_> = programs.chunks((programs.len() / 64).max(1)).collect();
    let (chunks, jobs) = (&chunks, inspectors.len());
    thread::scope(|scope| {
        let threads = inspectors.iter_mut().enumerate().map(|(number, inspector)| {
            let own = chunks.iter().skip(number).step_by(jobs).take_while(|_| !is_over());
            scope.spawn(|| {
                own.map(|chunk| inspector.inspect(chunk, &plan.corpus, deadline)).collect()
            })
        });
        let mut all = Vec::new();
        for thread in threads.collect::<Vec<_>>() {
            let own: Result<Vec<_>> =
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            all.extend(own?.into_iter().flatten());
        }
        Ok(all)
    })
}

/// The smallest programs come first, since their patterns are the widest. A difference that could fail
/// the review is passed over only if some item already covers its ruling, or the head is unsteady.
fn file_all(
    items: &mut Items,
    strays: &mut Strays,
    round: &mut [Inspected],
    is_over: impl Fn() -> bool,
) -> Result<()> {
    round.sort_by_key(|each| each.program.text.len());
    items.earn_a_reduction();
    let mut filed = HashMap::<Ruling, usize>::new();
    for each in round {
        for difference in &each.differences {
            let (ruling, count) = (difference.ruling, filed.entry(difference.ruling).or_default());
            *count += 1;
            if *count <= MOST_FILED && !is_over() || ruling.fails && !items.any_covers(ruling) {
                each.event = items.file(&each.program, difference)?;
            }
        }
        strays.look_at(each, &items.triage.pair, items.triage.tolerance)?;
        if strays.is_head_unsteady() {
            break;
        }
    }
    Ok(())
}

/// A change that the reference was not asked about may be a regression.
fn unjudged(items: &[Item], reference: &dyn Engine) -> Option<String> {
    let passing = items.iter().filter(|item| !item.ruling.fails);
    let mut programs = passing.flat_map(|item| &item.causes).map(|cause| &cause.program);
    let program = programs.find(|program| !can_answer(reference, &program.settings))?;
    Some(format!(
        "the base and the head differ where the reference does not offer {}; name another --reference",
        program.settings.words()
    ))
}

/// `pair` has the base on the left, and the head on the right.
pub fn review(
    plan: &Plan,
    mut pair: Pair,
    standard: &Standard,
    tolerance: Tolerance,
    watcher: &dyn Watcher,
) -> Result<Review> {
    watcher.stage("starting the engines");
    pair.compares_new_support = true;
    pair.leave_out(plan.without | lacked_by_both(&pair));
    let start = Instant::now();
    if let Some(review) = attempt(plan, pair.fresh()?, standard, tolerance, false, watcher)? {
        return Ok(review);
    }
    // The same requests in the same order bring a hang back, and only the full deadline tells it from
    // a busy machine. So the second attempt needs the time to get as far as the first.
    let (mut plan, spent) = (plan.clone(), start.elapsed());
    plan.limit.time = plan.limit.time.map(|time| time.saturating_sub(spent).max(spent));
    let review = attempt(&plan, pair, standard, tolerance, true, watcher)?;
    Ok(review.expect("only the short deadline makes a side stall"))
}

/// `None` if a side stalls before the review has failed.
fn attempt(
    plan: &Plan,
    pair: Pair,
    standard: &Standard,
    tolerance: Tolerance,
    is_patient: bool,
    watcher: &dyn Watcher,
) -> Result<Option<Review>> {
    let reference = standard.reference.start()?;
    let aim = Aim::new(&pair)?;
    let inspector = |_| Ok(Inspector::new(pair.fresh()?, standard, tolerance, aim.fresh()?));
    let mut inspectors: Vec<_> = (0..plan.jobs).map(inspector).collect::<Result<_>>()?;
    let (mut course, mut census) = (Course::new(plan, &pair), Census::default());
    let (mut items, mut refused) = (Items::new(pair, standard, tolerance), Vec::new());
    let mut strays = Strays::new(is_patient);

    watcher.stage("reviewing");
    let (start, total, mut size) =
        (Instant::now(), plan.limit.count.unwrap_or(u64::MAX), SMALLEST_ROUND);
    let is_over = || plan.limit.time.is_some_and(|time| start.elapsed() >= time);
    while census.programs < total && !is_over() && !strays.is_head_unsteady() {
        let count = (total - census.programs).min(size as u64) as usize;
        let programs = course.programs(count, &items.triage.pair);
        let mut round =
            inspect_in_parallel(&mut inspectors, &programs, plan, strays.deadline(), &is_over)?;
        file_all(&mut items, &mut strays, &mut round, is_over)?;
        let fails = items.all.iter().any(|item| item.ruling.fails);
        if strays.has_stalled && !fails {
            return Ok(None);
        }
        course.adjust(&round, &items.all, &items.triage.pair)?;
        let failures = round.iter().filter(|each| each.failures() > 0).count();
        size = if failures > MOST_FAILURES_IN_A_ROUND + size / 32 { size / 2 } else { size * 2 };
        size = size.clamp(SMALLEST_ROUND, LARGEST_ROUND);
        for each in round {
            let outcome = each.outcomes.as_ref().map_or("not-asked", |[_, head]| head.word());
            census.count(&each.program, outcome, each.event);
            refused.extend(each.is_newly_unsupported().then_some(each.program));
        }
        watcher.reviewed(census.programs, items.all.len());
        if course.lost > MOST_LOST && fails {
            break;
        }
    }

    let Items { triage, all: mut items, .. } = items;
    items.sort_by_cached_key(|item| {
        (std::cmp::Reverse(item.ruling), item.bug.harm(), item.case().reproducer.clone())
    });
    let refusal = refused.iter().min_by_key(|program| program.text.len()).map(|smallest| {
        format!(
            "the head answers `unsupported` to {} that the base answers, such as {}",
            counted(refused.len(), "program"),
            pasteable(&smallest.to_bytes())
        )
    });
    let [base, head] = triage.pair.labels();
    let has_place = items.iter().any(|item| item.bug.place().is_some());
    let table = has_place.then(|| triage.pair.engines[1].fresh()?.trace_lines());
    let shortfall = (withdrawn(&triage.pair).or(refusal).or(strays.shortfall()))
        .or(unjudged(&items, reference.as_ref()))
        .or(census.shortfall());
    Ok(Some(Review {
        engines: [base, head, reference.identity().label()],
        seed: plan.seed,
        programs: census.programs,
        compared: census.compared(),
        unrepeated: census.with_event(Event::Unrepeated),
        items,
        shortfall,
        sources: table
            .and_then(Result::ok)
            .flatten()
            .map(|own| own.paths.clone())
            .unwrap_or_default(),
    }))
}
