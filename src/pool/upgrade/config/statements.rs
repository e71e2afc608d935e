//! Finds the values that may be expressions: those of knobs and of submit commands, and those inside
//! transforms, routes and functions.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::calls::next_call;
use super::expansion::{Expanded, Options};
use super::files::Files;
use super::lines::{Entry, entries, is_name_character};
use super::macros::{Author, Definition, Kind, Macros, Origin, Standpoint, Way, key};
use super::purpose::{Purpose, advertised, plain_name, purpose_of};
use super::reader::{CONDITION, Other, Reader, SUBMIT_TEMPLATE};
use super::text::{File, Text};
use super::transform;
use crate::pool::upgrade::examine::Source;
use crate::pool::upgrade::{NotChecked, Place};

pub struct Statement {
    pub place: Place,
    pub origin: Origin,
    pub file: Rc<File>,
    pub written: Text,
    /// One for each text that its macros may give it, and at least one.
    pub values: Vec<Expanded>,
    pub has_all_values: bool,
    pub purpose: Purpose,
    pub source: Source,
    pub author: Author,
    pub macros: Rc<Macros>,
    /// Of the `if` blocks that it stands in.
    pub conditions: String,
    from: Standpoint,
}

impl Statement {
    /// What a text would become in its place, with the definitions that gave `value`.
    pub fn expand_as(&self, value: &Expanded, text: &str, options: Options<'_>) -> Expanded {
        self.macros.expand(text, self.from, &value.way, options)
    }

    /// A value with stand-ins for these definitions.
    pub fn hiding(&self, value: &Expanded, hidden: &BTreeSet<usize>) -> Expanded {
        self.expand_as(
            value,
            &self.written.text,
            Options { hidden: Some(hidden), ..Options::default() },
        )
    }

    /// The definitions that one of its values takes in.
    pub fn used(&self) -> impl Iterator<Item = &Definition> {
        let positions = self.values.iter().flat_map(|value| &value.definitions);
        positions.map(|position| &self.macros.definitions[*position])
    }

    fn definition(&self) -> Option<&Definition> {
        self.from.own.map(|position| &self.macros.definitions[position])
    }

    /// Whether HTCondor reads its line today, as far as these files tell.
    pub fn is_taken(&self) -> bool {
        self.definition().is_none_or(|own| own.chance.is_taken)
    }

    /// The one release that may read its line, if it stands under `if version`.
    pub fn only_in(&self) -> Option<usize> {
        self.definition().and_then(|own| own.chance.only_in()).or(self.macros.only_in)
    }

    pub fn is_a_condition(&self) -> bool {
        self.definition().is_some_and(|own| own.name == CONDITION) && self.purpose == Purpose::Text
    }

    /// Whether it stands inside a knob's value, or in a transform.
    pub fn is_a_part(&self) -> bool {
        self.place.name.contains(' ') || self.from.own.is_none()
    }

    /// Whether it is a statement of a transform, such as `SET`.
    pub fn is_a_step(&self) -> bool {
        self.from.own.is_none() && self.source == Source::Configuration
    }

    /// The value that its name has in a slot, or in the jobs of its submit file.
    pub fn in_its_ad(&self) -> Expanded {
        let name = if self.is_of_a_submit_file() {
            key(&self.place.name)
        } else {
            plain_name(&self.place.name)
        };
        let way = Way { subsystem: Some("STARTD".into()), ..Way::default() };
        self.macros.expand(&format!("$({name}:)"), Standpoint::LAST, &way, Options::default())
    }

    pub fn is_of_a_dump(&self) -> bool {
        self.macros.kind == Kind::Dump
    }

    pub fn is_of_a_submit_file(&self) -> bool {
        self.macros.kind == Kind::Submit
    }
}

/// A text that is to become a statement.
struct Part<'p> {
    /// The knob that it is in, and its own name there if it is not the whole value.
    names: (&'p str, Option<&'p str>),
    file: &'p Rc<File>,
    line: u64,
    written: Text,
    purpose: Purpose,
    source: Source,
    author: Author,
}

#[derive(Default)]
pub struct Found {
    pub statements: Vec<Statement>,
    pub not_checked: Vec<NotChecked>,
}

