//! Matches every slot against every job, as each release's negotiator does. Ads that agree in all
//! that matching uses are one kind, and are asked about once.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::attributes::Effects;
use super::change::Touches;
use super::examine::Examiner;
use super::pool::{Ad, LineId, NameId, Pool, Role};
use super::releases::{NEW, OLD};
use super::{NotChecked, Report};
use crate::checks::SHORT_DEADLINE;
use crate::engines::{Engine, Request, pairing, verdicts_of};
use crate::model::canon::Value;
use crate::model::{Op, Program, Settings};

/// Kinds of job in one request, which has one deadline for all.
const JOBS_AT_ONCE: usize = 100;
/// Kinds of slot that the two releases work on side by side, before their answers are compared.
const SLOTS_AT_ONCE: usize = 200;
/// About ten seconds of matching.
const MOST_WHOLE_PAIRS: usize = 300_000;
const REQUIREMENTS: [&str; 2] = ["Requirements", "NegotiatorRequirements"];

struct Kind<'p> {
    example: &'p Ad,
    lines: Vec<LineId>,
    count: usize,
}

/// The slot's, and then the job's.
#[derive(Clone, Copy, PartialEq)]
struct Verdict {
    accepts: [bool; 2],
    ranks: [f64; 2],
}

impl Verdict {
    fn of(value: &Value) -> Option<Verdict> {
        let Value::List(fields) = value else { return None };
        let [slot, job, slot_rank, job_rank] = &fields[..] else { return None };
        Some(Verdict {
            accepts: [slot.as_bool()?, job.as_bool()?],
            ranks: [slot_rank.as_f64()?, job_rank.as_f64()?],
        })
    }
}

/// The attributes that some match names, and whether one also computes a name. If so, the words of
/// its strings are taken for names too.
fn relevant_names(pool: &Pool) -> (HashSet<NameId>, bool) {
    let mut names: HashSet<_> =
        REQUIREMENTS.iter().chain(&["Rank"]).filter_map(|name| pool.known_name(name)).collect();
    let mut computes = false;
    loop {
        let before = (names.len(), computes);
        for line in &pool.lines {
            if names.contains(&line.name_id) {
                computes |= line.uses_anything;
                names.extend(&line.mentions);
                let words = line
                    .value
                    .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
                names.extend(
                    words.take_while(|_| computes).filter_map(|word| pool.known_name(word)),
                );
            }
        }
        if (names.len(), computes) == before {
            return (names, computes);
        }
    }
}

/// With `None`, ads are of one kind only if they are the same.
fn kinds<'p>(pool: &'p Pool, role: Role, relevant: Option<&HashSet<NameId>>) -> Vec<Kind<'p>> {
    let (mut kinds, mut positions) = (Vec::new(), HashMap::new());
    for example in pool.ads.iter().filter(|ad| ad.role == role) {
        let is_relevant =
            |id: &LineId| relevant.is_none_or(|names| names.contains(&pool.line(*id).name_id));
        let lines: Vec<_> = example.line_ids().filter(is_relevant).collect();
        let position = *positions.entry(lines.clone()).or_insert(kinds.len());
        kinds.extend((position == kinds.len()).then_some(Kind { example, lines, count: 0 }));
        kinds[position].count += 1;
    }
    kinds
}

/// The kinds of slot and of job.
fn all_kinds<'p>(pool: &'p Pool, report: &mut Report) -> [Vec<Kind<'p>>; 2] {
    let (names, computes) = relevant_names(pool);
    let by = |names| [Role::Slot, Role::Job].map(|role| kinds(pool, role, names));
    if !computes {
        return by(Some(&names));
    }
    let whole = by(None);
    if whole[0].len() * whole[1].len() <= MOST_WHOLE_PAIRS {
        return whole;
    }
    report.not_checked.push(NotChecked::anywhere(
        "A policy computes the name of an attribute. Ads that differ only in attributes which no \
         policy or string names were taken to match alike.",
    ));
    let mut rough = by(Some(&names));
    rough.iter_mut().flatten().for_each(|kind| kind.lines = kind.example.line_ids().collect());
    rough
}

/// `None` for a pair on which the release crashes or gives up.
fn negotiate(
    engine: &mut dyn Engine,
    slot: &Program,
    jobs: &[Program],
) -> Result<Vec<Option<Verdict>>> {
    if let Some(Value::List(all)) = engine.match_many(Op::Negotiate, slot, jobs)?.value() {
        return Ok(all.iter().map(Verdict::of).collect());
    }
    let programs: Vec<_> =
        jobs.iter().map(|job| pairing(Op::Negotiate, slot, job).unwrap_or_default()).collect();
    let request = |program| Request { deadline: SHORT_DEADLINE, ..Request::new(program) };
    let answers = engine.ask(&programs.iter().map(request).collect::<Vec<_>>())?;
    let verdict = |(answer, job): (&crate::engines::Answer, &Program)| {
        Verdict::of(&verdicts_of(Op::Negotiate, &answer.outcome.value()?, job)?)
    };
    Ok(answers.iter().zip(jobs).map(verdict).collect())
}

struct Tally<'t> {
    examiner: &'t mut Examiner,
    pool: &'t Pool,
    effects: &'t mut Effects,
    report: &'t mut Report,
    /// The lines that are known to be negotiated alike.
    cleared: HashSet<LineId>,
    /// The file and line of each slot that neither release could match against some job.
    failed: BTreeSet<(&'t str, u64)>,
}

