//! Turns a ledger's reproducers into one table test, which a maintainer can commit and run without
//! this tool. Each row parses an ad and evaluates its attributes.

mod go;
mod python;

use std::path::Path;

use anyhow::Result;

use super::export::{Attempt, Exported, test_for};
use crate::checks::Pair;
use crate::engines::Engine;
use crate::files::write_atomically;
use crate::ledger::{Bug, Case};
use crate::model::{Form, Op, Settings};
use crate::text::printable;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Table {
    /// A Go test over github.com/PelicanPlatform/classad
    Go,
    /// A pytest file over HTCondor's classad2
    Pytest,
}

/// One finding, as the languages' templates take it.
struct Row<'r> {
    name: &'r str,
    title: &'r str,
    is_long: bool,
    text: &'r [u8],
    /// `None` for text that is to be rejected.
    want: Option<&'r classad::Value>,
}

const NO_TIMES: &str = "the library has no value for a time";

impl Table {
    pub fn export(self, bugs: &[&Bug], reference: &dyn Engine, out: &Path) -> Result<Exported> {
        let ((mut exported, mut twins), mut rows) =
            (Exported::start(reference, out)?, String::new());
        for (bug, case) in
            bugs.iter().flat_map(|bug| bug.cases.iter().map(move |case| (*bug, case)))
        {
            let name = format!("{}-{}", bug.id, case.id());
            match self.row(&name, bug, case, &mut twins)? {
                Ok(row) => {
                    rows += &row;
                    exported.written.push(name);
                }
                Err(reason) => exported.leave_out(bug, case, reason),
            }
        }
        exported.ensure_some()?;
        let (template, mark) = match self {
            Table::Go => (include_str!("template.go.txt"), "\t// ROWS\n"),
            Table::Pytest => (include_str!("template.py"), "    # ROWS\n"),
        };
        let file = template.replacen("REFERENCE", &exported.reference, 1).replacen(mark, &rows, 1);
        write_atomically(out, file.as_bytes()).map(|()| exported)
    }

    fn row(self, name: &str, bug: &Bug, case: &Case, twins: &mut Pair) -> Attempt<String> {
        let Settings { op, form, .. } = case.settings;
        if op != Op::Evaluate || !matches!(form, Form::New | Form::Long) {
            return Ok(Err(format!("a row cannot ask for op={op} form={form}")));
        }
        let title = &printable(bug.title());
        Ok(test_for(bug, case, twins)?.and_then(|(program, outcome)| {
            if program.settings != Settings::default().with(op, form) {
                return Err("a row cannot set the clock, the zone or the dialect".into());
            }
            let (want, is_long) = (outcome.value(), form == Form::Long);
            let row = Row { name, title, is_long, text: &program.text, want: want.as_ref() };
            match self {
                Table::Go => go::row(&row),
                Table::Pytest => python::row(&row),
            }
            .map_err(Into::into)
        }))
    }
}

/// Between double quotes, with the escapes that Go and Python both have.
fn quoted(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'\'' => "'".into(),
        _ => byte.escape_ascii().to_string(),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// Spells each item, and puts commas between them.
fn listed<T>(
    items: &[T],
    spell: impl Fn(&T) -> Result<String, &'static str>,
) -> Result<String, &'static str> {
    Ok(items.iter().map(spell).collect::<Result<Vec<_>, _>>()?.join(", "))
}