impl Found {
    /// Of the definitions that may be a last word, and of the earlier ones that those build on.
    pub fn add_scope(&mut self, files: &mut Files, reader: Reader) {
        self.not_checked.extend(reader.not_checked);
        for Other { file, text, .. } in reader.others {
            let why = "A line that is no definition.";
            self.not_checked.push(NotChecked::at(&file.name, file.position(text.offset(0)).0, why));
        }
        let (advertised, macros) = (advertised(&reader.macros), Rc::new(reader.macros));
        let last_words = macros.last_words();
        let (mut waiting, mut done) = (last_words.clone(), HashSet::new());
        while let Some(position) = waiting.pop_last() {
            if !done.insert(position) {
                continue;
            }
            let (definition, before) = (&macros.definitions[position], self.statements.len());
            let purpose = match purpose_of(&definition.name, &macros, &advertised) {
                // A later definition only builds on it.
                own if own != Purpose::Text && !last_words.contains(&position) => Purpose::Other,
                own => own,
            };
            self.add_definition(files, &macros, position, purpose);
            let used = self.statements[before..]
                .iter()
                .flat_map(|own| &own.values)
                .flat_map(|own| &own.definitions);
            waiting.extend(used.filter(|position| **position < macros.definitions.len()));
        }
    }

    fn add_definition(
        &mut self,
        files: &mut Files,
        macros: &Rc<Macros>,
        position: usize,
        purpose: Purpose,
    ) {
        let Definition { name, value, is_block, file, line, author, conditions, .. } =
            &macros.definitions[position];
        let from = Standpoint { own: Some(position), ..Standpoint::LAST };
        let is_plain =
            matches!(purpose, Purpose::Knob | Purpose::Other) && macros.kind != Kind::Submit;
        let is_no_expression = |(_, entry): &(usize, Entry)| match entry {
            Entry::Other(line) => transform::is_statement(&line.text),
            // The line `A == 1` is read as a definition too.
            Entry::Definition { value, .. } => {
                !["=", "?=", "!="].iter().any(|rest| value.text.starts_with(rest))
            }
            _ => false,
        };
        let (name_key, only_in) =
            (name.to_ascii_uppercase(), macros.definitions[position].chance.only_in());
        let may_transform = is_plain
            && (*is_block
                || name_key.starts_with("JOB_TRANSFORM")
                || name_key.starts_with("JOB_ROUTER_ROUTE"));
        if let Some(attributes) = transform::attributes_of(value).filter(|_| is_plain) {
            self.add_attributes(macros, from, name, file, attributes, *author);
        } else if is_plain && name_key.starts_with(SUBMIT_TEMPLATE) {
            let mut reader = Reader::new(Macros::new(Kind::Submit, macros.built_in.clone()));
            (reader.macros.only_in, reader.macros.conditions) = (only_in, conditions.clone());
            reader.read(files, file, value, *author);
            self.add_scope(files, reader);
        } else if may_transform && entries(value, false).iter().any(is_no_expression) {
            let mut outer = (**macros).clone();
            (outer.only_in, outer.conditions) = (only_in, conditions.clone());
            self.add_transform(files, outer, name, file, value, *author);
        } else if !matches!(author, Author::Computed | Author::Unread) {
            let (names, written, source) = ((&**name, None), value.clone(), Source::Configuration);
            self.add(
                macros,
                from,
                Part { names, file, line: *line, written, purpose, source, author: *author },
            );
        }
    }

    /// Those of ads in brackets, which stand in a knob or are a whole file.
    pub fn add_attributes(
        &mut self,
        macros: &Rc<Macros>,
        from: Standpoint,
        knob: &str,
        file: &Rc<File>,
        attributes: Vec<(String, Text)>,
        author: Author,
    ) {
        for (own, written) in attributes {
            let (names, line) = ((knob, Some(&*own)), file.position(written.offset(0)).0);
            let (purpose, source) = (Purpose::Attribute, Source::Brackets);
            self.add(macros, from, Part { names, file, line, written, purpose, source, author });
        }
    }

