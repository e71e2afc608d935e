//! Matches every slot against every job, as each release's negotiator does, and finds the lines that each
//! changed match comes of.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::attributes::Effects;
use super::change::Touches;
use super::examine::{Examiner, Finding};
use super::negotiator::Negotiator;
use super::pool::{Ad, LineId, Pool, Role};
use super::releases::{NEW, OLD, Releases};
use super::{NotChecked, Report, Watch};
use crate::engines::Names;
use crate::model::{Op, Program, Settings};
use crate::pool::matching::{
    ADS, Matching, PARTNERS, Party, REQUIREMENTS, Verdict, Verdicts, hash_of, matched,
};

/// An attribute that an edit gives another value in each slot, or in each job.
pub struct Setting {
    pub role: Role,
    pub name: String,
    /// For each engine. An empty one is undefined.
    pub values: [String; 2],
}

/// The slots, or the jobs.
struct Side<'p> {
    edits: Vec<&'p Setting>,
    pool: &'p Pool,
    ads: Vec<&'p Ad>,
    settings: &'p Settings,
}

impl Party for Side<'_> {
    fn count(&self) -> usize {
        self.ads.len()
    }

    fn names(&self) -> Names {
        let mut lines = HashMap::new();
        lines.extend(self.ads.iter().flat_map(|ad| &ad.lines).map(|(name, id, _)| (*name, *id)));
        let names = lines.into_values().map(|id| &self.pool.line(id).name);
        names
            .chain(self.edits.iter().map(|edit| &edit.name))
            .map(|name| name.to_ascii_lowercase())
            .collect()
    }

    fn slices(&self, ads: &[usize], read: &Names, side: usize) -> Vec<Program> {
        let names: Vec<_> = read.iter().filter_map(|name| self.pool.known_name(name)).collect();
        let line = |Setting { name, values, .. }: &&Setting| {
            format!(
                "{name} = {}\n",
                if values[side].is_empty() { "undefined" } else { &values[side] }
            )
        };
        let edited: String = self.edits.iter().map(line).collect();
        let slice = |at: &usize| {
            let lines: Vec<_> =
                names.iter().filter_map(|name| self.ads[*at].named(*name)).collect();
            let mut program = self.pool.program(&lines, side, self.settings);
            program.text.extend(edited.bytes());
            program
        };
        ads.iter().map(slice).collect()
    }
}

/// One ad that stands for a kind.
struct Example<'p> {
    ad: &'p Ad,
    count: usize,
    /// The expressions of it that matching reads, and their hash.
    policy: (Vec<LineId>, u64),
}

impl<'p> Side<'p> {
    fn both(pool: &'p Pool, settings: &'p Settings, edits: &'p [Setting]) -> [Side<'p>; 2] {
        [Role::Slot, Role::Job].map(|role| {
            let edits = edits.iter().filter(|edit| edit.role == role).collect();
            Side {
                edits,
                pool,
                ads: pool.ads.iter().filter(|ad| ad.role == role).collect(),
                settings,
            }
        })
    }

    fn example(&self, kind: &[usize], read: &Names) -> Example<'p> {
        let (ad, names) =
            (self.ads[kind[0]], read.iter().filter_map(|name| self.pool.known_name(name)));
        let lines: Vec<_> = names
            .filter_map(|name| ad.named(name))
            .filter(|id| !self.pool.line(*id).is_plain)
            .collect();
        let hash = hash_of(&lines);
        Example { ad, count: kind.len(), policy: (lines, hash) }
    }
}

/// `None` if it came by chance.
type Causes = Option<Rc<[LineId]>>;

struct Tally<'t> {
    examiner: &'t mut Examiner,
    pool: &'t Pool,
    effects: &'t mut Effects,
    report: &'t mut Report,
    /// By the two policies, and the lines whose results differ.
    causes: HashMap<([u64; 2], [Option<LineId>; 2]), Causes>,
    /// The lines that are known to be negotiated alike.
    cleared: HashSet<LineId>,
    /// The file and line of each slot that neither release could match against some job.
    failed: BTreeSet<(&'t str, u64)>,
}

fn deciding(pool: &Pool, ad: &Ad, names: &[&str]) -> Option<LineId> {
    names.iter().find_map(|name| ad.named(pool.known_name(name)?))
}

pub fn check(
    examiner: &mut Examiner,
    pool: &Pool,
    effects: &mut Effects,
    report: &mut Report,
    watch: Watch<'_>,
) -> Result<()> {
    let settings =
        &Settings { cache: report.cache_in_matches, ..examiner.releases.settings.clone() };
    let [slots, jobs] = Side::both(pool, settings, &[]);
    if slots.ads.is_empty() || jobs.ads.is_empty() {
        return check_alone(examiner, pool, effects, watch);
    }
    let (causes, cleared, failed) = Default::default();
    let mut tally = Tally { examiner, pool, effects, report, causes, cleared, failed };
    let (mut matching, mut done) =
        (Matching::new(Op::Negotiate, [&slots, &jobs], Default::default()), 0);
    while let rows @ [_, ..] = &matching.next_rows(&mut tally.examiner.releases.pair)?[..] {
        let kinds = matching.kinds_of_partner().iter();
        let jobs: Vec<_> = kinds.map(|kind| jobs.example(kind, &matching.read[PARTNERS])).collect();
        for (kind, row) in rows {
            let slot = slots.example(kind, &matching.read[ADS]);
            jobs.iter()
                .zip(row)
                .try_for_each(|(job, verdicts)| tally.count([&slot, job], *verdicts))?;
            done += kind.len();
        }
        watch("matching", done, slots.ads.len(), "slot");
    }
    for (file, line) in std::mem::take(&mut tally.failed) {
        let what = "Some matches of this slot, on which both releases crash or give up.";
        tally.report.not_checked.push(NotChecked::at(file, line, what));
    }
    Ok(())
}

