//! Turns a ledger's reproducers into regression tests: a corpus with a reference engine's answers.

use std::collections::HashSet;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::add::name_for;
use super::entry::{ABOUT, About, EXPECTED, Entry, INPUT, PARTNER, Status};
use super::expected::Expected;
use super::load::Corpus;
use super::run::Trial;
use super::tree::{Origin, Tree};
use crate::checks::Pair;
use crate::engines::{DEADLINE, Engine};
use crate::files::TEMPORARY;
use crate::ledger::{Bug, Case};
use crate::model::canon::Value;
use crate::model::{FUZZING_NOW, Op, Outcome, Program};
use crate::text::{counted, printable, printable_lines, short_hash};

#[derive(Debug, Default, Serialize)]
pub struct Exported {
    pub corpus: String,
    pub reference: String,
    /// The names of the new entries.
    pub written: Vec<String>,
    /// Entries that the folder already had. They stay as they are, since someone may have edited them.
    pub kept: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// What `conformance run` would refuse the folder for, such as a stray file.
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub bug: String,
    pub signature: String,
    pub reproducer: String,
    pub reason: String,
}

type Files = Vec<(&'static str, Vec<u8>)>;
/// The outer error ends the export. The inner one is why a finding is left out.
pub(super) type Attempt<T> = Result<Result<T, String>>;

/// Writes an entry for each finding of these bugs that the reference has a sound answer for.
pub fn export(bugs: &[&Bug], reference: &mut dyn Engine, out: &Path) -> Result<Exported> {
    let (mut exported, mut twins) = Exported::start(reference, out)?;
    let (present, mut done) = (folders_of(out)?, HashSet::new());
    for (bug, case) in bugs.iter().flat_map(|bug| bug.cases.iter().map(move |case| (*bug, case))) {
        // A signature may change when triage improves, so an entry is known by this ending.
        let ending = format!("-{}", short_hash(&case.reproducer));
        if done.contains(&ending) {
            continue;
        }
        if let Some(name) = present.iter().find(|name| name.ends_with(&ending)) {
            exported.kept.push(name.clone());
            done.insert(ending);
            continue;
        }
        match entry_for(bug, case, &mut twins)? {
            Ok(files) => {
                let name = name_for(&case.signature.to_string()) + &ending;
                write_entry(out, &name, &files)
                    .with_context(|| format!("cannot write to {}", exported.corpus))?;
                exported.written.push(name);
                done.insert(ending);
            }
            Err(reason) => exported.leave_out(bug, case, reason),
        }
    }
    exported.ensure_some()?;
    exported.warning =
        Corpus::load(Origin::Folder(out.into())).err().map(|error| format!("{error:#}"));
    Ok(exported)
}

impl Exported {
    /// With two instances of the reference, since an answer that holds an address changes only from
    /// one process to another.
    pub(super) fn start(reference: &dyn Engine, out: &Path) -> Result<(Exported, Pair)> {
        let exported = Exported {
            corpus: printable(out.as_os_str().as_encoded_bytes()),
            reference: reference.identity().label(),
            ..Exported::default()
        };
        Ok((exported, Pair::new([reference.fresh()?, reference.fresh()?])))
    }

    pub(super) fn leave_out(&mut self, bug: &Bug, case: &Case, reason: String) {
        let (bug, signature) = (bug.id.clone(), case.signature.to_string());
        let reproducer = String::from_utf8_lossy(&case.reproducer).into();
        self.left_out.push(LeftOut { bug, signature, reproducer, reason });
    }

    pub(super) fn ensure_some(&self) -> Result<()> {
        let reasons: String = self.left_out.iter().map(|left| format!("\n  {left}")).collect();
        ensure!(
            !self.written.is_empty() || !self.kept.is_empty(),
            "there is nothing to export{}",
            if reasons.is_empty() { ": no bugs" } else { &reasons }
        );
        Ok(())
    }
}

fn folders_of(out: &Path) -> Result<Vec<String>> {
    if !out.exists() {
        return Ok(Vec::new());
    }
    let names = fs::read_dir(out).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    });
    names.with_context(|| format!("cannot read the folder {}", out.display()))
}

/// The folder arrives by a rename, so that a later export never keeps half an entry.
fn write_entry(out: &Path, name: &str, files: &Files) -> std::io::Result<()> {
    fs::create_dir_all(out)?;
    let staging = tempfile::Builder::new().prefix(TEMPORARY).tempdir_in(out)?;
    let folder = staging.path().join(name);
    fs::create_dir(&folder)?;
    files.iter().try_for_each(|(file, content)| fs::write(folder.join(file), content))?;
    fs::rename(folder, out.join(name))
}

/// The program that tests for a finding, and the answer that it should get.
pub(super) fn test_for(bug: &Bug, case: &Case, twins: &mut Pair) -> Attempt<(Program, Outcome)> {
    let [label, _] = twins.labels();
    let at_fault = bug.side().or(case.current_cause().and_then(|cause| cause.side));
    if at_fault.is_some_and(|side| bug.pair[side] == label) {
        return Ok(Err("the reference is the side at fault".into()));
    }
    let (program, outcome) = match question(&case.program()?, twins)? {
        Ok(asked) => asked,
        Err(reason) => return Ok(Err(reason)),
    };
    // Another release of the engine at fault may well have the same bug.
    let is_repeated = |side: usize| case.answers[side] == outcome.describe();
    if case.settings.op.printed_form().is_none()
        && at_fault.is_some_and(|side| is_repeated(side) && !is_repeated(1 - side))
    {
        return Ok(Err("the reference answers as the side at fault does".into()));
    }
    Ok(Ok((program, outcome)))
}

