//! The changes that daemons make to whole ads: updates, chains and dirty flags.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ad::Ad;
use crate::error::{EMPTY_NAME, Fault, ParseError};
use crate::expr::{Expr, before_nul};
use crate::name::Key;
use crate::parse;
use crate::release::Behaviour;
use crate::same::{Likeness, same};
use crate::settings::Settings;
use crate::tree::{NodeId, Tree};

#[derive(Clone, Default)]
pub(crate) struct Dirty {
    is_tracked: bool,
    /// The first spelling of each name, under its lower case.
    names: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Ad {
    /// Sets an attribute from text with the long form's strings. Unlike a line of the long form,
    /// text such as `3000 = None` is an error, and so is an empty name.
    pub fn assign(
        &mut self,
        name: impl AsRef<[u8]>,
        text: impl AsRef<[u8]>,
        settings: &Settings,
    ) -> Result<(), ParseError> {
        let text = text.as_ref();
        if before_nul(name.as_ref()).is_empty() {
            return Err(ParseError::new(b"", Fault::new(0, EMPTY_NAME)));
        }
        let (tree, root) =
            parse::assigned(text, settings).map_err(|fault| ParseError::new(text, fault))?;
        self.insert(name, &Expr { tree, root });
        Ok(())
    }

    /// Inserts each of the other ad's own attributes.
    pub fn update(&mut self, other: &Ad) {
        match other.tree.release.has(Behaviour::HashedAttributes) {
            true => self.extend(other.copy().iter()),
            false => self.extend(other.iter()),
        }
    }

    /// Makes this ad inherit what it lacks from `parent`, as a job's ad does from its cluster's. An
    /// inherited expression is evaluated in this ad, but is not listed, counted or printed with it.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// use classad::{Ad, Settings, Value};
    ///
    /// let cluster: Ad = "[Cpus = 1; Memory = 1024 * Cpus]".parse()?;
    /// let mut job: Ad = "[Cpus = 4]".parse()?;
    /// job.chain_to(Some(Arc::new(cluster)));
    /// assert_eq!(job.evaluate("Memory", &Settings::new())?, Value::Integer(4096));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn chain_to(&mut self, parent: Option<Arc<Ad>>) {
        self.chained = parent;
    }

    /// This ad, and then each that it inherits from.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Ad> {
        std::iter::successors(Some(self), |ad| ad.chained.as_deref())
    }

    /// The expression that the ad has or inherits.
    pub(crate) fn find(&self, key: Key<'_>) -> Option<(&Tree, NodeId)> {
        self.chain().find_map(|ad| Some((&ad.tree, ad.table.get(&ad.tree.text, key)?)))
    }

    /// Drops an attribute if the ad would inherit the same expression. Says whether it did.
    pub fn prune(&mut self, name: impl AsRef<[u8]>) -> bool {
        let key = Key::new(name.as_ref());
        let own = self.table.get(&self.tree.text, key);
        let both = own.zip(self.chained.as_ref().and_then(|parent| parent.find(key)));
        both.is_some_and(|(own, inherited)| {
            same((&self.tree, own), inherited, Likeness::AsLibrary, 0)
        }) && self.table.remove(&self.tree.text, key).is_some()
    }

    /// As libclassad's `SameAs`, which counts the other ad's own attributes but also finds those
    /// that it inherits.
    #[doc(hidden)]
    pub fn is_same_as(&self, other: &Ad) -> bool {
        self.len() == other.len()
            && self.table.attributes.iter().all(|own| {
                other.find(self.tree.key(own.name)).is_some_and(|theirs| {
                    same((&self.tree, own.value), theirs, Likeness::AsLibrary, 0)
                })
            })
    }

    /// While this is on, setting an attribute marks it dirty. Returns the earlier setting.
    pub fn track_dirty(&mut self, on: bool) -> bool {
        std::mem::replace(&mut self.dirty.is_tracked, on)
    }

    /// The names that are marked dirty, sorted without regard to case.
    pub fn dirty_names(&self) -> impl Iterator<Item = &[u8]> {
        self.dirty.names.values().map(Vec::as_slice)
    }

    /// Does nothing unless [`Ad::track_dirty`] is on.
    pub fn mark_dirty(&mut self, name: impl AsRef<[u8]>) {
        if self.dirty.is_tracked {
            let name = name.as_ref();
            self.dirty.names.entry(name.to_ascii_lowercase()).or_insert_with(|| name.into());
        }
    }

    /// Does nothing unless [`Ad::track_dirty`] is on.
    pub fn mark_clean(&mut self, name: impl AsRef<[u8]>) {
        if self.dirty.is_tracked {
            self.dirty.names.remove(&name.as_ref().to_ascii_lowercase());
        }
    }
}
