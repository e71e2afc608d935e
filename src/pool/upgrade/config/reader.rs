//! Carries out the entries of a file: its conditions, its includes and its templates.

use std::path::PathBuf;
use std::rc::Rc;

use super::conditions::{Blocks, Chance};
use super::expansion::MOST_WAYS;
use super::files::Files;
use super::lines::{Entry, entries};
use super::macros::{Author, Definition, Kind, Macros, Standpoint, key};
use super::queue::Queue;
use super::templates;
use super::text::{File, Text};
use crate::pool::upgrade::NotChecked;

/// Includes and templates inside one another. HTCondor gives up sooner.
const DEEPEST: usize = 24;

/// The name under which a condition is kept.
pub const CONDITION: &str = "if";
/// How the name of a knob starts that holds lines of a submit file.
pub const SUBMIT_TEMPLATE: &str = "SUBMIT_TEMPLATE_";

/// A line that is no definition, such as a statement of a transform.
pub struct Other {
    pub file: Rc<File>,
    pub text: Text,
    /// How many definitions come before it.
    pub visible: usize,
    pub conditions: String,
}

/// One scope, as far as it has been read.
pub struct Reader {
    pub macros: Macros,
    /// For a submit file.
    pub configuration: Option<Rc<Macros>>,
    pub others: Vec<Other>,
    pub not_checked: Vec<NotChecked>,
    blocks: Blocks,
    /// The files that are being read, so that one which includes itself ends.
    open: Vec<PathBuf>,
    has_queued: bool,
}

impl Reader {
    pub fn new(macros: Macros) -> Reader {
        let (others, not_checked, blocks, open, has_queued) = Default::default();
        Reader { macros, configuration: None, others, not_checked, blocks, open, has_queued }
    }

    /// `text` is a part of `file`, or a template that is used there.
    pub fn read(&mut self, files: &mut Files, file: &Rc<File>, text: &Text, author: Author) {
        let depth = self.blocks.depth();
        self.open.push(file.path.clone());
        for (offset, entry) in entries(text, self.macros.kind == Kind::Dump) {
            if let Err(why) = self.take(files, file, offset, entry, author) {
                self.not_checked.push(NotChecked::at(&file.name, file.position(offset).0, why));
            }
        }
        self.open.pop();
        while self.blocks.depth() > depth && self.blocks.close() {
            let line = file.position(text.offset(text.text.trim_end().len())).0;
            self.not_checked.push(NotChecked::at(&file.name, line, "An `if` has no `endif`."));
        }
    }

    fn take(
        &mut self,
        files: &mut Files,
        file: &Rc<File>,
        offset: usize,
        entry: Entry,
        author: Author,
    ) -> Result<(), String> {
        let chance = self.blocks.chance();
        match entry {
            Entry::If(condition) => {
                self.blocks.open();
                self.branch(file, offset, &condition, author);
            }
            Entry::ElseIf(condition) if self.blocks.depth() > 0 => {
                self.branch(file, offset, &condition, author)
            }
            Entry::EndIf if self.blocks.close() => {}
            Entry::ElseIf(_) | Entry::EndIf => {
                return Err("An `else` or `endif` without an `if`.".into());
            }
            Entry::Unended => return Err("A block that never ends, and so hides the rest.".into()),
            _ if !chance.is_possible() => {}
            Entry::Harmless => {}
            Entry::Definition { name, value, is_block } => {
                let name = self.macros.expand_as_htcondor(&name);
                let is_default = self.macros.kind == Kind::Dump
                    && self.macros.built_in.is_default(&name, &value.text);
                let author = if is_default { Author::Htcondor } else { author };
                // The jobs that were queued before it have the earlier value.
                let chance = if self.has_queued { chance & Chance::open(true) } else { chance };
                let (file, line) = (file.clone(), file.position(offset).0);
                self.macros.define(Definition {
                    conditions: self.blocks.conditions(),
                    name,
                    value,
                    is_block,
                    file,
                    line,
                    chance,
                    author,
                });
            }
            Entry::Queue(statement) => self.queue(files, file, offset, &statement),
            Entry::Include(written) => {
                let path =
                    file.path.with_file_name("").join(self.macros.expand_as_htcondor(&written));
                let other = files.open(&path).ok().filter(|other| !self.open.contains(&other.path));
                let other = other.filter(|_| self.open.len() < DEEPEST);
                let other =
                    other.ok_or(format!("It includes `{written}`, which could not be read."))?;
                self.read(files, &other, &other.whole(), Author::User);
            }
            Entry::Command => {
                return Err("Configuration from a command, which is never run.".into());
            }
            Entry::Template { category, names } => {
                for (name, arguments) in templates::uses(&names) {
                    let template = self.template(&category, name);
                    let template = template.filter(|_| self.open.len() < DEEPEST);
                    let template = template.ok_or(format!(
                        "Neither a release nor a file that was given has the template `{name}`."
                    ))?;
                    let is_plain = arguments.is_empty() && self.macros.kind != Kind::Submit
                        || author == Author::Htcondor;
                    let text = Text::made_at(offset, templates::filled_in(&template, arguments));
                    self.read(
                        files,
                        file,
                        &text,
                        if is_plain { Author::Htcondor } else { Author::Template },
                    );
                }
            }
            Entry::Other(text) => {
                self.define_what_is_computed(file, &text);
                self.others.push(Other {
                    file: file.clone(),
                    text,
                    conditions: self.blocks.conditions(),
                    visible: self.macros.definitions.len(),
                });
            }
        }
        Ok(())
    }

