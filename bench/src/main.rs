//! Benchmarks. Every speed is a ratio of two things measured in the same run.

mod command;
mod configuration;
mod hidden;
mod mutants;
mod planted;
mod reports;
mod speed;
mod upgrade;
mod witnesses;

use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use classad_diff::internals::{Limit, be_own_worker};

/// Runs these benchmarks, or all of them. docs/performance.md has their methods.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Arguments {
    benchmarks: Vec<Benchmark>,
    #[command(flatten, next_help_heading = "For mutants")]
    mutants: mutants::Options,
    #[command(flatten, next_help_heading = "For hidden, which mutants ends with")]
    hidden: hidden::Options,
    /// Submit files, transforms and planted changes. It tries five times as many configurations
    #[arg(long, default_value_t = 1000, help_heading = "For configuration")]
    files: usize,
    /// Only the bugs with these ids
    #[arg(long, value_delimiter = ',', help_heading = "For reports")]
    bugs: Vec<String>,
    #[command(flatten, next_help_heading = "For pool")]
    pool: upgrade::scale::Options,
    #[command(flatten, next_help_heading = "For witnesses")]
    witnesses: witnesses::Options,
    #[command(subcommand)]
    errand: Option<mutants::engine::inside::Errand>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Benchmark {
    Engine,
    Scaling,
    Throughput,
    Planted,
    Mutants,
    Hidden,
    Review,
    KnownBug,
    Reports,
    EngineMutants,
    Upgrade,
    Configuration,
    Pool,
    Witnesses,
}

fn main() -> Result<()> {
    be_own_worker();
    let Arguments { benchmarks: named, mutants, hidden, files, bugs, pool, witnesses, errand } =
        Arguments::parse();
    if let Some(errand) = errand {
        return errand.run();
    }
    let mut benchmarks = if named.is_empty() { Benchmark::value_variants().into() } else { named };
    // A figure for grouping is never given without the one for what the grouping hides.
    if let Some(at) = benchmarks.iter().position(|benchmark| *benchmark == Benchmark::Mutants)
        && !benchmarks.contains(&Benchmark::Hidden)
    {
        benchmarks.insert(at + 1, Benchmark::Hidden);
    }
    let (seed, keep) = (mutants.seed, mutants.keep.as_deref());
    for benchmark in benchmarks {
        match benchmark {
            Benchmark::Engine => speed::engine::run()?,
            Benchmark::Scaling => speed::scaling::run()?,
            Benchmark::Throughput => speed::throughput::run()?,
            Benchmark::Planted => {
                println!(
                    "{}",
                    planted::hunt(Limit { time: Some(Duration::from_secs(300)), count: None })?
                )
            }
            Benchmark::Mutants => mutants::run(&mutants)?,
            Benchmark::Hidden => hidden::run(&hidden, seed, keep)?,
            Benchmark::Review => hidden::run_reviews(&hidden, seed, keep)?,
            Benchmark::EngineMutants => {
                mutants::engine::run(mutants.engines, hidden.size(), seed, keep)?
            }
            Benchmark::Upgrade => upgrade::run(seed)?,
            Benchmark::Configuration => configuration::run(files, seed)?,
            Benchmark::Pool => upgrade::scale::run(&pool, seed)?,
            Benchmark::Witnesses => witnesses::run(&witnesses, seed)?,
            Benchmark::Reports => reports::run(&bugs)?,
            Benchmark::KnownBug => mutants::known::run(seed)?,
        }
    }
    Ok(())
}
