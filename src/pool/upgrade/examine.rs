//! Everything that can be said of one expression by itself: how each release reads it, a witness,
//! and a rewrite.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::chains::{depth, in_groups};
use super::change::{Harm, Witness};
use super::inside::{clauses, codes, without_chance};
use super::releases::{NEW, OLD, Reading, Releases};
use super::rewrite::{Edits, read_as_in, respelled};
use super::search::{Effort, Equivalence, Question, Search, Version};
use super::wording::in_words;
use super::words::on_one_line;
use crate::model::{Dialect, Form};

/// For a policy that is too long for the combinations of its values to be tried.
const DIRECTED_SEARCH: Duration = Duration::from_secs(2);
/// No release limits the depth of an expression to less.
const LOWEST_LIMIT: usize = 100;
/// The references and operators through which a match gets from `Requirements` to `START`.
const LEVELS_ABOVE_A_POLICY: usize = 4;
/// The operators between clauses, which are searched apart from those.
const JOINTS: [&str; 2] = ["A && B", "A || B"];

/// How a text reaches the parser.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// As a line of an ad, where whatever follows a whole expression is ignored.
    Ad,
    /// Whole, with the long form's escapes. So does a job's attribute reach the schedd.
    Configuration,
    /// In the new syntax, as in the older form of a transform.
    Brackets,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub what: String,
    pub search: Equivalence,
    pub rewrite: Option<Edits>,
    pub harm: Harm,
}

impl Finding {
    pub fn of(what: String) -> Finding {
        Finding { what, search: Equivalence::default(), rewrite: None, harm: Harm::Other }
    }

    pub fn of_another_value(search: Equivalence, needs_cache: bool) -> Finding {
        let cache = if needs_cache {
            ", if the expression cache is on, as it is in most daemons"
        } else {
            ""
        };
        let what = format!("The releases read it alike, but compute another value{cache}.");
        Finding { search, ..Finding::of(what) }
    }
}

#[derive(Clone, Debug)]
pub enum Examined {
    /// Neither release takes it.
    NoExpression,
    Same,
    /// A release crashes on it, or gives up.
    Unknown,
    Changed(Rc<Finding>),
}

pub struct Examiner {
    pub releases: Releases,
    source: Source,
    known: HashMap<(String, Source, Dialect), Examined>,
    /// Whether a clause that both releases read alike has another value, with the cache off or on.
    computes_otherwise: HashMap<(String, Form, Dialect, bool), bool>,
}

impl Examiner {
    pub fn new(releases: Releases) -> Examiner {
        Examiner {
            releases,
            source: Source::Ad,
            known: HashMap::new(),
            computes_otherwise: HashMap::new(),
        }
    }

    /// Says how the texts that follow reach the parser.
    pub fn read_as(&mut self, source: Source, dialect: Dialect) {
        let settings = &mut self.releases.settings;
        let form = if source == Source::Brackets { Form::New } else { Form::Long };
        (self.source, settings.form, settings.dialect) = (source, form, dialect);
    }

    pub fn as_asked(&self, text: &str) -> String {
        if self.source != Source::Brackets { on_one_line(text) } else { text.into() }
    }

    /// The distinct expressions so far.
    pub fn count(&self) -> usize {
        let expressions =
            self.known.iter().filter(|(_, found)| !matches!(found, Examined::NoExpression));
        expressions.map(|((text, ..), _)| text).collect::<HashSet<_>>().len()
    }

    pub fn examine(&mut self, text: &str) -> Result<Examined> {
        let key = (self.as_asked(text), self.source, self.releases.settings.dialect);
        if !self.known.contains_key(&key) {
            let examined = self.examine_anew(&key.0)?;
            self.known.insert(key.clone(), examined);
        }
        Ok(self.known[&key].clone())
    }

    /// Whether `examine` would find a change. This does not look for its witness.
    pub fn has_changed(&mut self, text: &str) -> Result<bool> {
        let text = &self.as_asked(text);
        let readings = [self.reading(OLD, text)?, self.reading(NEW, text)?];
        Ok(match readings {
            [Reading::Tree(_), Reading::Tree(_)] if self.is_read_otherwise(text, &readings)? => {
                true
            }
            _ => matches!(self.examine(text)?, Examined::Changed(_)),
        })
    }

