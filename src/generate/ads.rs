//! Ads, the names in them, and the ways to reach into ads and lists.

use super::choices::Type::{self, *};
use super::{FeatureSet, Generator, MOST_DRAWS, Size};
use crate::model::Op;
use crate::syntax::precedence::POSTFIX;

const NAMES: [&str; 12] = ["a", "b", "c", "d", "e", "f", "x", "y", "Cpus", "Memory", "Name", "n_1"];
pub const ODD_NAMES: [&str; 16] = [
    "self",
    "parent",
    "root",
    "MY",
    "TARGET",
    "other",
    "CurrentTime",
    "'a b'",
    "'true'",
    "'a'",
    "'1'",
    "'é'",
    "'a\\'b'",
    "size",
    "Zz09",
    "_Aa",
];
const TIME_FIELDS: [&str; 8] =
    ["Year", "Month", "Day", "Hours", "Minutes", "Seconds", "Days", "Offset"];
pub const UNKNOWN: [&str; 8] = ["u", "v", "w", "u", "TARGET.u", "MY.v", "u.x", ".w"];
pub const SCOPES: [&str; 10] = [
    "self",
    "MY",
    "MY",
    "parent",
    "root",
    "toplevel",
    "parent.parent",
    "self.self",
    "TARGET",
    "ad",
];

