//! Attributes of a configuration that depend on themselves. Each expression is sound by itself, so
//! the attributes on a cycle are put into one ad.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::config::{Author, Configuration, Purpose, Statement, plain_name};
use super::examine::{Examined, Examiner, Finding};
use super::together::attribute_of;
use super::words::{on_one_line, own_names};

/// In upper case. A policy goes into its ad under its own name, as `PeriodicHold` for `periodic_hold`.
fn name_in_its_ad(statement: &Statement) -> Option<String> {
    let name = plain_name(&statement.place.name);
    // These store a value, and not the expression.
    if name.contains("EVALSET ") || name.contains("EVALMACRO ") || name.contains("EVAL_SET_") {
        return None;
    }
    let as_policy = if statement.is_of_a_submit_file() { name.replace('_', "") } else { name };
    attribute_of(statement).or((statement.purpose == Purpose::Policy).then_some(as_policy))
}

/// The texts of the attributes that `text` leads to, by their names, which `text_of` looks up.
fn reached_from<'t>(
    text: &'t str,
    text_of: &dyn Fn(&str) -> Option<&'t str>,
) -> BTreeMap<String, &'t str> {
    let (mut reached, mut waiting) = (BTreeMap::new(), vec![text]);
    while let Some(text) = waiting.pop() {
        for name in own_names(text) {
            let own = text_of(&name).filter(|own| reached.insert(name, *own).is_none());
            waiting.extend(own);
        }
    }
    reached
}

/// By the positions of the statements.
pub fn changes(
    examiner: &mut Examiner,
    configuration: &Configuration,
) -> Result<BTreeMap<usize, Finding>> {
    let named: Vec<_> = (configuration.statements.iter().enumerate())
        .filter_map(|(position, own)| Some((position, own, name_in_its_ad(own)?)))
        .collect();
    let last_texts: HashMap<_, _> = (named.iter())
        .filter_map(|(_, own, name)| {
            Some(((Rc::as_ptr(&own.macros), &**name), &*own.values.first()?.text))
        })
        .collect();
    let mut found = BTreeMap::new();
    for (position, statement, name) in
        named.iter().filter(|(_, own, _)| own.author != Author::Htcondor)
    {
        examiner.read_as(statement.source, configuration.dialect(Some(statement)));
        for value in &statement.values {
            let text_of = |other: &str| match other == name {
                true => Some(&*value.text),
                false => last_texts.get(&(Rc::as_ptr(&statement.macros), other)).copied(),
            };
            let mut cycle = reached_from(&value.text, &text_of);
            cycle.retain(|_, text| reached_from(text, &text_of).contains_key(name));
            let attribute =
                |(name, text): (&String, &&str)| format!("{name} = {}; ", on_one_line(text));
            let ad = format!("[{}].{name}", cycle.iter().map(attribute).collect::<String>());
            if !cycle.is_empty()
                && let Examined::Changed(finding) = examiner.examine(&ad)?
            {
                let what = "It depends on itself, and the releases give such an attribute different values.";
                found.insert(
                    *position,
                    Finding { what: what.into(), rewrite: None, ..(*finding).clone() },
                );
            }
        }
    }
    Ok(found)
}
