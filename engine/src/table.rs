//! The attributes of one ad, and finding one by its name.

use std::num::NonZero;

use crate::extent::Extent;
use crate::name::{self, Key};
use crate::tree::{Name, Node, NodeId, Span, Tree};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribute {
    pub name: Name,
    pub value: NodeId,
}

/// The attributes of one ad, in the order written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub attributes: Vec<Attribute>,
    /// An open-addressed hash index. A slot's low bits hold the attribute's position plus one. Its
    /// high bits hold those of the hash, so that a miss reads no attribute. Empty for a small ad,
    /// where a scan is quicker.
    slots: Vec<u32>,
    /// For each reference node of the tree, what its name finds in this ad. A large ad's own
    /// expressions can then skip the index, whose cache misses are most of the cost of a match.
    resolved: Vec<Option<NonZero<u32>>>,
    /// A large ad's long expressions, in the order of their nodes.
    extents: Vec<Extent>,
    /// The first name that was given a second value.
    pub repeated: Option<Span>,
    /// The ad is the result of `splitTime`, whose copies have its own order in every release.
    pub keeps_its_order: bool,
}

impl Table {
    const LONGEST_SCAN: usize = 12;

    /// The bits of a slot that a position may take.
    #[inline]
    fn position_bits(&self) -> u32 {
        self.slots.len() as u32 - 1
    }

    pub fn with_capacity(count: usize) -> Table {
        let mut table = Table { attributes: Vec::with_capacity(count), ..Table::default() };
        table.reindex(count);
        table
    }

    #[inline(always)]
    fn position(&self, text: &[u8], key: Key<'_>) -> Result<usize, usize> {
        let named = |attribute: &Attribute| {
            attribute.name.hash == key.hash
                && name::same(&text[attribute.name.span.range()], key.bytes)
        };
        if self.slots.is_empty() {
            return self.attributes.iter().position(named).ok_or(0);
        }
        let mask = self.position_bits();
        let mut slot = key.hash & mask;
        loop {
            let held = self.slots[slot as usize];
            let Some(position) = ((held & mask) as usize).checked_sub(1) else {
                return Err(slot as usize);
            };
            if (held ^ key.hash) & !mask == 0 && named(&self.attributes[position]) {
                return Ok(position);
            }
            slot = (slot + 1) & mask;
        }
    }

    #[inline]
    pub fn get(&self, text: &[u8], key: Key<'_>) -> Option<NodeId> {
        Some(self.attributes[self.position(text, key).ok()?].value)
    }

    /// Call once the tree that holds this table is complete.
    pub fn resolve(&mut self, tree: &Tree) {
        if !self.slots.is_empty() {
            let find = |node: &Node| match node {
                Node::Reference(_, name, _) => {
                    NonZero::new(self.get(&tree.text, tree.key(*name))? + 1)
                }
                _ => None,
            };
            self.resolved = tree.nodes.iter().map(find).collect();
            self.extents =
                Extent::all(tree, self.attributes.iter().map(|attribute| attribute.value));
        }
    }

    /// Fetches an attribute's expression into the cache, if it is a long one. Says whether it was.
    #[inline(always)]
    pub fn fetch(&self, tree: &Tree, value: NodeId) -> bool {
        let found = self.extents.binary_search_by_key(&value, Extent::root);
        found.map(|at| self.extents[at].fetch(tree, &self.resolved)).is_ok()
    }

    /// What a reference of the same tree finds, if that is known.
    #[inline(always)]
    pub fn resolved(&self, reference: NodeId) -> Option<Option<NodeId>> {
        self.resolved.get(reference as usize).map(|found| found.map(|id| id.get() - 1))
    }

    /// A repeated name keeps its first spelling and takes the new value.
    #[inline(always)]
    pub fn insert(&mut self, text: &[u8], name: Name, value: NodeId) {
        self.resolved.clear();
        match self.position(text, Key { bytes: &text[name.span.range()], hash: name.hash }) {
            Ok(position) => {
                self.attributes[position].value = value;
                self.repeated.get_or_insert(name.span);
            }
            Err(slot) => {
                self.attributes.push(Attribute { name, value });
                let count = self.attributes.len();
                if count * 2 <= self.slots.len() {
                    self.slots[slot] = name.hash & !self.position_bits() | count as u32;
                } else if count > Self::LONGEST_SCAN {
                    self.reindex(count);
                }
            }
        }
    }

    pub fn remove(&mut self, text: &[u8], key: Key<'_>) -> Option<NodeId> {
        let removed = self.attributes.remove(self.position(text, key).ok()?);
        self.resolved.clear();
        self.reindex(self.attributes.len());
        Some(removed.value)
    }

    fn reindex(&mut self, room: usize) {
        if room <= Self::LONGEST_SCAN {
            return self.slots.clear();
        }
        self.slots = vec![0; (room * 2 + 1).next_power_of_two()];
        let mask = self.slots.len() - 1;
        for (position, attribute) in self.attributes.iter().enumerate() {
            let mut slot = attribute.name.hash as usize & mask;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = attribute.name.hash & !(mask as u32) | (position as u32 + 1);
        }
    }
}