impl Generator<'_> {
    pub fn program(&mut self) {
        if self.op.is_a_match() {
            // Each ad may refer to these attributes of the other. They come first and hold no
            // references to the other ad, so the two ads form no cycle.
            let shared = [("Cpus", Int), ("Name", Text), ("x", Any), ("y", Ads)];
            for _ in 0..2 {
                self.opposite = shared.into();
                self.policy_ad(&shared);
            }
        } else {
            for _ in 0..=usize::from(self.op.has_two_ads()) {
                self.ad(self.swarm.depth, None);
            }
        }
        if self.chance(self.swarm.odd_spacing) {
            self.put_any(&[" ", "// c", "/* c */"]);
        }
        if self.chance(self.swarm.near_misses.saturating_mul(4)) {
            self.damage();
        }
    }

    /// Drops, doubles or inserts one byte. A parser has code of its own for what is before and after the
    /// ad, so those two places are as likely as a dozen others.
    pub fn damage(&mut self) {
        let length = self.out.len();
        let at = match self.below(16) {
            0 => 0,
            1 | 2 => length,
            _ => self.draw(|bytes| bytes.choose_index(length)),
        };
        match (self.below(3), self.out.get(at).copied()) {
            (0, Some(_)) if self.out.len() > 1 => drop(self.out.remove(at)),
            (1, Some(byte)) => self.out.insert(at, byte),
            _ => {
                let byte = match self.chance(64) {
                    true => b' ' + self.below(96) as u8,
                    false => self.pick(b"()[]{},;:?.=!\"'\\/*-<>&#@ 0"),
                };
                self.out.insert(at, byte);
            }
        }
    }

    fn policy_ad(&mut self, shared: &[(&'static str, Type)]) {
        let opposite = std::mem::take(&mut self.opposite);
        self.visible.clear();
        self.nesting = 1;
        self.put("[");
        let own = [("a", Any), ("b", Any), ("Rank", Number), ("Requirements", Bool)];
        for (index, &(name, kind)) in shared.iter().chain(&own).enumerate() {
            if index == shared.len() {
                self.opposite.clone_from(&opposite);
            }
            if name == "Requirements" || self.chance(170) {
                self.attribute(name, kind, if index < shared.len() { 1 } else { self.swarm.depth });
                self.put(";");
            }
        }
        if self.op == Op::Negotiate && self.chance(16) {
            self.attribute("NegotiatorRequirements", Bool, self.swarm.depth);
        } else if self.op == Op::Negotiate && self.chance(8) {
            // The optimiser leaves an ad with one of these alone.
            let name = self.pick(&["my", "target", "other", "UnoptimizedRequirements"]);
            self.attribute(name, Scalar, 0);
        }
        self.put("]");
    }

    pub fn attribute_name(&mut self) -> &'static str {
        for _ in 0..MOST_DRAWS {
            let names: &[_] = if self.chance(self.swarm.scopes / 6) { &ODD_NAMES } else { &NAMES };
            let name = self.pick(names);
            if self.without.is_empty()
                || !self.without.meets(FeatureSet::of_expression(name.as_bytes()))
            {
                return name;
            }
        }
        NAMES[0]
    }

    fn attribute(&mut self, name: &'static str, wanted: Type, depth: u8) {
        self.gap();
        let start = self.out.len();
        self.word(name);
        // A match has names that cannot be drawn again, such as `Requirements`.
        if self.op.is_a_match() && self.without.meets(FeatureSet::named("syntax:capitals")) {
            self.out[start..].make_ascii_lowercase();
        }
        self.put_any(&["=", " = "]);
        self.defining(name, wanted, |this, kind| this.expression(kind, depth, 0));
    }

    /// Writes a definition, after which others may use the name.
    pub fn defining(
        &mut self,
        name: &'static str,
        wanted: Type,
        write: impl FnOnce(&mut Self, Type),
    ) {
        let kind = if wanted == Any && self.chance(16) { Any } else { self.settle(wanted) };
        write(self, kind);
        self.visible.push((name, kind.broad()));
    }

    /// Writes an ad. If a type is wanted of it, returns the name of an attribute of that type.
    pub fn ad(&mut self, depth: u8, wanted: Option<Type>) -> &'static str {
        let count = if self.nesting == 0 {
            if self.size == Size::Small {
                1 + usize::from(self.chance(64))
            } else {
                2 + self.below(6)
            }
        } else {
            self.below(3) + usize::from(wanted.is_some())
        };
        let time_like = self.nesting > 0 && wanted.is_none() && self.chance(30);
        let mut names = [""; 8];
        for index in 0..count {
            names[index] = if time_like { self.pick(&TIME_FIELDS) } else { self.attribute_name() };
            // A repeated name can close a cycle, so it is rare.
            if names[..index].contains(&names[index]) && !self.chance(self.swarm.odd_case / 8) {
                names[index] = ["g", "h", "i", "j", "k", "l", "m", "o"][index];
            }
        }
        let (names, outer) = (&names[..count], self.visible.clone());
        self.visible.retain(|(name, _)| !names.contains(name));
        self.nesting += 1;
        self.put("[");
        for (index, name) in names.iter().enumerate() {
            if index > 0 {
                self.put_any(&[";", "; "]);
            }
            let kind =
                if time_like { Int } else { wanted.filter(|_| index + 1 == count).unwrap_or(Any) };
            self.attribute(name, kind, depth);
        }
        if count > 0 && self.chance(self.swarm.odd_spacing) {
            self.put_any(&[";", ";;"]);
        }
        self.put("]");
        self.nesting -= 1;
        self.visible = outer;
        names.last().copied().unwrap_or("a")
    }

    pub fn unknown_name(&mut self) {
        self.put_any(&UNKNOWN);
    }

    pub fn reference(&mut self, wanted: Type) {
        if !self.known_name(wanted) {
            self.unknown_name();
        }
    }

    /// Writes a use of an attribute of this type, or says that there is none.
    pub fn known_name(&mut self, wanted: Type) -> bool {
        if self.chance(self.swarm.cycles) {
            let name = if self.chance(40) { self.pick(&SCOPES) } else { self.attribute_name() };
            self.scoped(name, wanted);
            return true;
        }
        if wanted == Int && self.chance(6) {
            self.word("CurrentTime");
            return true;
        }
        let across = !self.opposite.is_empty() && self.chance(128);
        let start = usize::from(self.byte());
        let names = if across { &self.opposite } else { &self.visible };
        let fits = |(_, kind): &&(&str, Type)| *kind == wanted || wanted == Any;
        let Some(&(name, _)) =
            names.iter().cycle().skip(start % names.len().max(1)).take(names.len()).find(fits)
        else {
            return false;
        };
        if across {
            self.put_any(&[
                "TARGET.",
                "TARGET.",
                "target.",
                "other.",
                "",
                "",
                ".LEFT.",
                "RIGHT.",
                "TARGET.TARGET.",
            ]);
            self.word(name);
        } else {
            self.scoped(name, wanted);
        }
        true
    }

    fn scoped(&mut self, name: &str, wanted: Type) {
        if !self.chance(self.swarm.scopes) {
            return self.word(name);
        }
        if self.chance(40) {
            self.put(".");
            return self.word(name);
        }
        let scope = self.pick(&SCOPES);
        self.word(scope);
        self.member(name, wanted);
    }

    /// `.name` or `["name"]`.
    fn member(&mut self, name: &str, wanted: Type) {
        // A list or an ad that comes out of a subscript is a copy, and most uses of such a copy
        // crash libclassad, which costs a restart of the worker. So these are rare.
        let subscript = self.chance(if matches!(wanted, Ad | Ads) { 6 } else { 50 });
        self.put(if subscript { "[\"" } else { "." });
        self.word(if subscript { name.trim_matches('\'') } else { name });
        self.put(if subscript { "\"]" } else { "" });
    }

    /// Takes a value of the wanted type out of an ad or a list.
    pub fn access(&mut self, wanted: Type, depth: u8) {
        match self.weighted(&[(80, 0), (80, 1), (12, 2), (12, 3), (1, 4)]) {
            0 => {
                let name = self.ad(depth, Some(wanted));
                self.member(name, wanted);
            }
            1 => {
                let count = self.list_of(wanted, depth, 1);
                let index = self.below(count);
                self.put("[");
                if self.chance(self.swarm.boundaries) {
                    self.expression(Small, depth, 0)
                } else {
                    self.put_number(index as i64)
                }
                self.put("]");
            }
            2 => {
                let list = match wanted.broad() {
                    Text => Strings,
                    Int | Real => Numbers,
                    Ad => Ads,
                    _ => List,
                };
                self.expression(list, depth, POSTFIX);
                self.put_any(&["[0]", "[0]", "[1]"]);
            }
            kind => {
                let base = if kind == 4 {
                    List
                } else if matches!(wanted, List | Numbers | Strings | Ads) {
                    Ads
                } else {
                    Ad
                };
                self.expression(base, depth, POSTFIX);
                let name =
                    if self.chance(80) { self.pick(&TIME_FIELDS) } else { self.attribute_name() };
                self.member(name, wanted);
            }
        }
    }
}
