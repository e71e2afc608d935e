//! The tables of libclassad's answers. The workspace's tests put the same rows to libclassad.

use classad::{Ad, Dialect, Expr, Form, Limit, Match, References, Settings, Side, Value};

use crate::rows;

/// Operations that the fuzzer composes of several calls, and that only its tests can therefore run.
const COMPOSED: [&str; 6] =
    ["accessors", "assign", "edit", "evaluate-flattened", "negotiate", "stream"];

fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Ad(fields.map(|(name, value)| (name.into(), value)).into())
}

fn for_each_attribute(ad: &Ad, answer: impl Fn(&Expr) -> Value) -> Value {
    let mut all: Vec<_> =
        ad.iter().map(|(name, expr)| (name.into(), answer(&expr.into()))).collect();
    all.sort_by(|a: &(Vec<u8>, _), b| a.0.cmp(&b.0));
    Value::Ad(all)
}

fn matched(text: &str, settings: &Settings) -> Value {
    let parse = |text: &str| Ad::parse(text, Form::New, settings).ok();
    let split = |(at, _)| parse(&text[..=at]).zip(parse(&text[at + 1..]));
    let (left, right) = text.match_indices("][").find_map(split).unwrap();
    let pair = Match::new(&left, &right, settings);
    let values = |ad: &Ad, side| {
        let mut names: Vec<_> = ad.names().collect();
        names.sort();
        Value::Ad(
            names.iter().map(|&name| (name.into(), pair.evaluate(side, name).unwrap())).collect(),
        )
    };
    record([
        ("left", values(&left, Side::Left)),
        ("leftMatchesRight", pair.accepts(Side::Right).unwrap().into()),
        ("right", values(&right, Side::Right)),
        ("rightMatchesLeft", pair.accepts(Side::Left).unwrap().into()),
        ("symmetricMatch", pair.is_symmetric().unwrap().into()),
    ])
}

/// The answer to a program, which may start with `//! name=value …\n`. `None` for a composed one.
fn answer(program: &str) -> Option<String> {
    let (header, text) = match program.strip_prefix("//! ").and_then(|rest| rest.split_once("\\n"))
    {
        Some((header, text)) => (header, text.replace("\\n", "\n")),
        None => ("", program.into()),
    };
    let (mut settings, mut form) = (Settings::new().with_now(1_700_000_000), Form::New);
    let mut op = "evaluate";
    for setting in header.split_whitespace() {
        match setting.split_once('=').unwrap() {
            ("dialect", "strict") => settings = settings.with_dialect(Dialect::Strict),
            ("tz", zone) => settings = settings.with_time_zone(zone).unwrap(),
            ("op" | "form", "long") => form = Form::Long,
            ("op" | "form", "json") => form = Form::Json,
            ("op" | "form", "xml") => form = Form::Xml,
            ("op", other) if COMPOSED.contains(&other) => return None,
            ("op", other) => op = other,
            unknown => panic!("{unknown:?}"),
        }
    }
    if op == "match" {
        return Some(matched(&text, &settings).to_string());
    }
    let Ok(ad) = Ad::parse(text, form, &settings) else { return Some("rejected".into()) };
    let printed = |flat: Result<Option<Expr>, Limit>| {
        flat.unwrap().map_or(Value::Error, |flat| Value::String(flat.to_library_text()))
    };
    let names = |expr: &Expr, which| match ad.references(expr, which, &settings).unwrap() {
        Some(names) => Value::List(names.into_iter().map(Value::String).collect()),
        None => Value::Error,
    };
    let value = match op {
        "evaluate" => ad.evaluate_all(&settings).unwrap(),
        "flatten" => for_each_attribute(&ad, |expr| printed(ad.flatten(expr, &settings))),
        "inline" => for_each_attribute(&ad, |expr| printed(ad.flatten_and_inline(expr, &settings))),
        "references" => for_each_attribute(&ad, |expr| {
            record([
                ("external", names(expr, References::External)),
                ("full", names(expr, References::ExternalInFull)),
                ("internal", names(expr, References::Internal)),
            ])
        }),
        unknown => panic!("{unknown}"),
    };
    Some(value.to_string())
}

#[test]
fn expressions() {
    for (text, value) in rows(include_str!("../answers/expressions.tsv")) {
        let expected = if value == "rejected" { value.into() } else { format!("[a = {value}]") };
        assert_eq!(answer(&format!("[a={text}]")), Some(expected), "{text}");
    }
}

#[test]
fn programs() {
    let tables = [include_str!("../answers/programs.tsv"), include_str!("../answers/reported.tsv")];
    let mut answered = 0;
    for (program, expected) in tables.into_iter().flat_map(rows) {
        if let Some(answer) = answer(program) {
            assert_eq!(answer, expected, "{program}");
            answered += 1;
        }
    }
    assert!(answered >= 80, "{answered}");
}
