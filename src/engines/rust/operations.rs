//! What our engine answers to each operation.

use bstr::ByteSlice;
use classad::{Ad, Event, Expr, Limit, Match, Reader, References, Settings, Side, Value};

use crate::model::canon::{write_event, write_value};
use crate::model::{Accessor, Op, Outcome, Program};

pub fn write_answer(
    out: &mut Vec<u8>,
    program: &Program,
    settings: &Settings,
) -> Result<(), Outcome> {
    let (op, form) = (program.settings.op.asked(), program.settings.form.native());
    let parse = |text| program.settings.parse(text, settings).ok_or(Outcome::Rejected);
    let (text, partner) = program.ads();
    let ad = match op {
        Op::Edit => {
            return super::edit::answer(text, settings).map(|value| write_value(out, &value));
        }
        _ => parse(text)?,
    };
    let printed = |flat: Option<Expr>| {
        flat.map_or(Value::Error, |flat| Value::String(flat.to_library_text()))
    };
    match op {
        Op::Evaluate | Op::Assign => ad.walk(settings, |event| write_event(out, event))?,
        Op::EvaluateCopy => ad.copy().walk(settings, |event| write_event(out, event))?,
        Op::Match => write_match(out, &Match::new(&ad, &parse(partner)?, settings))?,
        Op::Negotiate => write_negotiation(out, &ad, &parse(partner)?, settings)?,
        Op::Stream => {
            parse(partner)?;
            write_stream(out, [text, partner], form, settings)?;
        }
        Op::Flatten => write_each(out, &ad, |_, expr| ad.flatten(expr, settings).map(printed))?,
        Op::Inline => {
            write_each(out, &ad, |_, expr| ad.flatten_and_inline(expr, settings).map(printed))?
        }
        Op::EvaluateFlattened => write_each(out, &ad, |_, expr| {
            ad.evaluate_expr(ad.simplify(expr, false, settings)?.as_ref().unwrap_or(expr), settings)
        })?,
        Op::EvaluateSignificant => {
            write_each(out, &ad, |name, _| match ad.evaluate(name, settings) {
                Ok(Value::List(_) | Value::Ad(_)) | Err(Limit::Size) => Ok(Value::Undefined),
                other => other,
            })?
        }
        Op::Accessors => {
            write_each(out, &ad, |name, _| ad.evaluate_to_copy(name, settings).map(accessors))?
        }
        Op::References => write_each(out, &ad, |_, expr| references(&ad, expr, settings))?,
        Op::PrintNew | Op::PrintLong | Op::PrintJson | Op::PrintXml => {
            let text = op.printed_form().and_then(|form| ad.print(form.native()).ok());
            write_event(out, Event::String(&text.ok_or(Outcome::Unsupported)?))
        }
        Op::Tree => super::tree::write(out, &ad, settings)?,
        // A script is answered above, and a relation is asked as other operations.
        Op::Edit
        | Op::SameFlattened
        | Op::SameOptimised
        | Op::SameCopied
        | Op::SameRenamed
        | Op::SameReordered
        | Op::SameParenthesised => return Err(Outcome::Unsupported),
    }
    Ok(())
}

fn write_stream(
    out: &mut Vec<u8>,
    ads: [&[u8]; 2],
    form: classad::Form,
    settings: &Settings,
) -> Result<(), Outcome> {
    if form == classad::Form::Json && !settings.release().reads_streams_of_json() {
        return Err(Outcome::Rejected);
    }
    // As in C, a zero byte ends a text.
    let texts = ads.map(|ad| [&ad[..ad.find_byte(0).unwrap_or(ad.len())], b"\n"].concat()).concat();
    let mut reader = Reader::new(&texts[..], settings).with_form(form);
    write_event(out, Event::Ad(2));
    for side in ["left", "right"] {
        let ad = reader.next().and_then(Result::ok).ok_or(Outcome::Rejected)?;
        write_event(out, Event::Name(side.as_bytes()));
        // A tool reads each ad into the same one, and keeps a copy.
        ad.copy().walk(settings, |event| write_event(out, event))?;
    }
    Ok(())
}