pub fn check(
    examiner: &mut Examiner,
    pool: &Pool,
    cache: bool,
    effects: &mut Effects,
    report: &mut Report,
) -> Result<()> {
    let [slots, jobs] = all_kinds(pool, report);
    let settings = Settings { cache, ..examiner.releases.settings.clone() };
    report.cache_in_matches = cache;
    let mut tally =
        Tally { examiner, pool, effects, report, cleared: HashSet::new(), failed: BTreeSet::new() };
    for jobs in jobs.chunks(JOBS_AT_ONCE) {
        for slots in slots.chunks(SLOTS_AT_ONCE) {
            let [before, after] = tally.examiner.releases.pair.on_both(|side, engine| {
                let program = |kind: &Kind<'_>| pool.program(&kind.lines, side, &settings);
                let jobs: Vec<_> = jobs.iter().map(program).collect();
                slots
                    .iter()
                    .map(|slot| negotiate(engine, &program(slot), &jobs))
                    .collect::<Result<Vec<_>>>()
            })?;
            for (slot, (before, after)) in slots.iter().zip(before.into_iter().zip(after)) {
                for (job, verdicts) in jobs.iter().zip(before.into_iter().zip(after)) {
                    tally.count([slot, job], verdicts.into())?;
                }
            }
        }
    }
    for (file, line) in std::mem::take(&mut tally.failed) {
        let what = "Some matches of this slot, on which both releases crash or give up.";
        tally.report.not_checked.push(NotChecked::at(file, line, what));
    }
    Ok(())
}

impl<'t> Tally<'t> {
    fn count(&mut self, kinds: [&Kind<'t>; 2], verdicts: [Option<Verdict>; 2]) -> Result<()> {
        let (pairs, ads) = (kinds[0].count * kinds[1].count, kinds.map(|kind| kind.example));
        if verdicts == [None; 2] {
            self.failed.insert((&ads[0].file, ads[0].start));
            return Ok(());
        }
        let mut matched =
            verdicts.map(|verdict| verdict.is_some_and(|verdict| verdict.accepts == [true; 2]));
        let differs = |test: &dyn Fn(Verdict, Verdict) -> bool| {
            verdicts[OLD].zip(verdicts[NEW]).is_none_or(|(before, after)| test(before, after))
        };
        let mut start = Vec::new();
        for (side, ad) in ads.iter().enumerate() {
            let names: &[&str] = match matched {
                [true, true]
                    if differs(&|before, after| {
                        before.ranks[side].total_cmp(&after.ranks[side]).is_ne()
                            && before.ranks[side] != after.ranks[side]
                    }) =>
                {
                    &["Rank"]
                }
                [true, false] | [false, true]
                    if differs(&|before, after| before.accepts[side] != after.accepts[side]) =>
                {
                    &REQUIREMENTS
                }
                _ => &[],
            };
            start.extend(names.iter().rev().find_map(|name| ad.named(self.pool.known_name(name)?)));
        }
        let causes = if start.is_empty() {
            Some(start)
        } else {
            self.causes(ads, start, matched[OLD] != matched[NEW])?
        };
        if causes.is_none() {
            matched[NEW] = matched[OLD];
        }
        self.add(pairs, matched, &causes.unwrap_or_default());
        Ok(())
    }

    fn add(&mut self, pairs: usize, [before, after]: [bool; 2], causes: &[LineId]) {
        let of = |holds: bool| if holds { pairs } else { 0 };
        let (lost, gained) = (of(before && !after), of(after && !before));
        let ranks = of(before && after && !causes.is_empty());
        let report = &mut *self.report;
        report.pairs += pairs;
        report.matches_before += of(before);
        report.matches_after += of(after);
        report.matches_lost += lost;
        report.matches_gained += gained;
        report.ranks_changed += ranks;
        for &id in causes {
            let Touches { matches_lost, matches_gained, ranks_changed, .. } =
                self.effects.touches.entry(id).or_default();
            (*matches_lost, *matches_gained, *ranks_changed) =
                (*matches_lost + lost, *matches_gained + gained, *ranks_changed + ranks);
        }
    }

    /// The changed lines that these use, or else these themselves. `None` if it came by chance.
    fn causes(
        &mut self,
        ads: [&Ad; 2],
        start: Vec<LineId>,
        is_verdict: bool,
    ) -> Result<Option<Vec<LineId>>> {
        let pool = self.pool;
        let mut used = pool.used_by(&ads, start.clone());
        used.retain(|&id| !pool.line(id).is_plain);
        for &id in used.iter().filter(|_| is_verdict) {
            if !self.effects.findings.contains_key(&id) && self.cleared.insert(id) {
                let finding = self.examiner.negotiated_otherwise(&pool.line(id).value)?;
                self.effects.findings.extend(finding.map(|finding| (id, finding.into())));
            }
        }
        let changed: Vec<_> =
            used.iter().copied().filter(|id| self.effects.findings.contains_key(id)).collect();
        if !changed.is_empty() {
            return Ok(Some(changed));
        }
        if used.iter().any(|&id| self.examiner.releases.depends_on_chance(&pool.line(id).value)) {
            return Ok(None);
        }
        let [slot, job] = ads.map(|ad| format!("`{}:{}`", ad.file, ad.start));
        for &id in &start {
            let what = format!(
                "The releases read it alike, but it has another result between the ads at {slot} and {job}."
            );
            self.effects.add_seen(id, what, None);
        }
        Ok(Some(start))
    }
}
