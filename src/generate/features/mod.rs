//! The parts of the language that an engine may lack: functions, kinds of value, operators and
//! syntax. Each has a name, such as `call:debug`, which `--without` and the handshake take.

mod samples;
mod scan;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::{BitOr, BitOrAssign, Sub};
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Result, bail};
pub use samples::samples;

use super::choices::Type;
use super::functions::{FUNCTIONS, Function};
use crate::model::script::Verb;
use crate::syntax::BINARY_OPERATORS;
use crate::text::{did_you_mean, printable};

/// Names that stand for other features.
const ALIASES: [(&str, &[&str]); 6] = [
    ("kind:time", &["kind:abstime", "kind:reltime"]),
    ("operator:=?=", &["operator:is"]),
    ("operator:=!=", &["operator:isnt"]),
    ("operator:!", &["unary:!"]),
    ("operator:~", &["unary:~"]),
    ("operator:?", &["syntax:conditional"]),
];

/// A feature comes after those that its samples are written with.
static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let binary = BINARY_OPERATORS
        .iter()
        .copied()
        .flatten()
        .filter(|symbol| symbol.len() != 3 || !symbol.starts_with('='));
    let functions: BTreeSet<_> =
        FUNCTIONS.iter().map(|function| function.0.to_ascii_lowercase()).collect();
    let written = samples::WRITTEN.iter().map(|(name, _)| (*name).into());
    let operators = binary.map(|symbol| format!("operator:{symbol}"));
    let calls = functions.iter().map(|name| format!("call:{name}"));
    written.chain(operators).chain(calls).chain(Verb::all().into_iter().map(name_of_verb)).collect()
});

fn name_of_verb(verb: Verb) -> String {
    format!("verb:{}", <&str>::from(verb).to_ascii_lowercase())
}

static BY_NAME: LazyLock<HashMap<&'static [u8], FeatureSet>> = LazyLock::new(|| {
    let mut sets: HashMap<_, _> =
        FeatureSet::each().map(|set| (set.name().as_bytes(), set)).collect();
    for (alias, names) in ALIASES {
        sets.insert(alias.as_bytes(), names.iter().map(|name| sets[name.as_bytes()]).collect());
    }
    sets
});

/// One bit for each of `NAMES`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FeatureSet([u64; 3]);

impl FeatureSet {
    /// Every feature, as a set of one.
    pub fn each() -> impl Iterator<Item = FeatureSet> {
        (0..NAMES.len()).map(|bit| {
            let mut set = FeatureSet::default();
            set.0[bit / 64] = 1 << (bit % 64);
            set
        })
    }

    /// Empty for a name that is no feature's. The name is in lower case.
    pub fn named(name: impl AsRef<[u8]>) -> FeatureSet {
        BY_NAME.get(name.as_ref()).copied().unwrap_or_default()
    }

    pub fn calling(function: &str) -> FeatureSet {
        FeatureSet::named(format!("call:{function}").to_ascii_lowercase())
    }

    pub fn of_verb(verb: Verb) -> FeatureSet {
        FeatureSet::named(name_of_verb(verb))
    }

    pub fn is_empty(self) -> bool {
        self == FeatureSet::default()
    }

    pub fn meets(self, other: FeatureSet) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = FeatureSet::each().zip(&*NAMES);
        all.filter(move |(feature, _)| self.meets(*feature)).map(|(_, name)| name.as_str())
    }

    /// The name of its first feature.
    pub fn name(self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    /// Whether a value of this type cannot be written without one of these features.
    pub(super) fn rules_out(self, kind: Type) -> bool {
        let needed: &[&str] = match kind.broad() {
            Type::Real => &["kind:real"],
            Type::Text => &["kind:string"],
            Type::Abs => &["kind:abstime"],
            Type::Rel => &["kind:reltime"],
            Type::Ad => &["kind:ad"],
            Type::List | Type::Numbers => &["kind:list"],
            Type::Strings => &["kind:list", "kind:string"],
            Type::Ads => &["kind:list", "kind:ad"],
            _ => &[],
        };
        needed.iter().any(|name| self.meets(FeatureSet::named(name)))
    }

    /// These features, and the functions that are of no use without them.
    pub fn with_dependents(self) -> FeatureSet {
        let is_usable = |&(name, result, required, types): &Function| {
            // It also takes plain seconds, which the manual does not say.
            let takes_times =
                name == "splitTime" && self.rules_out(Type::Abs) && self.rules_out(Type::Rel);
            !takes_times
                && !types[..required].iter().chain([&result]).any(|kind| self.rules_out(*kind))
        };
        let calls = |usable: bool| -> FeatureSet {
            let functions = FUNCTIONS.iter().filter(|function| is_usable(function) == usable);
            functions.map(|function| FeatureSet::calling(function.0)).collect()
        };
        if self.is_empty() { self } else { self | (calls(false) - calls(true)) }
    }
}

impl BitOr for FeatureSet {
    type Output = FeatureSet;

    fn bitor(self, other: FeatureSet) -> FeatureSet {
        FeatureSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for FeatureSet {
    fn bitor_assign(&mut self, other: FeatureSet) {
        *self = *self | other;
    }
}

impl Sub for FeatureSet {
    type Output = FeatureSet;

    fn sub(self, other: FeatureSet) -> FeatureSet {
        FeatureSet(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

impl FromIterator<FeatureSet> for FeatureSet {
    fn from_iter<I: IntoIterator<Item = FeatureSet>>(sets: I) -> FeatureSet {
        sets.into_iter().fold(FeatureSet::default(), BitOr::bitor)
    }
}

/// Names with commas between them, in any case. `syntax:` may be left out, as signatures leave it.
impl FromStr for FeatureSet {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<FeatureSet> {
        let parse = |word: &str| {
            let name = word.to_ascii_lowercase();
            let set = FeatureSet::named(&name) | FeatureSet::named(format!("syntax:{name}"));
            if set.is_empty() {
                let known = NAMES.iter().map(String::as_str).chain(ALIASES.map(|(alias, _)| alias));
                let (word, hint) = (printable(word), did_you_mean(&name, known));
                bail!(
                    "`{word}` is no feature{hint}; they are call:FUNCTION, operator:SYMBOL, verb:VERB, {}",
                    written_names()
                );
            }
            Ok(set)
        };
        text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(parse).collect()
    }
}

fn written_names() -> String {
    let names = samples::WRITTEN
        .iter()
        .map(|(name, _)| *name)
        .filter(|name| !name.starts_with("call:") && !name.starts_with("operator:"));
    ["kind:time"].into_iter().chain(names).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for FeatureSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.names().collect::<Vec<_>>().join(","))
    }
}
