//! The planted bugs. Each looks at a node and its operands' values, and says what goes wrong.

use classad_diff::internals::Value::{self, *};
use classad_diff::internals::{Kind, Node, name_key};

pub enum Effect {
    /// The expression gives this value.
    Gives(Value),
    /// The expression is taken for this one.
    Becomes(Node),
    Rejected,
    Crashes,
    Panics,
    Hangs,
}
use Effect::{Becomes, Crashes, Gives, Hangs, Panics, Rejected};

pub struct Bug {
    pub name: &'static str,
    /// The kind of node, and the operators or functions, that it can touch. None means any.
    pub at: (Kind, &'static [&'static str]),
    pub effect: fn(&Node, &[Value]) -> Option<Effect>,
}

macro_rules! bugs {
    ($($name:literal: $kind:ident [$($text:literal),*] |$node:pat_param, $operands:pat_param| $(if $guard:expr)? => $effect:expr;)*) => {
        pub const BUGS: &[Bug] = &[$(Bug {
            name: $name,
            at: (Kind::$kind, &[$($text),*]),
            effect: |node, operands| match (node, operands) {
                ($node, $operands) $(if $guard)? => Some($effect),
                #[allow(unreachable_patterns)]
                _ => None,
            },
        }),*];
    };
}

fn text(bytes: impl Into<Vec<u8>>) -> Effect {
    Gives(String(bytes.into()))
}

fn with_text(node: &Node, old: &str, new: &str) -> Effect {
    let text = std::string::String::from_utf8_lossy(&node.text).replace(old, new);
    Becomes(Node { text: text.into(), ..node.clone() })
}

fn has(node: &Node, part: &str) -> bool {
    node.text.windows(part.len()).any(|window| window == part.as_bytes())
}

fn child_is(node: &Node, index: usize, operator: &str) -> bool {
    node.children[index].kind == Kind::Binary && node.children[index].text == operator.as_bytes()
}

/// `(a x b) y c` as `a x (b y c)`.
fn regrouped(node: &Node) -> Effect {
    let [inner, c] = &node.children[..] else { unreachable!("a binary operator") };
    let right = Node { children: vec![inner.children[1].clone(), c.clone()], ..node.clone() };
    Becomes(Node { children: vec![inner.children[0].clone(), right], ..inner.clone() })
}

fn without_last(node: &Node) -> Effect {
    Becomes(Node { children: node.children[..node.children.len() - 1].into(), ..node.clone() })
}

fn repeats_a_name(ad: &Node) -> bool {
    let [before @ .., last] = &ad.children[..] else { return false };
    before.iter().any(|earlier| name_key(&earlier.text) == name_key(&last.text))
}

