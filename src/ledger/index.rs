//! The index of known bugs by their keys. Every command looks findings up here.

use std::collections::HashMap;

use super::{Bug, Ledger, Status};
use crate::checks::Stack;
use crate::engines::{Identity, LIBCLASSAD, lineage, subject};
use crate::triage::{Cause, Key, Whose};

/// The differences that are looked up together: those of one pair that got one verdict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shelf {
    pub engines: [Identity; 2],
    pub whose: Whose,
}

#[derive(Clone, Debug)]
pub struct KnownBug {
    pub bug: Bug,
    /// The status that it has, or follows as a duplicate.
    pub status: Status,
    pub causes: Vec<Cause>,
    keys: Vec<Key>,
}

/// A fixed bug is in no index: what only looks like it is another bug.
pub struct Index(pub Vec<KnownBug>);

/// For each bug, the causes of its findings that were stored without a current one.
pub type Learned = HashMap<String, Vec<Cause>>;

impl Bug {
    pub fn keys(&self) -> Vec<Key> {
        let accepted = self.signatures().into_iter().flat_map(|signature| {
            self.mark.variants.iter().map(|variant| Key::Name(signature.clone(), variant.clone()))
        });
        self.causes().flat_map(Cause::keys).chain(accepted).collect()
    }

    /// Whether it was found in these engines, or in a pair that tests the same.
    pub fn is_of(&self, engines: &[Identity; 2]) -> bool {
        self.lineage() == lineage(engines) || subject(&self.cases[0].engines) == subject(engines)
    }
}

impl KnownBug {
    pub fn takes(&self, cause: &Cause) -> bool {
        cause.meets(&self.keys)
    }

    /// Whether a failure with this stack is this bug, whatever the program.
    pub fn has_stack(&self, stack: &Stack) -> bool {
        let own = Key::Stack(stack.clone(), Default::default());
        self.keys.iter().any(|key| own.meets(key))
    }

    /// Whether the finding's keys take in this bug. A wider finding may come after a narrower one.
    pub fn is_taken_by(&self, cause: &Cause) -> bool {
        let keys = cause.keys();
        self.causes.iter().any(|own| own.meets(&keys))
    }
}

impl Ledger {
    /// A fault of libclassad is the same fault whatever it was found against. The built-in ones are
    /// on no other shelf.
    pub fn index(&self, shelf: &Shelf, learned: &Learned) -> Index {
        let is_shared = shelf.whose == Whose::Libclassads;
        let has_libclassad =
            |bug: &Bug| bug.cases[0].engines.iter().any(|engine| engine.name == LIBCLASSAD);
        let is_on_shelf = |bug: &&Bug| {
            (bug.is_of(&shelf.engines) || is_shared && has_libclassad(bug))
                && self.status(bug) != Status::Fixed
        };
        let known = |bug: &Bug| {
            let learned = learned.get(&bug.id).into_iter().flatten();
            let keys =
                bug.keys().into_iter().chain(learned.clone().flat_map(Cause::keys)).collect();
            let causes = bug.causes().chain(learned).cloned().collect();
            KnownBug { bug: bug.clone(), status: self.status(bug), causes, keys }
        };
        let bugs = self.bugs().chain(self.builtin_bugs().filter(|_| is_shared));
        Index(bugs.filter(is_on_shelf).map(known).collect())
    }
}
