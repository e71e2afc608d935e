//! What an edit of a configuration changes, knob by knob, in one release.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::accounts::{is_taken_as_text, listed};
use super::config::{Author, Configuration, Expanded, Purpose, Statement, plain_name};
use super::examine::{Examiner, Finding, Source};
use super::matches::{self, Setting};
use super::pool::{Pool, Role};
use super::releases::{OLD, Reading, Releases};
use super::search::{Equivalence, Version};
use super::words::{key, on_one_line, words};
use super::{Harm, NotChecked, Report, Watch, clock};
use crate::checks::Pair;
use crate::model::{Form, Settings, TokenKind};

/// The statements of one name that may count, in the old configuration and in the new.
type Knob<'k> = [Vec<&'k Statement>; 2];

/// A macro is left to the knobs that use it.
fn knobs(both: [&Configuration; 2]) -> BTreeMap<String, Knob<'_>> {
    let mut all = BTreeMap::<_, Knob<'_>>::new();
    for (side, configuration) in both.into_iter().enumerate() {
        let used: BTreeSet<_> = configuration
            .statements
            .iter()
            .flat_map(Statement::used)
            .map(|own| own.origin())
            .collect();
        let is_knob =
            |own: &&Statement| own.purpose != Purpose::Other || !used.contains(&own.origin);
        for statement in configuration.statements.iter().filter(is_knob) {
            all.entry(statement.place.name.replacen('+', "MY.", 1).to_ascii_uppercase())
                .or_default()[side]
                .push(statement);
        }
    }
    all.values_mut()
        .flatten()
        .for_each(|own| own.sort_by_key(|statement| (!statement.is_taken(), statement.place.line)));
    all
}

/// The values of one side. Where it does not set the knob, that is the default.
fn values_of(
    own: &[&Statement],
    other: &Statement,
    configuration: &Configuration,
) -> Vec<Expanded> {
    match own {
        [] => vec![configuration.default_for(other)],
        _ => own.iter().flat_map(|statement| statement.values.clone()).collect(),
    }
}

/// A witness may need the string that a macro gives, and shows the macro in its place.
fn without_strings_of(value: &Expanded, text: &str) -> String {
    let strings: Vec<_> =
        words(&value.text).into_iter().filter(|word| word.kind == TokenKind::String).collect();
    let is_quoted = |range: &std::ops::Range<usize>| {
        strings.iter().any(|own| own.range.start < range.start && range.end < own.range.end)
    };
    let quoted =
        value.macros.iter().filter(|used| !used.range.is_empty() && is_quoted(&used.range));
    let text = quoted.fold(text.to_owned(), |text, used| match text.starts_with('"') {
        true => text.replace(&value.text[used.range.clone()], &used.written),
        false => text,
    });
    value.with_macros_back(&text)
}

struct Comparer<'c> {
    examiner: Examiner,
    report: Report,
    time: Duration,
    watch: Watch<'c>,
}

