use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Exit, print_json, unless_closed};
use crate::conformance::{
    self, CHECKOUT_CORPUS, Conclusion, Corpus, ExpectedFailures, Origin, Report,
};
use crate::engines::Spec;
use crate::files::write_atomically;
use crate::ledger::Ledger;
use crate::text::{printable, shell_word};

/// Hold an engine to answers derived from the manual
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff conformance run --engine libclassad")]
pub struct Conformance {
    /// The folder of entries [default: corpus/conformance, else the built-in copy]
    #[arg(long, global = true, value_name = "DIR")]
    corpus: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put every entry to an engine, and report each difference
    #[command(
        after_help = "Example:\n  classad-diff conformance run --engine libclassad@24.0.10 --junit report.xml"
    )]
    Run(Run),
    /// Load the corpus, and report every fault in it
    #[command(
        after_help = "Example:\n  classad-diff conformance check --corpus corpus/conformance"
    )]
    Check,
    /// Start a provisional entry from a finding
    #[command(
        after_help = "Example:\n  classad-diff conformance add value/evaluate/call:pow --name pow-of-a-string"
    )]
    Add(Add),
    /// Print the corpus's SHA-256 digest
    #[command(
        after_help = "Example:\n  classad-diff conformance digest --corpus corpus > corpus.sha256"
    )]
    Digest,
    /// Write a reproducible archive of the corpus, its digest and its specification
    #[command(
        after_help = "Example:\n  classad-diff conformance pack --output classad-conformance.tar.gz"
    )]
    Pack {
        /// The gzipped tar to write
        #[arg(long, short, value_name = "FILE", default_value = "classad-conformance.tar.gz")]
        output: PathBuf,
    },
}

#[derive(clap::Args)]
struct Run {
    /// The engine to score
    #[arg(long, default_value = "rust")]
    engine: Spec,
    /// The entries that the engine is known not to pass [default: its list beside the corpus]
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// Rewrite that list from this run
    #[arg(long, requires = "expected_failures")]
    update: bool,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print only a Markdown table of where the engine contradicts the manual
    #[arg(long)]
    contradictions: bool,
}

#[derive(clap::Args)]
struct Add {
    /// As `ledger list` shows it, or a bug's id
    signature: String,
    /// The folder of findings
    #[arg(long, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    /// Part of the name of a pair of engines, if several have the signature
    #[arg(long)]
    pair: Option<String>,
    /// The entry's name [default: made from the signature]
    #[arg(long)]
    name: Option<String>,
    /// The section of the manual that gives the answer
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,
}

fn print(json: bool, document: &impl serde::Serialize, text: &str) -> Result<()> {
    if json { print_json(document) } else { Ok(io::stdout().write_all(text.as_bytes())?) }
}

impl Conformance {
    pub fn run(self, json: bool) -> Result<Exit> {
        let origin = Origin::choose(self.corpus);
        match self.action {
            Action::Run(run) => return run.run(&Corpus::load(origin)?, json),
            Action::Add(add) => add.run(origin, json)?,
            Action::Check => {
                let summary = Corpus::load(origin)?.summary;
                print(json, &summary, &summary.to_string())?;
            }
            Action::Digest => {
                let digest = Corpus::digest(&origin)?;
                print(json, &json!({"digest": digest}), &format!("{digest}\n"))?;
            }
            Action::Pack { output } => {
                let corpus = Corpus::load(origin)?;
                write_atomically(&output, &conformance::pack(&corpus)?)?;
                let (archive, digest) = (output.display().to_string(), corpus.summary.digest);
                let text = format!("wrote {}, with the corpus {digest}\n", printable(&archive));
                print(json, &json!({"archive": archive, "digest": digest}), &text)?;
            }
        }
        Ok(Exit::Agreement)
    }
}

impl Run {
    fn run(self, corpus: &Corpus, json: bool) -> Result<Exit> {
        ensure!(
            !(json && self.contradictions),
            "--contradictions prints Markdown; leave out --json"
        );
        let mut engine = self.engine.start()?;
        let report = match self.expected_failures.as_deref() {
            Some(path) if self.update => {
                let report = Report::run(corpus, engine.as_mut(), &ExpectedFailures::default());
                if report.has_compared() {
                    let list = ExpectedFailures::update(path, report.shortfalls())?;
                    report.judged_by(&list)
                } else {
                    report
                }
            }
            named => {
                let list = ExpectedFailures::find(named, corpus, &engine.identity())?;
                Report::run(corpus, engine.as_mut(), &list)
            }
        };
        self.junit
            .iter()
            .try_for_each(|path| write_atomically(path, &conformance::junit(&report)?))?;
        let text = if self.contradictions {
            conformance::contradictions(&report)
        } else {
            conformance::text(&report)
        };
        unless_closed(print(json, &report, &text))?;
        ensure!(report.has_compared(), "no entry could be asked, so nothing was compared");
        if report.conclusion != Conclusion::Pass {
            eprintln!(
                "To accept this result as the engine's expected failures:\n  {}",
                self.updating_command(corpus, &report)
            );
        }
        Ok(match report.conclusion {
            Conclusion::Pass => Exit::Agreement,
            Conclusion::Fail => Exit::Difference,
            Conclusion::Incomplete => Exit::Failure,
        })
    }

    fn updating_command(&self, corpus: &Corpus, report: &Report<'_>) -> String {
        let (folder, list) = match &corpus.origin {
            Origin::Folder(_) => (
                format!(" --corpus {}", shell_word(&report.summary.corpus)),
                report.expected_failures.clone(),
            ),
            Origin::BuiltIn => (
                String::new(),
                self.expected_failures.as_ref().map(|path| path.display().to_string()),
            ),
        };
        let (engine, list) = (
            shell_word(&self.engine.to_string()),
            shell_word(list.as_deref().unwrap_or("expected-failures.txt")),
        );
        printable(format!(
            "classad-diff conformance run --engine {engine}{folder} --expected-failures {list} --update"
        ))
    }
}

impl Add {
    fn run(self, origin: Origin, json: bool) -> Result<()> {
        let corpus =
            if let Origin::Folder(folder) = origin { folder } else { CHECKOUT_CORPUS.into() };
        let ledger = Ledger::open_existing(&self.ledger)?;
        let finding = &ledger.find_entry(&self.signature, self.pair.as_deref())?;
        let folder =
            conformance::add(&corpus, finding, self.name, self.source)?.display().to_string();
        let next = "Cite the manual in entry.json, derive expected.json from it, then run `conformance check`.";
        print(json, &json!({"entry": folder}), &format!("started {}\n{next}\n", printable(&folder)))
    }
}
