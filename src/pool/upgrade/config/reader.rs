//! Carries out the entries of a file: its conditions, its includes and its templates.

use std::path::PathBuf;
use std::rc::Rc;

use super::conditions::{Blocks, Chance, chance_of};
use super::files::Files;
use super::lines::{Entry, entries};
use super::macros::{Author, Definition, Kind, Macros};
use super::text::{File, Text};
use super::{queue, templates};
use crate::pool::upgrade::NotChecked;

/// Includes and templates inside one another. HTCondor gives up sooner.
const DEEPEST: usize = 24;

/// A line that is no definition, such as a statement of a transform.
pub struct Other {
    pub file: Rc<File>,
    pub text: Text,
    /// How many definitions come before it.
    pub visible: usize,
}

/// One scope, as far as it has been read.
pub struct Reader {
    pub macros: Macros,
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
        Reader { macros, others, not_checked, blocks, open, has_queued }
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
            Entry::If(condition) => self.blocks.open(chance_of(&condition, &self.macros)),
            Entry::ElseIf(condition)
                if self.blocks.next_branch(chance_of(&condition, &self.macros)) => {}
            Entry::EndIf if self.blocks.close() => {}
            Entry::ElseIf(_) | Entry::EndIf => {
                return Err("An `else` or `endif` without an `if`.".into());
            }
            Entry::Unended => return Err("A block that never ends, and so hides the rest.".into()),
            _ if !chance.is_possible => {}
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
                    name,
                    value,
                    is_block,
                    file,
                    line,
                    chance,
                    author,
                });
            }
            Entry::Queue(statement) => self.queue(file, offset, &statement),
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
                    let template = self.macros.built_in.template(&category, name);
                    let template = template.filter(|_| self.open.len() < DEEPEST);
                    let template =
                        template.ok_or(format!("Neither release has the template `{name}`."))?;
                    let is_plain = arguments.is_empty() || author == Author::Htcondor;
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
                    visible: self.macros.definitions.len(),
                });
            }
        }
        Ok(())
    }

    fn define(&mut self, file: &Rc<File>, name: &str, value: Text, chance: Chance, author: Author) {
        let (name, file, line) = (name.into(), file.clone(), file.position(value.offset(0)).0);
        self.macros.define(Definition { name, value, is_block: false, file, line, chance, author });
    }

    fn queue(&mut self, file: &Rc<File>, offset: usize, statement: &str) {
        for (name, values) in queue::variables(&self.macros.expand_as_htcondor(statement)) {
            for (position, value) in values.into_iter().enumerate() {
                let value = Text::made_at(offset, value);
                self.define(file, name, value, Chance::open(position == 0), Author::Template);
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
