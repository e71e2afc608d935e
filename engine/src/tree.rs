//! Parsed syntax in a few flat vectors, so that an ad costs a handful of allocations.

use std::num::NonZero;

use smallvec::SmallVec;

use crate::functions::FunctionId;
use crate::limits::descend;
use crate::name::{self, Key, Word};
use crate::operator::{Binary, Unary};
use crate::time::Instant;

pub(crate) type NodeId = u32;
pub(crate) type TableId = u32;
pub(crate) type NodeIds = SmallVec<[NodeId; 8]>;

/// A range of `Tree::text` or of `Tree::children`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, len: (end - start) as u32 }
    }

    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name {
    pub span: Span,
    pub hash: u32,
}

/// Where the search for a name starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    /// `name`
    Current,
    /// `.name`
    Root,
    /// `expression.name`
    Of(NodeId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Undefined,
    Error,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    String(Span),
    /// Prints as a time and evaluates to a real.
    RelTime(f64),
    AbsTime(Instant),
    Reference(Base, Name, Word),
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    Elvis(NodeId, NodeId),
    Conditional(NodeId, NodeId, NodeId),
    Subscript(NodeId, NodeId),
    Parentheses(NodeId),
    Call {
        function: FunctionId,
        name: Span,
        arguments: Span,
    },
    List(Span),
    Ad(TableId),
    /// One of the two ads of a match, in the ad that surrounds them.
    Matched(u8),
}

impl Node {
    pub fn is_literal(&self) -> bool {
        use Node::{AbsTime, Boolean, Error, Integer, Real, RelTime, String, Undefined};
        matches!(
            self,
            Undefined
                | Error
                | Boolean(_)
                | Integer(_)
                | Real(_)
                | String(_)
                | RelTime(_)
                | AbsTime(_)
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribute {
    pub name: Name,
    pub value: NodeId,
}

/// The attributes of one ad, in the order written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub attributes: Vec<Attribute>,
    /// An open-addressed index. A slot holds a position plus one, under the top bits of the
    /// hash, so that a miss touches no attribute. Empty while a scan is quicker.
    slots: Vec<u32>,
    /// For each reference node of the tree, what its name finds here. It spares a large ad's
    /// own expressions the index, whose cache misses are most of the cost of a match.
    resolved: Vec<Option<NonZero<u32>>>,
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
        }
    }

    /// What a reference of the same tree finds, if that is known.
    #[inline(always)]
    pub fn resolved(&self, reference: NodeId) -> Option<Option<NodeId>> {
        self.resolved.get(reference as usize).map(|found| found.map(|id| id.get() - 1))
    }

    /// A repeated name keeps its first spelling and takes the new value.
    #[inline]
    pub fn insert(&mut self, text: &[u8], name: Name, value: NodeId) {
        self.resolved.clear();
        match self.position(text, Key { bytes: &text[name.span.range()], hash: name.hash }) {
            Ok(position) => self.attributes[position].value = value,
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    /// The source, followed by the strings that had escapes to decode.
    pub text: Vec<u8>,
    pub nodes: Vec<Node>,
    pub children: Vec<NodeId>,
    /// The ads nested in this tree.
    pub tables: Vec<Table>,
}

impl Tree {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn table(&self, id: TableId) -> &Table {
        &self.tables[id as usize]
    }

    #[inline]
    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.text[span.range()]
    }

    #[inline]
    pub fn key(&self, name: Name) -> Key<'_> {
        Key { bytes: self.bytes(name.span), hash: name.hash }
    }

    #[inline]
    pub fn ids(&self, span: Span) -> &[NodeId] {
        &self.children[span.range()]
    }

    #[inline]
    pub fn name_at(&self, span: Span) -> Name {
        Name { span, hash: name::hash(self.bytes(span)) }
    }

    /// Roughly its bytes.
    pub fn size(&self) -> usize {
        self.text.len() + self.nodes.len() * size_of::<Node>()
    }

    /// The attributes in the order that libclassad keeps: by length, then ignoring case.
    pub fn in_library_order(&self, table: &Table) -> Vec<(&[u8], NodeId)> {
        let named = |attribute: &Attribute| (self.bytes(attribute.name.span), attribute.value);
        let mut attributes: Vec<_> = table.attributes.iter().map(named).collect();
        attributes.sort_unstable_by(|(left, _), (right, _)| {
            left.len().cmp(&right.len()).then_with(|| name::caseless_order(left, right))
        });
        attributes
    }

    #[inline]
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        (self.nodes.len() - 1) as NodeId
    }

    pub fn add_text(&mut self, bytes: &[u8]) -> Span {
        let start = self.text.len();
        self.text.extend_from_slice(bytes);
        Span::new(start, self.text.len())
    }

    pub fn add_ids(&mut self, ids: &[NodeId]) -> Span {
        let start = self.children.len();
        self.children.extend_from_slice(ids);
        Span::new(start, self.children.len())
    }

    pub fn add_table(&mut self, table: Table) -> Node {
        self.tables.push(table);
        Node::Ad((self.tables.len() - 1) as TableId)
    }

    pub fn add_attribute(&mut self, table: &mut Table, name: &[u8], value: NodeId) {
        let span = self.add_text(name);
        table.insert(&self.text, self.name_at(span), value);
    }

    /// Copies an expression from another tree.
    pub fn import(&mut self, from: &Tree, id: NodeId) -> NodeId {
        self.import_at(from, id, 0)
    }

    pub fn import_table(&mut self, from: &Tree, table: &Table, depth: u32) -> Table {
        let mut copy = Table::with_capacity(table.attributes.len());
        for attribute in &table.attributes {
            let value = self.import_at(from, attribute.value, depth);
            self.add_attribute(&mut copy, from.bytes(attribute.name.span), value);
        }
        copy
    }

    fn import_at(&mut self, from: &Tree, id: NodeId, depth: u32) -> NodeId {
        let copy = |tree: &mut Tree, id| descend(depth, || tree.import_at(from, id, depth + 1));
        let copy_all = |tree: &mut Tree, ids| {
            let ids: NodeIds = from.ids(ids).iter().map(|&id| copy(tree, id)).collect();
            tree.add_ids(&ids)
        };
        let node = match *from.node(id) {
            Node::String(span) => Node::String(self.add_text(from.bytes(span))),
            Node::Reference(base, name, word) => {
                let base = if let Base::Of(id) = base { Base::Of(copy(self, id)) } else { base };
                let span = self.add_text(from.bytes(name.span));
                Node::Reference(base, Name { span, ..name }, word)
            }
            Node::Unary(operator, a) => Node::Unary(operator, copy(self, a)),
            Node::Binary(operator, a, b) => Node::Binary(operator, copy(self, a), copy(self, b)),
            Node::Elvis(a, b) => Node::Elvis(copy(self, a), copy(self, b)),
            Node::Conditional(a, b, c) => {
                Node::Conditional(copy(self, a), copy(self, b), copy(self, c))
            }
            Node::Subscript(a, b) => Node::Subscript(copy(self, a), copy(self, b)),
            Node::Parentheses(a) => Node::Parentheses(copy(self, a)),
            Node::Call { function, name, arguments } => Node::Call {
                function,
                name: self.add_text(from.bytes(name)),
                arguments: copy_all(self, arguments),
            },
            Node::List(items) => Node::List(copy_all(self, items)),
            Node::Ad(table) => {
                let table =
                    descend(depth, || self.import_table(from, from.table(table), depth + 1));
                self.add_table(table)
            }
            leaf => leaf,
        };
        self.add(node)
    }
}
