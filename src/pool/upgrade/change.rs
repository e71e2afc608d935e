//! What an upgrade check reports. docs/formats.md has the JSON.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::examine::Finding;
use super::{releases, words};
use crate::checks::Pair;
use crate::pool::witness::Turn;
use crate::text::{clipped, printable};

const ONLY_THE_LANGUAGE: &str = "Anything but the ClassAd language. For knobs that are removed or have new \
    defaults, run HTCondor's `condor_upgrade_check`.";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u64,
    /// Of a syntax error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u64>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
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
        Witness { attributes, target, before, after, text, turn: None }
    }

    /// For a change that shows in one of the user's ads, whose values are not to be shown.
    pub(super) fn in_its_ad([before, after]: [String; 2]) -> Witness {
        let becomes = if before == after { "another" } else { &after };
        let text = format!("in its own ad: was {before}, becomes {becomes}");
        Witness {
            attributes: BTreeMap::new(),
            target: BTreeMap::new(),
            before,
            after,
            text,
            turn: None,
        }
    }

    pub(super) fn respelled(self, respell: impl Fn(&str) -> String) -> Witness {
        let each = |ad: BTreeMap<String, String>| {
            ad.iter().map(|(name, value)| (respell(name), respell(value))).collect()
        };
        let results = [self.before, self.after].map(|value| respell(&value));
        Witness {
            turn: self.turn,
            ..Witness::new([self.attributes, self.target].map(each), results)
        }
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

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    /// The new release cannot parse it, and a daemon or a tool that reads it stops.
    Stops,
    /// The old release cannot parse it either.
    Unparsable,
    LosesMatches,
    Other,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub harm: Harm,
    pub expression: String,
    /// What an edit has made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
    pub places: Vec<Place>,
    /// In plain words, with code between backquotes.
    pub what: String,
    pub witness: Option<Witness>,
    /// For an edit, one for each way in which the result turns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<Witness>,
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
    /// If so, a report without changes is no pass.
    pub may_hold_a_change: bool,
}

impl NotChecked {
    pub fn at(file: &str, line: u64, what: impl Into<String>) -> NotChecked {
        NotChecked { place: Some(format!("{file}:{line}")), ..NotChecked::anywhere(what) }
    }

    pub fn of(place: &Place, what: impl Into<String>) -> NotChecked {
        NotChecked {
            name: Some(place.name.clone()),
            ..NotChecked::at(&place.file, place.line, what)
        }
    }

    pub fn anywhere(what: impl Into<String>) -> NotChecked {
        NotChecked { place: None, name: None, what: what.into(), may_hold_a_change: true }
    }

    /// It tells of a limit of the check, and of nothing that was given.
    pub fn harmless(self) -> NotChecked {
        NotChecked { may_hold_a_change: false, ..self }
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
    /// `from` and `to` are two configurations, and no releases.
    #[serde(skip)]
    pub is_edit: bool,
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
    /// One that has no expression is sound, and no sign of a wrong file.
    #[serde(skip)]
    pub(super) has_submit_file: bool,
    #[serde(skip)]
    positions: HashMap<(String, Option<String>), usize>,
}

fn shown(expression: &str) -> String {
    words::on_one_line(expression).trim_end().into()
}

impl Change {
    fn new(expression: &str, Finding { what, search, harm, .. }: &Finding) -> Change {
        Change {
            harm: *harm,
            expression: shown(expression),
            edited: None,
            places: Vec::new(),
            what: what.replace('\n', " "),
            witness: search.witness.clone(),
            witnesses: search.witnesses.clone(),
            tried: search.tried,
            exhaustive: search.is_exhaustive,
            rewrite: None,
            touches: Touches::default(),
        }
    }

    /// Whether it is known to have an effect, and is not only read otherwise.
    pub fn has_effect(&self) -> bool {
        let Touches { ads_changed, matches_lost, matches_gained, ranks_changed, .. } = self.touches;
        self.harm != Harm::Other
            || self.edited.is_some()
            || self.witness.is_some()
            || ads_changed + matches_lost + matches_gained + ranks_changed > 0
    }
}

impl Report {
    pub(super) fn new(pair: &Pair, clock: Clock) -> Report {
        let [from, to] = releases::names(pair);
        Report {
            from,
            to,
            is_edit: false,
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
            has_submit_file: false,
            positions: HashMap::new(),
        }
    }

    /// The item for an expression, which `finding` starts if there is none yet.
    pub(super) fn change(
        &mut self,
        expression: &str,
        finding: &Finding,
        rewrite: Option<String>,
    ) -> &mut Change {
        let key = (words::key(expression), rewrite.as_deref().map(words::key));
        let position = *self.positions.entry(key).or_insert(self.changes.len());
        if position == self.changes.len() {
            self.changes.push(Change {
                rewrite: rewrite.as_deref().map(shown),
                ..Change::new(expression, finding)
            });
        }
        &mut self.changes[position]
    }

    /// Adds the item for a knob's old and new text.
    pub(super) fn edit(&mut self, place: Place, [old, new]: [&str; 2], finding: &Finding) {
        self.changes.push(Change {
            edited: Some(shown(new)),
            places: vec![place],
            ..Change::new(old, finding)
        });
    }

    /// Gives how many of these pairs are lost, gained, and ranked otherwise.
    pub(super) fn count_pairs(
        &mut self,
        pairs: usize,
        [before, after]: [bool; 2],
        is_ranked_otherwise: bool,
    ) -> [usize; 3] {
        let of = |holds: bool| if holds { pairs } else { 0 };
        let [lost, gained, ranks] =
            [before && !after, after && !before, before && after && is_ranked_otherwise].map(of);
        self.pairs += pairs;
        self.matches_before += of(before);
        self.matches_after += of(after);
        self.matches_lost += lost;
        self.matches_gained += gained;
        self.ranks_changed += ranks;
        [lost, gained, ranks]
    }

    pub(super) fn finish(&mut self) {
        for change in &mut self.changes {
            change.places.sort_by_cached_key(|place| (place.file.clone(), place.line));
            change.places.dedup_by(|one, other| {
                (&one.file, one.line, &one.name, &one.ad)
                    == (&other.file, other.line, &other.name, &other.ad)
            });
            if change.touches.matches_lost > 0 {
                change.harm = change.harm.min(Harm::LosesMatches);
            }
        }
        self.changes.sort_by_cached_key(|change| {
            change.places.first().map(|place| (place.file.clone(), place.line))
        });
        self.changes.sort_by_key(|change| {
            let Touches { ads, ads_changed, matches_lost, matches_gained, ranks_changed } =
                change.touches;
            (
                change.harm,
                Reverse((
                    matches_lost,
                    matches_gained,
                    ranks_changed,
                    ads_changed,
                    change.has_effect(),
                    ads,
                )),
            )
        });
        let matches = "Matches, which take slots and jobs: add `SLOTS --against JOBS`.";
        let limits =
            [(self.pairs == 0).then_some(matches), (!self.is_edit).then_some(ONLY_THE_LANGUAGE)]
                .into_iter()
                .flatten();
        self.not_checked.extend(limits.map(|what| NotChecked::anywhere(what).harmless()));
    }

    /// How many of the things that were not checked may hold a change.
    pub fn open_questions(&self) -> usize {
        self.not_checked.iter().filter(|each| each.may_hold_a_change).count()
    }

    /// A report of no change counts only if something was compared.
    pub fn has_compared(&self) -> bool {
        self.ads + self.knobs > 0 || self.is_edit && self.passed_over > 0 || self.has_submit_file
    }
}
