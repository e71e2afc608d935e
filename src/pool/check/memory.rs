//! Looks for uses of freed or uninitialised memory, which often give the right answer by luck.
//!
//! Poisoning a whole slot ad takes six times as long as comparing it, and the allocator fences only
//! the first few thousand blocks. So a large ad is asked about an attribute at a time, with what
//! that attribute uses. A pool repeats those slices, so few of them need asking.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::Checker;
use super::slices::{Ads, Place, Places};
use crate::engines::DEADLINE;
use crate::model::{Outcome, Program};
use crate::pool::matching::hash_of;

/// A program up to this size is poisoned whole.
pub const SMALL_BYTES: usize = 1 << 11;
/// Slices that differ only in the digits of their literals, such as timestamps and slot numbers,
/// are asked this many times.
const SAMPLES: usize = 8;
/// The most entries of `Checker::sound`.
pub(super) const REMEMBERED: usize = 1 << 18;

/// A literal's punctuation and escapes. A reader treats all letters and digits alike.
fn spelling(literal: &[u8]) -> u128 {
    let marks = literal.iter().filter(|byte| !byte.is_ascii_alphanumeric());
    marks.fold(0, |set, &byte| set | 1 << byte.min(127))
}

/// A literal without its exact digits: a number's length, and a string's other characters.
fn roughly(literal: &[u8]) -> Vec<u8> {
    match literal {
        [b'0'..=b'9'] => literal.into(),
        [b'0'..=b'9', ..] => {
            literal.iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect()
        }
        _ => literal.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect(),
    }
}

/// Stands for a slice: first roughly, and then exactly.
fn keys(ads: &Ads<'_>, places: &Places) -> [u64; 2] {
    let [mut rough, mut exact] = [(); 2].map(|()| DefaultHasher::new());
    for &place in places {
        let written = ads.at(place);
        (ads.0[place.0].settings(), &written.text).hash(&mut exact);
        if written.is_literal {
            (&written.name, roughly(written.value())).hash(&mut rough);
        } else {
            written.text.hash(&mut rough);
        }
    }
    [rough.finish(), exact.finish()]
}

impl Checker<'_> {
    /// Whether both engines give these attributes a value that poisoning does not change.
    pub(super) fn is_sound(&mut self, ads: &Ads<'_>, ordered: &[Place]) -> Result<bool> {
        if !self.can_poison {
            return Ok(true);
        }
        let mut covered = Places::new();
        for &place in ordered.iter().rev() {
            let written = ads.at(place);
            let [rough, exact] = if covered.contains(&place) {
                continue;
            } else if written.is_literal {
                [hash_of((ads.0[place.0].settings(), spelling(written.value()))); 2]
            } else {
                // A slice that holds the whole ad never repeats, so it goes by what it names.
                let named = ads.named_by(&[place]);
                covered.extend(&named);
                keys(ads, &named)
            };
            if self
                .sound
                .get(&rough)
                .is_some_and(|asked| asked.len() >= SAMPLES || asked.contains(&exact))
            {
                continue;
            }
            if !self.answers_steadily(&ads.slice(&[place]))? {
                return Ok(false);
            }
            let earlier = self.sound.remove(&rough).unwrap_or_default();
            self.sound.insert(rough, [earlier, vec![exact]].concat());
        }
        Ok(true)
    }

    fn answers_steadily(&mut self, program: &Program) -> Result<bool> {
        let results = self.ask_carefully(program, DEADLINE)?;
        Ok(results.answers.iter().all(|answer| matches!(answer.outcome, Outcome::Value(_))))
    }
}
