//! The strings in a pool's ads that the releases read otherwise, as a number or as code. A policy of
//! the configuration changes if it reads one so, although no ad holds that policy.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Witness;
use super::config::{Author, Configuration};
use super::examine::{Examined, Examiner, Finding};
use super::pool::{NameId, Pool};
use super::releases::{NEW, OLD, Releases};
use super::search::Equivalence;
use super::together::with_attributes;
use super::words::{names, words};

struct PoolStrings<'p> {
    pool: &'p Pool,
    /// By the attribute that holds them, each with its quotes. Filled when a policy first names it.
    changing: HashMap<NameId, Vec<&'p str>>,
}

fn those_that_change<'p>(releases: &mut Releases, strings: Vec<&'p str>) -> Result<Vec<&'p str>> {
    let converted =
        |string| format!("{{int({string}), real({string}), relTime({string}), eval({string})}}");
    let conversions: Vec<_> = strings.iter().map(converted).collect();
    let codes: Vec<_> = strings.iter().map(|string| &string[1..string.len() - 1]).collect();
    let mut meanings = |side| {
        let values = releases.values(side, &conversions)?;
        anyhow::Ok(values.into_iter().zip(releases.readings(side, &codes)?))
    };
    let both = meanings(OLD)?.zip(meanings(NEW)?);
    Ok(strings.iter().zip(both).filter(|(_, (old, new))| old != new).map(|(own, _)| *own).collect())
}

impl<'p> PoolStrings<'p> {
    fn held_by(&mut self, releases: &mut Releases, name: &str) -> Result<&[&'p str]> {
        let Some(name) = self.pool.known_name(name) else { return Ok(&[]) };
        if !self.changing.contains_key(&name) {
            let values = self.pool.lines.iter().filter(|line| line.name_id == name);
            let is_string = |value: &&str| {
                value.starts_with('"') && value[1..].ends_with('"') && words(value).len() == 1
            };
            let strings = values.map(|line| &*line.value).filter(is_string).collect();
            self.changing.insert(name, those_that_change(releases, strings)?);
        }
        Ok(&self.changing[&name])
    }

    /// How a text that does not change by itself changes with one of the strings.
    fn change_of(&mut self, examiner: &mut Examiner, text: &str) -> Result<Option<Finding>> {
        let all = words(text);
        for name in names(&all).into_iter().map(|at| all[at].text) {
            let strings = self.held_by(&mut examiner.releases, name)?;
            let with = |string: &&str| {
                let value_of = |own: &str| own.eq_ignore_ascii_case(name).then(|| (*string).into());
                with_attributes(text, &["my", "target"], &value_of)
            };
            for filled in strings.iter().map(with) {
                if let [Examined::Same, Examined::Changed(finding)] =
                    [examiner.examine(text)?, examiner.examine(&filled)?]
                {
                    // The finding's own words and witness would quote the string.
                    let what = format!(
                        "It reads a string that an ad has in `{name}` as a number or as code, and the releases read that string differently."
                    );
                    let in_its_ad = || Witness::in_its_ad(["one value"; 2].map(Into::into));
                    let witness = finding.search.witness.as_ref().map(|_| in_its_ad());
                    let search = Equivalence { witness, ..finding.search.clone() };
                    return Ok(Some(Finding { search, ..Finding::of(what) }));
                }
            }
        }
        Ok(None)
    }
}

/// By the positions of the statements.
pub fn changes(
    examiner: &mut Examiner,
    configuration: &Configuration,
    pool: &Pool,
) -> Result<BTreeMap<usize, Finding>> {
    let (mut strings, mut found) =
        (PoolStrings { pool, changing: HashMap::new() }, BTreeMap::new());
    for (position, statement) in configuration.statements.iter().enumerate() {
        let is_policy = statement.purpose.has_to_parse() && statement.author != Author::Htcondor;
        for value in statement.values.iter().filter(|_| is_policy && statement.only_in().is_none())
        {
            examiner.read_as(statement.source, configuration.dialect(Some(statement)));
            found.extend(strings.change_of(examiner, &value.text)?.map(|own| (position, own)));
        }
    }
    Ok(found)
}