/// Counts the matches before and after some edits.
pub fn count_with(
    edits: &[Setting],
    releases: &mut Releases,
    pool: &Pool,
    report: &mut Report,
    watch: Watch<'_>,
) -> Result<()> {
    let settings = &Settings { cache: report.cache_in_matches, ..releases.settings.clone() };
    let [slots, jobs] = Side::both(pool, settings, edits);
    let (mut matching, mut done) =
        (Matching::new(Op::Negotiate, [&slots, &jobs], Default::default()), 0);
    let mut has_failed = false;
    while let rows @ [_, ..] = &matching.next_rows(&mut releases.pair)?[..] {
        for (kind, row) in rows {
            for (jobs, verdicts) in matching.kinds_of_partner().iter().zip(row) {
                let [before, after] =
                    verdicts.map(|own| own.map(|own| own.ranks.map(f64::to_bits)));
                has_failed |= *verdicts == [None; 2];
                report.count_pairs(kind.len() * jobs.len(), matched(*verdicts), before != after);
            }
            done += kind.len();
        }
        watch("matching", done, slots.ads.len(), "slot");
    }
    report.not_checked.extend(
        has_failed.then(|| {
            NotChecked::anywhere("Some matches, on which the release crashes or gives up.")
        }),
    );
    Ok(())
}

/// Without the other party, each ad is negotiated against made-up ones.
fn check_alone(
    examiner: &mut Examiner,
    pool: &Pool,
    effects: &mut Effects,
    watch: Watch<'_>,
) -> Result<()> {
    let mut negotiator = Negotiator::default();
    for (done, ad) in pool.ads.iter().enumerate() {
        watch("negotiating", done, pool.ads.len(), "ad");
        let Some(policy) = deciding(pool, ad, &REQUIREMENTS) else { continue };
        let id_of = |name: &str| ad.named(pool.known_name(name)?);
        let attribute = |id| (&*pool.line(id).name, &*pool.line(id).value);
        let own = |name: &str| {
            id_of(name).filter(|id| pool.line(*id).is_rejected == [false; 2]).map(attribute)
        };
        let is_changed =
            |name: &str| id_of(name).is_some_and(|id| effects.findings.contains_key(&id));
        if let Some(((name, _), finding)) =
            negotiator.check(examiner, attribute(policy), &own, &is_changed)?
        {
            effects.findings.extend(id_of(name).map(|id| (id, finding.into())));
        }
    }
    Ok(())
}

impl<'t> Tally<'t> {
    fn count(&mut self, pair: [&Example<'t>; 2], verdicts: Verdicts) -> Result<()> {
        let (pairs, mut matched) = (pair[0].count * pair[1].count, matched(verdicts));
        if verdicts == [None; 2] {
            self.failed.insert((&pair[0].ad.file, pair[0].ad.start));
            return Ok(());
        }
        let differs = |test: &dyn Fn(Verdict, Verdict) -> bool| {
            verdicts[OLD].zip(verdicts[NEW]).is_none_or(|(before, after)| test(before, after))
        };
        let start = [0, 1].map(|side| {
            let ranks_otherwise = |before: Verdict, after: Verdict| {
                let (before, after) = (before.ranks[side], after.ranks[side]);
                before != after && !(before.is_nan() && after.is_nan())
            };
            let names: &[&str] = match matched {
                [true, true] if differs(&ranks_otherwise) => &["Rank"],
                [true, false] | [false, true]
                    if differs(&|before, after| before.accepts[side] != after.accepts[side]) =>
                {
                    &REQUIREMENTS
                }
                _ => &[],
            };
            deciding(self.pool, pair[side].ad, names)
        });
        let mut causes = None;
        if start != [None; 2] {
            let key = (pair.map(|own| own.policy.1), start);
            if !self.causes.contains_key(&key) {
                let found = self.find_causes(
                    pair,
                    start.into_iter().flatten().collect(),
                    matched[OLD] != matched[NEW],
                )?;
                self.causes.insert(key, found);
            }
            causes = self.causes[&key].clone();
            matched[NEW] = matched[if causes.is_none() { OLD } else { NEW }];
        }
        self.add(pairs, matched, causes.as_deref().unwrap_or_default());
        Ok(())
    }

    fn add(&mut self, pairs: usize, matched: [bool; 2], causes: &[LineId]) {
        let [lost, gained, ranks] = self.report.count_pairs(pairs, matched, !causes.is_empty());
        for &id in causes {
            let Touches { matches_lost, matches_gained, ranks_changed, .. } =
                self.effects.touches.entry(id).or_default();
            (*matches_lost, *matches_gained, *ranks_changed) =
                (*matches_lost + lost, *matches_gained + gained, *ranks_changed + ranks);
        }
    }

    /// The changed lines that these use, or else these themselves.
    fn find_causes(
        &mut self,
        pair: [&Example<'_>; 2],
        start: Vec<LineId>,
        is_verdict: bool,
    ) -> Result<Causes> {
        let (pool, ads) = (self.pool, pair.map(|own| own.ad));
        let mut used = pool.used_by(&ads, start.clone());
        used.retain(|id| pair.iter().any(|own| own.policy.0.contains(id)));
        for &id in used.iter().filter(|_| is_verdict) {
            if !self.effects.findings.contains_key(&id) && self.cleared.insert(id) {
                let finding = self.examiner.negotiated_otherwise(&pool.line(id).value)?;
                self.effects.findings.extend(finding.map(|finding| (id, finding.into())));
            }
        }
        let changed: Rc<[_]> =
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
            self.effects.findings.entry(id).or_insert_with(|| Finding::of(what).into());
        }
        Ok(Some(start.into()))
    }
}
