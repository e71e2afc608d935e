//! Accounts for each value of a configuration: it is checked, or shown to be no expression, or named
//! as not checked.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::config::{
    Author, Configuration, DEEPEST, Expanded, MOST_WAYS, Origin, Purpose, Statement,
};
use super::examine::{Examined, Examiner};
use super::releases::OLD;
use super::words::words;
use super::{Harm, NotChecked};
use crate::model::TokenKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nothing reads it as an expression.
    Text,
    Same,
    /// With the position of the first value that changes.
    Changed(usize),
    /// It has to be an expression, and is none to either release.
    Unparsable,
}

pub struct Accounts {
    /// For each statement.
    pub standings: Vec<Standing>,
    /// The positions of the other statements that take a definition in, at any remove.
    users: HashMap<Origin, Vec<usize>>,
    /// The definitions that a function such as `$INT` evaluates.
    evaluated: HashSet<Origin>,
    pub not_checked: Vec<NotChecked>,
}

/// Digits and a unit, such as `1.5G`.
fn is_size(text: &str) -> bool {
    let text = text.trim().trim_start_matches('-');
    let digits = text.trim_end_matches(char::is_alphabetic);
    !digits.is_empty()
        && digits != text
        && digits.chars().all(|letter| letter.is_ascii_digit() || letter == '.')
}

/// Such as `4G` or `job-4G.err`, which may be meant as text although it is an expression too.
pub fn is_one_word(text: &str) -> bool {
    text.trim().chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter))
}

fn may_be_a_name(purpose: Purpose, word: &str) -> bool {
    purpose == Purpose::Other && !is_size(word)
        || purpose == Purpose::Knob && word.starts_with(char::is_alphabetic)
}

/// Of Puppet or of Ansible.
fn is_unrendered(text: &str) -> bool {
    let code: String = words(text)
        .iter()
        .filter(|word| word.kind != TokenKind::String)
        .map(|word| word.text)
        .collect();
    code.contains("<%")
        || code.contains("{%")
        || code.contains("{{") && code.contains("}}") && !code.contains("},")
}

/// Whether the knob's own code takes a value, so that no ClassAd parser sees it.
pub fn is_taken_as_text(statement: &Statement, text: &str) -> bool {
    text.trim().is_empty()
        || statement.purpose == Purpose::Text
        || statement.purpose == Purpose::Units && is_size(text)
}

/// It names each macro without its default or further arguments, which are the user's values.
pub fn why_not_expanded(macros: &BTreeSet<&String>, values: &[&Expanded]) -> String {
    let name = |written: &&String| {
        written.split_once([':', ',']).map_or((*written).clone(), |(start, _)| format!("{start}…)"))
    };
    let limit = match values.iter().any(|value| value.depth >= DEEPEST) {
        true => {
            format!(" Macros are followed only {DEEPEST} deep, and each `X = $(X) …` is one level.")
        }
        false => String::new(),
    };
    format!("It uses {}, which could not be expanded.{limit}", listed(macros.iter().map(name)))
}

pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl Accounts {
    pub fn of(examiner: &mut Examiner, configuration: &Configuration) -> Result<Accounts> {
        let (all, (standings, users, evaluated, not_checked)) =
            (&configuration.statements, Default::default());
        let mut accounts = Accounts { standings, users, evaluated, not_checked };
        for (position, statement) in all.iter().enumerate() {
            for origin in
                statement.used().map(|definition| definition.origin()).collect::<BTreeSet<_>>()
            {
                accounts.users.entry(origin).or_default().push(position);
            }
            let evaluated = statement.values.iter().flat_map(|value| &value.evaluated);
            accounts
                .evaluated
                .extend(evaluated.map(|at| statement.macros.definitions[*at].origin()));
        }
        for statement in all {
            examiner.read_as(statement.source, configuration.dialect(Some(statement)));
            let standing = accounts.alone(examiner, statement)?;
            accounts.standings.push(standing);
        }
        accounts.standings =
            (0..all.len()).map(|position| accounts.beside_its_users(all, position)).collect();
        Ok(accounts)
    }

    pub fn users_of(&self, statement: &Statement) -> &[usize] {
        self.users.get(&statement.origin).map_or(&[], Vec::as_slice)
    }

    fn is_evaluated(&self, statement: &Statement) -> bool {
        self.evaluated.contains(&statement.origin)
    }

    /// HTCondor knows no knob of its name, and other values take it in.
    fn is_only_a_macro(&self, statement: &Statement) -> bool {
        statement.purpose == Purpose::Other
            && (!self.users_of(statement).is_empty()
                || statement.author == Author::Template && statement.is_of_a_submit_file())
            && !self.is_evaluated(statement)
    }

    fn note(&mut self, statement: &Statement, what: impl Into<String>) {
        self.not_checked.push(NotChecked::of(&statement.place, what));
    }

    fn alone(&mut self, examiner: &mut Examiner, statement: &Statement) -> Result<Standing> {
        let is_evaluated = self.is_evaluated(statement);
        let is_read = |value: &&Expanded| is_evaluated || !is_taken_as_text(statement, &value.text);
        let read: Vec<_> = statement.values.iter().filter(is_read).collect();
        if read.is_empty() {
            return Ok(Standing::Text);
        }
        if read.iter().any(|value| is_unrendered(&value.text)) {
            self.note(
                statement,
                "A template that has not been rendered. Give the file that it becomes.",
            );
            return Ok(Standing::Text);
        }
        let mut standing = Standing::Text;
        for (position, value) in
            statement.values.iter().enumerate().filter(|(_, value)| is_read(value))
        {
            match examiner.examine(&value.text)? {
                Examined::NoExpression => continue,
                Examined::Unknown => self.note(statement, "A release crashes on it, or gives up."),
                Examined::Same if examiner.hides_chance(&value.text) => {
                    self.note(statement, "Code in a string depends on chance or on the machine.");
                }
                Examined::Changed(own)
                    if is_meant_for_one_release(examiner, statement, value, own.harm)? => {}
                Examined::Changed(_) if !is_htcondors_own(examiner, statement, value)? => {
                    standing = Standing::Changed(position);
                    break;
                }
                Examined::Changed(_) if statement.is_of_a_dump() => {
                    let what = "A default that changes, and that the new release replaces. If your files set it too, give those.";
                    self.not_checked.push(NotChecked::of(&statement.place, what).harmless());
                }
                Examined::Same | Examined::Changed(_) => {}
            }
            standing = Standing::Same;
        }
        if statement.used().all(|own| own.author == Author::Htcondor)
            && statement.author == Author::Htcondor
        {
            return Ok(standing);
        }
        let is_whole = self.note_what_is_unknown(statement, &read, standing);
        let has_to_parse = statement.purpose.has_to_parse();
        Ok(if standing == Standing::Text && has_to_parse && is_whole && statement.is_taken() {
            Standing::Unparsable
        } else {
            standing
        })
    }

    /// Says whether the values are all that they can be.
    fn note_what_is_unknown(
        &mut self,
        statement: &Statement,
        read: &[&Expanded],
        standing: Standing,
    ) -> bool {
        let has_to_parse = statement.purpose.has_to_parse();
        let mut unknown: BTreeSet<_> = read.iter().flat_map(|value| &value.unknown).collect();
        if standing == Standing::Text && has_to_parse {
            // It may be a stand-in that does not fit, and not the value that it stands for.
            let stand_ins =
                read.iter().flat_map(|value| &value.macros).filter(|used| used.is_stand_in);
            unknown.extend(stand_ins.map(|used| &used.written));
        }
        let is_path = |value: &&Expanded| is_one_word(&value.text) && value.text.contains('/');
        let may_be_read = standing != Standing::Text
            && !read.iter().all(is_path)
            && !self.is_only_a_macro(statement);
        if has_to_parse || may_be_read {
            if !unknown.is_empty() {
                self.note(statement, why_not_expanded(&unknown, read));
            }
            if !statement.has_all_values {
                let what = format!(
                    "Its macros combine in more than the {MOST_WAYS} ways that were checked."
                );
                self.note(statement, what);
            }
        }
        unknown.is_empty()
    }

    /// What the statements that take it in show of one that may be text.
    fn beside_its_users(&mut self, all: &[Statement], position: usize) -> Standing {
        let (statement, standing) = (&all[position], self.standings[position]);
        let word_of = |at: usize| match self.standings[at] {
            Standing::Changed(value) => {
                Some(&all[at].values[value].text).filter(|text| is_one_word(text))
            }
            _ => None,
        };
        let is_surely_changed = |at: &usize| {
            matches!(self.standings[*at], Standing::Changed(_))
                && !(word_of(*at).is_some() && self.is_only_a_macro(&all[*at]))
        };
        let users = self.users_of(statement);
        match (standing, word_of(position)) {
            // It is a piece of a policy, such as `|| Urgent`.
            (Standing::Unparsable, _) => {
                let parses = |at: &usize| {
                    matches!(self.standings[*at], Standing::Same | Standing::Changed(_))
                };
                if users.iter().any(parses) { Standing::Text } else { standing }
            }
            (_, None) => standing,
            _ if users.iter().any(is_surely_changed) || self.is_evaluated(statement) => standing,
            _ if self.is_only_a_macro(statement) => {
                if !statement.macros.built_in.knows_the_knobs() && !statement.is_of_a_submit_file()
                {
                    self.note(
                        statement,
                        "It is used as a macro. If it is a knob of HTCondor's too, it changes.",
                    );
                }
                Standing::Text
            }
            (_, Some(word)) if may_be_a_name(statement.purpose, word) => {
                self.note(
                    statement,
                    "It looks like a name or a path. If it is an expression, it changes.",
                );
                Standing::Text
            }
            _ => standing,
        }
    }
}

/// Whether a value changes in a text that each release brings its own version of, and not in the user's macros.
fn is_htcondors_own(
    examiner: &mut Examiner,
    statement: &Statement,
    value: &Expanded,
) -> Result<bool> {
    if statement.author != Author::Htcondor {
        return Ok(false);
    }
    let is_users =
        |position: &usize| statement.macros.definitions[*position].author != Author::Htcondor;
    let hidden = value.definitions.iter().copied().filter(is_users).collect();
    examiner.has_changed(&statement.hiding(value, &hidden).text)
}

/// Whether a value changes only in text that `if version` keeps from one release, and is sound in the other.
fn is_meant_for_one_release(
    examiner: &mut Examiner,
    statement: &Statement,
    value: &Expanded,
    harm: Harm,
) -> Result<bool> {
    let only_in = |position: &usize| statement.macros.definitions[*position].chance.only_in();
    let releases: Vec<_> =
        value.definitions.iter().filter_map(only_in).chain(statement.only_in()).collect();
    if releases.is_empty() || harm == Harm::Stops && !releases.contains(&OLD) {
        return Ok(false);
    }
    let hidden =
        value.definitions.iter().copied().filter(|position| only_in(position).is_some()).collect();
    Ok(statement.only_in().is_some()
        || !examiner.has_changed(&statement.hiding(value, &hidden).text)?)
}
