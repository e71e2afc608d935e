//! A row of template.go.txt.

use classad::Value;

use super::{NO_TIMES, Row, listed, quoted};

fn literal(value: &Value) -> Result<String, &'static str> {
    Ok(match value {
        Value::Undefined => "wantUndefined".into(),
        Value::Error => "wantError".into(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(integer) => format!("int64({integer})"),
        Value::Real(real) if real.is_nan() => "math.NaN()".into(),
        Value::Real(real) if real.is_infinite() => format!("math.Inf({})", real.signum()),
        Value::Real(real) => format!("{real:?}"),
        Value::String(text) => quoted(text),
        Value::List(elements) => format!("wantList{{{}}}", listed(elements, literal)?),
        Value::Ad(attributes) => {
            let entry =
                |(name, value): &(Vec<u8>, _)| Ok(format!("{}: {}", quoted(name), literal(value)?));
            format!("wantAd{{{}}}", listed(attributes, entry)?)
        }
        _ => return Err(NO_TIMES),
    })
}

pub fn row(row: &Row<'_>) -> Result<String, &'static str> {
    let (name, text) = (quoted(row.name.as_bytes()), quoted(row.text));
    let parse = if row.is_long { "ParseOld" } else { "Parse" };
    let want = row.want.map_or(Ok("wantRejected".into()), literal)?;
    // A comment may not hold a byte-order mark.
    let title = row.title.replace('\u{feff}', "");
    Ok(format!("\t// {title}\n\t{{{name}, classad.{parse}, {text}, {want}}},\n"))
}
