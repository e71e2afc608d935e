//! Two ads as one program, and the verdicts in its answer.

use crate::model::canon::{self, Value};
use crate::model::{Form, Op, Program, Settings};
use crate::syntax::has_word;

/// The program that matches two ads. Ads of different forms are both put in the new syntax.
pub fn match_of(left: &Program, right: &Program) -> Option<Program> {
    let form =
        if left.settings.form == right.settings.form { left.settings.form } else { Form::New };
    let text = |ad: &Program| {
        if ad.settings.form == form {
            return Some(bstr::join(
                "\n",
                ad.text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()),
            ));
        }
        let parsed = classad::Ad::parse(&ad.text, ad.settings.form.native(), &ad.settings.native());
        parsed.ok()?.print(form.native()).ok()
    };
    let settings: Settings = left.settings.with(Op::Match, form);
    Some(Program::new(&settings, [text(left)?, text(right)?].join(&b"\n\n"[..])))
}

/// Whether a partner has to take the slot's side of a negotiation. Otherwise it is taken for the
/// job, which changes nothing unless it has the attribute that only a slot's side heeds.
pub fn is_slot(partner: &Program) -> bool {
    has_word(&partner.text.to_ascii_lowercase(), b"negotiatorrequirements")
}

/// The program that does for one partner what `Engine::match_many` does for each.
pub fn pairing(op: Op, ad: &Program, partner: &Program) -> Option<Program> {
    let both = if is_slot(partner) { match_of(ad, partner) } else { match_of(partner, ad) }?;
    Some(Program::new(&both.settings.with(op, both.settings.form), both.text))
}

/// From the answer to such a program, what `Engine::match_many` gives for that partner.
pub fn verdicts_of(op: Op, answer: &Value, partner: &Program) -> Option<Value> {
    let part = |name: &str| canon::attribute(answer, name.as_bytes());
    let rank = |side: &str| {
        if op == Op::Negotiate {
            return part(&format!("{side}Rank")).cloned();
        }
        let Value::Ad(attributes) = part(side)? else { return None };
        let rank = attributes.iter().find(|(name, _)| name.eq_ignore_ascii_case(b"rank"));
        Some(Value::Real(rank.and_then(|(_, value)| value.as_f64()).unwrap_or(0.0)))
    };
    let mut sides = [("leftMatchesRight", "right"), ("rightMatchesLeft", "left")];
    sides.rotate_left(is_slot(partner).into());
    let accepts = sides.map(|(verdict, _)| part(verdict).cloned());
    let ranks = sides.map(|(_, side)| rank(side));
    Some(Value::List(accepts.into_iter().chain(ranks).collect::<Option<_>>()?))
}
