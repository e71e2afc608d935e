use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{Exit, print_json};
use crate::campaign::history::{History, histories};
use crate::campaign::recheck::{Rechecked, recheck};
use crate::compare::Pair;
use crate::engines::Spec;
use crate::ledger::{Bug, Case, Entry, Ledger, Mark, Status};
use crate::report::{
    bug_json, entry_json, write_bug, write_bugs, write_history, write_list, write_rechecked,
    write_table,
};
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
    /// A bug's id, or a signature, which stands for each bug that has it
    #[arg(value_name = "ID|SIGNATURE")]
    name: String,
    /// Where several pairs of engines have the signature: a part of `LEFT vs RIGHT`
    #[arg(long)]
    pair: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// One line for each bug, the worst first
    #[command(after_help = "Example:\n  classad-diff ledger bugs --json")]
    Bugs {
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
    /// A bug as a report, ready to send
    #[command(
        after_help = "Example:\n  classad-diff ledger show crash/evaluate/subscript --releases"
    )]
    Show {
        #[command(flatten)]
        which: Which,
        /// Replay it on every installed release, and say in which it first appears
        #[arg(long)]
        releases: bool,
    },
    /// Set a bug's status
    #[command(
        after_help = "Example:\n  classad-diff ledger mark crash/evaluate/subscript accepted --reason 'libclassad overflows its stack'"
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
    /// Replay every reproducer, and say what no longer reproduces
    ///
    /// Findings of earlier releases are grouped into bugs, and keep their marks.
    #[command(after_help = "Example:\n  classad-diff ledger recheck --shrink")]
    Recheck {
        /// Replace a reproducer where a smaller one is found
        #[arg(long)]
        shrink: bool,
        /// Also say in which installed release each bug first appears
        #[arg(long)]
        releases: bool,
        /// Only the bugs of this pair. A command or a path is run only when named here
        #[arg(long, value_name = "ENGINE")]
        left: Option<Spec>,
        /// The pair's second engine
        #[arg(long, value_name = "ENGINE")]
        right: Option<Spec>,
    },
    /// Add other ledgers to this one; their order does not matter
    #[command(
        after_help = "Example:\n  classad-diff ledger merge --ledger findings shard-1 shard-2"
    )]
    Merge {
        #[arg(required = true)]
        from: Vec<PathBuf>,
    },
}

fn list(entries: &[Entry<'_>], markdown: bool, json: bool) -> Result<()> {
    if json {
        return print_json(&entries.iter().map(entry_json).collect::<Vec<_>>());
    }
    let write = if markdown { write_table } else { write_list };
    Ok(write(&mut io::stdout(), entries)?)
}

/// A bug, with the fields of its entry on top where it was named by a signature.
fn document(ledger: &Ledger, which: &Which) -> Result<serde_json::Value> {
    let entry = ledger.find_entry(&which.name, which.pair.as_deref())?;
    let mut parts = [entry_json(&entry), bug_json(entry.leading_bug())];
    if entry.signature.is(&which.name) {
        parts.reverse();
    }
    Ok(parts
        .into_iter()
        .flat_map(|part| part.as_object().cloned())
        .flatten()
        .collect::<serde_json::Map<_, _>>()
        .into())
}

fn show(ledger: &Ledger, which: &Which, releases: bool, json: bool) -> Result<()> {
    let bugs = ledger.find(&which.name, which.pair.as_deref())?;
    let leading: Vec<_> = bugs.iter().map(|bug| leading_case(bug, &which.name)).collect();
    let histories = if releases { histories(&leading)? } else { Vec::new() };
    if json {
        let mut document = document(ledger, which)?;
        document["releases"] = json!(histories.first());
        return print_json(&document);
    }
    let mut out = io::stdout();
    for (index, bug) in bugs.iter().enumerate() {
        write!(out, "{}", if index > 0 { "\n\n" } else { "" })?;
        write_bug(&mut out, bug, leading[index])?;
        histories.get(index).map(|history| write_history(&mut out, history)).transpose()?;
    }
    Ok(())
}

fn leading_case<'b>(bug: &'b Bug, name: &str) -> &'b Case {
    let named = bug.cases.iter().filter(|case| case.signature.is(name));
    named.min_by_key(|case| case.reproducer.len()).unwrap_or(bug.worst_case())
}

fn report_recheck(results: &[Rechecked], releases: &[History], json: bool) -> Result<Exit> {
    let attention = results.iter().filter(|result| result.needs_attention()).count();
    let asked = results.iter().filter(|result| result.was_asked()).count();
    if json {
        print_json(
            &json!({"replayed": asked, "changed": attention, "results": results, "releases": releases}),
        )?;
    } else {
        let (mut out, all) = (io::stdout(), counted(results.len(), "reproducer"));
        write_rechecked(&mut out, results, releases)?;
        writeln!(out, "{asked} of {all} replayed; {attention} not as recorded")?;
    }
    ensure!(
        asked > 0 || results.is_empty(),
        "nothing could be replayed; name the engines with --left and --right"
    );
    Ok(Exit::of(attention > 0))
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
            Action::Bugs { pair } => {
                let ledger = Ledger::open(&self.ledger)?;
                let bugs = ledger.of_pair(pair.as_deref());
                ensure_pair_is_known(pair.as_deref(), bugs.len())?;
                if json {
                    print_json(&bugs.into_iter().map(bug_json).collect::<Vec<_>>())?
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
            Action::Show { which, releases } => show(&open()?, &which, releases, json)?,
            Action::Mark { which, status, reason, of, variant } => {
                let mut ledger = open()?;
                let mark =
                    Mark { revision: 0, status, reason, duplicate_of: of, variants: variant };
                let marked = ledger.mark(&which.name, which.pair.as_deref(), mark)?;
                if json {
                    print_json(&document(&ledger, &which)?)?;
                }
                for bug in marked.iter().filter(|_| !json).filter_map(|id| ledger.get(id)) {
                    writeln!(
                        io::stdout(),
                        "{} is {}: {}",
                        bug.id,
                        bug.status_in_words(),
                        bug.title()
                    )?;
                }
            }
            Action::Recheck { shrink, releases, left, right } => {
                let (mut ledger, named) = (open()?, left.is_some() || right.is_some());
                let pair = named.then(|| {
                    Pair::start(&left.unwrap_or(Spec::Rust), &right.unwrap_or(Spec::Reference))
                });
                let results = recheck(&mut ledger, pair.transpose()?, shrink)?;
                let releases = if releases {
                    histories(
                        &ledger.entries(None).iter().map(Entry::first_case).collect::<Vec<_>>(),
                    )?
                } else {
                    Vec::new()
                };
                return report_recheck(&results, &releases, json);
            }
            Action::Merge { from } => merge(&self.ledger, &from, json)?,
        }
        Ok(Exit::Agreement)
    }
}
