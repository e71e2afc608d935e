use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{Exit, print_json};
use crate::engines::Spec;
use crate::ledger::{Entry, History, Ledger, Mark, Rechecked, Status, histories, recheck};
use crate::report::{
    entry_json, write_entry, write_history, write_list, write_marked, write_rechecked, write_table,
};
use crate::text::counted;
use crate::triage::{Pair, Signature, Variant};

/// List, show, triage, replay and merge findings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff ledger list")]
pub struct LedgerCommand {
    /// The ledger's folder
    #[arg(long, global = true, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Args)]
struct Which {
    /// As `ledger list` prints it
    signature: String,
    /// Where several pairs of engines have the signature: a part of `LEFT vs RIGHT`
    #[arg(long)]
    pair: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// One line for each entry
    #[command(after_help = "Example:\n  classad-diff ledger list --json")]
    List {
        /// Write Markdown tables with both answers
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
        /// Only this pair of engines: a part of `LEFT vs RIGHT`
        #[arg(long)]
        pair: Option<String>,
    },
    /// An entry as a bug report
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
    /// Set an entry's status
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
        /// For `duplicate`: the signature of the entry that it duplicates
        #[arg(long, value_name = "SIGNATURE")]
        of: Option<Signature>,
        /// For `accepted`: a variant to excuse, such as 'list,* -> value/crashed' [default: those it has]
        #[arg(long, allow_hyphen_values = true)]
        variant: Vec<Variant>,
    },
    /// Replay every reproducer, and say what no longer reproduces
    #[command(after_help = "Example:\n  classad-diff ledger recheck --shrink")]
    Recheck {
        /// Replace a reproducer where a smaller one is found
        #[arg(long)]
        shrink: bool,
        /// Also say in which installed release each entry first appears
        #[arg(long)]
        releases: bool,
        /// Only the entries of this pair. A command or a path is run only when named here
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

fn list(entries: &[&Entry], markdown: bool, json: bool) -> Result<()> {
    if json {
        return print_json(&entries.iter().copied().map(entry_json).collect::<Vec<_>>());
    }
    let write = if markdown { write_table } else { write_list };
    Ok(write(&mut io::stdout(), entries)?)
}

fn show(entries: &[&Entry], releases: bool, json: bool) -> Result<()> {
    let histories = if releases { histories(entries)? } else { Vec::new() };
    if json {
        let mut document = entry_json(entries[0]);
        document["releases"] = json!(histories.first());
        return print_json(&document);
    }
    let mut out = io::stdout();
    for (index, entry) in entries.iter().enumerate() {
        write!(out, "{}", if index > 0 { "\n\n" } else { "" })?;
        write_entry(&mut out, entry)?;
        histories.get(index).map(|history| write_history(&mut out, history)).transpose()?;
    }
    Ok(())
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
    let (mut ledger, mut news) = (Ledger::create(into)?, BTreeMap::new());
    for source in &sources {
        for (standing, entry) in ledger.merge(source)? {
            news.entry((entry.pair, entry.signature)).or_insert(standing);
        }
    }
    let (mut out, entries) = (io::stdout(), ledger.entries().count());
    if json {
        let each = news.iter().map(|((pair, signature), standing)| {
            json!({"pair": pair, "signature": signature, "standing": standing})
        });
        return print_json(&json!({"entries": entries, "news": each.collect::<Vec<_>>()}));
    }
    for ((_, signature), standing) in &news {
        writeln!(out, "{standing}: {signature}")?;
    }
    Ok(writeln!(out, "{}, {} with news", counted(entries, "entry"), news.len())?)
}

impl LedgerCommand {
    pub fn run(self, json: bool) -> Result<Exit> {
        let open = || Ledger::open_existing(&self.ledger);
        match self.action {
            Action::List { markdown, pair } => {
                let ledger = if markdown { open()? } else { Ledger::open(&self.ledger)? };
                let entries = ledger.of_pair(pair.as_deref());
                ensure!(
                    pair.is_none() || !entries.is_empty(),
                    "no entry is of that pair; without --pair, all pairs are listed"
                );
                list(&entries, markdown, json)?;
            }
            Action::Show { which: Which { signature, pair }, releases } => {
                let ledger = open()?;
                let entries = if json {
                    vec![ledger.find_one(&signature, pair.as_deref())?]
                } else {
                    ledger.find(&signature, pair.as_deref())?
                };
                show(&entries, releases, json)?;
            }
            Action::Mark { which, status, reason, of, variant } => {
                let mut ledger = open()?;
                let Entry { pair, signature, .. } =
                    ledger.find_one(&which.signature, which.pair.as_deref())?.clone();
                ledger.mark(
                    &pair,
                    &signature,
                    Mark { revision: 0, status, reason, duplicate_of: of, excuses: variant },
                )?;
                let marked = ledger.get(&pair, &signature).expect("it was just marked");
                if json {
                    print_json(&entry_json(marked))?
                } else {
                    write_marked(&mut io::stdout(), marked)?
                }
            }
            Action::Recheck { shrink, releases, left, right } => {
                let (mut ledger, named) = (open()?, left.is_some() || right.is_some());
                let pair = named.then(|| {
                    Pair::start(&left.unwrap_or(Spec::Rust), &right.unwrap_or(Spec::Reference))
                });
                let results = recheck(&mut ledger, pair.transpose()?, shrink)?;
                let releases = if releases {
                    histories(&ledger.entries().collect::<Vec<_>>())?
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
