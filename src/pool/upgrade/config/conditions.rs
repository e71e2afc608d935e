//! `if`, `elif` and `else`. Most conditions depend on the machine or on files that were not given, so
//! a branch is checked unless neither release can ever take it.

use std::cmp::Ordering;
use std::ops::{BitAnd, Not};

use super::macros::Macros;

/// Whether a line takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chance {
    /// For `condor_config_val`, with no other files.
    pub is_taken: bool,
    /// In the old release, and in the new one.
    possible: [bool; 2],
    sure: [bool; 2],
}

impl Chance {
    pub const SURE: Chance = Chance::settled([true; 2]);

    pub fn open(is_taken: bool) -> Chance {
        Chance { is_taken, possible: [true; 2], sure: [false; 2] }
    }

    const fn settled(holds: [bool; 2]) -> Chance {
        Chance { is_taken: holds[0], possible: holds, sure: holds }
    }

    pub fn is_possible(self) -> bool {
        self.possible.contains(&true)
    }

    pub fn is_sure(self) -> bool {
        self.sure == [true; 2]
    }

    /// The one release that may take the line, if it stands under `if version`.
    pub fn only_in(self) -> Option<usize> {
        (self.possible[0] != self.possible[1]).then_some(self.possible[1].into())
    }
}

impl Not for Chance {
    type Output = Chance;

    fn not(self) -> Chance {
        Chance {
            is_taken: !self.is_taken,
            possible: self.sure.map(Not::not),
            sure: self.possible.map(Not::not),
        }
    }
}

impl BitAnd for Chance {
    type Output = Chance;

    fn bitand(self, other: Chance) -> Chance {
        let both =
            |ours: [bool; 2], theirs: [bool; 2]| [ours[0] && theirs[0], ours[1] && theirs[1]];
        Chance {
            is_taken: self.is_taken && other.is_taken,
            possible: both(self.possible, other.possible),
            sure: both(self.sure, other.sure),
        }
    }
}

/// A boolean as configuration spells it.
pub fn truth(text: &str) -> Option<bool> {
    match &*text.trim().to_ascii_lowercase() {
        "true" | "yes" | "t" => Some(true),
        "false" | "no" | "f" | "" => Some(false),
        number => number.parse::<f64>().ok().map(|number| number != 0.0),
    }
}

/// `test` is such as `>= 23.0`, which holds for every 23.0.x.
fn version_passes(version: &[u32], test: &str) -> Option<bool> {
    let (operator, given) = test.split_at(test.find(|letter: char| letter.is_ascii_digit())?);
    let given: Vec<u32> = given.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let passes = match operator.trim() {
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        "==" | "=" | "" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        _ => return None,
    };
    Some(passes(version.get(..given.len())?.cmp(&given)))
}

fn chance_of(condition: &str, macros: &Macros) -> Chance {
    if let Some(rest) = condition.trim().strip_prefix('!') {
        return !chance_of(rest, macros);
    }
    let text = macros.expand_as_htcondor(condition);
    let (word, rest) = text.trim().split_once([' ', '\t']).unwrap_or((text.trim(), ""));
    let [before, after] = match (&*word.to_ascii_lowercase(), rest.trim()) {
        ("defined", "") => return Chance::open(false),
        ("defined", name) => {
            let has_value = !macros.expand_as_htcondor(&format!("$({name}:)")).is_empty();
            let is_constant = truth(name).is_some() || name.starts_with("use ");
            return Chance::open(has_value || macros.has_raw_value(name) || is_constant);
        }
        ("version", test) => {
            macros.built_in.versions.each_ref().map(|own| version_passes(own, test))
        }
        _ => [truth(&text); 2],
    };
    match before.zip(after).filter(|_| !condition.contains('$')) {
        Some(holds) => Chance::settled(holds.into()),
        None => Chance::open(before.unwrap_or(false)),
    }
}

struct Block {
    branch: Chance,
    /// What is left for the later branches.
    rest: Chance,
    /// Of each branch so far.
    conditions: String,
}

/// The `if` blocks that are open.
#[derive(Default)]
pub struct Blocks(Vec<Block>);

impl Blocks {
    pub fn open(&mut self) {
        self.0.push(Block { branch: Chance::SURE, rest: Chance::SURE, conditions: String::new() });
    }

    pub fn next_branch(&mut self, condition: &str, macros: &Macros) {
        let Some(Block { branch, rest, conditions }) = self.0.last_mut() else { return };
        let chance = chance_of(condition, macros);
        (*branch, *rest) = (*rest & chance, *rest & !chance);
        *conditions += &format!("{condition} is {}; ", chance.is_taken);
    }

    /// False if no block is open.
    pub fn close(&mut self) -> bool {
        self.0.pop().is_some()
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    pub fn chance(&self) -> Chance {
        self.0.iter().fold(Chance::SURE, |all, block| all & block.branch)
    }

    /// Two lines stand under the same conditions if this is the same.
    pub fn conditions(&self) -> String {
        self.0.iter().map(|block| &*block.conditions).collect()
    }
}
