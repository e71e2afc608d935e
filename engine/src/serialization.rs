//! serde for ads, expressions and values. The crate's own documentation has the mapping.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};

use crate::limits::descend;
use crate::operator::Binary;
use crate::view::{ExprKind, ExprView};
use crate::{Ad, Expr, Settings, Value};

/// The expression in a string such as `/Expr(a + 1)/`.
fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix("/Expr(")?.strip_suffix(")/")
}

/// A part of an expression, with the number of lists and ads around it.
struct Nested<'e>(ExprView<'e>, u32);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let &Nested(view, depth) = self;
        let as_text = |out: S| out.collect_str(&format_args!("/Expr({view})/"));
        descend(depth, || match view.kind() {
            ExprKind::Literal(Value::Undefined) => out.serialize_none(),
            ExprKind::Literal(Value::Boolean(truth)) => out.serialize_bool(truth),
            ExprKind::Literal(Value::Integer(integer)) => out.serialize_i64(integer),
            ExprKind::Literal(Value::Real(real)) if real.is_finite() => out.serialize_f64(real),
            ExprKind::Literal(value) => match value.as_str() {
                Some(text) if wrapped(text).is_none() => out.serialize_str(text),
                _ => as_text(out),
            },
            ExprKind::List(items) => {
                out.collect_seq(items.into_iter().map(|item| Nested(item, depth + 1)))
            }
            ExprKind::Ad(attributes) => {
                let entries: Option<Vec<_>> = (attributes.into_iter())
                    .map(|(name, value)| {
                        Some((str::from_utf8(name).ok()?, Nested(value, depth + 1)))
                    })
                    .collect();
                match entries {
                    Some(entries) => out.collect_map(entries),
                    None => as_text(out),
                }
            }
            _ => as_text(out),
        })
    }
}

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // A compact format may not say what type comes next, so it gets only one: a string.
        match out.is_human_readable() {
            true => Nested(self.view(), 0).serialize(out),
            false => out.collect_str(&format_args!("/Expr({self})/")),
        }
    }
}

impl Serialize for Ad {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Expr::from(self).serialize(out)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if !is_expressible(self) {
            return Err(ser::Error::custom("no ClassAd holds a zero byte or an empty name"));
        }
        Expr::from(self).serialize(out)
    }
}

fn is_expressible(value: &Value) -> bool {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(bytes) if bytes.contains(&0) => return false,
            Value::List(elements) => pending.extend(elements),
            Value::Ad(all) if all.iter().any(|(name, _)| name.is_empty() || name.contains(&0)) => {
                return false;
            }
            Value::Ad(all) => pending.extend(all.iter().map(|(_, value)| value)),
            _ => {}
        }
    }
    true
}

struct Data;

impl<'de> Visitor<'de> for Data {
    type Value = Expr;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a ClassAd value or expression")
    }

    fn visit_unit<E>(self) -> Result<Expr, E> {
        Ok(Expr::undefined())
    }

    fn visit_none<E>(self) -> Result<Expr, E> {
        Ok(Expr::undefined())
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Expr, D::Error> {
        input.deserialize_any(self)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Expr, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Expr, E> {
        Ok(integer.into())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Expr, E> {
        let too_large = |_| E::custom(format_args!("{integer} is too large for a ClassAd integer"));
        i64::try_from(integer).map(Expr::from).map_err(too_large)
    }

    fn visit_f64<E>(self, real: f64) -> Result<Expr, E> {
        Ok(real.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Expr, E> {
        match wrapped(text) {
            _ if text.contains('\0') => Err(E::custom("a string cannot hold a zero byte")),
            Some(expression) => expression.parse().map_err(E::custom),
            None => Ok(text.into()),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Expr, A::Error> {
        std::iter::from_fn(|| items.next_element::<Expr>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Expr, A::Error> {
        let mut ad = Ad::new();
        while let Some((name, value)) = entries.next_entry::<String, Expr>()? {
            ad.try_insert(name, value).map_err(de::Error::custom)?;
        }
        Ok(ad.into())
    }
}

impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Expr, D::Error> {
        match input.is_human_readable() {
            true => input.deserialize_any(Data),
            false => input.deserialize_string(Data),
        }
    }
}

impl<'de> Deserialize<'de> for Ad {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Ad, D::Error> {
        match Expr::deserialize(input)?.view().kind() {
            ExprKind::Ad(attributes) => Ok(attributes.into_iter().collect()),
            _ => Err(de::Error::custom("expected an ad, which is a map of names to values")),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
        constant(Expr::deserialize(input)?.view(), 0).ok_or_else(|| {
            de::Error::custom("this expression is no constant; read it as an `Ad` or an `Expr`")
        })
    }
}

/// The value that an expression spells, such as `real("INF")`.
fn constant(view: ExprView<'_>, depth: u32) -> Option<Value> {
    let part = |part| descend(depth, || constant(part, depth + 1));
    match view.kind() {
        ExprKind::Literal(value) => Some(value),
        ExprKind::List(items) => {
            items.into_iter().map(part).collect::<Option<_>>().map(Value::List)
        }
        ExprKind::Ad(mut attributes) => {
            attributes.sort_unstable_by_key(|&(name, _)| name);
            let each =
                attributes.into_iter().map(|(name, value)| Some((name.into(), part(value)?)));
            each.collect::<Option<_>>().map(Value::Ad)
        }
        _ if is_spelled_value(view) => Ad::new().evaluate_expr(&view.into(), &Settings::new()).ok(),
        _ => None,
    }
}

/// Whether it has only what it takes to write a real or a time that has no literal.
fn is_spelled_value(view: ExprView<'_>) -> bool {
    let mut pending = vec![view];
    while let Some(part) = pending.pop() {
        match part.kind() {
            ExprKind::Literal(_) | ExprKind::Parentheses(_) | ExprKind::Binary(Binary::Add, ..) => {
            }
            ExprKind::Call(b"real" | b"relTime" | b"absTime", arguments)
                if !arguments.is_empty() => {}
            _ => return false,
        }
        pending.extend(part.children());
    }
    true
}
