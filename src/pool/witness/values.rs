//! The values that are worth giving to an operand, from those that stand around it.

use std::rc::Rc;

use classad::Value;

use super::term::{IN_EACH_AD, Term};

/// A number above this is taken for a time.
pub const TIMES: f64 = 1e9;
const SEPARATORS: [&str; 5] = [",", ",", ", ", " ", ";"];

pub fn of_every_kind() -> Vec<Value> {
    let list = Value::List(vec![1.into()]);
    let ad = Value::Ad(vec![(b"a".into(), 1.into())]);
    vec![
        1.into(),
        0.into(),
        true.into(),
        false.into(),
        "a".into(),
        "".into(),
        0.5.into(),
        (-1).into(),
        10_000_001.into(),
        list,
        ad,
        Value::Undefined,
        Value::Error,
    ]
}

fn number(real: f64) -> Value {
    if real.fract() == 0.0 && real.abs() < 9e15 {
        Value::Integer(real as i64)
    } else {
        Value::Real(real)
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', ';']).filter(|item| !item.is_empty())
}

fn in_another_case(text: &str) -> String {
    if text.contains(char::is_lowercase) { text.to_uppercase() } else { text.to_lowercase() }
}

/// Such as `9.1.0` and `9.0.1` for `9.0.0`.
fn other_versions(text: &str) -> Vec<String> {
    let parts: Vec<_> = text.split('.').collect();
    let with = |at: usize, step: i64| {
        let own =
            parts[at].parse::<i64>().ok()?.checked_add(step).filter(|own| *own >= 0)?.to_string();
        Some([&parts[..at], &[&*own], &parts[at + 1..]].concat().join("."))
    };
    (0..parts.len()).flat_map(|at| [with(at, 1), with(at, -1)]).flatten().collect()
}

/// A value, and those on either side of it. The likeliest to matter come more than once.
pub fn near(value: &Value) -> Vec<Value> {
    match value {
        Value::Integer(whole) => {
            let sides = [0, 1, -1, 0, 1, -1].map(|step| whole.saturating_add(step));
            let far = [whole.saturating_mul(2), whole / 2]
                .into_iter()
                .filter(|_| (*whole as f64) < TIMES);
            sides
                .into_iter()
                .chain(far)
                .map(Value::Integer)
                .chain([0.5, -0.5].map(|step| Value::Real(*whole as f64 + step)))
                .collect()
        }
        Value::Real(real) => {
            let step = if real.abs() < 1.0 { 0.01 } else { 0.5 };
            let sides = [*real, *real, real + step, real - step].map(Value::Real);
            sides.into_iter().chain([real.floor() + 1.0, real.ceil() - 1.0].map(number)).collect()
        }
        Value::String(bytes) => {
            let text = &*String::from_utf8_lossy(bytes);
            let others = [in_another_case(text), "other".into(), format!("{text}x")]
                .into_iter()
                .chain(other_versions(text));
            [text, text]
                .into_iter()
                .map(Into::into)
                .chain(others.map(|own| Value::String(own.into())))
                .collect()
        }
        Value::Boolean(_) => vec![true.into(), false.into()],
        Value::List(all) => all.iter().flat_map(near).collect(),
        Value::Undefined | Value::Error => vec![Value::Undefined, 1.into(), true.into()],
        other => vec![other.clone()],
    }
}

/// What the operand at `at` must be for an arithmetic operator to give `wanted`.
fn inverse(symbol: &str, at: usize, operands: &[Value], wanted: f64) -> Option<Vec<Value>> {
    let other = || operands.get(1 - at).and_then(Value::as_f64);
    let exact = match (symbol, operands.len(), at) {
        ("-", 1, _) => -wanted,
        ("+", 2, _) => wanted - other()?,
        ("-", 2, 0) => wanted + other()?,
        ("-", 2, _) => other()? - wanted,
        ("*", 2, _) => wanted / other()?,
        ("/", 2, 0) => wanted * other()?,
        ("/", 2, _) => other()? / wanted,
        ("%", 2, 0) => wanted + other()?,
        _ => return None,
    };
    // Of the whole numbers that a division rounds to `wanted`, the last matters as much as the first.
    let last = (symbol == "/" && at == 0).then(|| exact + other().unwrap_or(1.0) - 1.0);
    exact
        .is_finite()
        .then(|| [exact, exact.floor(), exact.ceil()].into_iter().chain(last).map(number).collect())
}

/// Lists in a string, with the item and without it.
fn string_lists(item: &str, now: &str, separator: Option<&str>) -> Vec<Value> {
    let rest: Vec<_> = items(now).filter(|own| *own != item).collect();
    let mut all =
        vec![item.to_owned(), item.into(), in_another_case(item), "other".into(), rest.join(",")];
    for separator in SEPARATORS.into_iter().chain(separator) {
        all.push([&rest[..], &[item]].concat().join(separator));
        all.push(format!("{item}{separator}other"));
    }
    all.into_iter().map(|text| Value::String(text.into())).collect()
}

/// Values for one operand of an operator or a function, which may bring it to `wanted`.
pub fn for_operand(name: &str, at: usize, operands: &[Value], wanted: &Value) -> Vec<Value> {
    let text = |at: usize| operands.get(at).and_then(Value::as_str);
    let string = |text: String| vec![Value::String(text.into())];
    let count = wanted.as_f64().map_or(1, |count| count.clamp(0.0, 4096.0) as usize);
    let others = || {
        operands.iter().enumerate().filter(|(own, _)| *own != at).flat_map(|(_, value)| near(value))
    };
    if let Some(all) = wanted.as_f64().and_then(|wanted| inverse(name, at, operands, wanted)) {
        return all;
    }
    match (name, at, wanted.as_str()) {
        ("size", ..) => match operands[0].as_list() {
            Some(_) => vec![Value::List(vec![1.into(); count])],
            None => string("a".repeat(count)),
        },
        ("stringlistsize", 0, _) => string(vec!["a"; count].join(",")),
        ("stringlistsum" | "stringlistmin" | "stringlistmax" | "stringlistavg", 0, _) => {
            string(wanted.to_string())
        }
        (
            "stringlistmember"
            | "stringlistimember"
            | "stringlistsintersect"
            | "stringlistsubsetmatch"
            | "stringlistisubsetmatch",
            0 | 1,
            _,
        ) => {
            let theirs: Vec<_> = items(text(1 - at).unwrap_or("a")).chain(text(1 - at)).collect();
            match at == 0 && name.ends_with("member") {
                true => theirs.into_iter().flat_map(|item| near(&item.into())).collect(),
                false => theirs
                    .into_iter()
                    .flat_map(|item| string_lists(item, text(at).unwrap_or_default(), text(2)))
                    .collect(),
            }
        }
        ("member" | "identicalmember", 1, _) => {
            let now = operands[1].as_list().unwrap_or_default();
            near(&operands[0])
                .into_iter()
                .flat_map(|item| [vec![item.clone()], [now, &[item]].concat()])
                .map(Value::List)
                .collect()
        }
        ("anycompare" | "allcompare", 1, _) => {
            others().map(|item| Value::List(vec![item])).collect()
        }
        ("sum" | "min" | "max" | "avg", ..) => vec![Value::List(vec![wanted.clone()])],
        ("[]", 0, _) => vec![Value::List(vec![
            wanted.clone();
            1 + operands[1].as_i64().unwrap_or(0).clamp(0, 16)
                as usize
        ])],
        ("{}", ..) => wanted.as_list().map_or_else(Vec::new, Vec::from),
        ("split" | "splitusername" | "splitslotname", 0, _) => {
            let separator = text(1).unwrap_or(if name == "split" { "," } else { "@" });
            let parts: Vec<_> =
                wanted.as_list().unwrap_or_default().iter().filter_map(Value::as_str).collect();
            [
                parts.join(separator),
                format!("{}{separator}other", parts.join(separator)),
                format!("other{separator}{}", parts.concat()),
            ]
            .into_iter()
            .flat_map(string)
            .collect()
        }
        ("substr", 0, Some(part)) => {
            let before = "x"
                .repeat(operands.get(1).and_then(Value::as_i64).unwrap_or(0).clamp(0, 64) as usize);
            [format!("{before}{part}"), format!("{before}{part}x")]
                .into_iter()
                .flat_map(string)
                .collect()
        }
        ("strcat", _, Some(whole)) => {
            let joined = |all: &[Value]| all.iter().filter_map(Value::as_str).collect::<String>();
            let rest = whole.strip_prefix(&joined(&operands[..at])).unwrap_or(whole);
            string(rest.strip_suffix(&joined(&operands[at + 1..])).unwrap_or(rest).into())
        }
        ("string", _, Some(text)) => {
            [wanted.clone()].into_iter().chain(text.parse().ok().map(Value::Integer)).collect()
        }
        ("tolower" | "toupper", _, Some(text)) => {
            vec![wanted.clone(), Value::String(in_another_case(text).into())]
        }
        _ if name.starts_with("is") && operands.len() == 1 => of_every_kind(),
        _ if matches!(wanted, Value::Boolean(_)) || name.ends_with("cmp") => others().collect(),
        _ => [wanted.clone(), wanted.clone()]
            .into_iter()
            .chain(near(wanted))
            .chain(others())
            .collect(),
    }
}

/// A value of the kind that an operand should have, if its function asks for one.
pub fn kind_for(name: &str, at: usize) -> Option<Value> {
    let takes_text = ["str", "regexp", "replace", "split", "version", "to", "size"]
        .iter()
        .any(|start| name.starts_with(start));
    match (name, at) {
        ("member" | "identicalmember" | "anycompare" | "allcompare", 1)
        | ("sum" | "min" | "max" | "avg" | "[]", 0) => Some(Value::List(vec![1.into()])),
        (_, 1) if IN_EACH_AD.contains(&name) => Some(Value::List(vec![Value::Ad(Vec::new())])),
        ("substr", 0) => Some("abcdefgh".into()),
        _ => takes_text.then(|| "a".into()),
    }
}

/// Its constants, and the items of those that are lists in a string.
pub fn constants(term: &Rc<Term>) -> Vec<Value> {
    let mut all: Vec<_> =
        term.parts().iter().filter_map(|part| part.as_constant().cloned()).collect();
    let listed: Vec<_> =
        all.iter().filter_map(Value::as_str).flat_map(items).map(Value::from).collect();
    all.extend(listed);
    all
}
