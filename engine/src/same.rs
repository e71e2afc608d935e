//! Whether two expressions are the same.

use crate::limits::descend;
use crate::table::{Attribute, Table};
use crate::tree::{Base, Node, NodeId, Span, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likeness {
    /// As libclassad's `SameAs`, which decides what pruning drops. It compares names with their
    /// case, and reals within a tolerance.
    AsLibrary,
    /// As `==`, under which every expression equals itself.
    Equal,
}

pub(crate) fn same(
    (ours, own): (&Tree, NodeId),
    (theirs, other): (&Tree, NodeId),
    likeness: Likeness,
    depth: u32,
) -> bool {
    let both = |a, b| descend(depth, || same((ours, a), (theirs, b), likeness, depth + 1));
    let all = |a: Span, b: Span| {
        a.len == b.len && ours.ids(a).iter().zip(theirs.ids(b)).all(|(&a, &b)| both(a, b))
    };
    let spelled = |a, b| match likeness {
        Likeness::AsLibrary => ours.bytes(a) == theirs.bytes(b),
        Likeness::Equal => ours.bytes(a).eq_ignore_ascii_case(theirs.bytes(b)),
    };
    match (*ours.node(own), *theirs.node(other)) {
        (Node::Undefined, Node::Undefined) | (Node::Error, Node::Error) => true,
        (Node::Boolean(a), Node::Boolean(b)) => a == b,
        (Node::Integer(a), Node::Integer(b)) => a == b,
        (Node::ScaledInteger(a, first), Node::ScaledInteger(b, second)) => {
            (a, first) == (b, second)
        }
        (Node::ScaledReal(a, first), Node::ScaledReal(b, second)) => (a, first) == (b, second),
        (Node::Real(a), Node::Real(b)) | (Node::RelTime(a), Node::RelTime(b))
            if likeness == Likeness::Equal =>
        {
            a.to_bits() == b.to_bits()
        }
        // A real that is not finite equals nothing.
        (Node::Real(a), Node::Real(b)) => (a - b).abs() < f64::EPSILON,
        (Node::RelTime(a), Node::RelTime(b)) => a == b,
        (Node::AbsTime(a), Node::AbsTime(b)) => (a.seconds, a.offset) == (b.seconds, b.offset),
        (Node::String(a), Node::String(b)) => ours.bytes(a) == theirs.bytes(b),
        (Node::Reference(a, first, _), Node::Reference(b, second, _)) => {
            spelled(first.span, second.span)
                && if let (Base::Of(a), Base::Of(b)) = (a, b) { both(a, b) } else { a == b }
        }
        (Node::Unary(first, a), Node::Unary(second, b)) => first == second && both(a, b),
        (Node::Binary(first, a, b), Node::Binary(second, c, d)) => {
            first == second && both(a, c) && both(b, d)
        }
        (Node::Elvis(a, b), Node::Elvis(c, d)) | (Node::Subscript(a, b), Node::Subscript(c, d)) => {
            both(a, c) && both(b, d)
        }
        (Node::Conditional(a, b, c), Node::Conditional(d, e, f)) => {
            both(a, d) && both(b, e) && both(c, f)
        }
        (Node::Parentheses(a), Node::Parentheses(b)) => both(a, b),
        (
            Node::Call { name: first, arguments: a, .. },
            Node::Call { name: second, arguments: b, .. },
        ) => ours.bytes(first) == theirs.bytes(second) && all(a, b),
        (Node::List(a), Node::List(b)) => all(a, b),
        (Node::Ad(a), Node::Ad(b)) => descend(depth, || {
            same_ads((ours, ours.table(a)), (theirs, theirs.table(b)), likeness, depth + 1)
        }),
        _ => false,
    }
}

pub(crate) fn same_ads(
    (ours, own): (&Tree, &Table),
    (theirs, other): (&Tree, &Table),
    likeness: Likeness,
    depth: u32,
) -> bool {
    let is_shared = |attribute: &Attribute| {
        let found = other.get(&theirs.text, ours.key(attribute.name));
        found.is_some_and(|id| same((ours, attribute.value), (theirs, id), likeness, depth))
    };
    own.attributes.len() == other.attributes.len() && own.attributes.iter().all(is_shared)
}
