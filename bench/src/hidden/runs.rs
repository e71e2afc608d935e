//! One `run --op all`, by count and with one job, and what came of it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use classad_diff::internals::{
    Engine, Ledger, Limit, Pair, Plan, Program, Recorder, Settings, Tolerance, all_operations, run,
};
use serde_json::Value;

use crate::command::classad_diff;

#[derive(Clone, Copy)]
pub struct Size {
    pub count: u64,
    pub cap: Duration,
}

/// The exit status of the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed = 0,
    Reported = 1,
    Broke = 2,
}

impl Ending {
    pub fn of(status: Option<i32>) -> Ending {
        match status {
            Some(0) => Ending::Passed,
            Some(1) => Ending::Reported,
            _ => Ending::Broke,
        }
    }
}

pub struct Run {
    pub ending: Ending,
    /// The ids of the new bugs and the regressions.
    pub reported: Vec<String>,
    /// It ran out of time before it reached its count.
    pub is_capped: bool,
}

impl Run {
    /// `summary` is what `run --json` prints, or null if it printed nothing.
    fn of(ending: Ending, summary: &Value, size: Size) -> Run {
        let bugs = summary["bugs"].as_array().into_iter().flatten();
        let new = bugs.filter(|bug| matches!(bug["standing"].as_str(), Some("new" | "regression")));
        Run {
            ending,
            reported: new.filter_map(|bug| Some(bug["id"].as_str()?.into())).collect(),
            is_capped: summary["programs"].as_u64().is_some_and(|done| done < size.count),
        }
    }

    pub fn broken() -> Run {
        Run { ending: Ending::Broke, reported: Vec::new(), is_capped: false }
    }

    /// Those of the bugs that it reported.
    pub fn reproducers(&self, ledger: &Path) -> Result<Vec<Program>> {
        let (ledger, mut programs) = (Ledger::open(ledger)?, Vec::new());
        for id in &self.reported {
            let bug = ledger.get(id).with_context(|| format!("{id} is reported and not stored"))?;
            for case in &bug.cases {
                programs.push(case.program()?);
            }
        }
        Ok(programs)
    }
}

/// Our engine against `right`, as a user runs it.
pub fn by_command(right: &str, ledger: &Path, size: Size, seed: u64) -> Result<Run> {
    let mut run = Command::new(classad_diff()?);
    run.args(["run", "--json", "--op", "all", "--jobs", "1", "--left", "rust", "--right", right]);
    for (option, number) in [("--count", size.count), ("--time", size.cap.as_secs())] {
        run.args([option, &number.to_string()]);
    }
    run.args(["--seed", &seed.to_string(), "--ledger"]).arg(ledger);
    let output = run.env_remove("LD_LIBRARY_PATH").output()?;
    let summary = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Ok(Run::of(Ending::of(output.status.code()), &summary, size))
}

/// What the command does, for engines that no command line can name.
pub fn in_process(
    engines: [Box<dyn Engine>; 2],
    ledger: &Path,
    tolerance: Tolerance,
    size: Size,
    seed: u64,
) -> Result<Run> {
    let (pair, limit) =
        (Pair::new(engines), Limit { time: Some(size.cap), count: Some(size.count) });
    let operations = all_operations(&Settings::default(), &pair);
    let plan = Plan { operations, vary_settings: true, ..Plan::plain(limit, seed, 1) };
    let recorder = Recorder::new(Ledger::create(ledger)?.with_builtin(true), &pair, tolerance)?;
    let summary = serde_json::to_value(run(&plan, pair, &recorder, &(), &Default::default())?)?;
    let new_bugs = summary["new_bugs"].as_u64().context("the summary has no new_bugs")?;
    let ending = match (new_bugs, summary["shortfall"].is_null()) {
        (0, true) => Ending::Passed,
        (0, false) => Ending::Broke,
        _ => Ending::Reported,
    };
    Ok(Run::of(ending, &summary, size))
}
