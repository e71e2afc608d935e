//! The generator's random choices, and the swarm configuration: the features that one program uses.

use arbitrary::Unstructured;

use super::{FeatureSet, Generator};
use crate::model::Op;

pub const GAPS: [&str; 10] =
    [" ", " ", "  ", "\t", "/**/", "/* c */", " /*/*/", "/***/", "\x0b", "\x0c"];

/// The type that an expression should have. `Text` and the variants after it are all strings, with
/// contents of a particular kind, such as a `Pattern`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Any,
    Bool,
    Int,
    Real,
    Number,
    Small,
    Seconds,
    Abs,
    Rel,
    Ad,
    Numbers,
    Strings,
    Ads,
    List,
    Scalar,
    /// An argument that should be a bare name.
    Reference,
    Text,
    Numeral,
    Pattern,
    Options,
    Template,
    Items,
    NumberItems,
    Delimiters,
    Version,
    Format,
    Arguments,
    OldEnvironment,
    Environment,
    Comparison,
    Address,
    Code,
}

impl Type {
    /// The type of its value: `Int` for `Seconds`, for example, and `Text` for `Pattern`.
    pub fn broad(self) -> Type {
        match self {
            Type::Small | Type::Seconds => Type::Int,
            text if text as u8 >= Type::Text as u8 => Type::Text,
            other => other,
        }
    }
}

/// A swarm configuration: each feature's rate, out of 256. A program has only a few of them above
/// zero, since features that are all on at once hide one another.
#[derive(Clone, Copy, Default)]
pub struct Swarm {
    pub depth: u8,
    pub odd_spacing: u8,
    pub odd_case: u8,
    pub boundaries: u8,
    pub wrong_types: u8,
    pub near_misses: u8,
    pub cycles: u8,
    pub scopes: u8,
    pub calls: u8,
    pub unknown_names: u8,
    pub parentheses: u8,
}

impl Generator<'_> {
    #[inline]
    pub fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
    }

    /// For a choice that needs more than a byte.
    pub fn draw<T: Default>(
        &mut self,
        choose: impl FnOnce(&mut Unstructured<'_>) -> arbitrary::Result<T>,
    ) -> T {
        let mut bytes = Unstructured::new(self.bytes);
        let choice = choose(&mut bytes).unwrap_or_default();
        self.bytes = bytes.take_rest();
        choice
    }

    /// True `out_of_256` times in 256. Always false once the input bytes have run out.
    #[inline]
    pub fn chance(&mut self, out_of_256: u8) -> bool {
        out_of_256 > 0 && !self.byte() < out_of_256
    }

    /// A number below `count`, which must be at most 256.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        (usize::from(self.byte()) * count) >> 8
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The weights add up to at most 256.
    #[inline]
    pub fn weighted<T: Copy>(&mut self, choices: &[(u8, T)]) -> T {
        let drawn = self.below(choices.iter().map(|(weight, _)| usize::from(*weight)).sum());
        // Counting has no branch that depends on the draw, which the processor would guess wrong.
        let (mut total, mut passed) = (0, 0);
        for &(weight, _) in choices {
            total += usize::from(weight);
            passed += usize::from(total <= drawn);
        }
        choices.get(passed).unwrap_or(&choices[0]).1
    }

    /// Like `weighted`, it has no branch that depends on a draw.
    #[inline]
    pub fn put_if(&mut self, is_wanted: bool, byte: u8) {
        self.out.push(byte);
        self.out.truncate(self.out.len() - usize::from(!is_wanted));
    }

    #[inline]
    pub fn put(&mut self, text: &str) {
        // Most pieces are too short to be worth a call of `memcpy`.
        match *text.as_bytes() {
            [] => {}
            [byte] => self.out.push(byte),
            [first, second] => self.out.extend_from_slice(&[first, second]),
            ref longer => self.out.extend_from_slice(longer),
        }
    }

    pub fn put_any(&mut self, choices: &[&str]) {
        let text = self.pick(choices);
        self.put(text);
    }

    /// Up to `most` pieces in a row.
    pub fn put_some(&mut self, most: usize, choices: &[&str]) {
        for _ in 0..self.below(most + 1) {
            self.put_any(choices);
        }
    }

    pub fn put_number(&mut self, number: i64) {
        self.put(itoa::Buffer::new().format(number));
    }

    /// What may stand between two tokens.
    #[inline]
    pub fn gap(&mut self) {
        if self.chance(self.swarm.odd_spacing) {
            self.put_any(&GAPS);
        }
    }

    /// A name or keyword, whose case does not matter.
    pub fn word(&mut self, word: &str) {
        let start = self.out.len();
        self.put(word);
        if self.chance(self.swarm.odd_case) {
            match self.below(3) {
                0 => self.out[start..].make_ascii_uppercase(),
                1 => self.out[start..].make_ascii_lowercase(),
                _ => self.out[start..=start].make_ascii_uppercase(),
            }
        }
    }

    pub fn choose_swarm(&mut self, op: Op) -> Swarm {
        let has_capitals =
            self.without.is_empty() || !self.without.meets(FeatureSet::named("syntax:capitals"));
        let mut sometimes = |programs: u8, rate: u8| if self.chance(programs) { rate } else { 0 };
        let symbolic = matches!(
            op,
            Op::Flatten | Op::References | Op::Inline | Op::EvaluateFlattened | Op::SameFlattened
        );
        Swarm {
            odd_spacing: sometimes(30, 50),
            odd_case: sometimes(50, 90) * u8::from(has_capitals),
            boundaries: 12 + sometimes(70, 90),
            wrong_types: sometimes(110, 14) + sometimes(16, 50),
            near_misses: sometimes(20, 16),
            cycles: sometimes(2, 40),
            scopes: 10 + sometimes(80, 70),
            calls: 60 + sometimes(150, 110),
            unknown_names: 3 + sometimes(if symbolic { 220 } else { 40 }, 50),
            parentheses: sometimes(60, 40),
            depth: self.weighted(&[(3, 1), (6, 2), (6, 3), (2, 4)]),
        }
    }
}
