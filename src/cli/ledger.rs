use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::recheck::Recheck;
use super::show::{Show, document};
use super::{Exit, print_json};
use crate::conformance::{Table, export};
use crate::engines::Spec;
use crate::ledger::{Entry, Ledger, Mark, Status};
use crate::report::{bug_json, entry_json, write_bug_table, write_bugs, write_list, write_table};
use crate::text::counted;
use crate::triage::Variant;

/// List, show, triage, replay and merge bugs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff ledger bugs")]
pub struct LedgerCommand {
    /// The ledger's folder
    #[arg(long, global = true, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Args)]
struct Which {
    /// A bug's id; a signature, which stands for each bug that has it; or a glob over those and titles
    #[arg(value_name = "BUG", required = true)]
    names: Vec<String>,
    /// Where several pairs of engines have the signature: a part of `LEFT vs RIGHT`
    #[arg(long)]
    pair: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// One line for each bug, the worst first
    #[command(after_help = "Example:\n  classad-diff ledger bugs --json")]
    Bugs {
        /// Write Markdown tables with each bug's reason and both answers
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
        /// Only this pair of engines: a part of `LEFT vs RIGHT`
        #[arg(long)]
        pair: Option<String>,
    },
    /// One line for each signature of the findings
    #[command(after_help = "Example:\n  classad-diff ledger list --json")]
    List {
        /// Write Markdown tables with both answers
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
        /// Only this pair of engines: a part of `LEFT vs RIGHT`
        #[arg(long)]
        pair: Option<String>,
    },
    Show(Show),
    /// Set the status of bugs
    #[command(
        after_help = "Example:\n  classad-diff ledger mark crash/evaluate/subscript accepted --reason 'libclassad overflows its stack'\n  classad-diff ledger mark 0109bd9b 'value/*/call:regexp*' fixed"
    )]
    Mark {
        #[command(flatten)]
        which: Which,
        status: Status,
        /// Whose bug it is, and why; needed for `accepted`
        #[arg(long)]
        reason: Option<String>,
        /// For `duplicate`: the bug that it duplicates
        #[arg(long, value_name = "ID|SIGNATURE")]
        of: Option<String>,
        /// For `accepted`: only the findings of this variant, such as 'list,* -> value/crashed'
        #[arg(long, allow_hyphen_values = true)]
        variant: Vec<Variant>,
    },
    /// Make some of a bug's findings a bug of their own
    #[command(
        after_help = "Example:\n  classad-diff ledger split 0109bd9b crash/evaluate/call:avg"
    )]
    Split {
        bug: String,
        /// A finding's id as `show` lists it, its signature, a glob or its reproducer [default: part them all]
        findings: Vec<String>,
        /// Where several pairs of engines have the signature: a part of `LEFT vs RIGHT`
        #[arg(long)]
        pair: Option<String>,
    },
    /// Make several bugs one, with the id and the status of the first
    #[command(after_help = "Example:\n  classad-diff ledger join 0109bd9b ead83be0")]
    Join(Which),
    Recheck(Recheck),
    /// Write the reproducers with the reference's answers, as one test file or as a corpus for `conformance run --corpus`
    #[command(
        after_help = "Example:\n  classad-diff ledger export --as go classad/findings_test.go\n  classad-diff ledger export tests/classad"
    )]
    Export {
        /// The test file, which is replaced; or the corpus's folder, whose entries stay as they are
        out: PathBuf,
        /// Write one table test, instead of a corpus
        #[arg(long = "as", value_name = "KIND")]
        table: Option<Table>,
        /// The engine whose answers are recorded
        #[arg(long, default_value = "libclassad")]
        engine: Spec,
        /// Only this pair of engines: a part of `LEFT vs RIGHT`
        #[arg(long)]
        pair: Option<String>,
    },
    /// Add other ledgers to this one; their order does not matter
    #[command(
        after_help = "Example:\n  classad-diff ledger merge --ledger findings shard-1 shard-2"
    )]
    Merge {
        #[arg(required = true)]
        from: Vec<PathBuf>,
    },
    /// After a git merge: settle the ledger's conflicts, and join the bugs that both branches found
    #[command(
        after_help = "Example:\n  git merge main; classad-diff ledger mend; git add findings"
    )]
    Mend,
}

