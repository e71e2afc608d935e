//! HTCondor's configuration files, the output of `condor_config_val -dump`, submit files and transforms.
//!
//! They are read as HTCondor reads them, which `./dev bench configuration` holds to its own tools. The
//! files of configuration together are one scope of macros. Each dump, submit file and transform is another.

mod built_in;
mod calls;
mod conditions;
mod expansion;
mod files;
mod lines;
mod macros;
mod purpose;
mod queue;
mod reader;
mod statements;
mod templates;
mod text;
mod transform;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use built_in::BuiltIn;
pub use expansion::{DEEPEST, Expanded, MOST_WAYS, Options, Replaced, Use};
pub use files::Files;
use files::{Content, DUMP_HEADING, content_of, in_folder};
pub use macros::{Author, Origin, key};
use macros::{Kind, Macros, Standpoint, Way};
pub use purpose::{Purpose, plain_name};
use reader::Reader;
use statements::Found;
pub use statements::Statement;
pub use text::{File, Text};

use super::NotChecked;
use crate::checks::Pair;
use crate::model::Dialect;

const WHAT_A_DUMP_LACKS: &str = "A dump lacks what is set only for one daemon, under `if $(IsStartd)` and the like, \
    and the transforms in other files. Give those files too, or the output of `condor_config_val -subsystem STARTD -dump`, \
    and so for SCHEDD and NEGOTIATOR.";

pub struct Configuration {
    given: Vec<PathBuf>,
    built_in: Rc<BuiltIn>,
    pub files: Files,
    /// Every value that may be an expression, with its macros expanded.
    pub statements: Vec<Statement>,
    pub not_checked: Vec<NotChecked>,
    /// The files that turned out to hold ads.
    pub ads: Vec<PathBuf>,
    /// Those of configuration, and no submit file's.
    machines: Vec<Macros>,
}

impl Configuration {
    /// Reads files, and folders such as `config.d`, as the left engine's release does.
    pub fn read(given: &[PathBuf], pair: &Pair) -> Result<Configuration> {
        Configuration::read_from(Files::default(), given, Rc::new(BuiltIn::new(pair)?))
    }

    /// The same, if the files held other texts.
    pub fn read_again(&self, files: Files) -> Result<Configuration> {
        Configuration::read_from(files, &self.given, self.built_in.clone())
    }

    fn read_from(
        mut files: Files,
        given: &[PathBuf],
        built_in: Rc<BuiltIn>,
    ) -> Result<Configuration> {
        let scope = |kind| Reader::new(Macros::new(kind, built_in.clone()));
        let (mut shared, mut own, mut transforms) = (scope(Kind::Files), Vec::new(), Vec::new());
        let (mut found, mut ads, mut submit_files) = (Found::default(), Vec::new(), Vec::new());
        for path in each_file(given, &built_in)? {
            let file = files.open(&path).with_context(|| path.display().to_string())?;
            match content_of(&file) {
                Content::Ads if path.is_file() => ads.push(path),
                Content::Configuration | Content::Ads => {
                    shared.read(&mut files, &file, &file.whole(), Author::User);
                }
                Content::Submit => submit_files.push(file),
                Content::Dump => own.extend(dumps_in(&file).map(|dump| {
                    let mut reader = scope(Kind::Dump);
                    reader.read(&mut files, &file, &dump, Author::User);
                    reader
                })),
                Content::Brackets(attributes) => {
                    let none = Rc::new(scope(Kind::Files).macros);
                    found.add_attributes(
                        &none,
                        Standpoint::LAST,
                        "",
                        &file,
                        attributes,
                        Author::User,
                    );
                }
                Content::Transform => transforms.push(file),
                Content::Script => {
                    let why =
                        "A script, which is never run. Give the configuration that it writes.";
                    found.not_checked.push(NotChecked::at(&file.name, 1, why));
                }
            }
        }
        found.not_checked.extend(further_files(&shared.macros, given));
        if own.iter().any(|reader| reader.macros.kind == Kind::Dump) {
            found.not_checked.push(NotChecked::anywhere(WHAT_A_DUMP_LACKS).harmless());
        }
        for file in transforms {
            found.add_transform(
                &mut files,
                shared.macros.clone(),
                "",
                &file,
                &file.whole(),
                Author::User,
            );
        }
        let configuration = Rc::new(own.first().unwrap_or(&shared).macros.clone());
        for file in submit_files {
            let mut reader = scope(Kind::Submit);
            reader.configuration = Some(configuration.clone());
            reader.read(&mut files, &file, &file.whole(), Author::User);
            own.push(reader);
        }
        let mut machines = Vec::new();
        for reader in [shared].into_iter().chain(own) {
            machines.extend((reader.macros.kind != Kind::Submit).then(|| reader.macros.clone()));
            found.add_scope(&mut files, reader);
        }
        built_in.check()?;
        let Found { statements, not_checked } = found;
        Ok(Configuration {
            given: given.into(),
            built_in,
            files,
            statements,
            not_checked,
            ads,
            machines,
        })
    }

