//! The values that a search has given to attributes so far.

use std::collections::BTreeMap;

use classad::{Ad, Expr, Value};

use super::term::{Step, TARGET};

/// The attributes of an expression's own ad and of the other ad, as text in the new syntax.
pub type Ads = [BTreeMap<String, String>; 2];

#[derive(Clone, Default)]
pub struct World {
    values: BTreeMap<String, Value>,
    pub ad: Ad,
}

/// `whole` with one part replaced. An undefined attribute is left out, and so is an ad that has no others.
fn with(whole: Value, steps: &[Step], part: Value) -> Value {
    match (steps.split_first(), whole) {
        (None, _) => part,
        (Some((Step::Field(name), rest)), whole) => {
            let mut fields = if let Value::Ad(fields) = whole { fields } else { Vec::new() };
            let old = fields.extract_if(.., |(own, _)| own == name.as_bytes()).next();
            let new = with(old.map_or(Value::Undefined, |(_, value)| value), rest, part);
            fields.extend((new != Value::Undefined).then(|| (name.clone().into(), new)));
            fields.sort_by(|one, other| one.0.cmp(&other.0));
            if fields.is_empty() { Value::Undefined } else { Value::Ad(fields) }
        }
        (Some((Step::Item(index), rest)), whole) => {
            let mut items = if let Value::List(items) = whole { items } else { Vec::new() };
            let old = items.get(*index).cloned().unwrap_or(Value::Undefined);
            let new = with(old, rest, part);
            items.resize(items.len().max(index + 1), new.clone());
            items[*index] = new;
            if items.iter().all(|item| *item == Value::Undefined) {
                Value::Undefined
            } else {
                Value::List(items)
            }
        }
    }
}

impl World {
    pub fn set(&mut self, variable: &[Step], value: Value) {
        let Some((Step::Field(name), steps)) = variable.split_first() else { return };
        let whole = with(self.values.remove(name).unwrap_or(Value::Undefined), steps, value);
        if whole == Value::Undefined {
            self.ad.remove(name);
        } else if self.ad.try_insert(name, Expr::from(&whole)).is_ok() {
            self.values.insert(name.clone(), whole);
        }
    }

    /// Each value that is no ad and no list of ads, with where it is.
    pub fn leaves(&self) -> Vec<(Vec<Step>, Value)> {
        let root =
            |(name, value): (&String, &Value)| (vec![Step::Field(name.clone())], value.clone());
        let (mut waiting, mut found): (Vec<_>, _) =
            (self.values.iter().map(root).collect(), Vec::new());
        while let Some((steps, value)) = waiting.pop() {
            let below = |step, value| ([&steps[..], &[step]].concat(), value);
            match value {
                Value::Ad(fields) if !fields.is_empty() => {
                    waiting.extend(fields.into_iter().map(|(name, value)| {
                        below(Step::Field(String::from_utf8_lossy(&name).into()), value)
                    }));
                }
                Value::List(items) if matches!(items[..], [Value::Ad(_)]) => {
                    waiting.push(below(Step::Item(0), items[0].clone()))
                }
                value => found.push((steps, value)),
            }
        }
        found
    }

    /// How hard it is to take in. A fraction counts as several values.
    pub fn weight(&self) -> usize {
        self.leaves()
            .iter()
            .map(|(_, value)| if matches!(value, Value::Real(_)) { 4 } else { 1 })
            .sum()
    }

    pub fn ads(&self) -> Ads {
        let mut own: BTreeMap<_, _> =
            self.values.iter().map(|(name, value)| (name.clone(), value.to_string())).collect();
        own.remove(TARGET);
        let fields =
            if let Some(Value::Ad(fields)) = self.values.get(TARGET) { &fields[..] } else { &[] };
        [
            own,
            fields
                .iter()
                .map(|(name, value)| (String::from_utf8_lossy(name).into(), value.to_string()))
                .collect(),
        ]
    }
}