#[rustfmt::skip]
bugs! {
    // Lexing
    "a real may not start with its point": Literal [] |n, _| if n.text.starts_with(b".") && n.text[1].is_ascii_digit() && n.text[1..].iter().all(u8::is_ascii_digit) => Rejected;
    "\\v is read as v": Literal [] |n, _| if n.is_string() && has(n, "\\v") && !has(n, "\\\\") => with_text(n, "\\v", "v");
    "octal escapes stop at 127": Literal [] |n, _| if n.is_string() && has(n, "\\377") && !has(n, "\\\\") => with_text(n, "\\377", "\\177");
    "a capital E is no exponent": Literal [] |n, _| if n.text == b"1E+2" => Gives(Real(1.0));
    "UNDEFINED in capitals is an error": Literal [] |n, _| if n.text == b"UNDEFINED" => Gives(Error);
    "an integer out of range saturates": Literal [] |n, _| if n.text == b"9223372036854775808" => Gives(Integer(i64::MAX));
    // Precedence
    "subtraction groups to the right": Binary ["-"] |n, [Integer(_), Integer(_)]| if child_is(n, 0, "-") => regrouped(n);
    "|| binds tighter than &&": Binary ["||"] |n, _| if child_is(n, 0, "&&") => regrouped(n);
    // Operators
    "% follows the divisor's sign": Binary ["%"] |_, [Integer(a @ ..0), Integer(b @ 1..)]| => Gives(Integer(a.rem_euclid(*b)));
    "% works on reals": Binary ["%"] |_, [Real(a), Real(b)]| => Gives(Real(a % b));
    "division by zero gives zero": Binary ["/"] |_, [Integer(_), Integer(0)]| => Gives(Integer(0));
    "the minimum over -1 wraps": Binary ["/"] |_, [Integer(i64::MIN), Integer(-1)]| => Gives(Integer(i64::MIN));
    "addition saturates": Binary ["+"] |_, [Integer(a), Integer(b)]| if a.checked_add(*b).is_none() => Gives(Integer(a.saturating_add(*b)));
    "+ joins strings": Binary ["+"] |_, [String(a), String(b)]| => text([&a[..], b].concat());
    "== minds case": Binary ["=="] |_, [String(a), String(b)]| if a != b && a.eq_ignore_ascii_case(b) => Gives(Boolean(false));
    "1 is 1.0": Binary ["is", "=?="] |_, [Integer(a), Real(b)]| if *a as f64 == *b => Gives(Boolean(true));
    "undefined && false is undefined": Binary ["&&"] |_, [Undefined, Boolean(false)]| => Gives(Undefined);
    "a long shift gives zero": Binary ["<<"] |_, [Integer(1..), Integer(64..)]| => Gives(Integer(0));
    "times cannot be ordered": Binary ["<", ">", "<="] |_, [AbsTime { .. }, AbsTime { .. }]| => Gives(Error);
    "-true is -1": Unary ["-"] |_, [Boolean(true)]| => Gives(Integer(-1));
    "?: also replaces error": Elvis [] |_, [Error, Integer(other)]| => Gives(Integer(*other));
    "a real cannot be a test": Conditional [] |_, [Real(_), Integer(_), Integer(_)]| => Gives(Error);
    // Functions
    "round takes halves up": Call ["round"] |_, [Real(x)]| if x.fract() == 0.5 => Gives(Integer(x.ceil() as i64));
    "pow is exact": Call ["pow"] |_, [Integer(base @ -9..0), Integer(power @ (1 | 3))]| => Gives(Integer(base.pow(*power as u32)));
    "pow refuses a negative power": Call ["pow"] |_, [Real(_), Integer(..0)]| => Gives(Error);
    "size counts characters": Call ["size"] |_, [String(s)]| if s.ends_with("é".as_bytes()) => Gives(Integer(s.len() as i64 - 1));
    "size refuses an ad": Call ["size"] |_, [Ad(_)]| => Gives(Error);
    "substr ignores a negative length": Call ["substr"] |n, [String(_), Integer(_), Integer(..0)]| => without_last(n);
    "the sum of nothing is undefined": Call ["sum"] |_, [List(items)]| if items.is_empty() => Gives(Undefined);
    "regexp ignores its options": Call ["regexp"] |n, [String(_), String(_), String(o)]| if o.contains(&b'i') => without_last(n);
    "int refuses hexadecimal": Call ["int"] |_, [String(s)]| if s.starts_with(b"0x1") => Gives(Integer(0));
    "interval has no days": Call ["interval"] |_, [Integer(86400)]| => text("24:00:00");
    "floor passes undefined on": Call ["floor"] |_, [Undefined]| => Gives(Undefined);
    // Scopes
    "there is no toplevel": Select [] |n, _| if name_key(&n.children[0].text) == b"toplevel" && n.children[0].kind == Kind::Name => Gives(Undefined);
    "a leading dot finds nothing": Rooted [] |_, _| => Gives(Undefined);
    "a missing subscript is an error": Subscript [] |_, [Ad(ad), String(name)]| if ad.is_empty() && !name.is_empty() => Gives(Error);
    "a nested ad keeps the first duplicate": Ad [] |n, _| if repeats_a_name(n) => without_last(n);
    // Lazy lists
    "a list is strict in error": List [] |n, [Error, Integer(_)]| if n.children.len() == 2 => Gives(Error);
    "a negative index counts from the end": Subscript [] |_, [List(items), Integer(-1)]| if matches!(items.last(), Some(Integer(_))) => Gives(items[items.len() - 1].clone());
    // Printing
    "string prints a short real": Call ["string"] |_, [Real(x)]| if x.is_finite() && *x != 0.0 => text(x.to_string());
    "string prints an empty list tightly": Call ["string"] |_, [List(items)]| if items.is_empty() => text("{}");
    // Crashes and hangs
    "quantize crashes on an empty list": Call ["quantize"] |_, [Integer(_), List(steps)]| if steps.is_empty() => Crashes;
    "strcmp crashes on two empty strings": Call ["strcmp"] |_, [String(a), String(b)]| if a.is_empty() && b.is_empty() => Crashes;
    "a negative shift panics": Binary [">>"] |_, [Integer(_), Integer(..0)]| => Panics;
    "split hangs without delimiters": Call ["split"] |_, [String(s), String(d)]| if d.is_empty() && s == b"a" => Hangs;
}