impl Comparer<'_> {
    /// `None` if the two mean the same, or that cannot be told.
    fn finding(
        &mut self,
        statement: &Statement,
        values: [&Expanded; 2],
    ) -> Result<Option<Finding>> {
        let texts = values.map(|value| on_one_line(value.text.trim()));
        let mut is_expression = [false; 2];
        for (side, text) in texts.iter().enumerate() {
            is_expression[side] = !is_taken_as_text(statement, text)
                && self.examiner.reading(OLD, text)? != Reading::Rejected;
        }
        let mut leave =
            |what: String| self.report.not_checked.push(NotChecked::of(&statement.place, what));
        let unknown: BTreeSet<_> = values[0].unknown.union(&values[1].unknown).collect();
        let has_to_parse = matches!(statement.purpose, Purpose::Policy | Purpose::Attribute);
        if is_expression != [true; 2] {
            let is_broken =
                has_to_parse && !is_expression[1] && !texts[1].is_empty() && unknown.is_empty();
            return Ok(Some(match (is_broken, texts.each_ref().map(String::is_empty)) {
                (true, _) => Finding {
                    harm: Harm::Stops,
                    ..Finding::of("The new value is a syntax error.".into())
                },
                (_, [true, _]) => Finding::of("It had no value.".into()),
                (_, [_, true]) => Finding::of("It no longer has a value.".into()),
                _ => Finding::of("Its text changes.".into()),
            }));
        }
        if !unknown.is_empty() {
            leave(format!("It uses {}, which could not be expanded.", listed(unknown)));
        }
        let versions = texts.each_ref().map(|text| Version { side: OLD, text, is_rejected: false });
        let releases = &mut self.examiner.releases;
        let has_chance = texts.iter().any(|text| releases.depends_on_chance(text));
        let Some(mut search) =
            (if has_chance { None } else { releases.hunt(versions, self.time, &|_| {})? })
        else {
            leave("It changes, and depends on chance or is too deep to search.".into());
            return Ok(None);
        };
        let shown = |text: &str| {
            values.iter().fold(text.to_owned(), |text, value| without_strings_of(value, &text))
        };
        if !search.unreached.is_empty() {
            leave("It changes, and the search could not tell whether that has an effect.".into());
        }
        search.witnesses =
            search.witnesses.into_iter().map(|witness| witness.respelled(shown)).collect();
        let search = Equivalence { witness: search.witnesses.first().cloned(), ..search };
        Ok(search
            .witness
            .is_some()
            .then(|| Finding { search, ..Finding::of("It gives another result.".into()) }))
    }

    /// Gives the attribute that a knob sets in ads, if it is one that has changed.
    fn compare(&mut self, both: [&Configuration; 2], knob: &Knob<'_>) -> Result<Option<Setting>> {
        let statement = *knob[1].first().or(knob[0].first()).expect("one side has it");
        self.examiner.read_as(statement.source, both[1].dialect(Some(statement)));
        let [old, new] = [0, 1].map(|side| values_of(&knob[side], statement, both[side]));
        let is_expression = !is_taken_as_text(statement, &new[0].text)
            && self.examiner.reading(OLD, &on_one_line(&new[0].text))? != Reading::Rejected;
        *if is_expression { &mut self.report.knobs } else { &mut self.report.passed_over } += 1;
        let is_same = |[old, new]: [&Expanded; 2]| {
            old.text.trim() == new.text.trim() || is_expression && key(&old.text) == key(&new.text)
        };
        // The values that a knob has under other conditions are paired in order, and any extra with the first.
        let pairs = (0..old.len().max(new.len()))
            .map(|at| [&old, &new].map(|all| all.get(at).unwrap_or(&all[0])));
        let changed: Vec<_> = pairs.filter(|pair| !is_same(*pair)).collect();
        if !changed.is_empty() && knob.iter().flatten().any(|own| !own.has_all_values) {
            self.report
                .not_checked
                .push(NotChecked::of(&statement.place, "Its macros combine in too many ways."));
        }
        for pair in &changed {
            if let Some(mut finding) = self.finding(statement, *pair)? {
                let [before, after] =
                    knob.each_ref().map(|own| own.first().map_or("", |own| &own.written.text));
                let macros = changed_macros(knob, *pair);
                finding.what.extend(
                    (!macros.is_empty()).then(|| format!(" That comes of {}.", listed(macros))),
                );
                // A text may be a secret, and is not needed to see that it changes.
                let is_shown = statement.purpose != Purpose::Text
                    && (is_expression || finding.harm == Harm::Stops);
                let [before, after] = [before, after].map(|text| if is_shown { text } else { "" });
                let change = self.report.change(
                    before,
                    &finding,
                    Some(format!("{} {after}", statement.place.name)),
                );
                (change.rewrite, change.edited) = (None, Some(on_one_line(after.trim())));
                change.places.push(statement.place.clone());
                break;
            }
        }
        let name = plain_name(&statement.place.name);
        let is_in_ads = statement.purpose == Purpose::Attribute && !name.contains(' ')
            || ["START", "RANK", "REQUIREMENTS"].contains(&&*name);
        let role = if statement.is_of_a_submit_file() { Role::Job } else { Role::Slot };
        let values = [&old[0], &new[0]].map(|value| on_one_line(value.text.trim()));
        Ok((is_in_ads && !is_same([&old[0], &new[0]])).then_some(Setting { role, name, values }))
    }
}

/// The names of the macros whose own text is new.
fn changed_macros(knob: &Knob<'_>, values: [&Expanded; 2]) -> BTreeSet<String> {
    let [old, new] = [0, 1].map(|side| {
        let all = knob[side].first().map_or(&[][..], |own| &own.macros.definitions);
        let used = values[side].definitions.iter().filter_map(|position| all.get(*position));
        used.filter(|own| own.author != Author::Htcondor)
            .map(|own| (own.name.to_ascii_uppercase(), &own.value.text))
            .collect::<BTreeSet<_>>()
    });
    let was_used = |name: &String| old.iter().any(|(own, _)| own == name);
    new.difference(&old).map(|(name, _)| name.clone()).filter(was_used).collect()
}

/// Both engines of the pair are the one release. `time` is for each knob.
pub fn edit(
    pair: Pair,
    names: [String; 2],
    both: [&Configuration; 2],
    pool: &Pool,
    (now, time): (Option<i64>, Duration),
    watch: Watch<'_>,
) -> Result<Report> {
    let clock = clock(pool, now);
    let (mut report, [from, to]) = (Report::new(&pair, clock), names);
    (report.from, report.to, report.is_edit, report.cache_in_matches) =
        (from, to, true, both[1].has_cache());
    let notes = both.iter().flat_map(|own| &own.not_checked).chain(&pool.not_checked);
    report.not_checked.extend(notes.cloned());
    let settings = Settings { now: clock.now, form: Form::Long, ..Settings::default() };
    let mut comparer =
        Comparer { examiner: Examiner::new(Releases::new(pair, settings)), report, time, watch };
    let (all, mut settings) = (knobs(both), Vec::new());
    for (done, knob) in all.values().enumerate() {
        (comparer.watch)("comparing", done, all.len(), "knob");
        settings.extend(comparer.compare(both, knob)?);
    }
    let Comparer { mut examiner, mut report, .. } = comparer;
    examiner.read_as(Source::Ad, both[1].dialect(None));
    report.ads = pool.ads.len();
    matches::count_with(&settings, &mut examiner.releases, pool, &mut report, watch)?;
    report.finish();
    Ok(report)
}
