//! Compares how ads match and rank one another.

use std::collections::HashMap;

use anyhow::Result;

use super::{Change, Checker, Effect, name_of, slice};
use crate::engines::{DEADLINE, Engine, match_of};
use crate::input::Item;
use crate::model::canon::{self, Path, Step, Value};
use crate::model::{Form, Op, Outcome, Program};
use crate::syntax::{Kind, Node};

/// Whether both ads of one pair accept the other, in what `Engine::match_many` answered.
fn is_match(verdicts: Option<&Value>, partner: usize) -> bool {
    let Some(Value::List(pairs)) = verdicts else { return false };
    matches!(pairs.get(partner), Some(Value::List(fields)) if fields.starts_with(&[true.into(), true.into()]))
}

fn is_symmetric(one_match: &Outcome) -> bool {
    one_match
        .value()
        .is_some_and(|value| canon::attribute(&value, b"symmetricMatch") == Some(&true.into()))
}

impl Checker<'_> {
    pub(super) fn compare_matches(
        &mut self,
        items: &[Item],
        programs: &[Program],
        others: &[Item],
    ) -> Result<()> {
        let ask = |engine: &mut Box<dyn Engine>| -> Result<Vec<_>> {
            items.iter().map(|item| engine.match_many(&item.program, programs)).collect()
        };
        let [left, right] = &mut self.hot.engines;
        let (left, right) = std::thread::scope(|scope| {
            let left = scope.spawn(|| ask(left));
            let right = ask(right);
            (left.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), right)
        });
        let mut other_trees = HashMap::new();
        for (item, outcomes) in items.iter().zip(left?.into_iter().zip(right?)) {
            self.checked.pairs += others.len();
            if outcomes.0 == outcomes.1 {
                continue;
            }
            let verdicts = [outcomes.0.value(), outcomes.1.value()];
            let matched =
                |partner| verdicts.each_ref().map(|side| is_match(side.as_ref(), partner));
            // The rejection is reported with the ad itself.
            if outcomes.0 == Outcome::Rejected || outcomes.1 == Outcome::Rejected {
                (0..others.len()).for_each(|partner| self.checked.count_pair(matched(partner)));
                continue;
            }
            let [Some(left), Some(right)] = &verdicts else {
                // One pair crashed or hung, which cost the answers for all, so ask pair by pair.
                for pair in
                    others.iter().filter_map(|other| match_of(&item.program, &other.program))
                {
                    let results =
                        self.hot.observe(std::slice::from_ref(&pair), DEADLINE)?.remove(0);
                    if !self.hot.volatile(&pair).covers(b"Requirements") {
                        self.checked
                            .count_pair(results.outcomes().map(|outcome| is_symmetric(&outcome)));
                    }
                    self.compare(item, &pair, &results, Effect::Match)?;
                }
                continue;
            };
            let (name, tree) = (name_of(&item.program), Node::of(&item.program));
            let mut last_changed = None;
            for difference in canon::differences(left, right, self.tolerance) {
                let [Step::Index(partner), Step::Index(field), ..] = difference.path.0[..] else {
                    // One side rejects this partner.
                    if let [Step::Index(partner)] = difference.path.0[..] {
                        self.checked.count_pair(matched(partner));
                    }
                    continue;
                };
                let other = &others[partner];
                let other_tree =
                    other_trees.entry(partner).or_insert_with(|| Node::of(&other.program));
                let matched = matched(partner);
                let (effect, attribute) = match field {
                    0 | 1 if matched[0] != matched[1] => (Effect::Match, "Requirements"),
                    0 | 1 => (Effect::Verdict, "Requirements"),
                    _ => (Effect::Rank, "Rank"),
                };
                let pair = match (&tree, &other_tree) {
                    (Some(ours), Some(theirs)) => {
                        let both = Node::new(
                            Kind::Program,
                            "",
                            [ours.children[0].clone(), theirs.children[0].clone()],
                        );
                        slice(
                            &both,
                            &Program::new(&item.program.settings.with(Op::Match, Form::New), []),
                            attribute.as_bytes(),
                        )
                    }
                    _ => match_of(&item.program, &other.program).unwrap_or_default(),
                };
                if self.hot.volatile(&pair).covers(attribute.as_bytes()) {
                    self.checked.not_compared += 1;
                    continue;
                }
                let steps = [if field % 2 == 0 { "MY" } else { "TARGET" }, attribute]
                    .map(|step| Step::Name(step.into()));
                let ([left, right], against) = (difference.words(), Some(other.place()));
                let change = Change {
                    effect,
                    file: item.file.clone(),
                    line: item.line,
                    name: name.clone(),
                    against,
                    path: Path(steps.into()),
                    left,
                    right,
                };
                let findings = self.explain(&pair)?;
                if effect == Effect::Match
                    && !findings.is_empty()
                    && last_changed.replace(partner) != Some(partner)
                {
                    self.checked.count_pair(matched);
                }
                self.report(change, &findings)?;
            }
        }
        Ok(())
    }
}
