//! What an edit of a configuration changes, knob by knob, in one release.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::accounts::{is_one_word, is_taken_as_text, listed, why_not_expanded};
use super::config::{self, Author, Configuration, Expanded, Purpose, Statement, plain_name};
use super::examine::{Examiner, Finding, Source};
use super::matches::{self, Setting};
use super::pool::{Pool, Role};
use super::references::in_one_ad;
use super::releases::{OLD, Reading, Releases};
use super::search::{Equivalence, Version};
use super::together::with_attributes;
use super::words::{key, on_one_line, own_names, words};
use super::{Harm, NotChecked, Report, Watch, clock};
use crate::checks::Pair;
use crate::model::{Form, Settings, TokenKind};

/// The knobs and submit commands that become attributes without being advertised.
const POLICIES_OF_AN_AD: [&str; 3] = ["START", "RANK", "REQUIREMENTS"];

/// The old configuration, and the new one.
type Both<'b> = [&'b Configuration; 2];

/// The statements of one name that may count on each side. Those that HTCondor takes today come first.
type Knob<'k> = [Vec<&'k Statement>; 2];

/// One value of a knob. It has no statement if it is the default.
type Value<'v> = (Option<&'v Statement>, Expanded);

/// A macro is left to the knobs that use it, and a condition to those that stand under it.
fn knobs(both: Both<'_>) -> BTreeMap<String, Knob<'_>> {
    let mut all = BTreeMap::<_, Knob<'_>>::new();
    for (side, configuration) in both.into_iter().enumerate() {
        let used: BTreeSet<_> = configuration
            .statements
            .iter()
            .flat_map(Statement::used)
            .map(|own| own.origin())
            .collect();
        let is_knob = |own: &&Statement| {
            (own.purpose != Purpose::Other || !used.contains(&own.origin)) && !own.is_a_condition()
        };
        for statement in configuration.statements.iter().filter(is_knob) {
            all.entry(config::key(&statement.place.name)).or_default()[side].push(statement);
        }
    }
    all.values_mut().flatten().for_each(|own| own.sort_by_key(|statement| !statement.is_taken()));
    all
}

/// The one that counts today comes first.
fn values_of<'v>(
    own: &[&'v Statement],
    any: &Statement,
    configuration: &Configuration,
) -> Vec<Value<'v>> {
    let default =
        (!own.iter().any(|own| own.is_taken())).then(|| (None, configuration.default_for(any)));
    let set = own.iter().flat_map(|own| own.values.iter().map(|value| (Some(*own), value.clone())));
    default.into_iter().chain(set).collect()
}

/// The conditions under which a knob and its macros are set.
fn conditions_of<'c>(own: &[&'c Statement]) -> BTreeSet<&'c str> {
    let used = own.iter().flat_map(|own| own.used()).map(|definition| &*definition.conditions);
    own.iter().map(|own| &*own.conditions).chain(used).filter(|text| !text.is_empty()).collect()
}

/// The macros that have no value here, as they are written.
fn stand_ins(value: &Expanded) -> Vec<&str> {
    value.macros.iter().filter(|used| used.is_stand_in).map(|used| &*used.written).collect()
}

/// A witness may need the string that a macro gives, and shows the macro in its place.
fn without_strings_of(value: &Expanded, text: &str) -> String {
    let strings: Vec<_> =
        words(&value.text).into_iter().filter(|word| word.kind == TokenKind::String).collect();
    let is_quoted = |range: &Range<usize>| {
        strings.iter().any(|own| own.range.start <= range.start && range.end <= own.range.end)
    };
    let quoted =
        value.macros.iter().filter(|used| !used.range.is_empty() && is_quoted(&used.range));
    let text = quoted.fold(text.to_owned(), |text, used| match text.starts_with('"') {
        true => text.replace(&value.text[used.range.clone()], &used.written),
        false => text,
    });
    value.with_macros_back(&text)
}

