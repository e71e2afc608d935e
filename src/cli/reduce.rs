use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use serde_json::json;
use walkdir::WalkDir;

use super::options::{Asking, Inputs, Sides};
use super::{Exit, complain, print_json, unless_closed};
use crate::files::is_hidden;
use crate::input::Source;
use crate::pool::check::{Reduction, reduce};
use crate::report::{Progress, write_rows};
use crate::text::{counted, pasteable, printable_lines};
use crate::triage::{Cause, Triage};

/// Print the smallest program that shows the same difference
///
/// Given several files or a folder, it prints one program for each bug, with the files that show it.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff reduce --left libclassad@23.0.3 -e '[Cpus = 4; Fits = Cpus ?: 1 > 8]'"
)]
pub struct Reduce {
    #[command(flatten)]
    sides: Sides,
    /// Reduce with the values of private attributes, such as ClaimId, which may then be printed
    #[arg(long)]
    show_private: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

/// One bug, with the smallest program that shows it.
struct Group {
    causes: Vec<Cause>,
    /// False if it needs the value of a private attribute.
    is_shown: bool,
    files: Vec<String>,
}

impl Group {
    fn smallest(&self) -> &Cause {
        let size = |cause: &&Cause| cause.program.to_bytes().len();
        self.causes.iter().min_by_key(size).expect("a group has a cause")
    }

    fn reproducer(&self) -> Option<Vec<u8>> {
        self.is_shown.then(|| self.smallest().program.to_bytes())
    }

    fn name(&self) -> String {
        format!("{} ({})", self.smallest().signature(), self.smallest().variant())
    }

    fn json(&self) -> serde_json::Value {
        json!({
            "signature": self.smallest().signature(),
            "variant": self.smallest().variant(),
            "reproducer": self.reproducer().as_deref().map(String::from_utf8_lossy),
            "files": self.files,
        })
    }
}

const PRIVATE: &str =
    "It needs the value of a private attribute; --show-private prints the program.";

/// Adds a group, which takes in those whose keys it meets.
fn join(groups: &mut Vec<Group>, mut new: Group) {
    let cause = new.causes[0].clone();
    let meets = |other: &Cause| cause.meets(&other.keys()) || other.meets(&cause.keys());
    let is_shown = new.is_shown;
    let is_alike = |old: &mut Group| old.is_shown == is_shown && old.causes.iter().any(meets);
    for old in groups.extract_if(.., is_alike) {
        new.causes.extend(old.causes);
        new.files.extend(old.files);
    }
    new.files.sort();
    groups.push(new);
}

/// The files of a folder, but for the hidden ones. Any other source stands for itself.
fn files_in(source: &Source) -> Result<Vec<Source>> {
    let Source::File(folder) = source else { return Ok(vec![source.clone()]) };
    if !folder.is_dir() {
        return Ok(vec![source.clone()]);
    }
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()));
    let mut files = entries.collect::<Result<Vec<_>, _>>()?;
    files.retain(|entry| entry.file_type().is_file());
    ensure!(!files.is_empty(), "{} has no files", source.name());
    Ok(files.into_iter().map(|entry| Source::File(entry.into_path())).collect())
}

impl Reduce {
    fn start(&self) -> Result<Triage> {
        Ok(Triage::new(self.sides.start()?, self.sides.tolerance()))
    }

    /// `None` if the engines agree. If they are not running yet, they are started after the input
    /// has been read, so that a bad one is refused at once.
    fn reduce(&self, triage: &mut Option<Triage>, source: &Source) -> Result<Option<Group>> {
        let reading = self.inputs.reading(self.asking.for_ads()?);
        let programs = source.programs(&reading)?;
        let triage = match triage {
            Some(started) => started,
            None => triage.insert(self.start()?),
        };
        // The input may be a fuzzer's artifact, so also try it with the clock used for fuzzing.
        let present = self.asking.now.is_none().then_some(reading.settings.now);
        let (cause, is_shown) = match reduce(triage, &programs, present, self.show_private)? {
            Reduction::Found(cause) => (cause, true),
            Reduction::Private(cause) => (cause, false),
            Reduction::NotCompared(why) => bail!(
                "nothing to reduce, but not all of the input could be compared: {why}; `check` names the attributes"
            ),
            Reduction::Agreement => return Ok(None),
        };
        Ok(Some(Group { causes: vec![cause], is_shown, files: vec![source.name()] }))
    }

    pub fn run(self, json: bool) -> Result<Exit> {
        let named = self.inputs.required()?;
        let sources = named.iter().map(files_in).collect::<Result<Vec<_>>>()?.concat();
        match &named[..] {
            [Source::File(path)] if path.is_dir() => self.run_on_many(&sources, json),
            [source] => self.run_on_one(source, json),
            _ => self.run_on_many(&sources, json),
        }
    }

    fn run_on_one(&self, source: &Source, json: bool) -> Result<Exit> {
        let Some(group) = self.reduce(&mut None, source)? else {
            eprintln!("The engines agree on this input, so there is nothing to reduce.");
            if json {
                print_json(&json!({"signature": null, "variant": null, "reproducer": null}))?;
            }
            return Ok(Exit::Agreement);
        };
        eprintln!("{}", group.name());
        if !group.is_shown {
            eprintln!("{PRIVATE}");
        }
        unless_closed(match group.reproducer() {
            _ if json => print_json(&group.json()),
            Some(program) => print_program(&program),
            None => Ok(()),
        })?;
        Ok(Exit::Difference)
    }

    /// A file that cannot be reduced is named, and the others are still done.
    fn run_on_many(&self, sources: &[Source], json: bool) -> Result<Exit> {
        let triage = &mut Some(self.start()?);
        let (mut groups, mut agreeing, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let progress = Progress::default();
        for (done, source) in sources.iter().enumerate() {
            progress.counted("reducing", done, Some(sources.len()), "file");
            match self.reduce(triage, source) {
                Ok(Some(group)) => join(&mut groups, group),
                Ok(None) => agreeing.push(source.name()),
                Err(error) => errors.push((source.name(), format!("{error:#}"))),
            }
        }
        drop(progress);
        groups.sort_by_key(|group| (group.smallest().symptom.class, group.files.clone()));
        for (file, error) in &errors {
            complain(&format!("{file}: {}", error.trim_start_matches(&format!("{file}: "))));
        }
        let write = || {
            let mut out = io::stdout();
            for group in &groups {
                let program = group.reproducer().map_or(PRIVATE.into(), |text| pasteable(&text));
                writeln!(out, "{}", group.name())?;
                write_rows(&mut out, &[("program", program), ("files", group.files.join("\n"))])?;
            }
            let (bugs, files) = (counted(groups.len(), "bug"), counted(sources.len(), "file"));
            Ok(writeln!(out, "{bugs} in {files}; the engines agree on {}", agreeing.len())?)
        };
        unless_closed(match json {
            true => print_json(&json!({
                "bugs": Vec::from_iter(groups.iter().map(Group::json)),
                "agreeing": agreeing,
                "errors": Vec::from_iter(errors.iter().map(|(file, error)| json!({"file": file, "error": error}))),
            })),
            false => write(),
        })?;
        Ok(if errors.is_empty() { Exit::of(!groups.is_empty()) } else { Exit::Failure })
    }
}

fn print_program(program: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() {
        Ok(writeln!(io::stdout(), "{}", printable_lines(program))?)
    } else {
        Ok(io::stdout().write_all(&[program, b"\n"].concat())?)
    }
}
