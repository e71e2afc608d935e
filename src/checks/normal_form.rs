//! Shows that two expressions mean the same in an ad, by rewriting both until their texts are equal.
//!
//! The rewriting puts in the ad's attributes, computes what is constant, and orders operands where
//! their order does not matter. Each step keeps the value, whatever the missing attributes are, with two
//! exceptions that libclassad's flattening makes too:
//!
//! - A chain such as `a + b + c` is regrouped. That can change rounding, overflow, or which of
//!   `undefined` and `error` comes out.
//! - The code in a list or an ad is rewritten, which shows if that is made a string.

use std::fmt;

use classad::{Ad, BinaryOperator, Expr, ExprKind, ExprView, Settings, Value};

use crate::syntax::is_scope_word;

/// In nodes. Attributes that each use the next one twice would grow without end as they are put in.
const MOST_SIZE: usize = 20_000;
/// A literal counts as one more node for each so many bytes.
const BYTES_A_NODE: usize = 64;
/// A long chain is a deep recursion, so it moves to a fresh stack when less than this is left.
const STACK_RESERVE: usize = 1 << 20;
/// These evaluate an argument in another scope, or give another value each time.
const OPAQUE: [&str; 4] = ["eval", "evalInEachContext", "countMatches", "random"];
/// These look at how their argument is written.
const VERBATIM: [&str; 2] = ["unparse", "unresolved"];

/// Whether either would do as the attribute `name` of the ad. `false` may also mean that the rules here
/// cannot show it.
pub fn mean_the_same(both: [&Expr; 2], name: &[u8], ad: &Ad, settings: &Settings) -> bool {
    // Most differ only in their spelling, and that shows however large the ad's attributes are.
    [&Ad::new(), ad].into_iter().any(|scope| {
        let [first, second] = both.map(|code| normal_form(code, name, scope, settings));
        first.is_some() && first == second
    })
}

/// `None` if it grows too large.
fn normal_form(code: &Expr, name: &[u8], ad: &Ad, settings: &Settings) -> Option<String> {
    let mut rewriter = Rewriter { settings, inlining: vec![reference(name)], size: 0 };
    Some(rewriter.rewrite(code.view(), ad)?.to_string())
}

/// A rewritten expression. It displays in the new syntax, with parentheses around every operator.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Code {
    /// It depends on no attribute.
    Constant(String),
    /// The operands of an operator that is associative.
    Chain(&'static str, Vec<Code>),
    /// Its value is true, false, undefined or error.
    Test(String),
    Other(String),
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Code::Constant(text) | Code::Test(text) | Code::Other(text) => out.write_str(text),
            Code::Chain(symbol, operands) => write!(out, "({})", joined(operands, symbol)),
        }
    }
}

impl Code {
    fn is_constant(&self) -> bool {
        matches!(self, Code::Constant(_))
    }

    fn literal(value: &Value) -> Code {
        Code::Constant(format!("({value})"))
    }

    fn is(&self, value: impl Into<Value>) -> bool {
        *self == Code::literal(&value.into())
    }
}

fn joined(operands: &[Code], symbol: &str) -> String {
    Vec::from_iter(operands.iter().map(Code::to_string)).join(&format!(" {symbol} "))
}

/// Quoted, so that any name can be written.
fn quoted(name: &[u8]) -> String {
    let byte = |byte: &u8| match byte.is_ascii_alphanumeric() {
        true => char::from(*byte).into(),
        false => format!("\\{byte:03o}"),
    };
    format!("'{}'", name.iter().map(byte).collect::<String>())
}

/// A name in a place where its case does not matter.
fn reference(name: &[u8]) -> String {
    quoted(&name.to_ascii_lowercase())
}

fn calls(kind: &ExprKind<'_>, functions: &[&str]) -> bool {
    let is_one =
        |name: &[u8]| functions.iter().any(|own| name.eq_ignore_ascii_case(own.as_bytes()));
    matches!(kind, ExprKind::Call(name, _) if is_one(name))
}

struct Rewriter<'r> {
    settings: &'r Settings,
    /// The attributes that are being put in. One that depends on itself stays a name.
    inlining: Vec<String>,
    size: usize,
}

