//! The functions of configuration, such as `$INT(NAME)`.

use super::super::macros::{Standpoint, Way, key};
use super::{Became, Expansion, is_a_fact};
use crate::model::canon::Value;

impl Expansion<'_> {
    /// A function's argument is the name of a macro, or else stands for itself.
    fn argument(&mut self, text: &str, from: Standpoint, depth: usize) -> Option<String> {
        let name = key(text.trim());
        let is_defined =
            !self.macros.candidates(&name, from, self.out.way.subsystem.as_deref()).is_empty()
                || is_a_fact(&name)
                || self.macros.default_of(&name).is_some();
        match is_defined {
            true => self.aside(|this| this.append_named(&name, None, from, depth)),
            false => Some(text.trim().into()),
        }
    }

    fn evaluated(&mut self, text: &str, from: Standpoint, depth: usize) -> Option<String> {
        let before = std::mem::take(&mut self.out.definitions);
        let argument = self.argument(text, from, depth);
        self.out.evaluated.extend(&self.out.definitions);
        self.out.definitions.extend(before);
        argument
    }

    pub(super) fn append_function(
        &mut self,
        function: &str,
        inner: &str,
        from: Standpoint,
        depth: usize,
    ) -> Became {
        // HTCondor ends the argument at the first closing bracket, and then fails on it.
        if inner.contains(')') {
            return Became::Unknown;
        }
        let (built_in, (first, rest)) =
            (&self.macros.built_in, inner.split_once(',').unwrap_or((inner, "")));
        let value = match function {
            "INT" | "REAL" => {
                let value =
                    self.evaluated(first, from, depth).and_then(|text| built_in.evaluate(&text));
                let number = value.as_ref().and_then(|value| spelled(function, value));
                let Some(number) = number.filter(|_| ["", "%d"].contains(&rest)) else {
                    return Became::Harmless;
                };
                Some(number)
            }
            "STRING" | "EVAL" if function == "EVAL" || rest.is_empty() => {
                let Some(text) = self.evaluated(inner, from, depth) else { return Became::Unknown };
                let code =
                    if function == "EVAL" { format!("string({text})") } else { text.clone() };
                match built_in.evaluate(&code) {
                    Some(Value::String(string)) => String::from_utf8(string).ok(),
                    Some(other) if function == "EVAL" => Some(other.to_string()),
                    _ => Some(text),
                }
            }
            "CHOICE" => {
                let index =
                    self.evaluated(first, from, depth).and_then(|text| built_in.evaluate(&text));
                let list = if rest.contains(',') {
                    Some(rest.into())
                } else {
                    self.argument(rest, from, depth)
                };
                let index = index.and_then(|index| spelled("INT", &index)?.parse().ok());
                list.zip(index)
                    .and_then(|(list, index)| Some(list.split(',').nth(index)?.trim().into()))
            }
            "RANDOM_CHOICE" => {
                let (items, way) = (Vec::from_iter(inner.split(',')), &self.out.way);
                self.out
                    .other_ways
                    .extend((0..items.len()).map(|item| Way { item, ..way.clone() }));
                Some(items[way.item % items.len()].trim().into())
            }
            "RANDOM_INTEGER" => return Became::Harmless,
            _ => {
                let before = std::mem::take(&mut self.out.definitions);
                self.argument(first, from, depth);
                self.out.opaque.extend(&self.out.definitions);
                self.out.definitions.extend(before);
                None
            }
        };
        let Some(value) = value else { return Became::Unknown };
        self.out.text += &value;
        Became::Value
    }
}

/// A number as `$INT` or `$REAL` writes it, unless that takes an exponent.
fn spelled(function: &str, value: &Value) -> Option<String> {
    let real = match value {
        Value::Integer(integer) if function == "INT" => return Some(integer.to_string()),
        Value::Boolean(truth) => f64::from(u8::from(*truth)),
        other => other.as_f64()?,
    };
    let rounded: f64 = format!("{real:.15e}").parse().ok()?;
    match function {
        "INT" => Some((real as i64).to_string()),
        _ => (real == 0.0 || (1e-4..1e16).contains(&real.abs())).then(|| rounded.to_string()),
    }
}
