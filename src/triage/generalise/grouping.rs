//! A change of precedence looks like a fault in twenty operators. It is named for the operator
//! that groups differently with the most others.

use std::collections::HashMap;

use anyhow::Result;

use super::Experiment;
use crate::model::Op;
use crate::syntax::{BINARY_OPERATORS, Kind, Node, Pattern, operator_name};
use crate::triage::Cause;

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

#[derive(Default)]
pub struct Groupings {
    /// For each operator and operation, the number of levels that it groups differently with.
    counts: HashMap<(Node, Op), usize>,
    /// Counting takes thousands of requests, which these causes spare.
    pub known: Vec<Cause>,
}

/// Each level of precedence, with its operators.
fn levels() -> Vec<Vec<Node>> {
    let level = |kind: Kind, symbols: &[&str]| {
        symbols.iter().map(|&symbol| Node::new(kind.clone(), symbol, [])).collect()
    };
    let binary = BINARY_OPERATORS.iter().map(|symbols| level(Kind::Binary, symbols));
    let others = [
        level(Kind::Unary, &["-", "+", "!", "~"]),
        level(Kind::Elvis, &["?:"]),
        level(Kind::Elvis, &["? :"]),
        level(Kind::Conditional, &["?"]),
    ];
    binary.chain(others).collect()
}

fn apply(operator: &Node, first: Node, second: Node) -> Node {
    let children = match operator.kind {
        Kind::Unary => vec![if first.is_operator() { first } else { second }],
        Kind::Conditional => vec![first, Node::literal("5"), second],
        _ => vec![first, second],
    };
    Node { children, ..operator.clone() }
}

impl Groupings {
    pub(super) fn culprit(&mut self, experiment: &mut Experiment<'_, '_>) -> Result<String> {
        let meeting: Vec<_> =
            experiment.tree.bare_operators().into_iter().map(operator_name).collect();
        for cause in
            self.known.iter().filter(|cause| cause.shows_under(&experiment.program.settings))
        {
            if let Pattern::Grouping(operator) = &cause.pattern
                && meeting.contains(operator)
            {
                return Ok(operator.clone());
            }
        }
        let is_met = |operator: &Node| meeting.contains(&operator_name(operator));
        let mut culprit = (0, meeting.first().cloned().unwrap_or_default());
        for level in levels().into_iter().filter(|level| level.iter().any(is_met)) {
            // A whole level that has moved is named for its first operator.
            for operator in level.iter().filter(|each| **each == level[0] || is_met(each)) {
                let count = self.regrouped_levels(experiment, operator)?;
                if count > culprit.0 {
                    culprit = (count, operator_name(operator));
                }
            }
        }
        Ok(culprit.1)
    }

    fn regrouped_levels(
        &mut self,
        experiment: &mut Experiment<'_, '_>,
        operator: &Node,
    ) -> Result<usize> {
        let op = experiment.program.settings.op;
        if let Some(&known) = self.counts.get(&(operator.clone(), op)) {
            return Ok(known);
        }
        let (mut count, history) = (0, experiment.tester.history.len());
        for partner in levels().iter().map(|level| &level[0]) {
            let mut trees = Vec::new();
            for (outer, inner) in [(operator, partner), (partner, operator)] {
                for [a, b, c] in OPERANDS.map(|operands| operands.map(Node::literal)) {
                    trees.push(
                        apply(outer, apply(inner, a.clone(), b.clone()), c.clone()).alone(op),
                    );
                    trees.push(apply(outer, a, apply(inner, b, c)).alone(op));
                }
            }
            let bare = experiment.compare(trees.clone())?;
            let differing = trees.iter().zip(bare).filter(|(_, found)| found.differs());
            let grouped = experiment.compare(differing.map(|(tree, _)| tree.fully_grouped()))?;
            count += usize::from(grouped.iter().any(|found| found.agrees()));
        }
        // These are no neighbours of the reproducer.
        experiment.tester.history.truncate(history);
        self.counts.insert((operator.clone(), op), count);
        Ok(count)
    }
}
