//! Names for what stands at the top of an expression, and the families that those belong to.

use std::collections::HashMap;
use std::sync::LazyLock;

use bstr::ByteSlice;

use super::{Kind, Node, is_scope_word, name_key};

/// Constructs that do one job in several ways, and so tend to share their code.
#[rustfmt::skip]
const FAMILIES: &[(&str, &[&str])] = &[
    ("operator", &["+", "-", "*", "/", "%"]),
    ("operator", &["<", "<=", ">", ">=", "==", "!=", "is", "isnt"]),
    ("operator", &["&&", "||"]),
    ("operator", &["&", "|", "^", "<<", ">>", ">>>"]),
    ("unary", &["-", "+", "!", "~"]),
    ("reference", &["my", "self", "root", "toplevel", "parent", "target", "other"]),
    ("call", &["isundefined", "iserror", "isstring", "isinteger", "isreal", "islist", "isclassad",
        "isboolean", "isabstime", "isreltime"]),
    ("call", &["floor", "ceiling", "ceil", "round", "int", "real"]),
    ("call", &["pow", "quantize"]),
    ("call", &["sum", "avg", "min", "max"]),
    ("call", &["member", "identicalmember"]),
    ("call", &["anycompare", "allcompare"]),
    ("call", &["evalineachcontext", "countmatches"]),
    ("call", &["unparse", "unresolved"]),
    ("call", &["strcat", "join"]),
    ("call", &["toupper", "tolower"]),
    ("call", &["strcmp", "stricmp"]),
    ("call", &["versioncmp", "versionlt", "versionle", "versiongt", "versionge", "versioneq",
        "version_in_range"]),
    ("call", &["splitusername", "splitslotname"]),
    ("call", &["regexp", "regexpmember", "regexps", "replace", "replaceall"]),
    ("call", &["stringlistsum", "stringlistavg", "stringlistmin", "stringlistmax"]),
    ("call", &["stringlistmember", "stringlistimember", "stringlistsubsetmatch",
        "stringlistisubsetmatch", "stringlistsintersect"]),
    ("call", &["getyear", "getmonth", "getdayofyear", "getdayofmonth", "getdayofweek", "getdays",
        "gethours", "getminutes", "getseconds"]),
    ("call", &["abstime", "reltime"]),
    ("call", &["time", "currenttime", "daytime", "timezoneoffset"]),
];

/// The manual's spelling of a function's name.
pub fn usual_name(written: &[u8]) -> Option<&'static str> {
    static BY_KEY: LazyLock<HashMap<Vec<u8>, &str>> = LazyLock::new(|| {
        classad::function_names().map(|name| (name_key(name.as_bytes()), name)).collect()
    });
    BY_KEY.get(&name_key(written)).copied()
}

/// The operator, function or literal form at the top of an expression, such as `call:pow`.
pub fn construct(node: &Node) -> String {
    let name = || name_key(&node.text).to_str_lossy().into_owned();
    match node.kind {
        Kind::Literal => format!("literal:{}", literal_form(&node.text).0),
        Kind::Name if is_scope_word(&node.text) || name() == "currenttime" => {
            format!("reference:{}", name())
        }
        Kind::Name => "reference".into(),
        Kind::Rooted => "reference:rooted".into(),
        Kind::Unary => format!("unary:{}", name()),
        Kind::Binary if node.text == b"=?=" => "operator:is".into(),
        Kind::Binary if node.text == b"=!=" => "operator:isnt".into(),
        Kind::Binary => format!("operator:{}", name()),
        Kind::Elvis => "operator:?:".into(),
        Kind::Conditional => "conditional".into(),
        Kind::Select => "select".into(),
        Kind::Subscript => "subscript".into(),
        Kind::Call if usual_name(&node.text).is_some() => format!("call:{}", name()),
        Kind::Call => "call:unknown".into(),
        Kind::Group => "parentheses".into(),
        Kind::List => "list".into(),
        Kind::Attribute => format!("attribute:{}", name()),
        Kind::Ad | Kind::Program => "ad".into(),
    }
}

fn family(construct: &str) -> Option<&'static (&'static str, &'static [&'static str])> {
    let (prefix, name) = construct.split_once(':')?;
    FAMILIES.iter().find(|(kind, names)| *kind == prefix && names.contains(&name))
}

pub fn are_related(first: &str, second: &str) -> bool {
    first == second || family(first).is_some_and(|ours| family(second) == Some(ours))
}

/// The same operands under each other construct of the family.
pub fn relatives(node: &Node) -> impl Iterator<Item = Node> {
    let names = family(&construct(node)).map_or(&[][..], |(_, names)| names);
    let spelled = |name: &'static str| match node.kind {
        Kind::Call => usual_name(name.as_bytes()).unwrap_or(name),
        _ => name,
    };
    let all = names.iter().map(move |name| Node { text: spelled(name).into(), ..node.clone() });
    all.filter(|other| construct(other) != construct(node))
}

/// A literal's kind, and what is unusual about its spelling.
pub fn literal_form(text: &[u8]) -> (&'static str, &'static str) {
    let lower = text.to_ascii_lowercase();
    let digits = lower.strip_prefix(b"-").unwrap_or(&lower);
    let has = |bytes: &str| digits.find_byteset(bytes).is_some();
    let octal_escape = |pair: &[u8]| pair[0] == b'\\' && pair[1].is_ascii_digit();
    match digits {
        b"true" | b"false" => ("boolean", if lower == text { "plain" } else { "capitals" }),
        b"undefined" => ("undefined", if lower == text { "plain" } else { "capitals" }),
        b"error" => ("error", if lower == text { "plain" } else { "capitals" }),
        [b'"', inner @ .., _] if inner.replace("\\\\", "").replace("\\\"", "").contains(&b'"') => {
            ("string", "adjacent")
        }
        [b'"', ..] if digits.windows(2).any(octal_escape) => ("string", "octal-escape"),
        [b'"', ..] if has("\\") => ("string", "escape"),
        [b'"', ..] if !digits.iter().all(|byte| matches!(byte, b' '..=b'~')) => {
            ("string", "raw-byte")
        }
        [b'"', ..] => ("string", "plain"),
        [b'0', b'x', ..] => (if has(".") { "real" } else { "integer" }, "hexadecimal"),
        _ if digits.iter().any(|byte| byte.is_ascii_alphabetic() && *byte != b'e') => {
            ("suffixed", "number")
        }
        [.., b'.' | b'e' | b'+' | b'-'] => ("real", "unfinished"),
        _ if has("e") => ("real", "exponent"),
        [b'.', ..] => ("real", "leading-point"),
        _ if has(".") => ("real", "plain"),
        [b'0', _, ..] => ("integer", "leading-zero"),
        _ if text.to_str_lossy().parse::<i64>().is_err() => ("integer", "out-of-range"),
        _ => ("integer", if digits.len() < text.len() { "negative" } else { "plain" }),
    }
}
