//! Lets a target put many programs to libclassad at once.
//!
//! One exchange with the worker costs more than a program does. But libFuzzer hands over one input at
//! a time, and credits coverage and crashes to that one. So our engine runs an input at once, and the
//! other side answers later, between two inputs. A program that then turns out to matter is handed to
//! libFuzzer a second time.

use std::collections::VecDeque;

use crate::checks::{Forecast, Results};
use crate::model::Program;

const LARGEST_BATCH: usize = 128;
/// Batches grow with the run, so that a short run hears of new lines in time to use them.
const INPUTS_PER_WAITING: usize = 100;

#[derive(Default)]
pub struct Backlog {
    inputs: usize,
    /// Whether our mutator made the next input. One from a file is compared at once.
    pub is_mutant: bool,
    waiting: Vec<(Vec<u8>, Program, Forecast)>,
    to_repeat: VecDeque<(Vec<u8>, Program, Results)>,
}

impl Backlog {
    fn batch_size(&self) -> usize {
        (self.inputs / INPUTS_PER_WAITING).min(LARGEST_BATCH)
    }

    /// Counts an input, and says whether its comparison may wait.
    pub fn admits(&mut self) -> bool {
        self.inputs += 1;
        std::mem::take(&mut self.is_mutant) && self.batch_size() > 1
    }

    pub fn push(&mut self, input: &[u8], program: Program, forecast: Forecast) {
        self.waiting.push((input.into(), program, forecast));
    }

    /// Nothing, until a batch is full or it is the last.
    pub fn take_batch(&mut self, is_last: bool) -> Vec<(Vec<u8>, Program, Forecast)> {
        let is_full = is_last || self.waiting.len() >= self.batch_size();
        if is_full { std::mem::take(&mut self.waiting) } else { Vec::new() }
    }

    pub fn repeat(&mut self, input: Vec<u8>, program: Program, results: Results) {
        self.to_repeat.push_back((input, program, results));
    }

    /// The input that the mutator is to give next, if there is one.
    pub fn next_to_repeat(&self) -> Option<&[u8]> {
        self.to_repeat.front().map(|(input, ..)| &input[..])
    }

    /// The answers to an input, if it is the one that was to be repeated.
    pub fn take_repeated(&mut self, input: &[u8]) -> Option<(Program, Results)> {
        let is_it = self.next_to_repeat() == Some(input);
        is_it.then(|| self.to_repeat.pop_front())?.map(|(_, program, results)| (program, results))
    }
}
