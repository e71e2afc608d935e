//! Lets a target put many programs to libclassad at once.
//!
//! One exchange with the worker costs more than a program does. But libFuzzer hands over one input at
//! a time, and credits coverage and crashes to that one. So our engine runs an input at once, and the
//! other side answers later, between two inputs. A program that then turns out to matter is handed to
//! libFuzzer a second time.

use std::collections::VecDeque;

use crate::compare::Forecast;
use crate::model::Program;

const LARGEST_BATCH: usize = 128;
/// The end of a run leaves one batch unanswered, which is at most one in this many of its inputs.
const INPUTS_PER_WAITING: usize = 100;

/// What came of an input, as libFuzzer is to hear it.
#[derive(Default)]
pub struct Report {
    pub reached_new_lines: bool,
    pub agreed: bool,
    /// It shows a new bug or a regression, and is to be an artifact.
    pub fails: bool,
}

#[derive(Default)]
pub struct Backlog {
    inputs: usize,
    /// Whether our mutator made the next input. One from a file is compared at once.
    pub is_mutant: bool,
    waiting: Vec<(Vec<u8>, Program, Forecast)>,
    to_repeat: VecDeque<(Vec<u8>, Report)>,
    repeated: Option<(Vec<u8>, Report)>,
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

    /// Nothing, until a batch is full.
    pub fn take_batch(&mut self) -> Vec<(Vec<u8>, Program, Forecast)> {
        let is_full = self.waiting.len() >= self.batch_size();
        if is_full { std::mem::take(&mut self.waiting) } else { Vec::new() }
    }

    pub fn repeat_if_needed(&mut self, input: Vec<u8>, report: Report) {
        if report.fails {
            self.to_repeat.push_front((input, report));
        } else if report.agreed && report.reached_new_lines {
            self.to_repeat.push_back((input, report));
        }
    }

    /// The input that the mutator is to give next, if there is one.
    pub fn next_to_repeat(&mut self) -> Option<&[u8]> {
        self.repeated = self.repeated.take().or_else(|| self.to_repeat.pop_front());
        self.repeated.as_ref().map(|(input, _)| &input[..])
    }

    /// What is known of an input, if it is the one that was to be repeated.
    pub fn report_on(&mut self, input: &[u8]) -> Option<Report> {
        self.repeated.take_if(|(expected, _)| expected == input).map(|(_, report)| report)
    }
}
