//! The command line: one file a subcommand, and no logic of its own.

mod check;
mod conformance;
mod coverage;
mod engines;
mod equiv;
mod eval;
mod fuzzing;
mod generate;
mod ledger;
mod nightly;
mod options;
mod recheck;
mod reduce;
mod replay;
mod report;
mod review;
mod run;
mod serve;
mod show;
mod upgrade;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::text::printable_lines;

static VERSION: LazyLock<String> = LazyLock::new(|| {
    format!("{} (reference: libclassad {})", env!("CARGO_PKG_VERSION"), classad_oracle::REFERENCE)
});

/// A differential fuzzer for HTCondor's ClassAd language
#[derive(Parser)]
#[command(name = "classad-diff", version = &**VERSION, after_help = "\
An ENGINE is rust, libclassad, libclassad@VERSION, libclassad:PATH or exec:COMMAND.
Exit status: 0 agreement or nothing new, 1 a difference or a new bug, 2 could not do the job.

Examples:
  classad-diff run --time 60s
  classad-diff upgrade --from 23.0 --to 25.0 --config config.txt slots.long --against jobs.long")]
struct Cli {
    /// Write one JSON document to standard output
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Eval(eval::Eval),
    Check(check::Check),
    Upgrade(upgrade::Upgrade),
    Equiv(equiv::Equiv),
    Generate(generate::Generate),
    Run(run::Run),
    Review(review::Review),
    Reduce(reduce::Reduce),
    Replay(replay::Replay),
    Ledger(ledger::LedgerCommand),
    Conformance(conformance::Conformance),
    Coverage(coverage::CoverageCommand),
    Nightly(nightly::Nightly),
    Report(report::Report),
    Engines(engines::Engines),
    Serve(serve::Serve),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(classad-diff completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Agreement = 0,
    Difference = 1,
    Failure = 2,
    /// What `git bisect run` takes for a commit that cannot be tested.
    Skip = 125,
}

impl Exit {
    fn of(difference: bool) -> Exit {
        if difference { Exit::Difference } else { Exit::Agreement }
    }
}

/// A reader that stops early, as `head` does, has all that it wants. The exit status stays.
fn unless_closed(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| match error.downcast_ref::<io::Error>() {
        Some(closed) if closed.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

fn print_json(document: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(document)?)?)
}

fn complain(message: &str) {
    // If standard error cannot be written, there is nowhere to report that.
    let _ = writeln!(io::stderr(), "error: {}", printable_lines(message));
}

fn dispatch(Cli { json, command }: Cli) -> Result<Exit> {
    match command {
        Command::Eval(eval) => eval.run(json),
        Command::Check(check) => check.run(json),
        Command::Upgrade(upgrade) => upgrade.run(json),
        Command::Equiv(equiv) => equiv.run(json),
        Command::Generate(generate) => generate.run(json),
        Command::Run(run) => run.run(json),
        Command::Review(review) => review.run(json),
        Command::Reduce(reduce) => reduce.run(json),
        Command::Replay(replay) => replay.run(json),
        Command::Ledger(ledger) => ledger.run(json),
        Command::Conformance(conformance) => conformance.run(json),
        Command::Coverage(coverage) => coverage.run(json),
        Command::Nightly(nightly) => nightly.run(json),
        Command::Report(report) => report.run(json),
        Command::Engines(engines) => engines.run(json),
        Command::Serve(serve) => serve.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "classad-diff", &mut script);
            Ok(io::stdout().write_all(&script).map(|()| Exit::Agreement)?)
        }
    }
}

pub fn main() -> ExitCode {
    crate::engines::be_own_worker();
    // A command whose status says more has dealt with a closed pipe itself.
    let done =
        dispatch(Cli::parse()).or_else(|error| unless_closed(Err(error)).map(|()| Exit::Agreement));
    let exit = done.unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        Exit::Failure
    });
    ExitCode::from(exit as u8)
}
