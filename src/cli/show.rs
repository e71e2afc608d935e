use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::print_json;
use crate::campaign::history::histories;
use crate::ledger::{Bug, Case, Entry, Ledger};
use crate::report::{bug_json, cpp_program, entry_json, write_bug, write_history};

/// A bug as a report, ready to send
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff ledger show crash/evaluate/subscript --releases")]
pub struct Show {
    /// A bug's id or signature, a glob, or a part of one of those or of its title
    #[arg(value_name = "BUG")]
    name: String,
    /// Where several pairs of engines have the signature: a part of `LEFT vs RIGHT`
    #[arg(long)]
    pair: Option<String>,
    /// Replay it on every installed release, and say in which it first appears
    #[arg(long)]
    releases: bool,
    /// Print only the C++ program that asks libclassad about it
    #[arg(long, conflicts_with_all = ["json", "releases"])]
    cpp: bool,
}

/// A bug, with the fields of its entry on top where it was named by a signature.
pub fn document(bugs: Vec<&Bug>, name: &str) -> Result<serde_json::Value> {
    let entry = Entry::leading(bugs, name)?;
    let mut parts = [entry_json(&entry), bug_json(entry.leading_bug())];
    if entry.signature.is(name) {
        parts.reverse();
    }
    let fields = parts.into_iter().flat_map(|part| part.as_object().cloned()).flatten();
    Ok(fields.collect::<serde_json::Map<_, _>>().into())
}

fn leading_case<'b>(bug: &'b Bug, name: &str) -> &'b Case {
    let named = bug.cases.iter().filter(|case| case.signature.is(name));
    named.min_by_key(|case| case.reproducer.len()).unwrap_or(bug.worst_case())
}

impl Show {
    pub fn run(self, root: &Path, json: bool) -> Result<()> {
        let (ledger, builtin, pair) =
            (Ledger::open_existing(root), Ledger::of_builtin(), self.pair.as_deref());
        // A run's summary names the built-in faults too, in any folder.
        let fallback = |error| builtin.find(&self.name, pair).map_err(|_| error);
        let bugs = match ledger {
            Ok(ref ledger) => ledger.find_by_part(&self.name, pair).or_else(fallback)?,
            Err(error) if root.exists() => return Err(error),
            Err(error) => fallback(error)?,
        };
        let leading: Vec<_> = bugs.iter().map(|bug| leading_case(bug, &self.name)).collect();
        let histories = if self.releases { histories(&leading)? } else { Vec::new() };
        let mut out = io::stdout();
        if self.cpp {
            let program = cpp_program(bugs[0], leading[0])?.context(
                "that is no bug of libclassad, or a self-check that has no such program",
            )?;
            return Ok(write!(out, "{program}")?);
        }
        if json {
            let mut document = document(bugs.clone(), &self.name)?;
            document["releases"] = json!(histories.first());
            document["cpp"] = json!(cpp_program(bugs[0], leading[0])?);
            return print_json(&document);
        }
        for (index, bug) in bugs.iter().enumerate() {
            write!(out, "{}", if index > 0 { "\n\n" } else { "" })?;
            write_bug(&mut out, bug, leading[index])?;
            histories.get(index).map(|history| write_history(&mut out, history)).transpose()?;
            if let Some(program) = cpp_program(bug, leading[index])? {
                write!(
                    out,
                    "\nTo ask libclassad without this tool, save this as bug.cc:\n\n{program}"
                )?;
            }
        }
        Ok(())
    }
}
