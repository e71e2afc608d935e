//! Parsed syntax in a few flat vectors, so that an ad costs a handful of allocations.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::functions::FunctionId;
use crate::hash_order;
use crate::limits::descend;
use crate::name::{self, Key, Word};
use crate::operator::{Binary, Unary};
use crate::release::{Behaviour, Release};
use crate::table::{Attribute, Table};
use crate::time::Instant;
use crate::unit::Unit;
use crate::view::ExprView;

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
    pub fn range(self) -> std::ops::Range<usize> {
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
    /// A number as it was written before its unit. It evaluates to a real.
    ScaledInteger(i64, Unit),
    ScaledReal(f64, Unit),
    String(Span),
    /// Prints as a time, and in most releases evaluates to a real.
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
    /// The same node, but a real for a number with a unit.
    #[inline]
    pub fn without_unit(self) -> Node {
        match self {
            Node::ScaledInteger(number, unit) => Node::Real(number as f64 * unit.factor()),
            Node::ScaledReal(number, unit) => Node::Real(number * unit.factor()),
            other => other,
        }
    }
}

/// The ad that a node inside a flattened ad takes itself to stand in. See `eval/homes.rs`.
#[derive(Clone, Debug)]
pub(crate) enum Home {
    Lost,
    /// The ad that holds the whole flattened expression.
    Outermost,
    Original(Arc<Original>),
}

/// A nested ad as it was before flattening.
#[derive(Debug)]
pub(crate) struct Original {
    pub tree: Tree,
    pub table: Table,
    pub parent: Home,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    /// The source, followed by the strings that had escapes to decode.
    pub text: Vec<u8>,
    pub nodes: Vec<Node>,
    pub children: Vec<NodeId>,
    /// The ads nested in this tree.
    pub tables: Vec<Table>,
    /// Whether the tree was parsed from the argument of `eval`.
    pub is_code: bool,
    /// Empty unless the tree holds a nested ad that was flattened.
    pub homes: BTreeMap<NodeId, Home>,
    /// Whether the tree is a copy made during an evaluation, in whose ads `homes` does not count.
    pub is_copy: bool,
    /// It decides how the tree is printed, for which there are no settings.
    pub release: Release,
}

impl Tree {
    pub fn new(release: Release) -> Tree {
        Tree { release, ..Tree::default() }
    }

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

    /// Whether these are the elements of a list that is the whole text of an `eval`.
    pub fn is_whole_code(&self, elements: &[NodeId]) -> bool {
        let is_list = |items| std::ptr::eq(self.ids(items), elements);
        self.is_code && matches!(self.nodes.last(), Some(&Node::List(items)) if is_list(items))
    }

    /// The names and expressions of one of its ads, in the order written.
    pub fn views<'t>(
        &'t self,
        table: &'t Table,
    ) -> impl ExactSizeIterator<Item = (&'t [u8], ExprView<'t>)> {
        table.attributes.iter().map(|attribute| {
            (self.bytes(attribute.name.span), ExprView { tree: self, id: attribute.value })
        })
    }

    /// Roughly how many bytes of memory it takes.
    pub fn size(&self) -> usize {
        self.text.len() + self.nodes.len() * size_of::<Node>()
    }

    /// The attributes in the order that libclassad keeps, which in most releases is by length, then
    /// ignoring case.
    pub fn in_library_order(&self, table: &Table) -> Vec<(&[u8], NodeId)> {
        let named = |attribute: &Attribute| (self.bytes(attribute.name.span), attribute.value);
        let mut attributes: Vec<_> = table.attributes.iter().map(named).collect();
        if self.release.has(Behaviour::HashedAttributes) {
            hash_order::arrange(&mut attributes, |(name, _)| *name);
            return attributes;
        }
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
        self.take_release(from);
        self.import_at(from, id, 0)
    }

    /// As `import`, where libclassad makes a copy too.
    pub fn import_copy(&mut self, from: &Tree, id: NodeId) -> NodeId {
        let first = self.tables.len();
        let copy = self.import(from, id);
        self.refill_tables(first);
        copy
    }

    /// As `import_table`, where libclassad makes a copy too.
    pub fn import_copy_of_table(&mut self, from: &Tree, table: &Table) -> Table {
        let first = self.tables.len();
        let copy = self.import_table(from, table, 0);
        self.tables.push(copy);
        self.refill_tables(first);
        self.tables.pop().expect("it has just been added")
    }

    /// libclassad fills the copy of an ad in the order of the original, which reorders a hash table.
    fn refill_tables(&mut self, first: usize) {
        let Tree { text, tables, release, .. } = self;
        let is_hashed = release.has(Behaviour::HashedAttributes);
        for table in tables[first..].iter_mut().filter(|own| is_hashed && !own.keeps_its_order) {
            let mut attributes = std::mem::take(table).attributes;
            hash_order::arrange(&mut attributes, |own| &text[own.name.span.range()]);
            attributes.iter().for_each(|own| table.insert(text, own.name, own.value));
        }
    }

    /// A tree that was built without settings takes the release of what is copied into it.
    fn take_release(&mut self, from: &Tree) {
        if self.release == Release::DEFAULT {
            self.release = from.release;
        }
    }

    pub fn import_table(&mut self, from: &Tree, table: &Table, depth: u32) -> Table {
        self.take_release(from);
        let mut copy = Table::with_capacity(table.attributes.len());
        copy.keeps_its_order = table.keeps_its_order;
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
        let copy = self.add(node);
        if let Some(home) = from.homes.get(&id) {
            self.homes.insert(copy, home.clone());
        }
        copy
    }
}
