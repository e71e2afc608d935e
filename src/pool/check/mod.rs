//! Compares two engines on the user's own ads, and groups what changes by its cause.

mod alone;
mod apart;
mod causes;
mod explain;
mod insides;
mod left_out;
mod matches;
mod memory;
mod pairs;
mod private;
mod reduce;
mod slices;
mod visit;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::matching::{Verdicts, hash_of};
use anyhow::Result;
pub use causes::{Change, Checked, Effect};
use explain::Explanation;
use hashlink::LruCache;
pub use left_out::{LeftOut, Reason};
use matches::{Partners, Party};
pub use reduce::{Reduction, reduce};

use crate::checks::{Check, Pair, Results};
use crate::input::{Item, own_time};
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome, Program};
use crate::triage::Triage;

/// Ads held and sent at once.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_ADS: usize = 256;

/// The most entries of a cache of answers.
const REMEMBERED: usize = 1 << 14;

/// Is given each reduced program that differs, with the check that shows it.
pub type Sink<'s> = &'s mut dyn FnMut(&Program, Check) -> Result<()>;

/// Pools repeat the same few expressions thousands of times, so most of this is caches.
pub struct Checker<'c> {
    hot: Pair,
    can_poison: bool,
    triage: Triage,
    tolerance: Tolerance,
    sink: Sink<'c>,
    /// Whether the values of private attributes may be shown and recorded.
    pub show_private: bool,
    /// A difference shows only with a private attribute's real value, and so has no reproducer.
    pub withheld: bool,
    /// The ads to match against, if any were asked for.
    partners: Option<Vec<Partners>>,
    /// `Negotiate`, or `Match` if an engine does not offer that.
    pub matching: Op,
    waiting: Vec<Item>,
    explained: LruCache<(Program, Check), Explanation>,
    /// By hash: the slices that ran into a deadline, and those that poisoning did not change.
    slow: HashMap<u64, Results>,
    sound: LruCache<u64, Vec<u64>>,
    /// By hash: the verdicts on pairs of slices, and the pairs of policies that were poisoned.
    matched: LruCache<u64, Verdicts>,
    poisoned: HashSet<[u64; 2]>,
    /// The last ad with a change, and what it calls itself.
    last_named: (Program, Option<String>),
    pub checked: Checked,
}

impl<'c> Checker<'c> {
    pub fn new(pair: Pair, tolerance: Tolerance, sink: Sink<'c>) -> Result<Self> {
        let triage = Triage::new(pair.fresh()?, tolerance);
        Ok(Checker {
            checked: Checked::new(pair.labels()),
            can_poison: pair.can_poison(),
            hot: pair,
            triage,
            tolerance,
            sink,
            show_private: false,
            withheld: false,
            partners: None,
            matching: Op::Negotiate,
            waiting: Vec::new(),
            explained: LruCache::new(REMEMBERED),
            slow: HashMap::new(),
            sound: LruCache::new(memory::REMEMBERED),
            matched: LruCache::new(REMEMBERED),
            poisoned: HashSet::new(),
            last_named: Default::default(),
        })
    }

    pub fn add(&mut self, item: Item) -> Result<()> {
        self.hot.require(&item.program.settings)?;
        self.note_time(&item);
        self.waiting.push(item);
        let bytes: usize = self.waiting.iter().map(|item| item.program.text.len()).sum();
        if bytes >= BATCH_BYTES || self.waiting.len() >= BATCH_ADS { self.flush() } else { Ok(()) }
    }

    fn note_time(&mut self, item: &Item) {
        self.checked.saved_at = self.checked.saved_at.max(own_time(&item.program.text));
    }

    /// Notes what is wrong with an input, or with this ad of it.
    pub fn complain(&mut self, error: &str, ad: Option<&Program>) {
        let shown = if self.show_private { error.into() } else { private::masked_error(error, ad) };
        self.checked.errors.push(shown);
    }

    /// Checks these ads alone, and matches every later ad against them.
    pub fn set_partners(&mut self, partners: Vec<Item>) -> Result<()> {
        for item in &partners {
            let settings = |op| item.program.settings.with(op, item.program.settings.form);
            if !self.hot.allows(&settings(Op::Negotiate)) {
                self.matching = Op::Match;
                self.hot.require(&settings(Op::Match))?;
            }
            self.note_time(item);
        }
        let rejections = self.compare_alone(&partners)?;
        self.partners = Some(Partners::grouped(Party::all(partners, rejections)));
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        let checked = &mut self.checked;
        checked
            .causes
            .sort_by_key(|cause| (cause.changes.keys().next().copied(), usize::MAX - cause.ads));
        if checked.errors.is_empty() && checked.differences.is_empty() {
            if checked.compared == 0 {
                checked.errors.push("nothing could be compared".into());
            } else if self.partners.is_some() && checked.pairs == 0 {
                checked.errors.push("no pair of ads could be compared".into());
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let items = std::mem::take(&mut self.waiting);
        let rejections = self.compare_alone(&items)?;
        if self.hot.is_sanitized() {
            items.iter().try_for_each(|item| self.look_inside(item, Check::Leaks))?;
        }
        let mut groups = self.partners.take();
        if let Some(groups) = &mut groups {
            self.compare_matches(Party::all(items, rejections).collect(), groups)?;
        }
        self.partners = groups;
        Ok(())
    }

    fn differs(&self, program: &Program, results: &Results) -> bool {
        self.hot.judge(program, results, self.tolerance).class().is_some()
    }

    fn reason(&self, program: &Program, results: &Results) -> Option<Reason> {
        Reason::of(results, self.hot.judge(program, results, self.tolerance))
    }

    /// Asks with poisoned and with zeroed memory. A program that timed out is not waited for again.
    fn ask_carefully(&mut self, program: &Program, deadline: Duration) -> Result<Results> {
        let key = hash_of((program, deadline));
        if let Some(results) = self.slow.get(&key) {
            return Ok(results.clone());
        }
        let results = self.hot.observe_carefully(program, deadline)?;
        if results.has(&Outcome::Timeout) && self.slow.len() < REMEMBERED {
            self.slow.insert(key, results.clone());
        }
        Ok(results)
    }
}
