use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Exit, print_json, unless_closed};
use crate::campaign::history::histories;
use crate::campaign::recheck::{Rechecked, WhenGone, recheck};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::ledger::{Entry, Ledger};
use crate::report::{Progress, write_rechecked};
use crate::text::counted;

/// Replay every reproducer, and say what no longer reproduces
///
/// If only some of a bug's findings are gone, they become a bug of their own. Findings that earlier
/// versions stored are grouped into bugs, and keep their marks. With --left or --right, it also says of
/// the built-in faults, and of the bugs of other releases and builds: still there, fixed, or cannot tell. Those stay unchanged.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff ledger recheck --update --left exec:./adapter\n  classad-diff ledger recheck --right libclassad@24.0"
)]
pub struct Recheck {
    /// Mark the bugs that are gone as fixed
    #[arg(long)]
    update: bool,
    /// Replace a reproducer where a smaller one is found
    #[arg(long)]
    shrink: bool,
    /// Also say in which installed release each bug first appears
    #[arg(long)]
    releases: bool,
    /// The pair's first engine. A command or a path is run only when named here
    #[arg(long, value_name = "ENGINE")]
    left: Option<Spec>,
    /// The pair's second engine
    #[arg(long, value_name = "ENGINE")]
    right: Option<Spec>,
}

impl Recheck {
    pub fn run(self, folder: &Path, json: bool) -> Result<Exit> {
        let Recheck { update, shrink, releases, left, right } = self;
        // The built-in faults need no ledger. A folder that the user has named may be misspelt.
        let has_libclassad = [&left, &right].into_iter().flatten().any(Spec::is_libclassad);
        let mut ledger = match has_libclassad && folder == Path::new("findings") {
            true => Ledger::open(folder)?,
            false => Ledger::open_existing(folder)?,
        };
        let named = (left.is_some() || right.is_some())
            .then(|| Pair::named(left.as_ref(), &right.unwrap_or(Spec::Reference)));
        let (named, progress) = (named.transpose()?, Progress::default());
        let again = named.as_ref().map(Pair::fresh).transpose()?;
        let when_gone = if update { WhenGone::MarkFixed } else { WhenGone::Split };
        let mut done = recheck(&mut ledger, named, shrink, when_gone, &progress)?;
        if let Some(pair) = again {
            ledger = ledger.with_builtin(true);
            done.add_other_pairs(&ledger, pair, &progress)?;
        }
        drop(progress);
        let releases = match releases {
            true => {
                histories(&ledger.entries(None).iter().map(Entry::first_case).collect::<Vec<_>>())?
            }
            false => Vec::new(),
        };
        let count = |test: fn(&Rechecked) -> bool| {
            done.results.iter().filter(|result| test(result)).count()
        };
        let (asked, changed) = (count(Rechecked::was_asked), count(Rechecked::needs_attention));
        let write = || {
            let (mut out, all) = (io::stdout(), counted(done.results.len(), "reproducer"));
            write_rechecked(&mut out, &done, &releases)?;
            Ok(writeln!(out, "{asked} of {all} replayed; {changed} not as recorded")?)
        };
        let written = match json {
            true => print_json(&json!({
                "replayed": asked, "changed": changed, "results": done.results, "releases": releases,
                "split": done.split, "fixed": done.fixed, "bugs": done.bugs,
            })),
            false => write(),
        };
        ensure!(
            !done.results.is_empty(),
            "{} has no finding of those engines; `ledger bugs` lists its pairs",
            ledger.root().display()
        );
        ensure!(asked > 0, "nothing could be replayed; name the engines with --left and --right");
        ensure!(count(Rechecked::was_compared) > 0, "no reproducer could be compared");
        let settled = if update { count(Rechecked::is_gone) } else { 0 };
        unless_closed(written).map(|()| Exit::of(changed > settled))
    }
}
