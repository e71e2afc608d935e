//! Where a long expression lies in memory, so that it can be prefetched.
//!
//! A pool's ads do not fit in the processor's cache, and an evaluation waits for its cache misses
//! one at a time. Reading through the expression first lets the misses overlap.

use std::hint::black_box;
use std::num::NonZero;

use crate::tree::{Node, NodeId, Span, Tree};

/// The sizes of expression worth prefetching. A smaller one gains nothing, and in a larger one most
/// nodes are never evaluated.
const NODES: std::ops::Range<u32> = 8..1024;
const CACHE_LINE: usize = 64;
const MOST_TEXT: usize = 8192;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    nodes: Span,
    /// The source text from the expression's first name to its last.
    text: Span,
}

impl Extent {
    /// The extents of the long expressions among `roots`. This relies on the parser adding an
    /// expression's nodes consecutively, with the root last.
    pub fn all(tree: &Tree, roots: impl Iterator<Item = NodeId>) -> Vec<Extent> {
        let (mut extents, mut start) = (Vec::new(), 0);
        for end in roots.map(|root| root + 1) {
            if NODES.contains(&end.saturating_sub(start)) {
                extents.push(Extent::of(tree, Span { start, len: end - start }));
            }
            start = start.max(end);
        }
        extents
    }

    fn of(tree: &Tree, nodes: Span) -> Extent {
        let mut names = tree.nodes[nodes.range()].iter().filter_map(|node| match node {
            Node::Reference(_, name, _) => Some(name.span.range()),
            _ => None,
        });
        let first = names.next().unwrap_or_default();
        let end = names.next_back().map_or(first.end, |last| last.end);
        Extent { nodes, text: Span::new(first.start, end.clamp(first.end, first.end + MOST_TEXT)) }
    }

    pub fn root(&self) -> NodeId {
        self.nodes.start + self.nodes.len - 1
    }

    /// Reads its nodes, its text, and the nodes that its references are `resolved` to.
    #[inline(never)]
    pub fn fetch(&self, tree: &Tree, resolved: &[Option<NonZero<u32>>]) {
        let read = |node: &Node| usize::from(matches!(node, Node::Error));
        let nodes = tree.nodes[self.nodes.range()].iter().step_by(CACHE_LINE / size_of::<Node>());
        let text = tree.bytes(self.text).iter().step_by(CACHE_LINE);
        let direct: usize = nodes.map(read).chain(text.map(|&byte| byte.into())).sum();
        let found = resolved.get(self.nodes.range()).unwrap_or_default().iter();
        let indirect =
            found.map(|id| read(tree.node(id.map_or(0, NonZero::get).saturating_sub(1))));
        black_box(direct + indirect.sum::<usize>());
    }
}
