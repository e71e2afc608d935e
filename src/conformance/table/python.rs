//! A row of template.py.

use classad::Value;

use super::{NO_TIMES, Row, listed, quoted};

/// Python's `\x` stands for a character and not for a byte, so other characters than ASCII are written by their code.
fn string(bytes: &[u8]) -> Result<String, &'static str> {
    let text = str::from_utf8(bytes).map_err(|_| "classad2 takes only UTF-8")?;
    let spell = |letter: char| match u8::try_from(letter).ok().filter(u8::is_ascii) {
        Some(byte) => quoted(&[byte])[1..].strip_suffix('"').unwrap_or_default().to_owned(),
        None => format!("\\U{:08x}", u32::from(letter)),
    };
    Ok(format!("\"{}\"", text.chars().map(spell).collect::<String>()))
}

fn literal(value: &Value) -> Result<String, &'static str> {
    Ok(match value {
        Value::Undefined => "UNDEFINED".into(),
        Value::Error => "ERROR".into(),
        Value::Boolean(truth) => if *truth { "True" } else { "False" }.into(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) if real.is_finite() => format!("{real:?}"),
        Value::Real(real) => format!("float(\"{real}\")"),
        Value::String(text) => string(text)?,
        Value::List(elements) => format!("[{}]", listed(elements, literal)?),
        Value::Ad(attributes) => {
            let entry = |(name, value): &(Vec<u8>, _)| {
                Ok(format!("{}: {}", string(name)?, literal(value)?))
            };
            format!("{{{}}}", listed(attributes, entry)?)
        }
        _ => return Err(NO_TIMES),
    })
}

pub fn row(row: &Row<'_>) -> Result<String, &'static str> {
    let (name, title, text) = (row.name, row.title, string(row.text)?);
    let form = if row.is_long { "long" } else { "new" };
    let want = row.want.map_or(Ok("REJECTED".into()), literal)?;
    Ok(format!("    # {title}\n    \"{name}\": (\"{form}\", {text}, {want}),\n"))
}
