//! The expressions in a pool's ads: each by itself, and then its value in each ad, with libclassad's
//! expression cache off and on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::change::{Harm, Touches};
use super::examine::{Examined, Examiner, Finding, Source};
use super::pool::{Ad, LineId, Pool};
use super::releases::{NEW, OLD, Reading, requests};
use super::search::Equivalence;
use super::{NotChecked, Report, Watch, Witness, references};
use crate::checks::SHORT_DEADLINE;
use crate::engines::DEADLINE;
use crate::model::canon::{self, Value};
use crate::model::{Outcome, Settings};
use crate::pool::witness::differ;

/// Ads that are asked about at once.
const BATCH: usize = 256;
/// An attribute of a real ad takes microseconds.
const HASTY: Duration = SHORT_DEADLINE;

/// The lines that change, and what each does to the pool.
#[derive(Default)]
pub struct Effects {
    pub findings: BTreeMap<LineId, Rc<Finding>>,
    pub touches: HashMap<LineId, Touches>,
}

/// What came of asking both releases about one attribute of an ad.
#[derive(Clone)]
enum Compared {
    Same,
    /// The two values, and whether they differ only with the cache on.
    Differs([String; 2], bool),
    Neither,
}

impl Effects {
    pub fn report(&self, examiner: &mut Examiner, pool: &Pool, report: &mut Report) -> Result<()> {
        let (mut holders, mut queued) = (BTreeMap::<LineId, Vec<_>>::new(), HashSet::new());
        for ad in &pool.ads {
            for &(_, id, offset) in
                ad.lines.iter().filter(|(_, id, _)| self.findings.contains_key(id))
            {
                holders.entry(id).or_default().push(pool.place(ad, id, offset));
                queued.extend(pool.is_queued(ad).then_some(id));
            }
        }
        examiner.read_as(Source::Configuration, examiner.releases.settings.dialect);
        for (id, places) in holders {
            let (expression, finding) = (&pool.line(id).value, &self.findings[&id]);
            let rewrite = finding.rewrite.as_ref().map(|edits| edits.applied_to(expression));
            let change = report.change(expression, finding, rewrite);
            if queued.contains(&id)
                && let Examined::Changed(whole) = examiner.examine(expression)?
                && whole.harm == Harm::Stops
            {
                change.what = format!(
                    "The upgraded schedd may not start while its queue has this. {}",
                    whole.what
                );
                (change.harm, change.witness) = (Harm::Stops, whole.search.witness.clone());
            }
            let (all, own) =
                (&mut change.touches, self.touches.get(&id).copied().unwrap_or_default());
            all.ads += places.len();
            all.ads_changed += own.ads_changed;
            all.matches_lost += own.matches_lost;
            all.matches_gained += own.matches_gained;
            all.ranks_changed += own.ranks_changed;
            change.places.extend(places);
        }
        Ok(())
    }
}

const CHANCE: &str =
    "It depends on chance or on the machine. It was checked by itself, and not in its ad.";

fn leave(report: &mut Report, pool: &Pool, ad: &Ad, id: LineId, why: &str) {
    let offset = ad.lines.iter().find(|(_, own, _)| *own == id).map_or(0, |(.., offset)| *offset);
    let note = NotChecked::of(&pool.place(ad, id, offset), why);
    report.not_checked.push(if why == CHANCE { note.harmless() } else { note });
}