impl Rewriter<'_> {
    /// `scope` has the attributes that may be put in.
    fn rewrite(&mut self, code: ExprView<'_>, scope: &Ad) -> Option<Code> {
        self.size += 1;
        if self.size > MOST_SIZE {
            return None;
        }
        stacker::maybe_grow(STACK_RESERVE, 8 * STACK_RESERVE, || self.rewrite_node(code, scope))
    }

    fn rewrite_node(&mut self, code: ExprView<'_>, scope: &Ad) -> Option<Code> {
        let (kind, unknown) = (code.kind(), Ad::new());
        if calls(&kind, &VERBATIM) {
            return Some(Code::Other(
                Expr::from(code).to_library_text().escape_ascii().to_string(),
            ));
        }
        let is_opaque = calls(&kind, &OPAQUE);
        let inner = if is_opaque || matches!(kind, ExprKind::Ad(_)) { &unknown } else { scope };
        let parts = code.children().into_iter().map(|part| self.rewrite(part, inner));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        match kind {
            ExprKind::Name(name) => self.attribute(name, scope),
            ExprKind::Literal(_) => {
                let value = unknown.evaluate_expr(&code.into(), self.settings).ok()?;
                self.size += value.as_bytes().map_or(0, <[u8]>::len) / BYTES_A_NODE;
                Some(Code::literal(&value))
            }
            ExprKind::Call(name, _) if is_opaque => Some(Code::Other(call(name, &parts))),
            kind => self.combined(kind, parts),
        }
    }

    fn attribute(&mut self, name: &[u8], scope: &Ad) -> Option<Code> {
        let written = reference(name);
        let may_inline = !is_scope_word(name) && !self.inlining.contains(&written);
        let Some(code) = scope.get(name).filter(|_| may_inline) else {
            return Some(Code::Other(written));
        };
        self.inlining.push(written);
        let code = self.rewrite(code.view(), scope);
        self.inlining.pop();
        code
    }

    /// An expression of this kind, from its rewritten parts.
    fn combined(&self, kind: ExprKind<'_>, parts: Vec<Code>) -> Option<Code> {
        let is_conditional =
            matches!(kind, ExprKind::Conditional(..)) || calls(&kind, &["ifThenElse"]);
        let text = match (kind, &parts[..]) {
            (ExprKind::Parentheses(_), [inner]) => return Some(inner.clone()),
            (_, [test @ Code::Constant(_), then, other]) if is_conditional => {
                return Some(match self.truth(test) {
                    truth if truth.is(true) => then.clone(),
                    truth if truth.is(false) => other.clone(),
                    neither => neither,
                });
            }
            (ExprKind::Elvis(..), [test @ Code::Constant(_), other]) => {
                return Some(if test.is(Value::Undefined) { other } else { test }.clone());
            }
            (ExprKind::Binary(operator, ..), _) => return Some(self.binary(operator, parts)),
            // A name that an ad lacks is sought in the ads around it, so these are never constant.
            (ExprKind::RootName(name), _) => {
                return Some(Code::Other(format!("(.{})", reference(name))));
            }
            (ExprKind::Selection(_, name), [base]) => {
                return Some(Code::Other(format!("{base}.{}", reference(name))));
            }
            (ExprKind::Ad(attributes), _) => return Some(ad(&attributes, &parts)),
            (ExprKind::Unary(operator, _), [operand]) => {
                format!("({}{operand})", operator.symbol())
            }
            (ExprKind::Elvis(..), [test, other]) => format!("({test} ?: {other})"),
            (ExprKind::Conditional(..), [test, then, other]) => {
                format!("({test} ? {then} : {other})")
            }
            (ExprKind::Subscript(..), [base, index]) => format!("{base}[{index}]"),
            (ExprKind::Call(name, _), _) => call(name, &parts),
            (ExprKind::List(_), _) => format!("{{{}}}", joined(&parts, ",")),
            _ => return None,
        };
        Some(if parts.iter().all(Code::is_constant) {
            self.computed(text)
        } else {
            Code::Other(text)
        })
    }

    /// For code whose operands are all constant. A list stays as it is written, since a computed list
    /// is not identical to a written one.
    fn computed(&self, text: String) -> Code {
        let code = Expr::parse(&text, self.settings).ok();
        match code.and_then(|code| Ad::new().evaluate_expr(&code, self.settings).ok()) {
            None | Some(Value::Ad(_)) => Code::Other(text),
            Some(Value::List(_)) => Code::Constant(text),
            Some(value) => Code::literal(&value),
        }
    }

    /// What a constant is as a condition: true, false, undefined or error.
    fn truth(&self, constant: &Code) -> Code {
        self.computed(format!("(!!{constant})"))
    }

    fn binary(&self, operator: BinaryOperator, mut operands: Vec<Code>) -> Code {
        use BinaryOperator::*;
        if operands.iter().all(Code::is_constant) {
            return self.computed(format!("({})", joined(&operands, operator.symbol())));
        }
        let written = |symbol, operands: &[Code]| format!("({})", joined(operands, symbol));
        match operator {
            And | Or => {
                let tested = |own: Code| if own.is_constant() { self.truth(&own) } else { own };
                logical(
                    operator.symbol(),
                    operator == And,
                    operands.into_iter().map(tested).collect(),
                )
            }
            Add | Multiply | BitAnd | BitOr | BitXor => self.in_order(operator.symbol(), operands),
            Equal | NotEqual | Is | Isnt => {
                operands.sort();
                Code::Test(written(operator.symbol(), &operands))
            }
            Less | LessOrEqual => Code::Test(written(operator.symbol(), &operands)),
            Greater | GreaterOrEqual => {
                operands.reverse();
                Code::Test(written(if operator == Greater { "<" } else { "<=" }, &operands))
            }
            _ => Code::Other(written(operator.symbol(), &operands)),
        }
    }

    /// A chain with its constants made into one, and the other operands sorted.
    fn in_order(&self, symbol: &'static str, operands: Vec<Code>) -> Code {
        let (constants, mut all): (Vec<_>, Vec<_>) =
            spread(symbol, operands).partition(Code::is_constant);
        let merge = |left, right| self.computed(format!("({left} {symbol} {right})"));
        all.extend(constants.into_iter().reduce(merge));
        all.sort();
        Code::Chain(symbol, all)
    }
}

