use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Exit, print_json};
use crate::engines::Spec;
use crate::ledger::{Case, Entry, Ledger, Mark, Rechecked, Status, recheck, releases_showing};
use crate::report::{write_entry, write_table};
use crate::text::{counted, printable};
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

fn entry_json(entry: &Entry) -> Value {
    let text = |case: &Case| String::from_utf8_lossy(&case.reproducer).into_owned();
    let case = |case: &Case| json!({"variant": case.variant, "reproducer": text(case), "answers": case.answers, "excused": entry.excuses(&case.variant)});
    let first = entry.first_case();
    json!({
        "signature": entry.signature,
        "class": entry.signature.class.to_string(),
        "status": entry.mark.status,
        "reproducer": text(first),
        "pair": entry.pair,
        "reason": entry.mark.reason,
        "answers": first.answers,
        "evidence": first.evidence,
        "replay": first.replay,
        "variants": entry.cases.iter().map(case).collect::<Vec<_>>(),
    })
}

fn list(ledger: &Ledger) -> Result<()> {
    let (mut out, mut last_pair) = (io::stdout(), None);
    for entry in ledger.entries() {
        if last_pair.replace(&entry.pair) != Some(&entry.pair) {
            writeln!(out, "{}", printable(entry.pair.join(" vs ")))?;
        }
        let status = if entry.needs_triage() { Status::Open } else { entry.mark.status };
        writeln!(
            out,
            "  {status:9} {:44} {}",
            entry.signature,
            printable(&entry.first_case().reproducer)
        )?;
    }
    let open = ledger.entries().filter(|entry| entry.needs_triage()).count();
    Ok(writeln!(out, "{}, {open} open", counted(ledger.entries().count(), "entry"))?)
}

/// For each entry: its first release, and each release's answer.
fn release_reports(entries: &[&Entry]) -> Result<Vec<Value>> {
    let rows =
        releases_showing(&entries.iter().map(|entry| entry.first_case()).collect::<Vec<_>>())?;
    let report = |(entry, row): (&&Entry, Vec<(String, String, bool)>)| {
        let first = row.iter().find(|(.., shows)| *shows).map(|(release, ..)| release);
        let answers: Vec<_> = row
            .iter()
            .map(|(release, answer, _)| json!({"release": release, "answer": answer}))
            .collect();
        json!({"signature": entry.signature, "first": first, "answers": answers})
    };
    Ok(entries.iter().zip(rows).map(report).collect())
}

fn first_appearance(report: &Value) -> String {
    report["first"].as_str().map_or("appears in no installed release".into(), |release| {
        format!("first appears in {release}")
    })
}

fn show(entries: &[&Entry], releases: bool, json: bool) -> Result<()> {
    let (mut out, reports) =
        (io::stdout(), if releases { release_reports(entries)? } else { Vec::new() });
    for (index, entry) in entries.iter().enumerate() {
        if json {
            let mut document = entry_json(entry);
            document["releases"] = reports.get(index).cloned().into();
            return print_json(&document);
        }
        writeln!(out, "{}", "\n".repeat(index.min(1)))?;
        write_entry(&mut out, entry)?;
        if let Some(report) = reports.get(index) {
            writeln!(out, "\nOf the installed releases, it {}:", first_appearance(report))?;
            for row in report["answers"].as_array().into_iter().flatten() {
                writeln!(
                    out,
                    "  {:8} {}",
                    row["release"].as_str().unwrap_or_default(),
                    row["answer"].as_str().unwrap_or_default()
                )?;
            }
        }
    }
    Ok(())
}

fn report_recheck(results: &[Rechecked], releases: &[Value], json: bool) -> Result<Exit> {
    let attention = results.iter().filter(|result| result.needs_attention()).count();
    let asked = results.iter().filter(|result| result.was_asked()).count();
    if json {
        print_json(
            &json!({"replayed": asked, "changed": attention, "results": results, "releases": releases}),
        )?;
    } else {
        let mut out = io::stdout();
        for (result, what) in results.iter().filter_map(|result| Some((result, result.describe()?)))
        {
            writeln!(out, "{} ({}): {}", result.signature, result.variant, printable(what))?;
        }
        for report in releases {
            writeln!(
                out,
                "{}: {}",
                report["signature"].as_str().unwrap_or_default(),
                first_appearance(report)
            )?;
        }
        writeln!(
            out,
            "{asked} of {} replayed; {attention} not as recorded",
            counted(results.len(), "reproducer")
        )?;
    }
    ensure!(
        asked > 0 || results.is_empty(),
        "nothing could be replayed; name the engines with --left and --right"
    );
    Ok(Exit::of(attention > 0))
}

impl LedgerCommand {
    pub fn run(self, json: bool) -> Result<Exit> {
        let open = || Ledger::open_existing(&self.ledger);
        match self.action {
            Action::List { markdown: true } => write_table(&mut io::stdout(), &open()?)?,
            Action::List { .. } if json => print_json(
                &Ledger::open(&self.ledger)?.entries().map(entry_json).collect::<Vec<_>>(),
            )?,
            Action::List { .. } => list(&Ledger::open(&self.ledger)?)?,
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
                if json {
                    print_json(&ledger.get(&pair, &signature).map(entry_json))?
                } else {
                    writeln!(io::stdout(), "{signature} is {status}")?
                }
            }
            Action::Recheck { shrink, releases, left, right } => {
                let (mut ledger, named) = (open()?, left.is_some() || right.is_some());
                let pair = named.then(|| {
                    Pair::start(&left.unwrap_or(Spec::Rust), &right.unwrap_or(Spec::Reference))
                });
                let results = recheck(&mut ledger, pair.transpose()?, shrink)?;
                let releases = if releases {
                    release_reports(&ledger.entries().collect::<Vec<_>>())?
                } else {
                    Vec::new()
                };
                return report_recheck(&results, &releases, json);
            }
            Action::Merge { from } => {
                let sources: Vec<_> = from
                    .iter()
                    .map(|folder| Ledger::open_existing(folder))
                    .collect::<Result<_>>()?;
                let (mut ledger, mut news) =
                    (Ledger::create(&self.ledger)?, std::collections::BTreeMap::new());
                for source in &sources {
                    for (standing, entry) in ledger.merge(source)? {
                        news.entry((entry.pair, entry.signature)).or_insert(standing);
                    }
                }
                let entries = ledger.entries().count();
                if json {
                    let each = news.iter().map(|((pair, signature), standing)| json!({"pair": pair, "signature": signature, "standing": standing}));
                    print_json(&json!({"entries": entries, "news": each.collect::<Vec<_>>()}))?;
                } else {
                    news.iter().try_for_each(|((_, signature), standing)| {
                        writeln!(io::stdout(), "{standing}: {signature}")
                    })?;
                    writeln!(
                        io::stdout(),
                        "{}, {} with news",
                        counted(entries, "entry"),
                        news.len()
                    )?;
                }
            }
        }
        Ok(Exit::Agreement)
    }
}
