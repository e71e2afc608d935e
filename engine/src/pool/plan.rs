//! What is left of a policy once the job, and whatever all slots share, are known.
//!
//! A plan covers literals, operators and the usual references. Calls go to the evaluator, and so
//! does the whole match wherever a plan cannot be sure of the evaluator's answer.

use std::cell::{self, OnceCell, RefCell};
use std::sync::Arc;

use bumpalo::Bump;

use super::column::{Cell, Column, literal};
use crate::ad::Ad;
use crate::eval::{Val, operators};
use crate::matching::{Side, is_defined_around};
use crate::name::{Key, Word};
use crate::operator::{Binary, Unary};
use crate::settings::Settings;
use crate::tree::{Base, Node, NodeId};
use crate::view::ExprView;

/// Far below the evaluator's limits, so that a plan need not follow what happens at those.
const MOST_LEVELS: u32 = 150;
/// A reference is planned again wherever it is used, so a plan can grow exponentially.
const MOST_PARTS: usize = 1 << 15;

pub(super) enum Plan<'a> {
    Known(Val<'a>),
    /// Only the evaluator can follow it, as an argument of a call or with the whole match.
    Opaque,
    Attribute(Box<Attribute<'a>>),
    Unary(Unary, Box<Plan<'a>>),
    Binary(Binary, Box<[Plan<'a>; 2]>),
    Elvis(Box<[Plan<'a>; 2]>),
    Conditional(Box<[Plan<'a>; 3]>),
    /// Unlike `? :`, it evaluates neither branch if its test is no boolean.
    IfThenElse(Box<[Plan<'a>; 3]>),
    Call(Box<Call<'a>>),
}

/// An attribute in which the slots differ.
pub(super) struct Attribute<'a> {
    pub column: Arc<Column<'a>>,
    /// For each of the column's `others`, made when a slot first needs it.
    pub plans: Vec<OnceCell<Plan<'a>>>,
    pub reference: Reference<'a>,
}

pub(super) struct Call<'a> {
    pub written: ExprView<'a>,
    pub place: Place,
    /// `None` if the function looks at more than the values of its arguments.
    pub arguments: Option<Vec<Plan<'a>>>,
    /// Arguments that earlier slots had, each with the result.
    pub results: RefCell<Vec<(Vec<Val<'a>>, Val<'a>)>>,
    /// It once needed the whole match, perhaps for being slow, and is not tried again.
    pub has_failed: cell::Cell<bool>,
}

/// Where in an evaluation an expression is met.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The ad in which bare names are sought first.
    pub side: Side,
    /// The attributes that are being followed.
    pub references: u32,
    level: u32,
    /// A slot on which a call can be tried.
    row: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    key: Key<'a>,
    /// Its `side` is the ad that is searched.
    place: Place,
    /// Whether the other ad is searched after it.
    falls_back: bool,
}

pub(super) struct Planner<'a> {
    pub job: &'a Ad,
    pub slots: &'a [&'a Ad],
    column: &'a dyn Fn(&[u8]) -> Arc<Column<'a>>,
    pub settings: &'a Settings,
    /// Holds the strings that calls have computed.
    pub arena: &'a Bump,
    parts_left: cell::Cell<usize>,
}

impl<'a> Planner<'a> {
    pub fn new(
        job: &'a Ad,
        slots: &'a [&'a Ad],
        column: &'a dyn Fn(&[u8]) -> Arc<Column<'a>>,
        settings: &'a Settings,
        arena: &'a Bump,
    ) -> Self {
        Planner { job, slots, column, settings, arena, parts_left: MOST_PARTS.into() }
    }

    /// The slot's and then the job's, which is the order in which a match asks.
    pub fn requirements(&self) -> [Plan<'a>; 2] {
        [Side::Right, Side::Left].map(|side| {
            let place = Place { side, references: 0, level: 0, row: 0 };
            self.attribute(Reference { key: Key::new(b"Requirements"), place, falls_back: false })
        })
    }

    /// Takes this many of the parts that are left, if there are enough.
    fn afford(&self, parts: usize) -> bool {
        self.parts_left.get().checked_sub(parts).map(|left| self.parts_left.set(left)).is_some()
    }

    fn plan(&self, written: ExprView<'a>, place: Place) -> Plan<'a> {
        if let Some(value) = literal(written) {
            return Plan::Known(value);
        }
        if place.level >= MOST_LEVELS || !self.afford(1) {
            return Plan::Opaque;
        }
        let (tree, inner) = (written.tree, Place { level: place.level + 1, ..place });
        let part = |id| self.plan(ExprView { tree, id }, inner);
        let choice = |[a, b, c]: [NodeId; 3], undecided: fn(_) -> _| match part(a) {
            Plan::Known(test) if test.truth() == Some(true) => part(b),
            Plan::Known(test) if test.truth() == Some(false) => part(c),
            test => undecided(Box::new([test, part(b), part(c)])),
        };
        match *tree.node(written.id) {
            Node::Parentheses(a) => part(a),
            Node::Reference(..) => self.reference(written, inner),
            Node::Unary(operator, a) => match part(a) {
                Plan::Known(value) => Plan::Known(operators::unary(operator, value)),
                operand => Plan::Unary(operator, Box::new(operand)),
            },
            Node::Binary(operator, a, b) => match part(a) {
                Plan::Known(left) if operators::is_decided(operator, left) => {
                    Plan::Known(Val::Boolean(operator == Binary::Or))
                }
                left => match [left, part(b)] {
                    [Plan::Known(left), Plan::Known(right)] => {
                        Plan::Known(operators::binary(operator, left, right))
                    }
                    operands => Plan::Binary(operator, Box::new(operands)),
                },
            },
            Node::Elvis(a, b) => match part(a) {
                Plan::Known(Val::Undefined) => part(b),
                known @ Plan::Known(_) => known,
                value => Plan::Elvis(Box::new([value, part(b)])),
            },
            Node::Conditional(a, b, c) => choice([a, b, c], Plan::Conditional),
            Node::Call { function, arguments, .. } => match *tree.ids(arguments) {
                [a, b, c] if function.name() == "ifThenElse" => choice([a, b, c], Plan::IfThenElse),
                ref ids => {
                    let references = inner.references + u32::from(function.counts_as_reference());
                    let plan =
                        |&id| self.plan(ExprView { tree, id }, Place { references, ..inner });
                    let is_planned = function.needs_only_values() && self.afford(ids.len());
                    let arguments = is_planned.then(|| ids.iter().map(plan).collect());
                    let (results, has_failed) = Default::default();
                    self.call(Call { written, place, arguments, results, has_failed })
                }
            },
            _ => Plan::Opaque,
        }
    }

    fn call(&self, call: Call<'a>) -> Plan<'a> {
        let is_known = |plan: &Plan<'_>| matches!(plan, Plan::Known(_));
        let is_constant = call.arguments.as_ref().is_some_and(|all| all.iter().all(is_known));
        // The arguments are constant only in a slot that has the same names as the plan.
        let is_typical = super::is_regular(self.slots[call.place.row]);
        match (is_constant && is_typical).then(|| self.evaluate(&call, call.place.row)) {
            Some(Ok(value)) => Plan::Known(value),
            _ => Plan::Call(Box::new(call)),
        }
    }

    fn reference(&self, written: ExprView<'a>, place: Place) -> Plan<'a> {
        let tree = written.tree;
        let Node::Reference(base, name, Word::Plain) = *tree.node(written.id) else {
            return Plan::Opaque;
        };
        let side = match base {
            Base::Current => place.side,
            Base::Of(ad) => match *tree.node(ad) {
                Node::Reference(Base::Current, _, Word::My) => place.side,
                Node::Reference(Base::Current, _, Word::Target) => place.side.other(),
                // As `Ad::for_negotiation` writes them.
                Node::Reference(Base::Root, ad, _) => match tree.bytes(ad.span) {
                    b"LEFT" => Side::Left,
                    b"RIGHT" => Side::Right,
                    _ => return Plan::Opaque,
                },
                _ => return Plan::Opaque,
            },
            Base::Root => return Plan::Opaque,
        };
        let falls_back = base == Base::Current && self.settings.compatible();
        self.attribute(Reference {
            key: tree.key(name),
            place: Place { side, ..place },
            falls_back,
        })
    }

    fn attribute(&self, reference: Reference<'a>) -> Plan<'a> {
        if reference.place.side == Side::Left {
            let found = self.job.find(reference.key).map(|(tree, id)| ExprView { tree, id });
            return self.follow(reference, found, reference.place.row);
        }
        let column = (self.column)(reference.key.bytes);
        match column.cells[..] {
            [Cell::Literal(value)] => Plan::Known(value),
            [Cell::Other(_)] => self.follow(reference, column.others[0], reference.place.row),
            _ if !self.afford(column.others.len()) => Plan::Opaque,
            _ => {
                let plans = column.others.iter().map(|_| OnceCell::new()).collect();
                Plan::Attribute(Box::new(Attribute { column, plans, reference }))
            }
        }
    }

    /// The plan for what a reference has found in the ad that it searched, as in the slot of `row`.
    pub fn follow(
        &self,
        reference: Reference<'a>,
        found: Option<ExprView<'a>>,
        row: usize,
    ) -> Plan<'a> {
        let place = Place { row, ..reference.place };
        match found {
            Some(written) => {
                self.plan(written, Place { references: place.references + 1, ..place })
            }
            None if is_defined_around(reference.key) => Plan::Opaque,
            None if reference.falls_back => {
                let place = Place { side: place.side.other(), ..place };
                self.attribute(Reference { place, falls_back: false, ..reference })
            }
            None => Plan::Known(Val::Undefined),
        }
    }
}
