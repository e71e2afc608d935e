//! What changes in an attribute only through the attributes that it refers to: it depends on itself, or
//! their expressions are together too deep. Each is sound by itself, so they are put into one ad.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::chains::{TextOf, depth};
use super::config::{Author, Configuration, Purpose, Statement, plain_name};
use super::examine::{Examined, Examiner, Finding, in_both};
use super::inside::codes;
use super::pool::{LineId, Pool};
use super::releases::{NEW, OLD};
use super::search::{Effort, Question};
use super::together::attribute_of;
use super::words::{on_one_line, own_names, words};

/// The texts of the attributes that `text` leads to, by their names.
fn reached_from<'t>(text: &'t str, text_of: TextOf<'_, 't>) -> BTreeMap<String, &'t str> {
    let (mut reached, mut waiting) = (BTreeMap::new(), vec![text]);
    while let Some(text) = waiting.pop() {
        let in_code = codes(text).into_iter().flat_map(|code| own_names(&code.text));
        for name in own_names(text).into_iter().chain(in_code) {
            let own = text_of(&name).filter(|own| reached.insert(name, *own).is_none());
            waiting.extend(own);
        }
    }
    reached
}

/// The expression that gives the attribute `name` of an ad with these attributes.
pub fn in_one_ad(name: &str, attributes: &BTreeMap<String, &str>) -> String {
    let attribute = |(name, text): (&String, &&str)| format!("{name} = {}; ", on_one_line(text));
    format!("[{}].{name}", attributes.iter().map(attribute).collect::<String>())
}

/// `name` is in upper case, as `text_of` takes it.
fn change_of(
    examiner: &mut Examiner,
    name: &str,
    text_of: TextOf<'_, '_>,
) -> Result<Option<Finding>> {
    let Some(text) = text_of(name) else { return Ok(None) };
    let mut reached = reached_from(text, text_of);
    if reached.contains_key(name) {
        reached.retain(|_, text| reached_from(text, text_of).contains_key(name));
        let search = match examiner.examine(&in_one_ad(name, &reached))? {
            Examined::Changed(finding) => finding.search.clone(),
            // Older releases never finish a cycle through `? :`, so the search has nothing to compare.
            _ if reached.values().any(|text| words(text).iter().any(|word| word.is("?"))) => {
                Default::default()
            }
            _ => return Ok(None),
        };
        let what =
            "It depends on itself, and the releases give such an attribute different values.";
        return Ok(Some(Finding { search, ..Finding::of(what.into()) }));
    }
    if reached.is_empty() {
        return Ok(None);
    }
    let Some(what) = examiner.too_deep(depth(text, text_of))? else { return Ok(None) };
    reached.insert(name.into(), text);
    let ad = in_one_ad(name, &reached);
    let search = examiner.search(in_both(&ad), Question::Value, &ad, Effort::Brief)?;
    let what = format!("That is with the attributes that it uses. {what}");
    Ok(Some(Finding { search, ..Finding::of(what) }))
}

/// Whether the releases differ on a cycle or on a deep expression at all.
fn may_change(examiner: &mut Examiner) -> Result<bool> {
    let probes = ["[a = a].a".into(), "0+".repeat(2000) + "0"];
    Ok(examiner.releases.values(OLD, &probes)? != examiner.releases.values(NEW, &probes)?)
}

/// In upper case. A policy goes into its ad under its own name, as `PeriodicHold` for `periodic_hold`.
pub fn name_in_its_ad(statement: &Statement) -> Option<String> {
    let name = plain_name(&statement.place.name);
    // These store a value, and not the expression.
    if ["EVALSET ", "EVALMACRO ", "EVAL_SET_"].iter().any(|verb| name.contains(verb)) {
        return None;
    }
    let as_policy = if statement.is_of_a_submit_file() { name.replace('_', "") } else { name };
    attribute_of(statement).or((statement.purpose == Purpose::Policy).then_some(as_policy))
}

/// By the positions of the statements.
pub fn in_configuration(
    examiner: &mut Examiner,
    configuration: &Configuration,
) -> Result<BTreeMap<usize, Finding>> {
    let mut found = BTreeMap::new();
    if !may_change(examiner)? {
        return Ok(found);
    }
    let named: Vec<_> = (configuration.statements.iter().enumerate())
        .filter_map(|(position, own)| Some((position, own, name_in_its_ad(own)?)))
        .collect();
    let last_texts: HashMap<_, _> = (named.iter())
        .filter_map(|(_, own, name)| {
            Some(((Rc::as_ptr(&own.macros), &**name), &*own.values.first()?.text))
        })
        .collect();
    for (position, statement, name) in
        named.iter().filter(|(_, own, _)| own.author != Author::Htcondor)
    {
        examiner.read_as(statement.source, configuration.dialect(Some(statement)));
        for value in &statement.values {
            let text_of = |other: &str| match other {
                _ if other == name => Some(&*value.text),
                // The startd makes this of it.
                "REQUIREMENTS" if name == "START" => Some("START"),
                _ => last_texts.get(&(Rc::as_ptr(&statement.macros), other)).copied(),
            };
            found.extend(change_of(examiner, name, &text_of)?.map(|own| (*position, own)));
        }
    }
    Ok(found)
}

/// These may not show with the values that the ads have today.
pub fn in_ads(examiner: &mut Examiner, pool: &Pool) -> Result<BTreeMap<LineId, Finding>> {
    let (mut found, mut seen) = (BTreeMap::new(), HashSet::new());
    if !may_change(examiner)? {
        return Ok(found);
    }
    let is_expression =
        |id: &LineId| !pool.line(*id).is_plain && pool.line(*id).is_rejected == [false; 2];
    for ad in &pool.ads {
        let text_of = |name: &str| {
            let id = ad.named(pool.known_name(name)?).filter(is_expression)?;
            Some(&*pool.line(id).value)
        };
        for id in ad.line_ids().filter(is_expression) {
            let used: Vec<_> =
                pool.used_by(&[ad], [id]).into_iter().filter(is_expression).collect();
            if seen.insert((id, used)) {
                let name = pool.line(id).name.to_ascii_uppercase();
                found.extend(change_of(examiner, &name, &text_of)?.map(|own| (id, own)));
            }
        }
    }
    Ok(found)
}
