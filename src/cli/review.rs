use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::fuzzing::{Fuzzing, duration};
use super::options::Asking;
use super::{Exit, complain, print_json, unless_closed};
use crate::campaign::review::review;
use crate::campaign::{Limit, corpus};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::files::write_atomically;
use crate::model::canon::Tolerance;
use crate::report::{Progress, review_json, review_markdown, review_sarif, write_review};
use crate::syntax::without_secrets;
use crate::verdict::Standard;

const DEFAULT_LIMIT: Limit = Limit { time: Some(Duration::from_secs(600)), count: Some(100_000) };

/// Say what a change to an engine does: its regressions, its fixes and its other changes
///
/// The base and the head answer the same programs. Where they differ, the reference says which is right.
/// The exit status is 1 for a regression. Between two builds of libclassad it is 1 for any changed answer,
/// unless the base's came from a fault. No ledger is read or written.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff review --base exec:./adapter-main --head exec:./adapter --markdown review.md"
)]
#[command(mut_arg("op", |op| op.default_value("all")))]
#[command(mut_arg("seed", |seed| seed.default_value("1").help("With --count and --jobs, it decides the result")))]
pub struct Review {
    /// The engine before the change
    #[arg(long, value_name = "ENGINE")]
    base: Spec,
    /// The engine after the change
    #[arg(long, value_name = "ENGINE")]
    head: Spec,
    /// The engine that says which is right
    #[arg(long, value_name = "ENGINE", default_value = "libclassad")]
    reference: Spec,
    /// How long to run, such as 60s or 10m [default: 10m, unless --count is given]
    #[arg(long, value_parser = duration)]
    time: Option<Duration>,
    /// How many programs to try [default: 100000, unless --time is given]
    #[arg(long)]
    count: Option<u64>,
    #[command(flatten)]
    fuzzing: Fuzzing,
    /// Also start from the ads of this file, or the programs of this folder
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Allow no rounding in reals and times, and tell -0.0 from 0.0
    #[arg(long)]
    exact: bool,
    /// Also write the report as a comment for the pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write it as SARIF, with each item on its line where that is known
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    #[command(flatten)]
    asking: Asking,
}

impl Review {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (settings, mut programs) = (self.asking.for_fuzzing()?, Vec::new());
        for path in &self.from {
            programs.extend(corpus::read(path, &settings)?.into_iter().map(without_secrets));
        }
        let limit = match (self.time, self.count) {
            (None, None) => DEFAULT_LIMIT,
            (time, count) => Limit { time, count },
        };
        let pair = Pair::start(&self.base, &self.head)?;
        let mut plan = self.fuzzing.plan(&self.asking, &pair, limit, programs)?;
        // A relation is two requests of other operations, and a review has those already.
        plan.operations.retain(|each| self.asking.op != "all" || !each.op.is_relation());
        let is_between_builds = self.base.is_libclassad() && self.head.is_libclassad();
        let standard = Standard { reference: self.reference, is_between_builds };
        let tolerance = Tolerance::exact_if(self.exact);
        let review = review(&plan, pair, &standard, tolerance, &Progress::default())?;
        unless_closed(match json {
            true => print_json(&review_json(&review)),
            false => write_review(&mut io::stdout(), &review).map_err(Into::into),
        })?;
        if let Some(path) = &self.markdown {
            write_atomically(path, review_markdown(&review).as_bytes())?;
        }
        if let Some(path) = &self.sarif {
            write_atomically(path, &serde_json::to_vec_pretty(&review_sarif(&review))?)?;
        }
        Ok(match &review.shortfall {
            Some(shortfall) if !review.fails() => {
                complain(shortfall);
                Exit::Failure
            }
            _ => Exit::of(review.fails()),
        })
    }
}