fn list(entries: &[Entry<'_>], markdown: bool, json: bool) -> Result<()> {
    if json {
        return print_json(&entries.iter().map(entry_json).collect::<Vec<_>>());
    }
    let write = if markdown { write_table } else { write_list };
    Ok(write(&mut io::stdout(), entries)?)
}

/// Says what these bugs are now.
fn report_change(ledger: &Ledger, ids: &[String], json: bool) -> Result<()> {
    let mut bugs = ids.iter().filter_map(|id| ledger.get(id));
    if json {
        return print_json(&bugs.map(bug_json).collect::<Vec<_>>());
    }
    Ok(bugs.try_for_each(|bug| {
        let (status, findings) = (bug.status_in_words(), counted(bug.cases.len(), "finding"));
        writeln!(io::stdout(), "{} is {status}: {} ({findings})", bug.id, bug.title())
    })?)
}

fn merge(into: &Path, from: &[PathBuf], json: bool) -> Result<()> {
    let sources: Vec<_> =
        from.iter().map(|folder| Ledger::open_existing(folder)).collect::<Result<_>>()?;
    let (before, mut ledger) = (Ledger::open(into)?, Ledger::create(into)?);
    ledger.merge(&sources)?;
    let (mut out, gained) = (io::stdout(), ledger.gained_since(&before));
    if json {
        let each = gained.iter().flat_map(|(novelty, bug)| {
            let named = |signature| json!({"pair": bug.pair, "signature": signature, "standing": novelty, "bug": bug.id});
            bug.signatures().into_iter().map(named).collect::<Vec<_>>()
        });
        let (entries, news) = (ledger.entries(None).len(), each.collect::<Vec<_>>());
        return print_json(&json!({"entries": entries, "new_bugs": gained.len(), "news": news}));
    }
    for (novelty, bug) in &gained {
        writeln!(out, "{novelty} {}: {}", bug.id, bug.title())?;
    }
    Ok(writeln!(out, "{}, {} new", counted(ledger.bugs().count(), "bug"), gained.len())?)
}

fn mend(folder: &Path, json: bool) -> Result<()> {
    let mended = Ledger::mend(folder)?;
    if json {
        return print_json(&mended);
    }
    let [conflicts, joined, bugs] =
        [(mended.conflicts, "conflict"), (mended.joined, "duplicate"), (mended.bugs, "bug")]
            .map(|(count, noun)| counted(count, noun));
    Ok(writeln!(io::stdout(), "{conflicts} mended, {joined} joined; the ledger has {bugs}")?)
}

fn ensure_pair_is_known(pair: Option<&str>, count: usize) -> Result<()> {
    ensure!(
        pair.is_none() || count > 0,
        "no bug is of that pair; without --pair, all pairs are listed"
    );
    Ok(())
}

impl LedgerCommand {
    pub fn run(self, json: bool) -> Result<Exit> {
        let open = || Ledger::open_existing(&self.ledger);
        match self.action {
            Action::Bugs { markdown, pair } => {
                let ledger = if markdown { open()? } else { Ledger::open(&self.ledger)? };
                let bugs = ledger.of_pair(pair.as_deref());
                ensure_pair_is_known(pair.as_deref(), bugs.len())?;
                if json {
                    print_json(&bugs.into_iter().map(bug_json).collect::<Vec<_>>())?
                } else if markdown {
                    write_bug_table(&mut io::stdout(), &bugs)?
                } else {
                    write_bugs(&mut io::stdout(), &bugs)?
                }
            }
            Action::List { markdown, pair } => {
                let ledger = if markdown { open()? } else { Ledger::open(&self.ledger)? };
                let entries = ledger.entries(pair.as_deref());
                ensure_pair_is_known(pair.as_deref(), entries.len())?;
                list(&entries, markdown, json)?;
            }
            Action::Show(show) => show.run(&self.ledger, json)?,
            Action::Mark { which: Which { names, pair }, status, reason, of, variant } => {
                let mut ledger = open()?;
                let mark =
                    Mark { revision: 0, status, reason, duplicate_of: of, variants: variant };
                let marked = ledger.mark(&names, pair.as_deref(), mark)?;
                match &names[..] {
                    [name] if json && ledger.is_own_name(name) => {
                        print_json(&document(ledger.find(name, pair.as_deref())?, name)?)?
                    }
                    _ => report_change(&ledger, &marked, json)?,
                }
            }
            Action::Split { bug, findings, pair } => {
                let mut ledger = open()?;
                let parts = ledger.split(&bug, pair.as_deref(), &findings)?;
                report_change(&ledger, &parts, json)?;
            }
            Action::Join(Which { names, pair }) => {
                let mut ledger = open()?;
                let joined = ledger.join(&names, pair.as_deref())?;
                report_change(&ledger, &[joined], json)?;
            }
            Action::Recheck(recheck) => return recheck.run(&self.ledger, json),
            Action::Export { out, table, engine, pair } => {
                let (ledger, mut reference) = (open()?, engine.start()?);
                let bugs = ledger.of_pair(pair.as_deref());
                let exported = match table {
                    Some(table) => table.export(&bugs, reference.as_mut(), &out)?,
                    None => export(&bugs, reference.as_mut(), &out)?,
                };
                if json { print_json(&exported)? } else { write!(io::stdout(), "{exported}")? }
            }
            Action::Mend => mend(&self.ledger, json)?,
            Action::Merge { from } => merge(&self.ledger, &from, json)?,
        }
        Ok(Exit::Agreement)
    }
}