/// The operands, with those of each chain of the same operator in its place.
fn spread(symbol: &str, operands: Vec<Code>) -> impl Iterator<Item = Code> {
    operands.into_iter().flat_map(move |operand| match operand {
        Code::Chain(own, inner) if own == symbol => inner,
        // Chains are not nested, so that nothing else here has to recurse.
        Code::Chain(..) => vec![Code::Other(operand.to_string())],
        operand => vec![operand],
    })
}

/// `neutral` is the operand that leaves the result to the others: true for `&&`. The order stays,
/// since `false && error` is false and `error && false` is error.
fn logical(symbol: &'static str, neutral: bool, mut operands: Vec<Code>) -> Code {
    operands.retain(|own| !own.is(neutral));
    if let [only @ Code::Chain("&&" | "||", _)] = &operands[..] {
        return only.clone();
    }
    let mut all: Vec<_> = spread(symbol, operands).filter(|own| !own.is(neutral)).collect();
    let is_last = |own: &Code| own.is(!neutral) || own.is(Value::Error);
    all.truncate(all.iter().position(is_last).map_or(all.len(), |at| at + 1));
    match &all[..] {
        [only @ Code::Test(_)] => return only.clone(),
        [only] if is_last(only) => return only.clone(),
        // The operator is still needed, to make a truth value of a number.
        [_] => all.push(Code::literal(&neutral.into())),
        _ => {}
    }
    Code::Chain(symbol, all)
}

fn call(name: &[u8], arguments: &[Code]) -> String {
    // The case of the name decides what `versionLT` and its like compute.
    let keeps_its_case = name.to_ascii_lowercase().starts_with(b"version");
    let name = if keeps_its_case { quoted(name) } else { reference(name) };
    format!("{name}({})", joined(arguments, ","))
}