pub fn check(
    examiner: &mut Examiner,
    pool: &mut Pool,
    report: &mut Report,
    watch: Watch<'_>,
) -> Result<Effects> {
    let (mut effects, mut reasons) = (Effects::default(), HashMap::new());
    let expressions: Vec<_> =
        (0..).zip(&mut pool.lines).filter(|(_, line)| !line.is_plain).collect();
    let count = expressions.len();
    for (done, (id, line)) in expressions.into_iter().enumerate() {
        watch("reading", done, count, "expression");
        match examiner.examine(&line.value)? {
            Examined::Same if examiner.releases.depends_on_chance(&line.value) => {
                _ = reasons.insert(id, CHANCE)
            }
            Examined::Same => {}
            Examined::Unknown => _ = reasons.insert(id, "A release crashes on it, or gives up."),
            Examined::NoExpression => {
                line.is_rejected = [true; 2];
                reasons.insert(
                    id,
                    "Neither release reads it as an expression. The rest of its ad was checked.",
                );
            }
            Examined::Changed(finding) => {
                for side in [OLD, NEW] {
                    line.is_rejected[side] =
                        examiner.reading(side, &line.value)? == Reading::Rejected;
                }
                effects.findings.insert(id, finding);
            }
        }
    }
    report.expressions = examiner.count();
    for (id, finding) in references::in_ads(examiner, pool)? {
        effects.findings.entry(id).or_insert(Rc::new(finding));
    }
    let mut values = Values { examiner, pool, known: HashMap::new(), are_same: HashMap::new() };
    for (number, ads) in pool.ads.chunks(BATCH).enumerate() {
        watch("evaluating", number * BATCH, pool.ads.len(), "ad");
        for (ad, is_same) in ads.iter().zip(values.screen(ads)?) {
            ad.line_ids()
                .filter_map(|id| Some((id, reasons.get(&id)?)))
                .for_each(|(id, why)| leave(report, pool, ad, id, why));
            report.ads +=
                usize::from(ad.line_ids().any(|id| pool.line(id).is_rejected != [true; 2]));
            if !is_same {
                values.compare_each(ad, &mut effects, report)?;
            }
        }
    }
    Ok(effects)
}

struct Values<'v> {
    examiner: &'v mut Examiner,
    pool: &'v Pool,
    /// By an attribute and the lines that it uses.
    known: HashMap<(LineId, Vec<LineId>), Compared>,
    /// By the expressions of an ad and the lines that they use.
    are_same: HashMap<Vec<LineId>, bool>,
}