/// The names of the macros whose own text is new.
fn changed_macros(values: [&Value<'_>; 2]) -> BTreeSet<String> {
    let [old, new] = values.map(|(statement, value)| {
        let used = value
            .definitions
            .iter()
            .filter_map(|position| statement.as_ref()?.macros.definitions.get(*position));
        let own = used.filter(|own| own.author != Author::Htcondor);
        own.map(|own| (own.name.to_ascii_uppercase(), &own.value.text)).collect::<BTreeSet<_>>()
    });
    let was_used = |name: &String| old.iter().any(|(own, _)| own == name);
    new.difference(&old).map(|(name, _)| name.clone()).filter(was_used).collect()
}

/// By their names in upper case, the values of the attributes that a startd advertises or a submit file adds.
fn advertised(configuration: &Configuration) -> BTreeMap<String, String> {
    let is_attribute = |own: &&Statement| own.purpose == Purpose::Attribute && !own.is_a_part();
    let each =
        |own: &Statement| (plain_name(&own.place.name), on_one_line(own.in_its_ad().text.trim()));
    configuration
        .statements
        .iter()
        .filter(is_attribute)
        .map(each)
        .filter(|(_, text)| !text.is_empty())
        .collect()
}

/// The attributes of slots, or of jobs, that the edit gives other values.
fn settings(both: Both<'_>, all: &BTreeMap<String, Knob<'_>>) -> Vec<Setting> {
    let mut values = both.map(advertised);
    let statements = || all.values().flatten().flatten();
    for name in POLICIES_OF_AN_AD {
        let is_it = |own: &&&Statement| plain_name(&own.place.name) == name && !own.is_a_part();
        let Some(any) = statements().find(is_it) else { continue };
        for (side, configuration) in both.iter().enumerate() {
            let own = configuration.statements.iter().find(|own| is_it(&own));
            let value = own.map_or_else(|| configuration.default_for(any), Statement::in_its_ad);
            values[side].insert(name.into(), on_one_line(value.text.trim()));
        }
    }
    let role =
        if statements().any(|own| own.is_of_a_submit_file()) { Role::Job } else { Role::Slot };
    let names: BTreeSet<_> = values.iter().flat_map(BTreeMap::keys).collect();
    let setting = |name: &String| {
        let values = values.each_ref().map(|all| all.get(name).cloned().unwrap_or_default());
        (values[0] != values[1]).then(|| Setting { role, name: name.clone(), values })
    };
    names.into_iter().filter_map(setting).collect()
}

/// A transform is carried out line by line, so the same statements may do otherwise in another order.
fn reordered(both: Both<'_>) -> Option<NotChecked> {
    let steps = both.map(|own| Vec::from_iter(own.statements.iter().filter(|own| own.is_a_step())));
    let id = |own: &Statement| {
        (own.place.name.clone(), (own.purpose == Purpose::Text).then(|| own.written.text.clone()))
    };
    let transform =
        |own: &Statement| own.place.name.rsplit_once(": ").map(|(name, _)| name.to_owned());
    let [old, new] = [0, 1].map(|side| {
        let mut common: Vec<_> = steps[side]
            .iter()
            .filter(|own| steps[1 - side].iter().any(|other| id(other) == id(own)))
            .collect();
        common.sort_by_key(|own| transform(own));
        common
    });
    let (_, moved) = old.iter().zip(&new).find(|(old, new)| id(old) != id(new))?;
    Some(NotChecked::of(&moved.place, "The statements of its transform are in another order."))
}

struct Comparer<'c> {
    both: Both<'c>,
    advertised: [BTreeMap<String, String>; 2],
    examiner: Examiner,
    report: Report,
    time: Duration,
}

