//! Sorts of operand. A kind of value, such as the integers, is cut into the sorts that code
//! tends to treat apart: zero, negative, too large for 32 bits, and so on.

use classad::Value;

use super::{Kind, Node, parse_expression};

pub struct Sort {
    pub name: &'static str,
    pub kind: &'static str,
    sample: &'static str,
}

macro_rules! sorts {
    ($($kind:literal: $($name:literal $sample:literal),+;)*) => {
        /// The first of each kind stands for it.
        pub const SORTS: &[Sort] = &[$($(Sort { name: $name, kind: $kind, sample: $sample }),+),*];
    };
}

sorts! {
    "undefined": "undefined" "undefined", "unknown name" "z_";
    "error": "error" "error";
    "bool": "true" "true", "false" "false";
    "int": "one" "1", "zero" "0", "small integer" "7", "integer" "90061",
        "negative integer" "-2", "integer over 32 bits" "4294967297",
        "negative integer over 32 bits" "-4294967297", "huge integer" "90000000000000000",
        "huge negative integer" "-90000000000000000", "largest integer" "9223372036854775807",
        "smallest integer" "-9223372036854775808";
    "real": "fraction" "2.5", "real zero" "0.0", "minus zero" "-0.0", "whole real" "2.0",
        "negative real" "-2.5", "real over 64 bits" "1e300",
        "real of 17 digits" "1.0000000000000002", "infinity" "1e999", "NaN" "real(\"nan\")";
    "string": "word" "\"a\"", "empty string" "\"\"", "word with capitals" "\"A\"",
        "numeral" "\"7\"", "several words" "\"a b,c\"", "date" "\"2020-01-02T03:04:05+01:00\"",
        "duration" "\"1+02:03:04\"", "non-ASCII string" "\"é\"", "string with escapes" "\"\\\"\\n\"",
        "code of a list or an ad" "\"{[b=1]}\"", "malformed pattern" "\"a{2,1}\"";
    "list": "list of numbers" "{1,2}", "empty list" "{}", "list of strings" "{\"a\"}",
        "list of ads" "{[b=1]}", "mixed list" "{1,\"a\",undefined}", "computed list" "split(\"a b\")";
    "ad": "ad" "[b=1]", "empty ad" "[]", "computed ad" "splitTime(0)";
    "abstime": "absolute time" "absTime(1)", "absolute time with an offset" "absTime(5,3600)";
    "reltime": "relative time" "relTime(1)", "negative relative time" "relTime(-61.5)";
}

/// Past this, a year does not fit the C library's 32 bits in every zone.
const LAST_TIME: i64 = 67_768_036_191_590_399;

impl Sort {
    pub fn named(name: &str) -> Option<&'static Sort> {
        SORTS.iter().find(|sort| sort.name == name)
    }

    pub fn sample(&self) -> Node {
        parse_expression(self.sample.as_bytes()).expect("a sample is an expression")
    }
}

impl Node {
    /// What the Rust engine makes of an expression that stands alone.
    pub fn value_alone(&self) -> Option<Value> {
        let settings = classad::Settings::new().with_now(0).with_step_limit(10_000);
        let expression = classad::Expr::parse(self.print(), &settings).ok()?;
        classad::Ad::new().evaluate_expr(&expression, &settings).ok()
    }

    /// Whether it only spells a value. Times, and reals that are not finite, take a call.
    pub fn is_constant(&self) -> bool {
        match self.kind {
            Kind::Literal => true,
            _ if self.is_container() => self.children.iter().all(Node::is_constant),
            Kind::Call if !self.children.is_empty() => {
                let is_literal = |operand: &Node| operand.kind == Kind::Literal;
                self.children.iter().all(is_literal)
                    && self.is_call_of(&["abstime", "reltime", "real"])
                    && self.value_alone().is_some_and(|value| match value {
                        Value::Real(real) => !real.is_finite() || !self.is_call_of(&["real"]),
                        other => matches!(other, Value::AbsTime { .. } | Value::RelTime(_)),
                    })
            }
            _ => false,
        }
    }

    /// The sort of a constant.
    pub fn sort(&self) -> Option<&'static str> {
        self.is_constant().then(|| self.value_alone())?.map(|value| sort_of(&value))
    }
}