fn entry_for(bug: &Bug, case: &Case, twins: &mut Pair) -> Attempt<Files> {
    let [label, _] = twins.labels();
    let (program, outcome) = match test_for(bug, case, twins)? {
        Ok(test) => test,
        Err(reason) => return Ok(Err(reason)),
    };
    let expected = match outcome.value() {
        Some(Value::Ad(attributes)) if attributes.is_empty() => {
            return Ok(Err("an entry cannot expect an ad with no attributes".into()));
        }
        Some(values) => Expected::Values(values),
        None => Expected::Rejection,
    };
    let about = About {
        description: format!("Bug {}: {}", bug.id, bug.title()),
        source: format!("The answer of {label}"),
        // A provisional entry fails no run.
        status: Status::Normative,
        since: None,
        until: None,
    };
    let (input, partner) = program.ads();
    let input = Program::new(&program.settings.with(Op::Evaluate, program.settings.form), input);
    let mut files = vec![
        (ABOUT, format!("{:#}\n", json!(about)).into_bytes()),
        (INPUT, input.to_bytes()),
        (EXPECTED, format!("{:#}\n", expected.to_json()).into_bytes()),
    ];
    files.extend((program.settings.op == Op::Match).then(|| (PARTNER, partner.to_vec())));
    Ok(passes(&files, twins.engines[0].as_mut()).map(|()| files))
}

/// The program that an entry asks for a reproducer, and the reference's answer to it.
fn question(reproducer: &Program, twins: &mut Pair) -> Attempt<(Program, Outcome)> {
    let (op, mut program) = (reproducer.settings.op, reproducer.clone());
    if program.settings.cache {
        return Ok(Err("an entry cannot ask for the cache".into()));
    } else if op.printed_form().is_some() {
        program.settings.op = Op::Evaluate;
    } else if !matches!(op, Op::Evaluate | Op::Match) {
        return Ok(Err(format!("an entry cannot ask for op={op}")));
    }
    // An engine without a clock is spared only the entries that set it.
    if program.settings.now == FUZZING_NOW && Pair::reads_the_clock(&program) {
        program.settings.now += 1;
    }
    let outcome = match sound_answer(&program, twins)? {
        Ok(outcome) => outcome,
        Err(reason) => return Ok(Err(reason)),
    };
    // An entry is printed in its own form, so the input must be in the form that was misprinted.
    let Some(form) = op.printed_form().filter(|form| *form != program.settings.form) else {
        return Ok(Ok((program, outcome)));
    };
    let printing = Program::new(&program.settings.with(op, program.settings.form), program.text);
    if let Some(Value::String(text)) = twins.engines[0].ask_one(&printing)?.value() {
        let printed = Program::new(&program.settings.with(Op::Evaluate, form), text);
        if sound_answer(&printed, twins)?.as_ref() == Ok(&outcome) {
            return Ok(Ok((printed, outcome)));
        }
    }
    Ok(Err(format!("the reference cannot write it in the {form} form and read that back")))
}

fn sound_answer(program: &Program, twins: &mut Pair) -> Attempt<Outcome> {
    if let Err(lack) = twins.require(&program.settings) {
        return Ok(Err(lack.to_string()));
    }
    if twins.volatile(program).count() > 0 {
        return Ok(Err("its value depends on chance or on the machine".into()));
    }
    Ok(match twins.observe_carefully(program, DEADLINE)?.outcomes() {
        [first, second] if first != second => Err("the reference's answer varies".into()),
        [Outcome::Rejected, _] => Ok(Outcome::Rejected),
        [value, _] if matches!(value.value(), Some(Value::Ad(_))) => Ok(value),
        [other, _] => Err(format!("the reference has no answer: {}", other.describe())),
    })
}

/// Loads an entry as `conformance run` would, and has the reference pass it in both directions.
fn passes(files: &Files, reference: &mut dyn Engine) -> Result<(), String> {
    let path = |file| format!("entry/{file}").into_bytes();
    let files = files.iter().map(|(file, content)| (path(file), content.clone())).collect();
    let mut faults = Vec::new();
    let entry = Entry::read("entry", &Tree { files, ..Tree::default() }, &mut faults);
    let Some(entry) = entry.filter(|_| faults.is_empty()) else {
        return Err(format!("an entry cannot express it: {}", faults.join("; ")));
    };
    let Trial { mismatches, obstacle, .. } = Trial::of(&entry, reference);
    match obstacle.or(mismatches.first().map(ToString::to_string)) {
        Some(why) => Err(format!("the reference would not pass the entry: {why}")),
        None => Ok(()),
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LeftOut { bug, signature, reason, .. } = self;
        out.write_str(&printable(format!("{bug} {signature}: {reason}")))
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.iter().try_for_each(|name| writeln!(out, "wrote {name}"))?;
        self.left_out.iter().try_for_each(|left| writeln!(out, "left out {left}"))?;
        if let Some(warning) = &self.warning {
            writeln!(out, "warning: {}", printable_lines(warning))?;
        }
        writeln!(
            out,
            "{}: {} with the answers of {}; {} already there, {} left out",
            self.corpus,
            counted(self.written.len(), "new entry"),
            self.reference,
            self.kept.len(),
            self.left_out.len()
        )
    }
}

#[cfg(test)]
mod tests;