impl Values<'_> {
    fn expressions(&self, ad: &Ad) -> Vec<LineId> {
        ad.line_ids()
            .filter(|&id| {
                !self.pool.line(id).is_plain && self.pool.line(id).is_rejected != [true; 2]
            })
            .collect()
    }

    /// For each release, its outcomes with the cache off and on, ad by ad.
    fn ask(&mut self, ads: &[Vec<LineId>], deadline: Duration) -> Result<[Vec<Outcome>; 2]> {
        let (pool, settings) = (self.pool, self.examiner.releases.settings.clone());
        self.examiner.releases.pair.on_both(|side, engine| {
            let both = |lines: &Vec<LineId>| {
                [false, true]
                    .map(|cache| pool.program(lines, side, &Settings { cache, ..settings.clone() }))
            };
            let programs: Vec<_> = ads.iter().flat_map(both).collect();
            Ok(engine
                .ask(&requests(&programs, deadline))?
                .into_iter()
                .map(|answer| answer.outcome)
                .collect())
        })
    }

    /// Whether all of each ad's values stay the same, which one request shows.
    fn screen(&mut self, ads: &[Ad]) -> Result<Vec<bool>> {
        let slices: Vec<_> =
            ads.iter().map(|ad| self.pool.used_by(&[ad], self.expressions(ad))).collect();
        let mut new: Vec<_> =
            slices.iter().filter(|slice| !self.are_same.contains_key(*slice)).cloned().collect();
        new.sort();
        new.dedup();
        let [before, after] = self.ask(&new, HASTY)?;
        for (slice, (before, after)) in new.into_iter().zip(before.chunks(2).zip(after.chunks(2))) {
            let is_same = before == after
                && before.iter().all(|outcome| matches!(outcome, Outcome::Value(_)));
            self.are_same.insert(slice, is_same);
        }
        Ok(slices.iter().map(|slice| self.are_same[slice]).collect())
    }

    fn compare(
        &self,
        (id, slice): &(LineId, Vec<LineId>),
        before: &[Outcome],
        after: &[Outcome],
    ) -> Compared {
        let name = self.pool.line(*id).name.as_bytes();
        let value = |outcome: &Outcome| {
            Some(canon::attribute(&outcome.value()?, name).cloned().unwrap_or(Value::Undefined))
        };
        for cache in [0, 1] {
            let both = [&before[cache], &after[cache]];
            let is_same = match both.map(value) {
                [Some(ours), Some(theirs)] => !differ(&[ours, theirs]),
                [None, None] => return Compared::Neither,
                _ => false,
            };
            let is_chance = || {
                slice.iter().map(|&id| self.pool.line(id)).any(|line| {
                    !line.is_plain && self.examiner.releases.depends_on_chance(&line.value)
                })
            };
            if !is_same && !is_chance() {
                let words = both.map(|outcome| {
                    value(outcome).map_or(outcome.word().into(), |value| as_shown(&value))
                });
                return Compared::Differs(words, cache == 1);
            }
        }
        Compared::Same
    }

    fn compare_each(&mut self, ad: &Ad, effects: &mut Effects, report: &mut Report) -> Result<()> {
        let pool = self.pool;
        let keys: Vec<_> =
            self.expressions(ad).into_iter().map(|id| (id, pool.used_by(&[ad], [id]))).collect();
        let new: Vec<_> = keys.iter().filter(|key| !self.known.contains_key(key)).collect();
        if !new.is_empty() {
            let [before, after] =
                self.ask(&new.iter().map(|(_, slice)| slice.clone()).collect::<Vec<_>>(), HASTY)?;
            for (key, (before, after)) in new.into_iter().zip(before.chunks(2).zip(after.chunks(2)))
            {
                let is_slow = |outcomes: &[Outcome]| outcomes.contains(&Outcome::Timeout);
                let compared = if is_slow(before) == is_slow(after) {
                    self.compare(key, before, after)
                } else {
                    // One release may only be a little slower than the other.
                    let [before, after] = self.ask(std::slice::from_ref(&key.1), DEADLINE)?;
                    self.compare(key, &before, &after)
                };
                self.known.insert(key.clone(), compared);
            }
        }
        let has_changed = |id: &LineId| {
            keys.iter().any(|key| key.0 == *id && matches!(self.known[key], Compared::Differs(..)))
        };
        for key @ (id, slice) in &keys {
            match &self.known[key] {
                Compared::Same => {}
                Compared::Neither => leave(
                    report,
                    pool,
                    ad,
                    *id,
                    "Neither release gives it a value: it crashes them, or takes too long.",
                ),
                Compared::Differs(words, needs_cache) => {
                    // An attribute that only hands on another's change needs no edit.
                    let is_cause = |other: &LineId| {
                        other != id && (has_changed(other) || effects.findings.contains_key(other))
                    };
                    let is_on_cycle = |other: &LineId| {
                        !effects.findings.contains_key(other)
                            && pool.used_by(&[ad], [*other]).contains(id)
                    };
                    if !slice.iter().any(|other| is_cause(other) && !is_on_cycle(other)) {
                        let witness = Some(Witness::in_its_ad(words.clone()));
                        let search = Equivalence { witness, ..Equivalence::default() };
                        effects
                            .findings
                            .entry(*id)
                            .or_insert(Finding::of_another_value(search, *needs_cache).into());
                    }
                    effects.touches.entry(*id).or_default().ads_changed += 1;
                }
            }
        }
        Ok(())
    }
}

/// A value that may give away one of the user's is shown as its kind.
fn as_shown(value: &Value) -> String {
    match value {
        Value::String(_) => "a string".into(),
        Value::List(_) => "a list".into(),
        Value::Ad(_) => "an ad".into(),
        Value::Boolean(_) | Value::Undefined | Value::Error => value.to_string(),
        _ => "a number".into(),
    }
}