    fn sets(macros: &Macros, subsystem: &str, knob: &str, wanted: bool) -> bool {
        let way = Way { subsystem: Some(subsystem.into()), ..Way::default() };
        let value =
            macros.expand(&format!("$({knob})"), Standpoint::LAST, &way, Options::default());
        !value.text.is_empty() && conditions::truth(&value.text) == Some(wanted)
    }

    /// What a knob of another configuration is in this one, which does not set it.
    pub fn default_for(&self, knob: &Statement) -> Expanded {
        let macros =
            self.machines.last().filter(|_| !knob.is_of_a_submit_file() && !knob.is_a_part());
        let expand = |own: &Macros| {
            own.expand(
                &format!("$({}:)", key(&knob.place.name).rsplit('.').next().unwrap_or_default()),
                Standpoint::LAST,
                &Way::default(),
                Options::default(),
            )
        };
        macros.map(expand).unwrap_or_default()
    }

    /// Whether the negotiator has the expression cache on, as it does by default.
    pub fn has_cache(&self) -> bool {
        !self
            .machines
            .iter()
            .any(|macros| Self::sets(macros, "NEGOTIATOR", "ENABLE_CLASSAD_CACHING", false))
    }

    /// That of a statement's own machine. Ads and submit files are in that of any machine which is strict.
    pub fn dialect(&self, statement: Option<&Statement>) -> Dialect {
        let is_strict =
            |macros: &Macros| Self::sets(macros, "TOOL", "STRICT_CLASSAD_EVALUATION", true);
        let is_strict = match statement.filter(|own| !own.is_of_a_submit_file()) {
            Some(own) => is_strict(&own.macros),
            None => self.machines.iter().any(is_strict),
        };
        if is_strict { Dialect::Strict } else { Dialect::Compatible }
    }

    /// What the tools of the left engine's release expand the value of a knob or an attribute to.
    #[cfg(feature = "internals")]
    pub fn as_htcondor_expands(&self, name: &str) -> Option<String> {
        let own = self
            .statements
            .iter()
            .find(|own| own.place.name.rsplit(['+', ' ']).next() == Some(name))?;
        Some(own.macros.expand_as_htcondor(&own.written.text))
    }
}

fn each_file(given: &[PathBuf], built_in: &BuiltIn) -> Result<Vec<PathBuf>> {
    let each = given.iter().map(|path| match path.is_dir() {
        true => in_folder(path, built_in).with_context(|| path.display().to_string()),
        false => Ok(vec![path.clone()]),
    });
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// One file may hold the dumps of several machines.
fn dumps_in(file: &File) -> impl Iterator<Item = Text> {
    let (whole, starts) = (file.whole(), file.text.match_indices(DUMP_HEADING).skip(1));
    let cuts: Vec<_> =
        [0].into_iter().chain(starts.map(|(at, _)| at)).chain([file.text.len()]).collect();
    Vec::from_iter(cuts.windows(2).map(|cut| whole.slice(cut[0]..cut[1]))).into_iter()
}

/// What HTCondor would read next, and was not given. Those paths are another machine's, so a file or
/// folder of the same name counts as given.
fn further_files(macros: &Macros, given: &[PathBuf]) -> Vec<NotChecked> {
    let is_given = |path: &str| {
        let name = Path::new(path).file_name();
        given
            .iter()
            .any(|own| own.file_name() == name || own.parent().and_then(Path::file_name) == name)
    };
    let mut all = Vec::new();
    for position in macros.last_words() {
        let definition = &macros.definitions[position];
        if !["LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR"].contains(&&*key(&definition.name)) {
            continue;
        }
        let from = Standpoint { own: Some(position), ..Standpoint::LAST };
        let paths =
            macros.expand(&definition.value.text, from, &Way::default(), Options::default()).text;
        let why = if paths.trim_end().ends_with('|') {
            "Configuration from a command, which is never run.".into()
        } else if paths.split([',', ' ', '\t']).any(|path| !path.is_empty() && !is_given(path)) {
            format!(
                "HTCondor also reads what `{}` names. Give that too, or the output of `condor_config_val -dump`.",
                definition.name
            )
        } else {
            continue;
        };
        all.push(NotChecked::at(&definition.file.name, definition.line, why));
    }
    all
}
