//! What changes in the negotiator alone, found without the other party of a match.
//!
//! The negotiator first simplifies `Requirements` with the ad's own attributes. Those are taken as the
//! user has them, since nearly any policy would change with some value, and the other ad's are made up.

use std::collections::HashMap;

use anyhow::Result;

use super::examine::{Examiner, Finding, in_both};
use super::inside::clauses;
use super::releases::{HOLDER, NEW, OLD};
use super::search::{Effort, Question, Search};
use super::words::{is_plain_value, names, words};
use crate::checks::SHORT_DEADLINE;
use crate::model::{Form, Op, Program, canon};

/// An attribute's name and its expression.
pub type Attribute<'a> = (&'a str, &'a str);

/// In the long form.
pub fn lines_of(attributes: &[Attribute<'_>]) -> String {
    attributes
        .iter()
        .map(|(name, text)| format!("{name} = {}\n", text.replace('\n', " ")))
        .collect()
}

/// The attributes of an ad that a text names, at any remove. Each comes before those that it names.
fn named_by<'a>(text: &str, own: &dyn Fn(&str) -> Option<Attribute<'a>>) -> Vec<Attribute<'a>> {
    let (mut found, mut done) = (Vec::<Attribute<'a>>::new(), 0);
    let mut next = Some(text);
    while let Some(text) = next {
        let words = words(text);
        for attribute in names(&words).into_iter().filter_map(|at| own(words[at].text)) {
            found.extend((!found.contains(&attribute)).then_some(attribute));
        }
        next = found.get(done).map(|(_, text)| *text);
        done += 1;
    }
    found
}

#[derive(Default)]
pub struct Negotiator {
    /// By a clause and the attributes that it names.
    differs: HashMap<String, bool>,
}

impl Negotiator {
    /// The policy, or an attribute that it uses, that is negotiated otherwise. `own` finds an attribute
    /// of the policy's ad. Whatever `is_changed` is left to its own item.
    pub fn check<'a>(
        &mut self,
        examiner: &mut Examiner,
        policy: Attribute<'a>,
        own: &dyn Fn(&str) -> Option<Attribute<'a>>,
        is_changed: &dyn Fn(&str) -> bool,
    ) -> Result<Option<(Attribute<'a>, Finding)>> {
        let all = named_by(policy.1, own).into_iter().rev().chain([policy]);
        for attribute in all.filter(|(name, text)| !is_plain_value(text) && !is_changed(name)) {
            for clause in clauses(attribute.1) {
                let given = named_by(clause, own);
                if !given.iter().any(|(name, _)| is_changed(name))
                    && self.differs(examiner, clause, &given)?
                {
                    let finding = match examiner.negotiated_otherwise(attribute.1)? {
                        Some(finding) => finding,
                        None => examiner.negotiation_of(clause)?,
                    };
                    return Ok(Some((attribute, finding)));
                }
            }
        }
        Ok(None)
    }

    fn differs(
        &mut self,
        examiner: &mut Examiner,
        clause: &str,
        given: &[Attribute<'_>],
    ) -> Result<bool> {
        let key = format!("{clause}{given:?}");
        if !self.differs.contains_key(&key) {
            self.differs
                .insert(key.clone(), examiner.is_negotiated_otherwise_beside(clause, given)?);
        }
        Ok(self.differs[&key])
    }
}

impl Examiner {
    /// With a witness if there is one, in which the expression's own ad is made up too.
    pub fn negotiation_of(&mut self, text: &str) -> Result<Finding> {
        let text = &self.as_asked(text);
        let search = self.search(in_both(text), Question::Verdict, text, Effort::Brief)?;
        let [old, new] = &self.releases.names;
        let what = format!(
            "The negotiator simplifies it before it matches, and gets another result in {new} than in {old}."
        );
        Ok(Finding { search, ..Finding::of(what) })
    }

    pub fn negotiated_otherwise(&mut self, text: &str) -> Result<Option<Finding>> {
        Ok(Some(self.negotiation_of(text)?).filter(|finding| finding.search.witness.is_some()))
    }

    /// In an ad that has just these attributes.
    fn is_negotiated_otherwise_beside(
        &mut self,
        text: &str,
        given: &[Attribute<'_>],
    ) -> Result<bool> {
        let text = &self.as_asked(text);
        let ad = format!("{}{HOLDER} = {text}", lines_of(given));
        let program = [Program::new(&self.releases.settings.with(Op::Inline, Form::Long), ad)];
        let mut simplified = |side| {
            let answer = self.releases.ask(side, &program, SHORT_DEADLINE)?.remove(0).value();
            anyhow::Ok(
                answer
                    .and_then(|ad| Some(canon::encode(canon::attribute(&ad, HOLDER.as_bytes())?))),
            )
        };
        let all = given.iter().map(|(_, text)| *text).chain([&**text]);
        let hint = all.map(|text| format!("({text})")).collect::<Vec<_>>().join(" && ");
        if simplified(OLD)? == simplified(NEW)? || self.releases.depends_on_chance(&hint) {
            return Ok(false);
        }
        let search = Search::new(&mut self.releases, in_both(text), Question::Verdict, &hint);
        Ok(search.beside(given).run(Effort::Brief)?.witness.is_some())
    }
}
