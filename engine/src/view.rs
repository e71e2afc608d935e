//! Reading an expression's tree.

use std::fmt;

use crate::expr::Expr;
use crate::operator::{Binary, Unary};
use crate::print::{Printer, Style};
use crate::same::{Likeness, same};
use crate::tree::{Base, Node, NodeId, Span, Tree};
use crate::value::Value;

/// A borrowed expression, or a part of one. It displays in the new syntax, and `Expr::from` copies it.
///
/// ```
/// use classad::{BinaryOperator, Expr, ExprKind};
///
/// let expr: Expr = "TARGET.Memory >= 2048".parse()?;
/// let ExprKind::Binary(operator, left, _) = expr.view().kind() else { panic!() };
/// assert_eq!(operator, BinaryOperator::GreaterOrEqual);
/// assert!(matches!(left.kind(), ExprKind::Selection(_, b"Memory")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct ExprView<'e> {
    pub(crate) tree: &'e Tree,
    pub(crate) id: NodeId,
}

/// The top of an expression, with its operands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ExprKind<'e> {
    /// A number, string, time, boolean, `undefined` or `error`. As in libclassad since 24.0, the
    /// literal of a relative time evaluates to a real.
    Literal(Value),
    /// `name`
    Name(&'e [u8]),
    /// `.name`, which is sought in the outermost ad.
    RootName(&'e [u8]),
    /// `expression.name`, such as `TARGET.Memory`.
    Selection(ExprView<'e>, &'e [u8]),
    /// `!a`
    Unary(Unary, ExprView<'e>),
    /// `a + b`
    Binary(Binary, ExprView<'e>, ExprView<'e>),
    /// `a ?: b`
    Elvis(ExprView<'e>, ExprView<'e>),
    /// `a ? b : c`
    Conditional(ExprView<'e>, ExprView<'e>, ExprView<'e>),
    /// `a[b]`
    Subscript(ExprView<'e>, ExprView<'e>),
    /// `(a)`
    Parentheses(ExprView<'e>),
    /// `name(a, b)`
    Call(&'e [u8], Vec<ExprView<'e>>),
    /// `{a, b}`
    List(Vec<ExprView<'e>>),
    /// `[name = a]`, in the order written.
    Ad(Vec<(&'e [u8], ExprView<'e>)>),
}

impl<'e> ExprView<'e> {
    /// What kind of expression this is, and its parts.
    pub fn kind(self) -> ExprKind<'e> {
        let tree = self.tree;
        let part = |id| ExprView { tree, id };
        let parts = |ids: Span| tree.ids(ids).iter().copied().map(part).collect();
        match tree.node(self.id).without_unit() {
            Node::ScaledInteger(..) | Node::ScaledReal(..) => unreachable!("it is a real by now"),
            Node::Undefined | Node::Matched(_) => ExprKind::Literal(Value::Undefined),
            Node::Error => ExprKind::Literal(Value::Error),
            Node::Boolean(truth) => ExprKind::Literal(truth.into()),
            Node::Integer(integer) => ExprKind::Literal(integer.into()),
            Node::Real(real) => ExprKind::Literal(real.into()),
            Node::String(span) => ExprKind::Literal(Value::String(tree.bytes(span).into())),
            Node::RelTime(seconds) => ExprKind::Literal(Value::RelTime(seconds)),
            Node::AbsTime(at) => {
                ExprKind::Literal(Value::AbsTime { seconds: at.seconds, offset: at.offset })
            }
            Node::Reference(base, name, _) => match base {
                Base::Current => ExprKind::Name(tree.bytes(name.span)),
                Base::Root => ExprKind::RootName(tree.bytes(name.span)),
                Base::Of(base) => ExprKind::Selection(part(base), tree.bytes(name.span)),
            },
            Node::Unary(operator, a) => ExprKind::Unary(operator, part(a)),
            Node::Binary(operator, a, b) => ExprKind::Binary(operator, part(a), part(b)),
            Node::Elvis(a, b) => ExprKind::Elvis(part(a), part(b)),
            Node::Conditional(a, b, c) => ExprKind::Conditional(part(a), part(b), part(c)),
            Node::Subscript(a, b) => ExprKind::Subscript(part(a), part(b)),
            Node::Parentheses(a) => ExprKind::Parentheses(part(a)),
            Node::Call { name, arguments, .. } => {
                ExprKind::Call(tree.bytes(name), parts(arguments))
            }
            Node::List(items) => ExprKind::List(parts(items)),
            Node::Ad(table) => ExprKind::Ad(tree.views(tree.table(table)).collect()),
        }
    }

    /// The operands, arguments, elements or attributes directly inside it, from left to right.
    pub fn children(self) -> Vec<ExprView<'e>> {
        match self.kind() {
            ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::RootName(_) => Vec::new(),
            ExprKind::Selection(a, _) | ExprKind::Unary(_, a) | ExprKind::Parentheses(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Elvis(a, b) | ExprKind::Subscript(a, b) => {
                vec![a, b]
            }
            ExprKind::Conditional(a, b, c) => vec![a, b, c],
            ExprKind::Call(_, parts) | ExprKind::List(parts) => parts,
            ExprKind::Ad(attributes) => attributes.into_iter().map(|(_, value)| value).collect(),
        }
    }

    pub(crate) fn text(self, style: Style) -> Vec<u8> {
        let mut text = Vec::new();
        Printer::new(&mut text, style).expression(self.tree, self.id);
        text
    }
}

impl Expr {
    /// The expression as a tree to read.
    pub fn view(&self) -> ExprView<'_> {
        ExprView { tree: &self.tree, id: self.root }
    }

    /// The clauses that `&&` joins, from left to right and without their parentheses. Any other
    /// expression is its own only clause.
    ///
    /// ```
    /// let expr: classad::Expr = "(a && (b || c)) && d".parse()?;
    /// let clauses: Vec<_> = expr.conjuncts().iter().map(ToString::to_string).collect();
    /// assert_eq!(clauses, ["a", "b || c", "d"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn conjuncts(&self) -> Vec<Expr> {
        let (mut clauses, mut pending) = (Vec::new(), vec![self.root]);
        while let Some(id) = pending.pop() {
            match *self.tree.node(id) {
                Node::Parentheses(inner) => pending.push(inner),
                Node::Binary(Binary::And, left, right) => pending.extend([right, left]),
                _ => clauses.push(ExprView { tree: &self.tree, id }.into()),
            }
        }
        clauses
    }
}

/// As for [`Expr`].
impl PartialEq for ExprView<'_> {
    fn eq(&self, other: &Self) -> bool {
        same((self.tree, self.id), (other.tree, other.id), Likeness::Equal, 0)
    }
}

impl Eq for ExprView<'_> {}

impl fmt::Display for ExprView<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.text(Style::Faithful)))
    }
}

impl fmt::Debug for ExprView<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}
