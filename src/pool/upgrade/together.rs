//! What changes in a value only together with the attributes that its scope puts into the same ad: in a
//! string that it reads as code or as a number, and in the negotiator.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::config::{Author, Configuration, Purpose, Statement, plain_name};
use super::examine::{Examined, Examiner, Finding, Source};
use super::negotiator::Negotiator;
use super::rewrite::{Edit, Edits};
use super::words::{is_plain_value, names, words};

/// In upper case. A transform's `SET A` sets `A`, and `request_cpus` gives a job its `RequestCpus`.
pub fn attribute_of(statement: &Statement) -> Option<String> {
    let name = plain_name(&statement.place.name);
    match statement.is_of_a_submit_file() && name.starts_with("REQUEST_") {
        true => Some(name.replacen('_', "", 1)),
        false => {
            (statement.purpose == Purpose::Attribute).then(|| name.rsplit(' ').take(1).collect())
        }
    }
}

fn is_negotiated(statement: &Statement) -> bool {
    plain_name(&statement.place.name)
        == if statement.is_of_a_submit_file() { "REQUIREMENTS" } else { "START" }
}

/// The text with a value in the place of each attribute that `value_of` has one for, if it is written
/// bare or with one of the `scopes`.
pub fn with_attributes(
    text: &str,
    scopes: &[&str],
    value_of: &dyn Fn(&str) -> Option<String>,
) -> String {
    let all = words(text);
    let edit = |at: usize| {
        let first = match at.checked_sub(2).filter(|_| all[at - 1].is(".")) {
            Some(scope) => {
                Some(scope).filter(|at| scopes.iter().any(|scope| all[*at].is(scope)))?
            }
            None => at,
        };
        Some(Edit {
            range: all[first].range.start..all[at].range.end,
            with: value_of(all[at].text)?,
        })
    };
    Edits(names(&all).into_iter().filter_map(edit).collect()).applied_to(text)
}

/// By the positions of the statements. Those that change by themselves are left to their own items.
pub fn changes(
    examiner: &mut Examiner,
    configuration: &Configuration,
    is_changed: &dyn Fn(usize) -> bool,
) -> Result<BTreeMap<usize, Finding>> {
    let all = &configuration.statements;
    let mut attributes = HashMap::<_, Vec<usize>>::new();
    for (position, statement) in all.iter().enumerate() {
        if let Some(name) = attribute_of(statement) {
            attributes.entry((Rc::as_ptr(&statement.macros), name)).or_default().push(position);
        }
    }
    let (mut found, mut negotiator) = (BTreeMap::new(), Negotiator::default());
    for (position, statement) in all.iter().enumerate() {
        let is_policy = statement.purpose.has_to_parse();
        if !is_policy
            || statement.source == Source::Brackets
            || is_changed(position)
            || statement.only_in().is_some()
        {
            continue;
        }
        examiner.read_as(statement.source, configuration.dialect(Some(statement)));
        let entry = |name: &str| {
            attributes.get_key_value(&(Rc::as_ptr(&statement.macros), name.to_ascii_uppercase()))
        };
        let holders = |name: &str| entry(name).map(|(_, positions)| positions);
        // An attribute may have several definitions and values. Each is taken in some turn.
        let values = |name: &str| {
            let own = holders(name).into_iter().flatten().flat_map(|at| &all[*at].values);
            Vec::from_iter(own.map(|value| &*value.text))
        };
        let named = statement.values.iter().flat_map(|value| words(&value.text));
        let turns = named.map(|word| values(word.text).len()).max().unwrap_or(0).max(1);
        for (value, turn) in
            statement.values.iter().flat_map(|value| (0..turns).map(move |turn| (value, turn)))
        {
            let own = |name: &str| {
                let ((_, name), _) = entry(name)?;
                let values = values(name);
                Some((&**name, values[turn % values.len()]))
            };
            if !matches!(examiner.examine(&value.text)?, Examined::Same) {
                continue;
            }
            let string = |name: &str| {
                own(name)
                    .filter(|(_, text)| text.starts_with('"') && is_plain_value(text))
                    .map(|(_, text)| text.into())
            };
            if let Examined::Changed(finding) =
                examiner.examine(&with_attributes(&value.text, &["my"], &string))?
            {
                let what = format!(
                    "That is with the strings of the attributes that it uses. {}",
                    finding.what
                );
                found.entry(position).or_insert(Finding {
                    what,
                    rewrite: None,
                    ..(*finding).clone()
                });
            } else if is_negotiated(statement) {
                let has_item = |name: &str| {
                    holders(name).is_some_and(|all| all.iter().any(|at| is_changed(*at)))
                };
                let Some(((name, _), finding)) =
                    negotiator.check(examiner, ("", &value.text), &own, &has_item)?
                else {
                    continue;
                };
                found.entry(holders(name).map_or(position, |all| all[0])).or_insert(finding);
            }
        }
    }
    found.retain(|position, _| all[*position].author != Author::Htcondor);
    Ok(found)
}
