//! Where a report tells its reader to look.

use std::cmp::Reverse;

use super::{Bug, Case};
use crate::checks::{Class, StackKind};
use crate::engines::Frame;

impl Bug {
    /// The code to look at, as `function (file:line)`: where the engine departs from another build of it,
    /// or else where it crashed, or else the line that the most findings suspect. A leak's frame is only
    /// where the block was allocated, so there the line that loses it goes first.
    pub fn suspect(&self) -> Option<&str> {
        let causes = || self.cases.iter().flat_map(|case| &case.cause);
        let departure = most_voted(causes().map(|cause| cause.departure.as_slice()).collect());
        let line = most_voted(causes().map(|cause| &cause.lines[..]).collect());
        let frame = self.worst_case().frame_of_crash();
        departure.or(if self.class() == Class::Leak { line.or(frame) } else { frame.or(line) })
    }

    /// The same as `file:line`.
    pub fn place(&self) -> Option<&str> {
        Frame::of(self.suspect()?).place
    }
}

impl Case {
    /// The frame in which it crashed. A recursion ends wherever the stack does.
    fn frame_of_crash(&self) -> Option<&str> {
        let is_loop = |kind| kind == StackKind::Loop;
        let stack = self.cause.as_ref()?.stack.as_ref().filter(|stack| !stack.is_deep())?;
        let mut frames = self.evidence.iter().filter_map(|line| line.strip_prefix("  "));
        frames
            .find(|frame| !is_loop(stack.kind) || frame.starts_with(&stack.functions[0]))
            .filter(|frame| Frame::of(frame).place.is_some())
    }
}

/// The line that is in the most of these rankings, and among those the one that is ranked highest.
fn most_voted(rankings: Vec<&[String]>) -> Option<&str> {
    let votes = |line: &String| rankings.iter().filter(|ranking| ranking.contains(line)).count();
    let ranked = rankings.iter().flat_map(|ranking| ranking.iter().enumerate());
    ranked.min_by_key(|(rank, line)| (Reverse(votes(line)), *rank)).map(|(_, line)| &**line)
}
