//! What our engine makes of one part of a program.

use std::time::Duration;

use super::{Request, Rust};
use crate::model::canon::Value;
use crate::model::{Op, Settings};
use crate::syntax::{Node, Prober};

/// Past this, an expression is on a cycle and has no value worth knowing.
const DEADLINE: Duration = Duration::from_micros(500);

/// The value of the expression at a path, in its own scope.
pub fn value_at(tree: &Node, path: &[usize], settings: &Settings) -> Option<Value> {
    let settings = settings
        .with(if settings.op.has_two_ads() { Op::Match } else { Op::Evaluate }, settings.form);
    let settings = Settings { cache: false, ..settings };
    let probe = Prober::new(tree, &settings).in_place(path, tree.at(path).clone());
    let program = probe.tree.written(&settings);
    let answer = Rust::default().answer(&Request { deadline: DEADLINE, ..Request::new(&program) });
    probe.pick(&answer.outcome.value()?, settings.op)
}
