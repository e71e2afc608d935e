//! Another implementation may flatten `1 + u + 2` to `u + 3` where libclassad has `3 + u`. So its
//! flattened code passes if it is [shown](super::normal_form) to mean the same. Trying values would not
//! do: `u * 3 > 300` and `u * 3 >= 300` differ for one value only.
//!
//! A build of libclassad, and our engine, are still held to the very text.

use classad::Expr;

use super::normal_form::mean_the_same;
use super::{Pair, Results};
use crate::engines::{Request, Rust};
use crate::model::canon::{self, Value};
use crate::model::{Outcome, Program};

/// Gives a foreign engine the other side's text, wherever its own is as good.
pub fn settle_wording(pair: &Pair, program: &Program, results: &mut Results) {
    let [left, right] = &results.answers;
    if left.outcome != right.outcome
        && let Some(side) = pair.identities().iter().position(|engine| engine.is_foreign())
        && let Some(settled) =
            settled(pair, program, [side, 1 - side].map(|at| &results.answers[at].outcome))
    {
        results.answers[side].outcome = settled;
    }
}

/// `None` if a side has no ad for an answer, or if our engine cannot read the program.
fn settled(pair: &Pair, program: &Program, [own, theirs]: [&Outcome; 2]) -> Option<Outcome> {
    let (Value::Ad(mut own), theirs) = (own.value()?, theirs.value()?) else { return None };
    let settings = program.settings.native().with_release(pair.language());
    let ad = program.settings.parse(&program.text, &settings)?;
    let reference = Rust::of(pair.language()).answer(&Request::new(program)).outcome.value();
    let code = |value: &Value| Expr::parse(value.as_bytes()?, &settings).ok();
    for (name, value) in &mut own {
        let other = canon::attribute(&theirs, name).filter(|other| other.as_bytes().is_some());
        let (Some(flattened), Some(other)) = (code(value), other) else { continue };
        // libclassad's flattening can change the meaning, as from `u + 1 + v * 2` to `1 + u + v`. So code
        // that means what was written is right too. But then the other side must have given our
        // engine's text, or a right answer on this side would hide a wrong one on that.
        let is_reference =
            reference.as_ref().and_then(|all| canon::attribute(all, name)) == Some(other);
        let mut right = code(other).into_iter().chain(ad.get(&name).filter(|_| is_reference));
        if right.any(|right| mean_the_same([&flattened, &right], name, &ad, &settings)) {
            value.clone_from(other);
        }
    }
    Some(Outcome::Value(canon::encode(&Value::Ad(own))))
}