fn write_negotiation(
    out: &mut Vec<u8>,
    job: &Ad,
    slot: &Ad,
    settings: &Settings,
) -> Result<(), Limit> {
    let (job, slot) =
        (job.for_negotiation(Side::Left, settings)?, slot.for_negotiation(Side::Right, settings)?);
    let pair = Match::new(&job, &slot, settings);
    write_event(out, Event::Ad(4));
    for (verdict, judge, rank, side) in [
        ("leftMatchesRight", Side::Right, "leftRank", Side::Left),
        ("rightMatchesLeft", Side::Left, "rightRank", Side::Right),
    ] {
        write_event(out, Event::Name(verdict.as_bytes()));
        write_event(out, Event::Boolean(pair.accepts(judge)?));
        write_event(out, Event::Name(rank.as_bytes()));
        write_event(out, Event::Real(pair.rank(side)?));
    }
    Ok(())
}

/// What each of libclassad's typed accessors makes of a value.
fn accessors(any: Value) -> Value {
    let whole = match any {
        Value::Integer(integer) => Some(integer),
        // x86-64 converts a real that is out of range to the least integer.
        _ => any
            .as_f64()
            .map(|real| if real.abs() < -(i64::MIN as f64) { real as i64 } else { i64::MIN }),
    };
    let narrow = |integer: i64| Value::Integer((integer as i32).into());
    let exactly = |is_of_kind: bool| is_of_kind.then(|| any.clone());
    let integer = whole.filter(|_| matches!(any, Value::Integer(_)));
    let value = |accessor| match accessor {
        Accessor::Any => Some(any.clone()),
        Accessor::Bool => exactly(matches!(any, Value::Boolean(_))),
        Accessor::Int32 => integer.map(narrow),
        Accessor::Int64 => integer.map(Value::Integer),
        Accessor::NumberAsInt32 => whole.map(narrow),
        Accessor::NumberAsInt64 | Accessor::NumberAsLong => whole.map(Value::Integer),
        Accessor::NumberAsReal => any.as_f64().map(Value::Real),
        Accessor::Real => exactly(matches!(any, Value::Real(_))),
        Accessor::String => exactly(matches!(any, Value::String(_))),
        Accessor::Truth => any.as_f64().map(|number| Value::Boolean(number != 0.0)),
    };
    let named = |each| (<&str>::from(each).into(), value(each).unwrap_or(Value::Undefined));
    Value::Ad(Accessor::all().into_iter().map(named).collect())
}

fn write_match(out: &mut Vec<u8>, pair: &Match<'_>) -> Result<(), Limit> {
    write_event(out, Event::Ad(5));
    // `leftMatchesRight` is the right ad's `Requirements`.
    for (name, side, verdict, judge) in [
        ("left", Side::Left, "leftMatchesRight", Side::Right),
        ("right", Side::Right, "rightMatchesLeft", Side::Left),
    ] {
        write_event(out, Event::Name(name.as_bytes()));
        pair.walk(side, |event| write_event(out, event))?;
        write_event(out, Event::Name(verdict.as_bytes()));
        write_event(out, Event::Boolean(pair.accepts(judge)?));
    }
    write_event(out, Event::Name(b"symmetricMatch"));
    write_event(out, Event::Boolean(pair.is_symmetric()?));
    Ok(())
}

fn write_each(
    out: &mut Vec<u8>,
    ad: &Ad,
    of: impl Fn(&[u8], &Expr) -> Result<Value, Limit>,
) -> Result<(), Limit> {
    let mut attributes: Vec<_> =
        ad.names().filter_map(|name| Some((name, ad.get(name)?))).collect();
    attributes.sort_by_key(|(name, _)| *name);
    write_event(out, Event::Ad(attributes.len()));
    for (name, expr) in attributes {
        write_event(out, Event::Name(name));
        write_value(out, &of(name, &expr)?);
    }
    Ok(())
}

fn references(ad: &Ad, expr: &Expr, settings: &Settings) -> Result<Value, Limit> {
    let kinds = [
        ("external", References::External),
        ("full", References::ExternalInFull),
        ("internal", References::Internal),
    ];
    let each = kinds.into_iter().map(|(name, which)| {
        let names = ad.references(expr, which, settings)?;
        Ok((
            name.into(),
            names.map_or(Value::Error, |names| {
                Value::List(names.into_iter().map(Value::String).collect())
            }),
        ))
    });
    each.collect::<Result<_, _>>().map(Value::Ad)
}
