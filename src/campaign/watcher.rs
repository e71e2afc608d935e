//! How the loops tell what they are doing, without knowing who listens.

use std::time::Duration;

use super::Sample;
use crate::ledger::{Bug, Novelty};
use crate::triage::Explained;

pub trait Watcher: Sync {
    fn discovery(&self, _novelty: Novelty, _bug: &Bug) {}
    /// A difference in a program that is being replayed. `pair` has the engines' labels.
    fn difference(&self, _found: &Explained, _pair: &[String; 2]) {}
    /// Other work starts, such as `recheck`.
    fn stage(&self, _name: &str) {}
    /// How many of a recheck's reproducers have been replayed.
    fn replayed(&self, _done: usize, _all: usize) {}
    /// `new` counts the new bugs, and `left` is the time that the run still has.
    fn progress(&self, _sample: &Sample, _new: usize, _left: Option<Duration>) {}
    /// How many programs a review has tried, and how many items it has.
    fn reviewed(&self, _programs: u64, _items: usize) {}
    fn note(&self, _text: &str) {}
}

impl Watcher for () {}
