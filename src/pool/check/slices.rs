//! Cuts ads down to some of their attributes and those that they use.

use std::collections::{BTreeSet, HashSet};

use crate::engines::match_of;
use crate::model::canon::{Path, Step};
use crate::model::{Form, Op, Program, TokenKind, tokens};
use crate::syntax::{Outline, Written, in_new_syntax, is_plain_name};

/// Which ad, and which of its attributes.
pub type Place = (usize, usize);
pub type Places = BTreeSet<Place>;

/// What the answer to a match calls its ads.
const SIDES: [&str; 2] = ["left", "right"];

/// One ad, or the two of a match.
pub struct Ads<'o>(pub Vec<&'o Outline>);

impl Ads<'_> {
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let of_ad = |(ad, outline): (usize, &&Outline)| {
            (0..outline.attributes.len()).map(move |position| (ad, position))
        };
        self.0.iter().enumerate().flat_map(of_ad)
    }

    pub fn at(&self, (ad, position): Place) -> &Written {
        &self.0[ad].attributes[position]
    }

    /// The attribute of this name in each ad that has one.
    pub fn named(&self, name: &[u8]) -> impl Iterator<Item = Place> {
        self.0.iter().enumerate().filter_map(|(ad, outline)| Some((ad, outline.position(name)?)))
    }

    /// Where an attribute stands in an answer.
    pub fn path(&self, place: Place) -> Path {
        let side = (self.0.len() > 1).then(|| SIDES[place.0].into());
        Path(side.into_iter().chain([self.at(place).name.clone()]).map(Step::Name).collect())
    }

    /// The attribute that a part of an answer belongs to.
    pub fn place_of(&self, path: &Path) -> Option<Place> {
        let (ad, name) = match (self.0.len(), &path.0[..]) {
            (1, [Step::Name(name), ..]) => (0, name),
            (2, [Step::Name(side), Step::Name(name), ..]) => {
                (SIDES.iter().position(|known| known.as_bytes() == side)?, name)
            }
            _ => return None,
        };
        Some((ad, self.0[ad].position(name)?))
    }

    /// Whether it uses a whole ad, or a name that it computes.
    pub fn may_use_anything(&self, (ad, position): Place) -> bool {
        self.0[ad].mentions(position).anything
    }

    /// Sorted, since the order of a set of names changes from run to run.
    fn mentioned_by(&self, (ad, position): Place) -> Places {
        self.0[ad].mentions(position).names.iter().flat_map(|name| self.named(name)).collect()
    }

    /// These attributes, and those that they use by name, at any remove.
    pub fn named_by(&self, start: &[Place]) -> Places {
        let (mut reached, mut waiting) = (Places::new(), start.to_vec());
        while let Some(place) = waiting.pop() {
            if reached.insert(place) {
                waiting.extend(self.mentioned_by(place));
            }
        }
        reached
    }

    /// These attributes, and all that they may use.
    pub fn used_by(&self, start: &[Place]) -> Places {
        let named = self.named_by(start);
        let is_open = named.iter().any(|&place| self.may_use_anything(place));
        if is_open { self.places().collect() } else { named }
    }

    /// Every attribute, each after those that it names, unless they are on a cycle.
    pub fn in_order(&self) -> Vec<Place> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting: Vec<_> = self.places().map(|place| (place, false)).collect();
        waiting.reverse();
        while let Some((place, is_ready)) = waiting.pop() {
            if is_ready {
                order.push(place);
            } else if seen.insert(place) {
                waiting.push((place, true));
                waiting.extend(self.mentioned_by(place).into_iter().map(|used| (used, false)));
            }
        }
        order
    }

    /// Each ad with only these attributes, in its own form.
    pub fn each_with_only(&self, places: &Places) -> Vec<Program> {
        let cut = |(ad, outline): (usize, &&Outline)| {
            outline.with_only(places.range((ad, 0)..(ad + 1, 0)).map(|place| place.1))
        };
        self.0.iter().enumerate().map(cut).collect()
    }

    pub fn with_only(&self, places: &Places) -> Program {
        let mut ads = self.each_with_only(places);
        match &ads[..] {
            [left, right] => match_of(left, right).unwrap_or_default(),
            _ => ads.remove(0),
        }
    }

    /// The program cut down to these attributes and all that they may use.
    pub fn slice(&self, start: &[Place]) -> Program {
        self.with_only(&self.used_by(start))
    }

    /// An engine evaluates every attribute of a slice, also one in a branch that is not taken. This
    /// program, `[x = [slice].x]`, evaluates only what `x` needs. `None` if nesting the ad could
    /// change what `x` means.
    pub fn lazy_slice(&self, place: Place) -> Option<Program> {
        let (slice, name) = (self.slice(&[place]), &self.at(place).name[..]);
        let ad = in_new_syntax(&slice.text, &slice.settings)?;
        let mut before = &b""[..];
        let looks_outwards =
            tokens(&ad).filter(|token| token.kind != TokenKind::Space).any(|token| {
                let is = |word: &&str| token.text.eq_ignore_ascii_case(word.as_bytes());
                let ends_operand = std::mem::replace(&mut before, token.text)
                    .last()
                    .is_some_and(|last| last.is_ascii_alphanumeric() || b"_)]}'\"".contains(last));
                ["parent", "root", "toplevel"].iter().any(is) || token.text == b"." && !ends_operand
            });
        (slice.settings.op == Op::Evaluate && is_plain_name(name) && !looks_outwards).then(|| {
            let text = [b"[", name, b"=", &ad, b".", name, b"]"].concat();
            Program::new(&slice.settings.with(Op::Evaluate, Form::New), text)
        })
    }
}
