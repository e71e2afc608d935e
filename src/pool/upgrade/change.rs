//! What an upgrade check reports. docs/formats.md has the JSON.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::examine::Finding;
use super::{releases, words};
use crate::checks::Pair;
use crate::text::{clipped, printable};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
    /// A knob, a command of a submit file, or an attribute.
    pub name: String,
    /// The knobs that take it in as a macro.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub used_by: Vec<String>,
    /// What its ad calls itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ad: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// Values of attributes on which two expressions, or two releases, give different results.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    /// Of the expression's own ad, and of the other ad of a match, as ClassAd text.
    pub attributes: BTreeMap<String, String>,
    pub target: BTreeMap<String, String>,
    pub before: String,
    pub after: String,
    pub text: String,
}

impl Witness {
    pub fn new(
        [attributes, target]: [BTreeMap<String, String>; 2],
        [before, after]: [String; 2],
    ) -> Witness {
        let own = attributes.iter().map(|(name, value)| format!("{name} = {value}"));
        let other = target.iter().map(|(name, value)| format!("TARGET.{name} = {value}"));
        let given = own.chain(other).collect::<Vec<_>>().join(", ");
        let given = if given.is_empty() { "no attribute set" } else { &given };
        let [was, becomes] = [&before, &after].map(|value| clipped(value.clone(), 200));
        let text = printable(format!("with {given}: was {was}, becomes {becomes}"));
        Witness { attributes, target, before, after, text }
    }
}

/// What one expression does to the user's own ads.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Touches {
    pub ads: usize,
    /// Those in which its value changes today.
    pub ads_changed: usize,
    pub matches_lost: usize,
    pub matches_gained: usize,
    pub ranks_changed: usize,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub expression: String,
    pub places: Vec<Place>,
    /// In plain words, with code between backquotes.
    pub what: String,
    pub witness: Option<Witness>,
    /// The sets of values that were tried, and whether those were all the small ones.
    pub tried: usize,
    pub exhaustive: bool,
    pub rewrite: Option<String>,
    #[serde(flatten)]
    pub touches: Touches,
}

#[derive(Clone, Debug, Serialize)]
pub struct NotChecked {
    /// A file with its line, or nothing for what holds throughout.
    pub place: Option<String>,
    /// A knob or an attribute, which the sentence is about.
    pub name: Option<String>,
    /// With code between backquotes.
    pub what: String,
}

impl NotChecked {
    pub fn at(file: &str, line: u64, what: impl Into<String>) -> NotChecked {
        NotChecked { place: Some(format!("{file}:{line}")), name: None, what: what.into() }
    }

    pub fn of(place: &Place, what: impl Into<String>) -> NotChecked {
        NotChecked {
            name: Some(place.name.clone()),
            ..NotChecked::at(&place.file, place.line, what)
        }
    }

    pub fn anywhere(what: impl Into<String>) -> NotChecked {
        NotChecked { place: None, name: None, what: what.into() }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Clock {
    pub now: i64,
    /// `ads`, `given` or `present`.
    pub source: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub from: String,
    pub to: String,
    pub clock: Clock,
    /// Whether the negotiator's matches were made with the expression cache on.
    pub cache_in_matches: bool,
    pub ads: usize,
    /// The values of the configuration that are expressions, and the others.
    pub knobs: usize,
    pub passed_over: usize,
    /// Distinct ones, in the configuration and in the ads.
    pub expressions: usize,
    pub pairs: usize,
    pub matches_before: usize,
    pub matches_after: usize,
    pub matches_lost: usize,
    pub matches_gained: usize,
    /// Pairs that match in both releases, and of which an ad ranks the other otherwise.
    pub ranks_changed: usize,
    pub changes: Vec<Change>,
    pub not_checked: Vec<NotChecked>,
    #[serde(skip)]
    positions: HashMap<String, usize>,
}

impl Change {
    /// Whether it is known to have an effect, and is not only read otherwise.
    pub fn has_effect(&self) -> bool {
        let Touches { ads_changed, matches_lost, matches_gained, ranks_changed, .. } = self.touches;
        self.witness.is_some() || ads_changed + matches_lost + matches_gained + ranks_changed > 0
    }
}

impl Report {
    pub(super) fn new(pair: &Pair, clock: Clock) -> Report {
        let [from, to] = releases::names(pair);
        Report {
            from,
            to,
            clock,
            cache_in_matches: true,
            ads: 0,
            knobs: 0,
            passed_over: 0,
            expressions: 0,
            pairs: 0,
            matches_before: 0,
            matches_after: 0,
            matches_lost: 0,
            matches_gained: 0,
            ranks_changed: 0,
            changes: Vec::new(),
            not_checked: Vec::new(),
            positions: HashMap::new(),
        }
    }

    /// The item for an expression, which `finding` starts if there is none yet.
    pub(super) fn change(&mut self, expression: &str, finding: &Finding) -> &mut Change {
        let position = *self.positions.entry(words::key(expression)).or_insert(self.changes.len());
        if position == self.changes.len() {
            self.changes.push(Change {
                expression: expression.into(),
                places: Vec::new(),
                what: finding.what.clone(),
                witness: finding.search.witness.clone(),
                tried: finding.search.tried,
                exhaustive: finding.search.is_exhaustive,
                rewrite: finding.rewrite.as_ref().map(|edits| edits.applied_to(expression)),
                touches: Touches::default(),
            });
        }
        &mut self.changes[position]
    }

    pub(super) fn finish(&mut self) {
        for change in &mut self.changes {
            change.places.sort_by_cached_key(|place| (place.file.clone(), place.line));
        }
        self.changes.sort_by_cached_key(|change| {
            change.places.first().map(|place| (place.file.clone(), place.line))
        });
        self.changes.sort_by_key(|change| {
            let Touches { ads, ads_changed, matches_lost, matches_gained, ranks_changed } =
                change.touches;
            Reverse((
                matches_lost + matches_gained,
                ranks_changed,
                ads_changed,
                change.has_effect(),
                ads,
            ))
        });
        if self.pairs == 0 {
            self.not_checked.push(NotChecked::anywhere(
                "Matches, which take slots and jobs: `upgrade SLOTS --against JOBS`. The negotiator \
                 simplifies `Requirements` first, and releases differ in that too.",
            ));
        }
    }

    /// A report of no change counts only if something was compared.
    pub fn has_compared(&self) -> bool {
        self.ads + self.knobs > 0
    }
}
