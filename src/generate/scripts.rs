//! Scripts of edits.

use strum::VariantArray;

use super::choices::Type::{self, *};
use super::{FeatureSet, Generator};
use crate::model::script::{Operand, Verb};

const ADS: [&str; 3] = ["job", "cluster", "other"];
/// Few, so that the ads hide and replace one another's attributes.
const NAMES: [(&str, Type); 5] =
    [("Cpus", Int), ("Name", Text), ("x", Scalar), ("y", Any), ("z", Any)];

impl Generator<'_> {
    pub fn script(&mut self) {
        self.nesting = 1;
        let ads = &ADS[..2 + self.below(2)];
        // As with the features of expressions, each script has only some of the verbs.
        let mut verbs = vec![Verb::Insert, Verb::Insert, Verb::Evaluate, Verb::Chain, Verb::Track];
        verbs.extend((0..5).map(|_| self.pick(Verb::VARIANTS)));
        verbs.retain(|verb| {
            self.without.is_empty() || !self.without.meets(FeatureSet::of_verb(*verb))
        });
        let Some(&first) = verbs.first() else { return };
        let opening = self.below(5);
        for index in 0..opening + 2 + self.below(8) {
            let verb = if index < opening { first } else { self.pick(&verbs) };
            self.put(if index > 0 { "; " } else { "" });
            self.step(verb, ads);
        }
    }

    fn step(&mut self, verb: Verb, ads: &[&str]) {
        let (ad, attribute) = (self.below(ads.len()), self.below(NAMES.len()));
        self.put(verb.into());
        self.put("(");
        self.put(ads[ad]);
        for operand in verb.operands() {
            self.put(", ");
            match operand {
                Operand::OtherAd => {
                    let other = ad + 1 + self.below(ads.len() - 1);
                    self.put(ads[other % ads.len()]);
                }
                Operand::Name => self.word(NAMES[attribute].0),
                // Pruning and `same` need equal expressions in two ads.
                Operand::Expression if self.chance(70) => {
                    self.put_any(&["1", "1", "u", "\"a\"", "{1}", "1+u"])
                }
                Operand::Expression => {
                    // An attribute uses only those before it, which makes no cycle.
                    let is_stored = verb == Verb::Insert;
                    self.visible = NAMES[..if is_stored { attribute } else { NAMES.len() }].into();
                    self.expression(NAMES[attribute].1, self.swarm.depth.min(2), 0);
                }
            }
        }
        self.put(")");
    }
}
