//! Another implementation may flatten `1 + u + 2` to `u + 3` where libclassad has `3 + u`. So its
//! flattened code is compared by what it means: the values that it has for many values of its names.
//!
//! A build of libclassad, and our engine, are still held to the very text.

use std::collections::BTreeSet;

use classad::{Ad, Expr};
use fastrand::Rng;

use super::{Pair, Results};
use crate::model::canon::{self, Tolerance, Value};
use crate::model::{Outcome, Program};
use crate::syntax::{Kind, Node, is_scope_word, name_key, parse_expression};

const TRIALS: usize = 200;
/// Ends a trial that runs into a cycle.
const MOST_STEPS: u64 = 10_000;
/// Beside the constants of the code itself. Empty stands for a name that is missing.
#[rustfmt::skip]
const VALUES: [&str; 14] = [
    "", "error", "true", "false", "0", "1", "2", "7", "-3", "2.5", "\"a\"", "\"B\"", "{1,2}", "relTime(5)",
];

/// Gives a foreign engine the other side's text, wherever its own means the same.
pub fn settle_wording(pair: &Pair, program: &Program, results: &mut Results) {
    let [left, right] = &results.answers;
    if left.outcome == right.outcome {
        return;
    }
    let Some(side) = pair.identities().iter().position(|engine| engine.is_foreign()) else {
        return;
    };
    let [Some(Value::Ad(mut own)), Some(theirs)] =
        [side, 1 - side].map(|at| results.answers[at].outcome.value())
    else {
        return;
    };
    for (name, value) in &mut own {
        if let (Value::String(code), Some(Value::String(other))) =
            (value, canon::attribute(&theirs, name))
            && code != other
            && mean_the_same(program, [code, other]) == Some(true)
        {
            code.clone_from(other);
        }
    }
    results.answers[side].outcome = Outcome::Value(canon::encode(&Value::Ad(own)));
}

/// What a trial may vary.
#[derive(Default)]
struct Unknowns {
    /// The names that the ad lacks, as they are written.
    names: BTreeSet<Vec<u8>>,
    /// What is selected from them, as `x` is in `TARGET.x`.
    members: BTreeSet<Vec<u8>>,
    values: BTreeSet<Vec<u8>>,
}

impl Unknowns {
    fn add(&mut self, tree: &Node, ad: &Ad) {
        let is_own_scope = |name: &[u8]| is_scope_word(name) && name_key(name) != b"target";
        tree.visit(&mut |node| {
            let is_free = !ad.contains(name_key(&node.text)) && !is_own_scope(&node.text);
            if matches!(node.kind, Kind::Name | Kind::Rooted | Kind::Select) && is_free {
                self.names.insert(node.text.clone());
            }
            self.members.extend((node.kind == Kind::Select).then(|| node.text.clone()));
            if node.kind == Kind::Literal {
                self.values.insert(node.text.clone());
                let number = str::from_utf8(&node.text).ok().and_then(|text| text.parse().ok());
                let near =
                    number.iter().flat_map(|own: &i64| [-1, 1].map(|by| own.wrapping_add(by)));
                self.values.extend(near.map(|near| near.to_string().into()));
            }
        });
    }

    /// The text of a value for one name. A third of them are ads, if anything is selected.
    fn draw(&self, random: &mut Rng) -> Vec<u8> {
        let scalar = |random: &mut Rng| random.choice(&self.values).cloned().unwrap_or_default();
        if self.members.is_empty() || random.u8(..3) > 0 {
            return scalar(random);
        }
        let drawn = self.members.iter().map(|name| (name, scalar(random)));
        let given = drawn.filter(|(_, value)| !value.is_empty());
        let attributes: Vec<_> =
            given.map(|(name, value)| [name, &b"="[..], &value].concat()).collect();
        [b"[", &attributes.join(&b';')[..], b"]"].concat()
    }
}

/// `None` if the ad or one of the texts cannot be read.
fn mean_the_same(program: &Program, texts: [&[u8]; 2]) -> Option<bool> {
    let settings = program.settings.native().with_step_limit(MOST_STEPS).with_random(|| 1 << 62);
    let ad = program.settings.parse(&program.text, &settings)?;
    let both = [Expr::parse(texts[0], &settings).ok()?, Expr::parse(texts[1], &settings).ok()?];
    let mut unknowns = Unknowns { values: VALUES.map(Vec::from).into(), ..Unknowns::default() };
    let trees =
        [parse_expression(texts[0]).ok()?, parse_expression(texts[1]).ok()?, Node::of(program)?];
    trees.iter().for_each(|tree| unknowns.add(tree, &ad));
    let mut random = Rng::with_seed(1);
    let agrees = |_| {
        let mut trial = ad.clone();
        for name in &unknowns.names {
            if let Ok(value) = Expr::parse(unknowns.draw(&mut random), &settings) {
                trial.insert(name_key(name), &value);
            }
        }
        match both.each_ref().map(|code| trial.evaluate_expr(code, &settings)) {
            [Ok(left), Ok(right)] => {
                canon::differences(&left, &right, Tolerance::Rounding).is_empty()
            }
            [left, right] => left.is_err() == right.is_err(),
        }
    };
    Some((0..if unknowns.names.is_empty() { 1 } else { TRIALS }).all(agrees))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Settings;

    #[test]
    fn code_is_compared_by_its_values() {
        let program = Program::new(&Settings::default(), "[b=u*2;c=3]");
        for (first, second, is_same) in [
            ("3 + u", "(u + 3)", true),
            ("b + c", "u * 2 + 3", true),
            ("TARGET.x =?= 1", "1 is target.X", true),
            ("u > 500", "u >= 500", false),
            ("u - v", "v - u", false),
            ("true && u", "u", false),
            ("TARGET.x > 9", "TARGET.y > 9", false),
            ("MY.x > 9", "MY.x > 8", false),
            ("u == \"ab\"", "u == \"ac\"", false),
            ("1", "1.0", false),
        ] {
            let texts = [first, second].map(str::as_bytes);
            assert_eq!(mean_the_same(&program, texts), Some(is_same), "{first} and {second}");
        }
        assert_eq!(mean_the_same(&program, [b"u", b"u +"]), None);
    }
}