impl Comparer<'_> {
    fn leave(&mut self, knob: &Statement, what: impl Into<String>) {
        self.report.not_checked.push(NotChecked::of(&knob.place, what));
    }

    /// A word or a string in a knob that HTCondor does not know is taken for text, since it may be a secret.
    fn is_expression(&mut self, knob: &Statement, text: &str) -> Result<bool> {
        let is_a_word = is_one_word(text) && text.trim().parse::<f64>().is_err()
            || text.starts_with('"') && words(text).len() == 1;
        let is_text = is_taken_as_text(knob, text) || knob.purpose == Purpose::Other && is_a_word;
        Ok(!is_text && self.examiner.reading(OLD, &on_one_line(text))? != Reading::Rejected)
    }

    /// `None` if the two mean the same, or that cannot be told.
    fn finding(&mut self, knob: &Statement, values: [&Expanded; 2]) -> Result<Option<Finding>> {
        let is_expression = [
            self.is_expression(knob, &values[0].text)?,
            self.is_expression(knob, &values[1].text)?,
        ];
        let unknown: BTreeSet<_> = values[0].unknown.union(&values[1].unknown).collect();
        // The stand-in for a function does not show its arguments.
        let functions = values.map(|value| {
            Vec::from_iter(stand_ins(value).into_iter().filter(|own| !own.starts_with("$(")))
        });
        if is_expression != [true; 2] || functions[0] != functions[1] {
            let has_to_parse = knob.purpose.has_to_parse();
            return Ok(Some(match values.map(|value| value.text.trim().is_empty()) {
                [_, false] if has_to_parse && !is_expression[1] && unknown.is_empty() => Finding {
                    harm: Harm::Stops,
                    ..Finding::of("The new value is a syntax error.".into())
                },
                [true, false] => Finding::of("It had no value.".into()),
                [false, true] => Finding::of("It no longer has a value.".into()),
                _ => Finding::of("Its text changes.".into()),
            }));
        }
        if !unknown.is_empty() {
            self.leave(knob, why_not_expanded(&unknown, &values));
        }
        // Only a slot's or a job's own policies see the attributes that these files give it.
        let name = plain_name(&knob.place.name);
        let is_in_the_ad = POLICIES_OF_AN_AD.contains(&&*name);
        let texts = [0, 1].map(|side| {
            let own = |name: &str| {
                self.advertised[side].get(&name.to_ascii_uppercase()).filter(|_| is_in_the_ad)
            };
            let text = with_attributes(&on_one_line(values[side].text.trim()), &["my"], &|name| {
                own(name).map(|text| format!("({text})"))
            });
            // The search must not choose a value for the very attribute that the text defines.
            let is_attribute = is_in_the_ad || knob.purpose == Purpose::Attribute;
            match is_attribute && own_names(&text).contains(&name) {
                true => in_one_ad(&name, &BTreeMap::from([(name.clone(), &*text)])),
                false => text,
            }
        });
        let versions = texts.each_ref().map(|text| Version { side: OLD, text, is_rejected: false });
        let releases = &mut self.examiner.releases;
        let has_chance = texts.iter().any(|text| releases.depends_on_chance(text));
        let search = if has_chance { None } else { releases.hunt(versions, self.time, &|_| {})? };
        let Some(mut search) =
            search.filter(|search| search.unreached.is_empty() && search.tried > 0)
        else {
            self.leave(
                knob,
                "It changes, and the search could not tell whether that has an effect.",
            );
            return Ok(None);
        };
        let shown = |text: &str| {
            values.iter().fold(text.to_owned(), |text, value| without_strings_of(value, &text))
        };
        search.witnesses =
            search.witnesses.into_iter().map(|witness| witness.respelled(shown)).collect();
        let search = Equivalence { witness: search.witnesses.first().cloned(), ..search };
        Ok(search
            .witness
            .is_some()
            .then(|| Finding { search, ..Finding::of("It gives another result.".into()) }))
    }

    fn add_item(
        &mut self,
        knob: &Statement,
        values: [&Value<'_>; 2],
        mut finding: Finding,
    ) -> Result<()> {
        let macros = changed_macros(values);
        finding
            .what
            .extend((!macros.is_empty()).then(|| format!(" That comes of {}.", listed(macros))));
        // A text may be a secret, and is not needed to see that it changes.
        let is_shown = finding.harm == Harm::Stops
            || self.is_expression(knob, &values[1].1.text)?
            || finding.search.witness.is_some();
        let [old, new] = values.map(|(own, default)| {
            if is_shown { own.map_or(&*default.text, |own| &own.written.text) } else { "" }
        });
        self.report.edit(values[1].0.unwrap_or(knob).place.clone(), [old, new], &finding);
        Ok(())
    }

    fn compare(&mut self, all: &Knob<'_>) -> Result<()> {
        let knob = *all[1].first().or(all[0].first()).expect("one side has it");
        self.examiner.read_as(knob.source, self.both[1].dialect(Some(knob)));
        let [old, new] = [0, 1].map(|side| values_of(&all[side], knob, self.both[side]));
        let is_expression = self.is_expression(knob, &new[0].1.text)?;
        *if is_expression { &mut self.report.knobs } else { &mut self.report.passed_over } += 1;
        let is_advertised =
            all.each_ref().map(|own| own.first().map(|own| own.purpose == Purpose::Attribute));
        if let [Some(was), Some(is)] = is_advertised
            && was != is
        {
            let what = if is { "It is now advertised." } else { "It is no longer advertised." };
            return self.add_item(knob, [&old[0], &new[0]], Finding::of(what.into()));
        }
        let is_same = |[old, new]: [&Expanded; 2]| {
            stand_ins(old) == stand_ins(new)
                && (old.text.trim() == new.text.trim()
                    || is_expression && key(&old.text) == key(&new.text))
        };
        // The values that a knob has under other conditions are paired in order, and any extra with the first.
        for at in 0..old.len().max(new.len()) {
            let pair = [&old, &new].map(|values| values.get(at).unwrap_or(&values[0]));
            let values = pair.map(|(_, value)| value);
            if !is_same(values)
                && let Some(finding) = self.finding(knob, values)?
            {
                return self.add_item(knob, pair, finding);
            }
        }
        if conditions_of(&all[0]) != conditions_of(&all[1]) {
            self.leave(knob, "It, or a macro in it, is set under other conditions than before.");
        }
        if all.iter().flatten().any(|own| !own.has_all_values) {
            self.leave(knob, "Its macros combine in too many ways.");
        }
        Ok(())
    }
}