/// The case of a name shows in the ad's value, so it is kept.
fn ad(attributes: &[(&[u8], ExprView<'_>)], values: &[Code]) -> Code {
    let written = |((name, _), value): (&(&[u8], _), _)| format!("{} = {value};", quoted(name));
    let mut all: Vec<_> = attributes.iter().zip(values).map(written).collect();
    all.sort();
    Code::Other(format!("[{}]", all.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::canon::{Tolerance, differences};
    use crate::syntax::BINARY_OPERATORS;

    fn are_same(first: &str, second: &str) -> bool {
        let ad = "[a = u + 1; b = u * 2; c = 3; loop = loop + 1]".parse().unwrap();
        mean_the_same(
            [&first.parse().unwrap(), &second.parse().unwrap()],
            b"a",
            &ad,
            &Settings::new(),
        )
    }

    #[test]
    fn other_wordings_mean_the_same() {
        for (first, second) in [
            ("1 + u + 2", "(U + 3)"),
            ("b + c", "3 + 2 * u"),
            ("TARGET.x =?= 1", "1 is target.X"),
            ("u > c * 100", "300 < u"),
            ("c > 2 && u < 5 && (v || false)", "5 > u && (false || v)"),
            ("c > 2 && u < 5", "u < 5"),
            ("w || true && (u || v)", "w || u || v"),
            ("ifThenElse(c == 3, u, v)", "c < 0 ? v : u"),
            ("strcat(toUpper(\"a\"), u)", "STRCAT(\"\\101\", u)"),
            ("(c ?: u) + (undefined ?: v)", "3 + v"),
            ("ifThenElse(c, u, v)", "u"),
            ("c && u", "true && u"),
            ("error || u", "error"),
            ("[x = 1 + 1; y = u]", "[y = u; x = 2]"),
            ("loop * 1.5", "1.500000000000000E+00 * loop"),
        ] {
            assert!(are_same(first, second), "{first} and {second}");
        }
    }

    #[test]
    fn code_that_differs_for_any_value_does_not_mean_the_same() {
        for (first, second) in [
            ("u * 3 > 300", "u * 3 >= 300"),
            ("u % 1000 == 777", "u % 1000 == 777 && u != 5777"),
            ("size(u) < 40", "size(u) < 41"),
            ("u - v", "v - u"),
            ("u && v", "v && u"),
            ("true && u", "u"),
            ("u + 0", "u"),
            ("TARGET.x", "x"),
            ("[c = 4; d = c]", "[c = 4; d = 3]"),
            ("[x = u]", "[X = u]"),
            ("countMatches(c > 1, u)", "countMatches(true, u)"),
            ("versionLT(u, v)", "versionlt(u, v)"),
            ("u == \"\\377\"", "u == \"\\376\""),
            ("1", "1.0"),
            // It would depend on itself.
            ("u + 1", "a"),
            ("unparse(u)", "unparse((u))"),
            ("u - 3", "u - '1+'(2)"),
        ] {
            assert!(!are_same(first, second), "{first} and {second}");
        }
    }

    #[test]
    fn a_long_chain_is_rewritten_and_an_endless_ad_is_not() {
        let chain = ["u"; 9000].join(" - ");
        assert!(are_same(&chain, &format!("({chain})")));
        let doubling: String = (0..40).map(|at| format!("a{at} = a{0} - a{0};", at + 1)).collect();
        let ad = format!("[{doubling}]").parse().unwrap();
        let means_a0 = |code: &str| {
            let both = ["a0", code].map(|text| text.parse().unwrap());
            mean_the_same(both.each_ref(), b"a", &ad, &Settings::new())
        };
        assert_eq!(["(a0)", "a1 - a1"].map(means_a0), [true, false]);
    }

    #[test]
    fn rewriting_keeps_the_value_of_every_operator() {
        #[rustfmt::skip]
        let values = [
            "undefined", "error", "true", "false", "0", "-3", "2.5", "\"a\"", "{1}", "[x=1]",
            "relTime(5)", "absTime(7,0)",
        ];
        let (settings, mut codes) = (Settings::new(), Vec::new());
        for symbol in BINARY_OPERATORS.concat() {
            let operands = values.iter().chain(&["v"]);
            codes.extend(
                operands.flat_map(|x| [format!("u {symbol} {x}"), format!("{x} {symbol} u")]),
            );
        }
        for (first, second) in [("&&", "&&"), ("&&", "||"), ("||", "&&"), ("||", "||"), ("<", "&&")]
        {
            for x in ["true", "false", "undefined", "error", "u"] {
                codes.push(format!("(u {first} v) {second} {x}"));
                codes.push(format!("{x} {second} (u {first} v)"));
                codes.push(format!("u {second} ({x} {first} v)"));
            }
        }
        for x in values {
            codes.extend([
                format!("{x} ? u : v"),
                format!("ifThenElse({x}, u, v)"),
                format!("{x} ?: u"),
            ]);
        }
        let ads = values.map(|u| values.map(|v| format!("[u={u};v={v}]").parse::<Ad>().unwrap()));
        for text in codes {
            let code: Expr = text.parse().unwrap();
            let normal: Expr =
                normal_form(&code, b"a", &Ad::new(), &settings).unwrap().parse().unwrap();
            for ad in ads.as_flattened() {
                let [before, after] =
                    [&code, &normal].map(|own| ad.evaluate_expr(own, &settings).unwrap());
                assert!(
                    differences(&before, &after, Tolerance::Exact).is_empty(),
                    "{text} as {normal} in {ad}"
                );
            }
        }
    }
}
