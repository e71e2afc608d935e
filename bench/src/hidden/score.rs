//! What became of mutants with one change each, in libclassad or in our engine.

use std::fmt;

use super::runs::{Ending, Run};
use super::truth::{Truth, shown};

pub struct Trial {
    pub run: Run,
    /// Only a run that passes can hide something.
    pub truth: Option<Truth>,
}

impl fmt::Display for Trial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.run.is_capped {
            write!(out, "capped, ")?;
        }
        match &self.truth {
            None if self.run.ending == Ending::Broke => write!(out, "broke the run"),
            None => write!(out, "failed the run (reports: {})", self.run.reported.len()),
            Some(Truth::Unchanged) => write!(out, "passed, and changed nothing"),
            Some(Truth::Undecided) => write!(out, "passed, UNDECIDED"),
            Some(Truth::Changed(program)) => write!(out, "HIDDEN\n    {}", shown(program)),
        }
    }
}

pub fn print_score(heading: &str, trials: &[Trial]) {
    let count = |which: fn(&Trial) -> bool| trials.iter().filter(|trial| which(trial)).count();
    let (reported, broke) = (
        count(|trial| trial.run.ending == Ending::Reported),
        count(|trial| trial.run.ending == Ending::Broke),
    );
    let unchanged = count(|trial| matches!(trial.truth, Some(Truth::Unchanged)));
    let hidden = count(|trial| matches!(trial.truth, Some(Truth::Changed(_))));
    let undecided = count(|trial| matches!(trial.truth, Some(Truth::Undecided)));
    let reports: usize = trials.iter().map(|trial| trial.run.reported.len()).sum();
    let each = reports as f64 / reported.max(1) as f64;
    println!("{heading}");
    println!("  mutants                {}", trials.len());
    println!("  failed the run         {} ({broke} by breaking it)", reported + broke);
    println!("  passed, no change      {unchanged}");
    println!("  hidden                 {hidden}");
    println!("  passed, undecided      {undecided}");
    println!("  reports for each found {each:.2} ({reports} in all)");
    println!("  runs capped            {}", count(|trial| trial.run.is_capped));
}
