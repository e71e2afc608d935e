//! The attributes whose values two honest engines need not share: those that depend on
//! `random`, on the user database, or on a clock that an engine cannot be given. Under a relation,
//! also those that its change may rightly change.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::relation;
use crate::model::canon::{self, Difference, Step};
use crate::model::{Op, Program};
use crate::syntax::{Kind, Mentions, Node, name_key, sketched};

const ALWAYS: [&str; 3] = ["random", "userhome", "usermap"];
/// Each reads the clock when it is called without arguments.
const CLOCK: [&str; 6] =
    ["time", "currenttime", "daytime", "timezoneoffset", "formattime", "abstime"];

#[derive(Default)]
pub struct Volatile {
    keys: HashSet<Vec<u8>>,
    /// Those that are a call of `random` on a literal. Their kind is still compared.
    steady_kind: HashSet<Vec<u8>>,
    /// The program mentions such a function and cannot be taken apart.
    everything: bool,
    op: Op,
}

fn is_mentioned(text: &[u8], clock_is_set: bool) -> bool {
    let lower = text.to_ascii_lowercase();
    ALWAYS.iter().any(|name| lower.contains_str(name))
        || (!clock_is_set && lower.contains_str("time"))
}

fn is_source(node: &Node, clock_is_set: bool) -> bool {
    let reads_clock = match node.kind {
        Kind::Call => node.children.is_empty() && node.is_call_of(&CLOCK),
        Kind::Name | Kind::Rooted | Kind::Select => name_key(&node.text) == b"currenttime",
        _ => false,
    };
    // A string may be code for `eval`.
    let is_code = || {
        let text = name_key(&node.text);
        is_mentioned(&text, clock_is_set)
            && (text.contains(&b'(') || text.contains_str("currenttime"))
    };
    node.is_call_of(&ALWAYS) || (reads_clock && !clock_is_set) || (node.is_string() && is_code())
}

impl super::Pair {
    /// Whether some attribute of a program may depend on the clock.
    pub fn reads_the_clock(program: &Program) -> bool {
        Volatile::of(program, false).count() > Volatile::of(program, true).count()
    }
}

impl Volatile {
    pub fn of(program: &Program, clock_is_set: bool) -> Volatile {
        // An escape can hide a name from the quick test.
        let suspect = is_mentioned(&program.text, clock_is_set);
        let op = program.settings.op;
        if op == Op::Tree || !(suspect || op.is_relation() || program.text.contains(&b'\\')) {
            return Volatile::default();
        }
        let Some(tree) = Node::of(program).or_else(|| sketched(program)) else {
            return Volatile { everything: suspect, op, ..Volatile::default() };
        };
        let is_source =
            |node: &Node| is_source(node, clock_is_set) || relation::is_sensitive(op, node);
        // A script's attributes come and go.
        if op == Op::Edit {
            return Volatile { everything: tree.any(&is_source), ..Volatile::default() };
        }
        let mut volatile = Volatile { op, ..Volatile::default() };
        let mut steady = Vec::new();
        for (key, attribute) in tree.children.iter().flat_map(Node::keyed) {
            if !attribute.any(&is_source) {
                let mut mentions = Mentions::default();
                mentions.add(attribute);
                steady.push((key, mentions));
                continue;
            }
            let value = &attribute.children[0];
            let direct = value.is_call_of(&["random"])
                && value.children.iter().all(|bound| bound.kind == Kind::Literal);
            if volatile.keys.insert(key.clone()) && direct {
                volatile.steady_kind.insert(key);
            } else {
                volatile.steady_kind.remove(&key);
            }
        }
        let mut spreading: Vec<_> = volatile.keys.iter().cloned().collect();
        while let Some(source) = spreading.pop() {
            for (key, _) in steady.extract_if(.., |(_, mentions)| mentions.covers(&source)) {
                volatile.steady_kind.remove(&key);
                volatile.keys.insert(key.clone());
                spreading.push(key);
            }
        }
        volatile
    }

    /// The number of attributes that are not compared by value.
    pub fn count(&self) -> usize {
        self.keys.len().max(self.everything.into())
    }

    /// Whether it covers every attribute only because it cannot tell them apart.
    pub fn is_everything(&self) -> bool {
        self.everything
    }

    /// Whether at least the kind of an attribute's value is compared.
    pub fn has_steady_kind(&self, name: &[u8]) -> bool {
        !self.covers(name) || self.steady_kind.contains(&name.to_ascii_lowercase())
    }

    pub fn covers(&self, name: &[u8]) -> bool {
        self.everything || self.keys.contains(&name.to_ascii_lowercase())
    }

    pub fn suppresses(&self, difference: &Difference) -> bool {
        let (Some(left), Some(right)) = (&difference.left, &difference.right) else {
            // A missing attribute is a difference whatever its value.
            return difference.path.0.len() > 1 + usize::from(self.op.has_two_ads())
                && self.holds(difference, true);
        };
        self.holds(difference, canon::kind(left) == canon::kind(right))
    }

    fn holds(&self, difference: &Difference, same_kind: bool) -> bool {
        match difference.path.0.get(usize::from(self.op.has_two_ads())) {
            Some(Step::Name(name)) => {
                // Flattening or an accessor may give another kind for another value.
                let kind_varies = !matches!(
                    self.op.asked(),
                    Op::Evaluate | Op::Match | Op::Flatten | Op::References
                ) && self.op.printed_form().is_none();
                self.covers(name)
                    && (same_kind
                        || kind_varies
                        || !self.steady_kind.contains(&name.to_ascii_lowercase()))
            }
            _ => {
                let is_rank = difference.path.to_string().ends_with("Rank");
                let uses: &[&str] =
                    if is_rank { &["Rank"] } else { &["Requirements", "NegotiatorRequirements"] };
                self.op.is_a_match() && uses.iter().any(|name| self.covers(name.as_bytes()))
            }
        }
    }
}
