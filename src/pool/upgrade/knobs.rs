//! The report's items for a configuration. It is meant to be sent round, so a macro is shown expanded
//! only where the change is in its value.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::accounts::{Accounts, Standing, listed};
use super::change::Harm;
use super::config::{Author, Configuration, Expanded, Statement};
use super::examine::{Examined, Examiner, Finding};
use super::mending::{Mended, rewrites};
use super::patch::Patch;
use super::{Place, Pool, Report, cached, pool_strings, references, together};

pub fn check(
    examiner: &mut Examiner,
    configuration: &Configuration,
    pool: &Pool,
    report: &mut Report,
) -> Result<Patch> {
    let (all, accounts) = (&configuration.statements, Accounts::of(examiner, configuration)?);
    let (rewrites, patch) = rewrites(examiner, configuration, &accounts)?;
    let is_changed = |position| matches!(accounts.standings[position], Standing::Changed(_));
    let mut together = pool_strings::changes(examiner, configuration, pool)?;
    together.extend(references::in_configuration(examiner, configuration)?);
    together.extend(together::changes(examiner, configuration, &is_changed)?);
    let mut changed_macros = HashMap::new();
    for own in (0..all.len())
        .filter(|at| is_changed(*at) && all[*at].author == Author::User)
        .map(|at| &all[at])
    {
        changed_macros.extend(accounts.users_of(own).iter().map(|user| (*user, &*own.place.name)));
    }
    for (position, (statement, standing)) in all.iter().zip(&accounts.standings).enumerate() {
        *if *standing == Standing::Text { &mut report.passed_over } else { &mut report.knobs } += 1;
        examiner.read_as(statement.source, configuration.dialect(Some(statement)));
        let (mended, mut place) = (rewrites.get(&position), statement.place.clone());
        let in_its_ad = match (*standing, together.remove(&position)) {
            (Standing::Same, None) => cached::change_of(examiner, statement, configuration)?,
            (_, found) => found,
        };
        let finding = match (*standing, in_its_ad) {
            // The rewrites of its macros mend it too.
            _ if mended.is_some_and(|mended| mended.text == statement.written.text) => continue,
            (Standing::Changed(value), _) => {
                let changed_macro = changed_macros.get(&position).copied();
                // There is nothing to edit in a template, and the user's macro has an item.
                if statement.author != Author::User && changed_macro.is_some() {
                    continue;
                }
                change_of(examiner, statement, &statement.values[value], mended, changed_macro)?
            }
            (Standing::Unparsable, _) => unparsable(statement, &mut place),
            (_, Some(finding)) => without_macros(examiner, statement, finding)?,
            (Standing::Text | Standing::Same, None) => continue,
        };
        let users = accounts.users_of(statement).iter().map(|at| all[*at].place.name.clone());
        let used_by =
            users.filter(|name| *name != place.name).collect::<BTreeSet<_>>().into_iter().collect();
        let change =
            report.change(&statement.written.text, &finding, mended.map(|own| own.text.clone()));
        change.places.push(Place { used_by, ..place });
    }
    report.has_submit_file = all.iter().any(Statement::is_of_a_submit_file);
    report.not_checked.extend(accounts.not_checked);
    Ok(patch)
}

/// A changed value, with a stand-in for each macro that the change does not need.
fn with_fewest_macros(
    examiner: &mut Examiner,
    statement: &Statement,
    value: &Expanded,
) -> Result<Expanded> {
    let mut hidden = value.definitions.clone();
    if !examiner.has_changed(&statement.hiding(value, &hidden).text)? {
        hidden.clear();
        for position in &value.definitions {
            hidden.insert(*position);
            if !examiner.has_changed(&statement.hiding(value, &hidden).text)? {
                hidden.remove(position);
            }
        }
    }
    Ok(statement.hiding(value, &hidden))
}

/// `real` says whether the change has an effect, and `shown` has the words and the witness.
fn shown_as(real: &Finding, mut shown: Finding, value: &Expanded) -> Finding {
    let witness = shown.search.witness.take().filter(|_| real.search.witness.is_some());
    shown.search = real.search.clone();
    shown.search.witness =
        witness.map(|witness| witness.respelled(|text| value.with_macros_back(text)));
    Finding { what: value.with_macros_back(&shown.what), harm: real.harm, ..shown }
}

fn change_of(
    examiner: &mut Examiner,
    statement: &Statement,
    value: &Expanded,
    mended: Option<&Mended>,
    changed_macro: Option<&str>,
) -> Result<Finding> {
    let shown = with_fewest_macros(examiner, statement, value)?;
    let [Examined::Changed(real), Examined::Changed(finding)] =
        [examiner.examine(&value.text)?, examiner.examine(&shown.text)?]
    else {
        unreachable!("both have changed");
    };
    let mut finding = shown_as(&real, (*finding).clone(), &shown);
    if statement.values.len() > 1 && !value.chosen.is_empty() {
        let chosen = value.chosen.iter().map(|position| &statement.macros.definitions[*position]);
        let each = chosen.map(|own| format!("`{}` as in {}:{}", own.name, own.file.name, own.line));
        finding.what += &format!(" That is with {}.", each.collect::<Vec<_>>().join(", "));
    }
    finding.what.extend(changed_macro.map(|name| format!(" It takes in `{name}` as text.")));
    match (mended, &finding.rewrite) {
        (Some(Mended { spelled_out: Some(name), .. }), _) => {
            finding.what += &format!(" The rewrite has today's value of `{name}` in its place.");
        }
        (None, Some(_)) => {
            finding.what += " No edit of this line suits all its values and all that use it."
        }
        _ => {}
    }
    Ok(finding)
}

/// For a change that comes of other attributes, whose witness would quote the macros' values.
fn without_macros(
    examiner: &mut Examiner,
    statement: &Statement,
    finding: Finding,
) -> Result<Finding> {
    let value = &statement.values[0];
    if statement.used().next().is_none() {
        return Ok(finding);
    }
    let shown = statement.hiding(value, &value.definitions);
    let search = examiner.negotiation_of(&shown.text)?.search;
    Ok(shown_as(&finding, Finding { search, ..finding.clone() }, &shown))
}

/// It gives the place the line and the column at which our own parser stops.
fn unparsable(statement: &Statement, place: &mut Place) -> Finding {
    let value = statement
        .values
        .iter()
        .find(|value| !value.text.is_empty())
        .unwrap_or(&statement.values[0]);
    // The escapes of strings and the ends of lines do not matter here.
    let text = value.text.replace("\\\"", "__").replace(['\\', '\n'], " ");
    let error = classad::Expr::parse(&text, &classad::Settings::new()).err();
    let at = error.map_or(0, |error| {
        text.char_indices().nth(error.column() as usize - 1).map_or(text.len(), |(at, _)| at)
    });
    let (line, column) =
        statement.file.position(statement.written.offset(value.position_as_written(at)));
    let mut what = "It is a syntax error to both releases.".to_owned();
    if statement.author == Author::User {
        (place.line, place.column) = (line, Some(column));
        what = format!("It is a syntax error to both releases, at column {column}.");
    }
    if !value.empty.is_empty() {
        what += &format!(" Nothing defines {}, so that is empty.", listed(&value.empty));
    }
    Finding { harm: Harm::Unparsable, ..Finding::of(what) }
}
