//! Looks for uses of freed or uninitialised memory, which often give the right answer by luck.
//!
//! Poisoning a whole slot ad takes six times as long as comparing it, and the allocator fences only
//! the first few thousand blocks. So a large ad is asked about an attribute at a time, with what
//! that attribute uses. A pool repeats those slices, and each is asked only once.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::Checker;
use super::slices::{Ads, Place, Places};
use crate::engines::DEADLINE;
use crate::model::{Outcome, Program};

/// A program up to this size is poisoned whole.
pub const SMALL_BYTES: usize = 1 << 11;
/// The most entries of `Checker::sound`.
const REMEMBERED: usize = 1 << 20;

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A literal's punctuation and escapes. A reader treats all letters and digits alike.
fn spelling(literal: &[u8]) -> u128 {
    let marks = literal.iter().filter(|byte| !byte.is_ascii_alphanumeric());
    marks.fold(0, |set, &byte| set | 1 << byte.min(127))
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
            if covered.contains(&place) {
                continue;
            }
            let key = if written.is_literal {
                hash_of((ads.0[place.0].settings(), spelling(written.value())))
            } else {
                // A slice that holds the whole ad never repeats, so it goes by what it names.
                let named = ads.named_by(&[place]);
                let key = hash_of(ads.each_with_only(&named));
                covered.extend(named);
                key
            };
            if !self.sound.contains(&key) {
                if !self.answers_steadily(&ads.slice(&[place]))? {
                    return Ok(false);
                }
                if self.sound.len() >= REMEMBERED {
                    self.sound.clear();
                }
                self.sound.insert(key);
            }
        }
        Ok(true)
    }

    fn answers_steadily(&mut self, program: &Program) -> Result<bool> {
        let results = self.ask_carefully(program, DEADLINE)?;
        Ok(results.answers.iter().all(|answer| matches!(answer.outcome, Outcome::Value(_))))
    }
}
