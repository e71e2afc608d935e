//! The definitions of one scope, and which of them counts for a name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::built_in::BuiltIn;
use super::conditions::Chance;
use super::text::{File, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// The user's text in another place than it stands: a template with its arguments, or an item of `queue`.
    Template,
    /// An item of `queue` that comes from a command, from file names, or from a file that is not there.
    Unread,
    /// A default or a template. Each release brings its own.
    Htcondor,
    /// It gets its value as a job is transformed.
    Computed,
}

#[derive(Clone)]
pub struct Definition {
    pub name: String,
    pub value: Text,
    pub is_block: bool,
    pub file: Rc<File>,
    pub line: u64,
    pub chance: Chance,
    /// Of the `if` blocks that it stands in.
    pub conditions: String,
    pub author: Author,
}

/// What tells one definition from every other, in any file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub file: String,
    pub line: u64,
    pub name: String,
}

impl Definition {
    /// Whether this key in its value stands for its own earlier value, as `A` does in `STARTD.A`.
    pub fn is_named(&self, name: &str) -> bool {
        let own = key(&self.name);
        own == name || split_subsystem(&own).is_some_and(|(_, plain)| plain == name)
    }

    pub fn origin(&self) -> Origin {
        Origin { file: self.file.name.clone(), line: self.line, name: self.name.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Files of configuration. Others that were not given may define more.
    Files,
    /// All of one machine's configuration.
    Dump,
    Submit,
}

#[derive(Clone)]
pub struct Macros {
    pub kind: Kind,
    pub built_in: Rc<BuiltIn>,
    pub definitions: Vec<Definition>,
    /// The one release that has this whole scope, as it has a transform under `if version`.
    pub only_in: Option<usize>,
    /// Those under which the whole scope stands.
    pub conditions: String,
    /// By [`key`].
    positions: HashMap<String, Vec<usize>>,
    /// For each name, the subsystems that have a definition of their own.
    subsystems: HashMap<String, BTreeSet<String>>,
}

/// Which definitions count, where the files alone do not say. By default it is those that
/// `condor_config_val` would take if there were no other files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Way {
    /// For the latest of several definitions that may count, the one that does. `None` is the default.
    pub pins: BTreeMap<usize, Option<usize>>,
    /// Of the daemon that reads the value, for which `STARTD.NAME` comes before `NAME`.
    pub subsystem: Option<String>,
    /// The item of each `$RANDOM_CHOICE`.
    pub item: usize,
}

/// Where a text stands among the definitions.
#[derive(Clone, Copy, Debug)]
pub struct Standpoint {
    /// The definition that it is the value of, in which its own name stands for the value before.
    pub own: Option<usize>,
    /// How many definitions it sees. A transform is carried out line by line.
    pub visible: usize,
}

impl Standpoint {
    pub const LAST: Standpoint = Standpoint { own: None, visible: usize::MAX };
}

/// What all spellings of a name share. In a submit file `+A` is `MY.A`.
pub fn key(name: &str) -> String {
    name.replacen('+', "MY.", 1).to_ascii_uppercase()
}

/// The subsystem of `STARTD.NAME`, and the rest.
pub fn split_subsystem(key: &str) -> Option<(&str, &str)> {
    key.rsplit_once('.').filter(|(subsystem, _)| *subsystem != "MY")
}

impl Macros {
    pub fn new(kind: Kind, built_in: Rc<BuiltIn>) -> Macros {
        let (definitions, positions, subsystems) = Default::default();
        Macros {
            kind,
            built_in,
            definitions,
            only_in: None,
            conditions: String::new(),
            positions,
            subsystems,
        }
    }

    pub fn define(&mut self, definition: Definition) {
        let name = key(&definition.name);
        if let Some((subsystem, plain)) = split_subsystem(&name) {
            self.subsystems.entry(plain.into()).or_default().insert(subsystem.into());
        }
        self.positions.entry(name).or_default().push(self.definitions.len());
        self.definitions.push(definition);
    }

    pub fn default_of(&self, name: &str) -> Option<String> {
        self.built_in.default_of(name).filter(|_| self.kind == Kind::Files)
    }

    /// Whether a definition is empty once its own name is expanded, which HTCondor does at once.
    pub fn is_blank(&self, position: usize) -> bool {
        let (definition, from) =
            (&self.definitions[position], Standpoint { own: Some(position), ..Standpoint::LAST });
        let own = key(&definition.name);
        let was_blank = |name: &str| {
            let earlier =
                self.candidates(name, from, split_subsystem(&own).map(|(subsystem, _)| subsystem));
            match earlier.into_iter().find(|at| self.definitions[*at].chance.is_taken) {
                Some(earlier) => self.is_blank(earlier),
                None => self.default_of(name).is_none_or(|default| default.is_empty()),
            }
        };
        definition.value.text.split_terminator(')').all(|piece| {
            let name = piece.strip_prefix("$(").map(|name| key(name.trim_end_matches(':')));
            name.is_some_and(|name| definition.is_named(&name) && was_blank(&name))
        }) && !definition.value.text.ends_with(|last| last != ')')
    }

    pub fn subsystems_of(&self, key: &str) -> impl Iterator<Item = &String> {
        self.subsystems.get(key).into_iter().flatten()
    }

    /// The definitions that may be the last word on their names, in order.
    pub fn last_words(&self) -> BTreeSet<usize> {
        let of_name = |name: &String| self.candidates(name, Standpoint::LAST, None);
        self.positions.keys().flat_map(of_name).collect()
    }

    /// The definitions that may count for a name: the latest first, and up to one that surely does.
    pub fn candidates(&self, name: &str, from: Standpoint, subsystem: Option<&str>) -> Vec<usize> {
        let own = from.own.map(|own| key(&self.definitions[own].name)).unwrap_or_default();
        // HTCondor expands a name in its own definition at once, as it then stands.
        let visible =
            from.own.filter(|own| self.definitions[*own].is_named(name)).unwrap_or(from.visible);
        let qualified = subsystem.filter(|_| own != name).map(|own| format!("{own}.{name}"));
        let lists = qualified.iter().map(String::as_str).chain([name]);
        let mut found = Vec::new();
        for &position in
            lists.filter_map(|name| self.positions.get(name)).flat_map(|all| all.iter().rev())
        {
            found.extend((position < visible).then_some(position));
            if position < visible && self.definitions[position].chance.is_sure() {
                break;
            }
        }
        found
    }
}