    /// Whether `new` is to both releases what `old` is to the old one.
    pub fn is_rewrite_of(&mut self, old: &str, new: &str) -> Result<bool> {
        let (old, new) = (&self.as_asked(old), &self.as_asked(new));
        let meaning = respelled(&mut self.releases, OLD, old)?.applied_to(old);
        let meaning = self.reading(OLD, &meaning)?;
        Ok(matches!(meaning, Reading::Tree(_))
            && self.reading(OLD, new)?.means(&meaning)
            && matches!(self.examine(new)?, Examined::Same))
    }

    /// After them, both releases read the text as the old one does now.
    pub fn edits_of(&mut self, text: &str) -> Result<Option<Edits>> {
        let text = self.as_asked(text);
        let Some(mut edits) = read_as_in(&mut self.releases, OLD, &text)? else { return Ok(None) };
        if self.too_deep(depth(&text, &|_| None))?.is_some() {
            edits.0.extend(in_groups(&text).0);
        }
        Ok(Some(edits))
    }

    pub fn reading(&mut self, side: usize, text: &str) -> Result<Reading> {
        match self.source != Source::Ad && !self.releases.takes_whole(side, text)? {
            true => Ok(Reading::Rejected),
            false => self.releases.reading(side, text),
        }
    }

    fn is_read_otherwise(&mut self, text: &str, [old, new]: &[Reading; 2]) -> Result<bool> {
        if old != new || !respelled(&mut self.releases, OLD, text)?.0.is_empty() {
            return Ok(true);
        }
        for code in codes(text) {
            let is_code = self.releases.takes_whole(OLD, &code.text)?;
            if is_code
                && self.releases.reading(OLD, &code.text)?
                    != self.releases.reading(NEW, &code.text)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn examine_anew(&mut self, text: &str) -> Result<Examined> {
        let readings = [self.reading(OLD, text)?, self.reading(NEW, text)?];
        let is_rejected = readings.each_ref().map(|reading| *reading == Reading::Rejected);
        if is_rejected == [true; 2] {
            return Ok(Examined::NoExpression);
        }
        if readings.contains(&Reading::Unknown) && is_rejected == [false; 2] {
            return Ok(Examined::Unknown);
        }
        let versions =
            [OLD, NEW].map(|side| Version { side, text, is_rejected: is_rejected[side] });
        let too_deep = self.too_deep(depth(text, &|_| None))?;
        let finding = match (self.is_read_otherwise(text, &readings)?, too_deep) {
            (true, _) => Some(self.read_otherwise(versions)?),
            (false, Some(what)) => Some(self.past_a_limit(text, what)?),
            (false, None) => self.computed_otherwise(text)?,
        };
        Ok(finding.map_or(Examined::Same, |finding| Examined::Changed(Rc::new(finding))))
    }

    /// Says so in words, if the releases differ on the plainest chain of this depth.
    pub fn too_deep(&mut self, depth: usize) -> Result<Option<String>> {
        if depth < LOWEST_LIMIT {
            return Ok(None);
        }
        let chain = ["0+".repeat(depth + LEVELS_ABOVE_A_POLICY) + "0"];
        let [old, new] = [self.releases.values(OLD, &chain)?, self.releases.values(NEW, &chain)?];
        let has_limit = &self.releases.names[usize::from(old[0].tree() == Some(0.into()))];
        Ok((old != new).then(|| {
            format!(
                "It is about {depth} operators deep, which {has_limit} makes an error. Each `||` or `&&` of a chain \
                 is a level, and so is each pair of parentheses around it."
            )
        }))
    }

    fn past_a_limit(&mut self, text: &str, what: String) -> Result<Finding> {
        let search = self.search(in_both(text), Question::Value, text, Effort::Brief)?;
        let edits = in_groups(text);
        let is_kept = !edits.0.is_empty() && self.is_rewrite_of(text, &edits.applied_to(text))?;
        Ok(Finding { search, rewrite: is_kept.then_some(edits), ..Finding::of(what) })
    }

    pub fn search(
        &mut self,
        versions: [Version<'_>; 2],
        question: Question,
        hint: &str,
        effort: Effort,
    ) -> Result<Equivalence> {
        if self.releases.depends_on_chance(hint) {
            return Ok(Equivalence::default());
        }
        Search::new(&mut self.releases, versions, question, hint).run(effort)
    }

    fn steady_parts(&self, text: &str) -> Vec<String> {
        match self.releases.depends_on_chance(text) {
            true => {
                without_chance(text, &|name| self.releases.depends_on_chance(&format!("{name}()")))
            }
            false => vec![text.into()],
        }
    }

    /// Whether chance has kept some of a text from being searched, as in the code of an `eval`.
    pub fn hides_chance(&self, text: &str) -> bool {
        let parts = self.steady_parts(&self.as_asked(text));
        parts.iter().any(|part| self.releases.depends_on_chance(part))
    }

    fn computed_otherwise(&mut self, text: &str) -> Result<Option<Finding>> {
        let parts = self.steady_parts(text);
        parts.iter().find_map(|part| self.with_a_changed_clause(part).transpose()).transpose()
    }

    pub fn computed_otherwise_if_cached(&mut self, text: &str) -> Result<Option<Finding>> {
        self.releases.settings.cache = true;
        let found = self.computed_otherwise(&self.as_asked(text));
        self.releases.settings.cache = false;
        found
    }

    /// Each clause is searched by itself, where no other can hide it. Most are shared by many policies.
    fn with_a_changed_clause(&mut self, text: &str) -> Result<Option<Finding>> {
        let (mut all, mut has_changed) = (clauses(text), false);
        all.extend(JOINTS.iter().take(if all.len() > 1 { JOINTS.len() } else { 0 }));
        for clause in all {
            let settings = &self.releases.settings;
            let key = (clause.to_owned(), settings.form, settings.dialect, settings.cache);
            if !self.computes_otherwise.contains_key(&key) {
                let search =
                    self.search(in_both(clause), Question::Value, clause, Effort::Quick)?;
                self.computes_otherwise.insert(key.clone(), search.witness.is_some());
            }
            has_changed |= self.computes_otherwise[&key];
        }
        if !has_changed {
            return Ok(None);
        }
        let search = self.search(in_both(text), Question::Value, text, Effort::Thorough)?;
        let is_guarded = search.witness.is_none() && search.is_exhaustive;
        let needs_cache = self.releases.settings.cache;
        Ok((!is_guarded).then(|| Finding::of_another_value(search, needs_cache)))
    }

    fn read_otherwise(&mut self, versions: [Version<'_>; 2]) -> Result<Finding> {
        let text = versions[OLD].text;
        let edits = match versions[OLD].is_rejected {
            true => None,
            false => read_as_in(&mut self.releases, OLD, text)?.filter(|edits| !edits.0.is_empty()),
        };
        let rewritten = edits.as_ref().map(|edits| edits.applied_to(text));
        let hint = rewritten.as_deref().unwrap_or(text);
        let mut search = self.search(versions, Question::Value, hint, Effort::Thorough)?;
        if search.witness.is_none() && !search.is_exhaustive && search.tried > 0 {
            let directed = self.releases.hunt(versions, DIRECTED_SEARCH, &|_| {})?;
            search.witness =
                directed.and_then(|found| Some(Witness { turn: None, ..found.witness? }));
        }
        let what = in_words(&mut self.releases, versions, edits.as_ref())?;
        let mut is_kept = edits.is_some();
        // The trees are the same now, but a release may also compute otherwise.
        for side in [OLD, NEW] {
            let both = [versions[OLD], Version { side, text: hint, is_rejected: false }];
            is_kept = is_kept
                && self.releases.takes_whole(side, hint)?
                && self.search(both, Question::Value, hint, Effort::Brief)?.witness.is_none();
        }
        let harm = if versions[NEW].is_rejected { Harm::Stops } else { Harm::Other };
        Ok(Finding { what, search, rewrite: edits.filter(|_| is_kept), harm })
    }
}

pub fn in_both(text: &str) -> [Version<'_>; 2] {
    [OLD, NEW].map(|side| Version { side, text, is_rejected: false })
}