    /// A transform sees the configuration's macros, and has its own.
    pub fn add_transform(
        &mut self,
        files: &mut Files,
        outer: Macros,
        knob: &str,
        file: &Rc<File>,
        text: &Text,
        author: Author,
    ) {
        let (inherited, mut reader) = (outer.definitions.len(), Reader::new(outer));
        reader.read(files, file, text, author);
        self.not_checked.extend(reader.not_checked);
        let (macros, source) = (Rc::new(reader.macros), Source::Configuration);
        for (position, local) in macros.definitions.iter().enumerate().skip(inherited) {
            let Definition { name, value, file, line, author, .. } = local;
            let (from, names) =
                (Standpoint { own: Some(position), ..Standpoint::LAST }, (knob, Some(&**name)));
            let (written, purpose) =
                (value.clone(), if name == CONDITION { Purpose::Text } else { Purpose::Other });
            self.add(
                &macros,
                from,
                Part { names, file, line: *line, written, purpose, source, author: *author },
            );
        }
        for Other { file, text, visible, conditions } in &reader.others {
            let line = file.position(text.offset(0)).0;
            let ((own, written), purpose) = match transform::expression_of(text) {
                Some(part) => (part, Purpose::Attribute),
                None if transform::has_items(&text.text)
                    || !transform::is_statement(&text.text) =>
                {
                    let why =
                        "A line that is no statement of a transform, or that repeats it for items.";
                    self.not_checked.push(NotChecked::at(&file.name, line, why));
                    continue;
                }
                None => (("a statement".into(), text.clone()), Purpose::Text),
            };
            let (names, from) = ((knob, Some(&*own)), Standpoint { own: None, visible: *visible });
            self.add(&macros, from, Part { names, file, line, written, purpose, source, author });
            if let Some(added) = self.statements.last_mut() {
                added.conditions += conditions;
            }
        }
    }

    fn add(&mut self, macros: &Rc<Macros>, from: Standpoint, part: Part<'_>) {
        let Part { names: (knob, own), file, line, written, purpose, source, author } = part;
        let name = match own {
            Some(own) if !knob.is_empty() => format!("{knob}: {own}"),
            own => own.unwrap_or(knob).into(),
        };
        for (number, (function, written)) in (1..).zip(expressions_in_functions(&written)) {
            let (own, source) = (format!("${function}() {number}"), Source::Configuration);
            let (names, purpose) = ((&*name, Some(&*own)), Purpose::Knob);
            self.add(macros, from, Part { names, file, line, written, purpose, source, author });
        }
        // A part's origin must differ from that of a knob with its name, but a macro of a transform is
        // known by its own.
        let is_macro = from.own.is_some_and(|at| Some(&*macros.definitions[at].name) == own);
        let known_as = if is_macro { own.unwrap_or_default() } else { &name };
        let origin = Origin { file: file.name.clone(), line, name: known_as.into() };
        let place = Place { file: file.name.clone(), line, name, ..Place::default() };
        let (values, has_all_values) = macros.expand_every_way(&written.text, from);
        let conditions = macros.conditions.clone()
            + from.own.map_or("", |own| &macros.definitions[own].conditions);
        let (file, macros) = (file.clone(), macros.clone());
        self.statements.push(Statement {
            place,
            origin,
            file,
            written,
            values,
            has_all_values,
            purpose,
            source,
            author,
            macros,
            conditions,
            from,
        });
    }
}

/// What stands in `$$([…])`, and in a function such as `$INT(…)` unless it is a macro's name.
fn expressions_in_functions(text: &Text) -> Vec<(&str, Text)> {
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(call) = next_call(&text.text, start) {
        let (from, to) = (call.range.end - 1 - call.inner.len(), call.range.end - 1);
        let argument = match call.function {
            "$" if call.inner.starts_with('[') && call.inner.ends_with(']') => {
                Some(from + 1..to - 1)
            }
            "INT" | "REAL" | "STRING" | "CHOICE" => {
                Some(from..from + call.inner.find(',').unwrap_or(call.inner.len()))
            }
            "EVAL" => Some(from..to),
            _ => None,
        };
        let is_name = |own: &Text| {
            own.text.chars().all(is_name_character)
                && !own.text.starts_with(|first: char| first.is_ascii_digit())
        };
        let argument =
            argument.map(|range| text.slice(range).trimmed()).filter(|own| !is_name(own));
        start = if argument.is_some() { to } else { from };
        found.extend(argument.map(|own| (call.function, own)));
    }
    found
}
