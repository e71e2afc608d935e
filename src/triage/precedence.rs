//! A change of precedence looks like a fault in twenty operators. It is one finding, named
//! for the operator that groups differently with the most others.

use anyhow::Result;

use super::locate::{Blamed, Suspect};
use super::probe::Prober;
use super::sign::in_form;
use super::signature::construct;
use super::{Class, Finding, Key, Phase, Triage, written};
use crate::canon::Tolerance;
use crate::program::{Op, Settings};
use crate::syntax::{BINARY_OPERATORS, Kind, Node};

pub type Operator = (Kind, Vec<u8>);

/// Between them, these tell the two groupings of any two operators apart.
const OPERANDS: [[&str; 3]; 12] = [
    ["7", "3", "2"],
    ["1", "2", "3"],
    ["0", "1", "0"],
    ["1", "0", "0"],
    ["0", "0", "1"],
    ["1", "1", "0"],
    ["2", "2", "1"],
    ["0", "2", "2"],
    ["6", "5", "3"],
    ["12", "6", "5"],
    ["undefined", "1", "2"],
    ["1", "undefined", "0"],
];

/// Each level of precedence, with its operators.
fn levels() -> Vec<Vec<Operator>> {
    let level = |kind: Kind, symbols: &[&str]| {
        symbols.iter().map(|&symbol| (kind.clone(), symbol.into())).collect()
    };
    let mut levels: Vec<_> =
        BINARY_OPERATORS.iter().map(|symbols| level(Kind::Binary, symbols)).collect();
    levels.extend([
        level(Kind::Unary, &["-", "+", "!", "~"]),
        level(Kind::Elvis, &["?:"]),
        level(Kind::Elvis, &["? :"]),
    ]);
    levels.push(level(Kind::Conditional, &["?"]));
    levels
}

fn takes_bare_operands(node: &Node) -> bool {
    node.is_operator() || matches!(node.kind, Kind::Select | Kind::Subscript)
}

/// Parenthesises every operator that is an operand of another.
fn grouped(node: &Node) -> Node {
    let mut node = node.clone();
    node.visit_mut(&mut |node| {
        if takes_bare_operands(node) {
            node.children
                .iter_mut()
                .filter(|child| child.is_operator())
                .for_each(|child| *child = child.clone().group());
        }
    });
    node
}

/// The operators that meet in an expression with no brackets between them.
fn meeting(node: &Node, operators: &mut Vec<Operator>) {
    if node.is_operator() {
        operators.push((node.kind.clone(), node.text.to_ascii_lowercase()));
    }
    node.children
        .iter()
        .filter(|_| takes_bare_operands(node))
        .for_each(|child| meeting(child, operators));
}

fn apply((kind, symbol): &Operator, first: Node, second: Node) -> Node {
    let operands = match kind {
        Kind::Unary => vec![if first.is_operator() { first } else { second }],
        Kind::Conditional => vec![first, Node::literal("5"), second],
        _ => vec![first, second],
    };
    Node::new(kind.clone(), &**symbol, operands)
}

impl Triage {
    pub(super) fn blame_precedence(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Option<Blamed>> {
        let node = prober.tree.at(&suspect.path);
        let (mut operators, safe) = (Vec::new(), grouped(node));
        meeting(node, &mut operators);
        if operators.is_empty()
            || safe.print() == node.print()
            || self
                .differing(&prober.in_place(&suspect.path, safe.clone()), prober.settings)?
                .is_some()
        {
            return Ok(None);
        }
        let op = prober.settings.op;
        let (phase, (kind, symbol)) = match op {
            Op::Evaluate | Op::Match | Op::Tree => {
                (Phase::Parse, self.culprit(&operators, prober.settings)?)
            }
            // The sides evaluate it alike, so it is the operation that lost the grouping.
            _ => {
                let elvis = operators.iter().find(|(kind, _)| *kind == Kind::Elvis);
                (Phase::of(op), elvis.unwrap_or(&operators[0]).clone())
            }
        };
        let name = construct(&Node::new(kind, symbol, []));
        let name = in_form(format!("precedence:{}", name.trim_start_matches("operator:")), op);
        let (program, outcomes) =
            (suspect.reading.program.clone(), suspect.reading.outcomes.clone());
        // Whatever follows from the wrong grouping, the fault is the one fault.
        let key = Key::new(Class::Value, phase, name, Vec::new(), &outcomes);
        let finding = Finding::new(key, program, node.print(), outcomes);
        Ok(Some((finding, Some(prober.tree.replaced(&suspect.path, safe)))))
    }

    fn culprit(&mut self, meeting: &[Operator], settings: &Settings) -> Result<Operator> {
        let mut culprit = (0, meeting[0].clone());
        for level in levels()
            .into_iter()
            .filter(|level| level.iter().any(|operator| meeting.contains(operator)))
        {
            // A whole level that has moved is named for its first operator.
            for operator in level {
                let suspicion = self.suspicion(&operator, settings)?;
                if suspicion > culprit.0 {
                    culprit = (suspicion, operator);
                }
            }
        }
        Ok(culprit.1)
    }

    fn suspicion(&mut self, operator: &Operator, settings: &Settings) -> Result<usize> {
        if let Some(&known) = self.suspicion.get(operator) {
            return Ok(known);
        }
        let mut partners = 0;
        for partner in levels().concat() {
            let mut expressions = Vec::new();
            for (outer, inner) in [(operator, &partner), (&partner, operator)] {
                for operands in OPERANDS {
                    let [a, b, c] = operands.map(Node::literal);
                    expressions.push(apply(outer, apply(inner, a.clone(), b.clone()), c.clone()));
                    expressions.push(apply(outer, a, apply(inner, b, c)));
                }
            }
            // Not every engine takes a unary operator after `?:`.
            expressions.retain(|node| node.text != b"?:" || node.children[1].kind != Kind::Unary);
            let safe =
                self.differing_attributes(expressions.iter().map(grouped).collect(), settings)?;
            let bare = self.differing_attributes(expressions, settings)?;
            partners += usize::from(bare.iter().any(|path| !safe.contains(path)));
        }
        self.suspicion.insert(operator.clone(), partners);
        Ok(partners)
    }

    fn differing_attributes(
        &mut self,
        expressions: Vec<Node>,
        settings: &Settings,
    ) -> Result<Vec<crate::canon::Path>> {
        let attributes = expressions
            .into_iter()
            .enumerate()
            .map(|(index, node)| Node::attribute(format!("a{index}"), node));
        let ad = Node::new(Kind::Ad, "", attributes.collect::<Vec<_>>());
        let program = written(&ad, &settings.with(Op::Evaluate, settings.form));
        let seen = self.pair.observe(std::slice::from_ref(&program), self.deadline)?.remove(0);
        Ok(self
            .pair
            .differences(&program, &seen, Tolerance::Exact)
            .into_iter()
            .map(|found| found.path)
            .collect())
    }
}