fn sort_of(value: &Value) -> &'static str {
    match value {
        Value::Undefined => "undefined",
        Value::Boolean(true) => "true",
        Value::Boolean(false) => "false",
        Value::Integer(integer) => sort_of_integer(*integer),
        Value::Real(real) => sort_of_real(*real),
        Value::String(bytes) => sort_of_string(bytes),
        Value::List(items) => {
            let all = |test: fn(&Value) -> bool| items.iter().all(test);
            match () {
                () if items.is_empty() => "empty list",
                () if all(|item| matches!(item, Value::Integer(_) | Value::Real(_))) => {
                    "list of numbers"
                }
                () if all(|item| matches!(item, Value::String(_))) => "list of strings",
                () if all(|item| matches!(item, Value::Ad(_))) => "list of ads",
                () => "mixed list",
            }
        }
        Value::Ad(attributes) if attributes.is_empty() => "empty ad",
        Value::Ad(_) => "ad",
        Value::AbsTime { offset: 0, .. } => "absolute time",
        Value::AbsTime { .. } => "absolute time with an offset",
        Value::RelTime(seconds) if *seconds < 0.0 => "negative relative time",
        Value::RelTime(_) => "relative time",
        _ => "error",
    }
}

fn sort_of_integer(integer: i64) -> &'static str {
    match integer {
        0 => "zero",
        1 => "one",
        2..60 => "small integer",
        60..0x8000_0000 => "integer",
        -0x8000_0000..0 => "negative integer",
        i64::MAX => "largest integer",
        i64::MIN => "smallest integer",
        _ if integer > LAST_TIME => "huge integer",
        _ if integer < -LAST_TIME => "huge negative integer",
        0x8000_0000..i64::MAX => "integer over 32 bits",
        _ => "negative integer over 32 bits",
    }
}

fn sort_of_real(real: f64) -> &'static str {
    match real {
        _ if real.is_nan() => "NaN",
        _ if real.is_infinite() => "infinity",
        0.0 if real.is_sign_negative() => "minus zero",
        0.0 => "real zero",
        _ if format!("{real:.15e}").parse() != Ok(real) => "real of 17 digits",
        _ if real.abs() >= i64::MAX as f64 => "real over 64 bits",
        ..0.0 => "negative real",
        _ if real.fract() == 0.0 => "whole real",
        _ => "fraction",
    }
}

/// Dates and durations have too many spellings to be told by their looks, so they only serve
/// as samples.
fn sort_of_string(bytes: &[u8]) -> &'static str {
    let all = |test: fn(&u8) -> bool| bytes.iter().all(test);
    match () {
        () if bytes.is_empty() => "empty string",
        () if all(u8::is_ascii_lowercase) => "word",
        () if all(u8::is_ascii_alphabetic) => "word with capitals",
        () if all(u8::is_ascii_digit) => "numeral",
        () if all(|byte| byte.is_ascii_alphabetic() || b" ,".contains(byte)) => "several words",
        () if is_code_of_a_container(bytes) => "code of a list or an ad",
        () if is_malformed_pattern(bytes) => "malformed pattern",
        () if !bytes.is_ascii() => "non-ASCII string",
        () if bytes.iter().any(|byte| byte.is_ascii_control() || b"\"\\".contains(byte)) => {
            "string with escapes"
        }
        () => "string",
    }
}

/// Such as `(` or `*a`: no regular expression.
fn is_malformed_pattern(bytes: &[u8]) -> bool {
    let operands = [Value::String(bytes.into()).to_string(), "\"\"".into()].map(Node::literal);
    bytes.iter().any(|byte| b"()[{*+?\\".contains(byte))
        && Node::new(Kind::Call, "regexp", operands).value_alone() == Some(Value::Error)
}

/// Such as `{1}`, and also `({1})` or `splitTime(0)`.
fn is_code_of_a_container(bytes: &[u8]) -> bool {
    let value = || parse_expression(bytes).ok()?.value_alone();
    matches!(bytes.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']'])
        || bytes.contains(&b'(') && matches!(value(), Some(Value::List(_) | Value::Ad(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_known_by_its_value() {
        for (code, is_container) in
            [("({0})", true), ("splitTime(0)", true), ("(1)", false), ("(", false)]
        {
            assert_eq!(sort_of_string(code.as_bytes()) == "code of a list or an ad", is_container);
        }
    }

    #[test]
    fn each_constant_sample_is_of_its_sort() {
        for sort in SORTS.iter().filter(|sort| !["date", "duration"].contains(&sort.name)) {
            let is_constant = !sort.name.starts_with("computed") && sort.name != "unknown name";
            assert_eq!(sort.sample().sort(), is_constant.then_some(sort.name));
        }
    }
}
