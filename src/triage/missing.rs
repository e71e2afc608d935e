//! Tells a feature that an engine lacks altogether from one that it gets wrong.

use anyhow::Result;

use super::{Cause, Finding};
use crate::checks::{Class, Pair, SHORT_DEADLINE, Symptom};
use crate::generate::{FeatureSet, samples};
use crate::model::canon::{self, Value};
use crate::model::{Op, Outcome, Program};
use crate::syntax::{Kind, Node, Pattern, meaning};

/// The kind of a sample's value, or else its outcome.
fn word(outcome: &Outcome) -> &'static str {
    let value = outcome.value();
    value.as_ref().and_then(|ad| canon::attribute(ad, b"a")).map_or(outcome.word(), canon::kind)
}

/// A crash is no refusal: it is a bug of its own.
fn is_refusal(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Rejected | Outcome::Unsupported)
        || word(outcome) == canon::kind(&Value::Error)
}

fn is_answer(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Value(_)) && !is_refusal(outcome)
}

/// An engine that misreads every string refuses functions that it has.
fn reads_constants_alike(pair: &mut Pair, sample: &Program) -> Result<bool> {
    let Some(tree) = meaning(sample) else { return Ok(true) };
    let operands = tree.at(&[0, 0, 0]).children.iter().filter(|node| node.kind == Kind::Literal);
    let alone = |operand: &Node| operand.clone().alone(Op::Evaluate).written(&sample.settings);
    let answers = pair.observe(&Vec::from_iter(operands.map(alone)), SHORT_DEADLINE)?;
    let words = answers.iter().map(|results| results.outcomes().each_ref().map(word));
    Ok(words.into_iter().all(|[left, right]| left == right))
}

/// A finding, if one side refuses every sample of the feature that the other answers. One refusal may
/// be a bug in that one spelling, so it takes two.
pub fn missing(pair: &mut Pair, feature: FeatureSet) -> Result<Option<Finding>> {
    let mut refused: Vec<(usize, Program, [Outcome; 2])> = Vec::new();
    for sample in samples(feature, pair.without) {
        let outcomes = pair.observe(std::slice::from_ref(&sample), SHORT_DEADLINE)?[0].outcomes();
        let Some(able) = outcomes.iter().position(is_answer) else { continue };
        let side = 1 - able;
        if !is_refusal(&outcomes[side]) || refused.iter().any(|(other, ..)| *other != side) {
            return Ok(None);
        }
        if refused.len() < 2 && reads_constants_alike(pair, &sample)? {
            refused.push((side, sample, outcomes));
        }
    }
    Ok((refused.len() == 2).then(|| {
        let (side, program, outcomes) = refused.remove(0);
        let (op, form) = (program.settings.op, program.settings.form);
        let cause = Cause {
            program,
            op,
            form,
            symptom: Symptom {
                class: Class::Missing,
                outcomes: outcomes.each_ref().map(|outcome| word(outcome).into()),
            },
            side: Some(side),
            operations: vec![op],
            pattern: Pattern::Missing(feature.name().into()),
            on_cycle: false,
            is_corrected: false,
            stack: None,
            lines: Vec::new(),
            departure: None,
            has_lines_of_libclassad: false,
        };
        Finding::new(cause, outcomes)
    }))
}
