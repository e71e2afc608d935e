//! Benchmarks. Every speed is a ratio of two things measured in the same run.

mod command;
mod mutants;
mod planted;
mod speed;
mod upgrade;

use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use classad_diff::internals::{Limit, be_own_worker};

/// Runs these benchmarks, or all of them. docs/performance.md has their methods.
#[derive(Parser)]
struct Arguments {
    benchmarks: Vec<Benchmark>,
    #[command(flatten, next_help_heading = "For mutants")]
    mutants: mutants::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    Engine,
    Scaling,
    Throughput,
    Planted,
    Mutants,
    KnownBug,
    EngineMutants,
    Upgrade,
}

fn main() -> Result<()> {
    be_own_worker();
    let Arguments { benchmarks: named, mutants } = Arguments::parse();
    for benchmark in if named.is_empty() { Benchmark::value_variants() } else { &named } {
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
            Benchmark::EngineMutants => mutants::engine::run(mutants.seed)?,
            Benchmark::Upgrade => upgrade::run(mutants.seed)?,
            Benchmark::KnownBug => mutants::known::run(mutants.seed)?,
        }
    }
    Ok(())
}