    /// Those of a submit file are defined by the configuration.
    fn template(&self, category: &str, name: &str) -> Option<String> {
        let own = self
            .configuration
            .as_ref()
            .filter(|_| category.eq_ignore_ascii_case("template"))
            .and_then(|all| {
                let latest = *all
                    .candidates(&key(&format!("{SUBMIT_TEMPLATE}{name}")), Standpoint::LAST, None)
                    .first()?;
                Some(all.definitions[latest].value.text.clone())
            });
        own.or_else(|| self.macros.built_in.template(category, name))
    }

    fn define(&mut self, file: &Rc<File>, name: &str, value: Text, chance: Chance, author: Author) {
        let (name, file, line) = (name.into(), file.clone(), file.position(value.offset(0)).0);
        self.macros.define(Definition {
            conditions: self.blocks.conditions(),
            name,
            value,
            is_block: false,
            file,
            line,
            chance,
            author,
        });
    }

    /// An earlier one of this name may count too.
    fn define_beside(
        &mut self,
        file: &Rc<File>,
        offset: usize,
        name: &str,
        value: &str,
        author: Author,
    ) {
        let chance = self.blocks.chance() & Chance::open(true);
        self.define(file, name, Text::made_at(offset, value), chance, author);
    }

    /// A condition is kept as a value, since it may have a function such as `$INT` in it.
    fn branch(&mut self, file: &Rc<File>, offset: usize, condition: &str, author: Author) {
        if condition.contains('$') {
            let author = if author == Author::User { Author::Template } else { author };
            self.define(
                file,
                CONDITION,
                Text::made_at(offset, condition),
                Chance::open(true),
                author,
            );
        }
        self.blocks.next_branch(condition, &self.macros);
    }

    fn queue(&mut self, files: &mut Files, file: &Rc<File>, offset: usize, written: &str) {
        let (count, statement) =
            (Queue::of(written).count, self.macros.expand_as_htcondor(written));
        if !count.is_empty() {
            self.define_beside(file, offset, "queue", count, Author::Template);
        }
        let queue = Queue::of(&statement);
        let list = queue
            .file()
            .map(|name| file.path.with_file_name("").join(name))
            .filter(|path| path.is_file());
        let list = list
            .and_then(|path| files.open(&path).ok())
            .filter(|list| list.text.lines().count() < MOST_WAYS);
        for (name, values) in queue.variables(list.as_ref().map(|list| &*list.text)) {
            if values.is_empty() {
                self.define_beside(file, offset, name, "", Author::Unread);
            }
            // The latest definition is the one that is tried first.
            for value in values.into_iter().rev() {
                self.define_beside(file, offset, name, value, Author::Template);
            }
        }
        self.has_queued = true;
    }

    fn define_what_is_computed(&mut self, file: &Rc<File>, line: &Text) {
        let mut words = line.text.split([' ', '\t', '=']).filter(|word| !word.is_empty());
        if let (true, Some(name)) =
            (words.next().is_some_and(|own| own.eq_ignore_ascii_case("EVALMACRO")), words.next())
        {
            self.define(file, name, line.slice(0..0), self.blocks.chance(), Author::Computed);
        }
    }
}