/// Both engines of the pair are the one release. `time` is for each knob.
pub fn edit(
    pair: Pair,
    names: [String; 2],
    both: Both<'_>,
    pool: &Pool,
    (now, time): (Option<i64>, Duration),
    watch: Watch<'_>,
) -> Result<Report> {
    let clock = clock(pool, now);
    let (mut report, [from, to]) = (Report::new(&pair, clock), names);
    (report.from, report.to, report.is_edit, report.cache_in_matches) =
        (from, to, true, both[1].has_cache());
    let notes = both.iter().flat_map(|own| &own.not_checked).chain(&pool.not_checked);
    report.not_checked.extend(notes.cloned().chain(reordered(both)));
    let examiner = Examiner::new(Releases::new(
        pair,
        Settings { now: clock.now, form: Form::Long, ..Settings::default() },
    ));
    let (mut comparer, all) =
        (Comparer { both, advertised: both.map(advertised), examiner, report, time }, knobs(both));
    for (done, knob) in all.values().enumerate() {
        watch("comparing", done, all.len(), "knob");
        comparer.compare(knob)?;
    }
    let Comparer { mut examiner, mut report, .. } = comparer;
    examiner.read_as(Source::Ad, both[1].dialect(None));
    report.ads = pool.ads.len();
    matches::count_with(&settings(both, &all), &mut examiner.releases, pool, &mut report, watch)?;
    let is_for_some = |own: &&&Statement| {
        !own.conditions.is_empty() || own.place.name.to_ascii_uppercase().starts_with("SLOT")
    };
    let is_in_slots = |own: &&&Statement| {
        own.purpose == Purpose::Attribute && !own.is_a_part()
            || ["START", "RANK"].contains(&&*plain_name(&own.place.name))
    };
    for own in all
        .values()
        .flat_map(|knob| &knob[1])
        .filter(is_for_some)
        .filter(is_in_slots)
        .filter(|_| report.pairs > 0)
        .collect::<Vec<_>>()
    {
        let what = "It holds only for some machines or slots. The matches were counted with the branch that `condor_config_val` takes, and no slot's own.";
        report.not_checked.push(NotChecked::of(&own.place, what).harmless());
    }
    report.finish();
    Ok(report)
}
