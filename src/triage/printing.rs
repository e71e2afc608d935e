//! Locates what a printer loses. Printed text that goes wrong at one place spoils everything
//! around it, so probing operands would blame each construct that ever held the fault.
//! Instead, the spellings that need a printer's special care are made plain, a kind at a time.

use anyhow::Result;

use super::locate::Blamed;
use super::signature::fate;
use super::{Class, Finding, Key, Phase, Triage, written};
use crate::canon::Value;
use crate::engines::Outcome;
use crate::program::{Op, Program, Settings};
use crate::syntax::{Kind, Node, is_plain_name, name_key, string_value};

/// A kind of node that needs care.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Care {
    construct: &'static str,
    about: &'static str,
    specimen: &'static str,
}

const fn kind(construct: &'static str, about: &'static str, specimen: &'static str) -> Care {
    Care { construct, about, specimen }
}

const FAR_YEAR: Care = kind("literal:abstime", "far-year", r#"absTime("0001-01-01")"#);
const ODD_OFFSET: Care = kind("literal:abstime", "odd-offset", r#"absTime("1800-01-01")"#);
const LONG_TIME: Care = kind("literal:reltime", "over-32-bits", r#"relTime("9000000000")"#);
const TIME_FRACTION: Care = kind("literal:reltime", "fraction", r#"relTime("1.2345678")"#);
const TIME_MINUS_ZERO: Care = kind("literal:reltime", "negative-zero", r#"relTime("-0")"#);
const MINUS_ZERO: Care = kind("literal:real", "negative-zero", "-0.0");
const LONG_REAL: Care = kind("literal:real", "over-16-digits", "1.0000000000000002");
const QUOTED_FUNCTION: Care = kind("quoted-name", "function", "'a b'()");
const QUOTED_FIELD: Care = kind("quoted-name", "after-dot", "[].'a b'");
const QUOTE_IN_NAME: Care = kind("quoted-name", "quote-or-backslash", r#"['a"b'=1]"#);
const FROM_NUMBER: Care = kind("select", "from-number", "0 .b");
const SPACED_ELVIS: Care = kind("precedence:?:", "spaced", "1? :2+3");
const SPACED_MINUS: Care = kind("unary:-", "before-number", "string({- 0})");

fn value_of(node: &Node, settings: &Settings) -> Option<Value> {
    let native = settings.native();
    classad::Ad::new()
        .evaluate_expr(&classad::Expr::parse(node.print(), &native).ok()?, &native)
        .ok()
}

fn time_literal(node: &Node, settings: &Settings) -> Option<Value> {
    let is_literal = node.is_call_of(&["abstime", "reltime"])
        && matches!(&node.children[..], [text] if text.is_string());
    is_literal.then(|| value_of(node, settings))?
}

fn real_care(value: Value) -> Option<Care> {
    let Value::Real(real) = value else { return None };
    if real == 0.0 && real.is_sign_negative() {
        Some(MINUS_ZERO)
    } else {
        (format!("{real:.15e}").parse() != Ok(real)).then_some(LONG_REAL)
    }
}

fn care(node: &Node, settings: &Settings) -> Option<Care> {
    /// The years 1000 and 10000, less a margin for the zone.
    const FOUR_DIGIT_YEARS: std::ops::Range<i64> = -30_609_800_000..253_401_900_000;
    let needs_quotes = || {
        node.text.starts_with(b"'")
            && !string_value(&node.text).is_some_and(|name| is_plain_name(&name))
    };
    match (&node.kind, time_literal(node, settings)) {
        (_, Some(Value::AbsTime { seconds, .. })) if !FOUR_DIGIT_YEARS.contains(&seconds) => {
            Some(FAR_YEAR)
        }
        (_, Some(Value::AbsTime { offset, .. }))
            if offset % 60 != 0 || offset.abs() >= 100 * 3600 =>
        {
            Some(ODD_OFFSET)
        }
        (_, Some(Value::Real(seconds))) if seconds.abs() > i32::MAX.into() => Some(LONG_TIME),
        (_, Some(Value::Real(seconds))) if seconds.fract() != 0.0 => Some(TIME_FRACTION),
        (_, Some(Value::Real(seconds))) if seconds == 0.0 && seconds.is_sign_negative() => {
            Some(TIME_MINUS_ZERO)
        }
        (Kind::Literal, _) if node.text.iter().all(|byte| b"0123456789.eE+-".contains(byte)) => {
            real_care(value_of(node, settings)?)
        }
        (Kind::Attribute, _)
            if settings.op == Op::PrintXml
                && name_key(&node.text).iter().any(|byte| b"\"\\".contains(byte)) =>
        {
            Some(QUOTE_IN_NAME)
        }
        (Kind::Call, _) if needs_quotes() => Some(QUOTED_FUNCTION),
        (Kind::Select, _) if needs_quotes() => Some(QUOTED_FIELD),
        (Kind::Select, _)
            if node.children[0].kind == Kind::Literal
                && node.children[0].text.last().is_some_and(u8::is_ascii_digit) =>
        {
            Some(FROM_NUMBER)
        }
        (Kind::Elvis, _) if node.text != b"?:" => Some(SPACED_ELVIS),
        (Kind::Unary, _)
            if node.text == b"-"
                && matches!(
                    node.children[0].print()[..],
                    [b'0'..=b'9', ..] | [b'.' | b'-', b'0'..=b'9', ..]
                ) =>
        {
            Some(SPACED_MINUS)
        }
        _ => None,
    }
}

/// Something of the same kind that needs no care.
fn plain(node: &Node) -> Node {
    let grouped = node.children.iter().cloned().map(Node::group).collect::<Vec<_>>();
    match node.kind {
        Kind::Elvis => Node::new(Kind::Elvis, "?:", grouped).group(),
        Kind::Unary => Node { children: grouped, ..node.clone() },
        Kind::Select => Node::new(Kind::Select, "z", grouped),
        Kind::Attribute => Node { text: "z".into(), ..node.clone() },
        Kind::Call if node.is_call_of(&["abstime"]) => {
            Node::new(Kind::Call, "absTime", [Node::literal("1")])
        }
        Kind::Call if !node.is_call_of(&["reltime"]) => Node::literal("error"),
        _ => Node::literal("1.5").group(),
    }
}

fn made_plain(tree: &Node, settings: &Settings, which: impl Fn(Care) -> bool) -> Node {
    let mut tree = tree.clone();
    tree.visit_mut(&mut |node| {
        if care(node, settings).is_some_and(&which) {
            *node = plain(node);
        }
    });
    tree
}

impl Triage {
    pub(super) fn locate_in_print(
        &mut self,
        tree: &Node,
        settings: &Settings,
    ) -> Result<Option<Blamed>> {
        let mut kinds = Vec::new();
        tree.visit(&mut |node| kinds.extend(care(node, settings)));
        kinds.sort_unstable();
        kinds.dedup();
        // One that both printers keep may be needed for the difference, but is not its cause.
        let mut lossy = Vec::new();
        for kind in kinds {
            lossy.extend(self.keeps(kind, settings.op)?.contains(&false).then_some(kind));
        }
        let all_plain = made_plain(tree, settings, |kind| lossy.contains(&kind));
        if lossy.is_empty() || self.class_of(&written(&all_plain, settings))?.is_some() {
            return self.locate_in_tree(&all_plain, settings);
        }
        // Where no kind does harm alone, the first stands for them all.
        let (mut blamed, mut program) = (lossy[0], written(tree, settings));
        for &kind in &lossy {
            let is_other = |other| other != kind && lossy.contains(&other);
            let alone = written(&made_plain(tree, settings, is_other), settings);
            if self.class_of(&alone)?.is_some() {
                (blamed, program) = (kind, alone);
                break;
            }
        }
        // Whatever a reader makes of the spoilt text, the fault is the one fault.
        let (outcomes, Care { construct, about, .. }) =
            (self.observe(&program)?.outcomes(), blamed);
        let mut key =
            Key::new(Class::Value, Phase::Print, construct.into(), vec![about.into()], &outcomes);
        key.variant.outcomes = self.keeps(blamed, settings.op)?.map(fate);
        let finding = Finding::new(key, program.clone(), program.text, outcomes);
        Ok(Some((finding, Some(made_plain(tree, settings, |kind| kind == blamed)))))
    }

    /// For each side, whether its printer keeps the value of a plain case of this kind. In the
    /// program at hand even a sound printer may change one, as `unparse` shows spelling.
    fn keeps(&mut self, kind: Care, op: Op) -> Result<[bool; 2]> {
        if let Some(&known) = self.keeps.get(&(op, kind)) {
            return Ok(known);
        }
        // Offsets with seconds come from local mean time.
        let tz = if kind.about == ODD_OFFSET.about { "America/Chicago" } else { "UTC" };
        let settings = Settings { op, tz: tz.into(), ..Settings::default() };
        let printed = Program::new(&settings, format!("[y={0};z=({0})]", kind.specimen));
        let unprinted = Program::new(&settings.with(Op::Evaluate, settings.form), &*printed.text);
        let (before, after) = (self.observe(&unprinted)?.outcomes(), self.observe(&printed)?);
        let keeps = [0, 1].map(|printer| {
            let reader = printer ^ usize::from(after.crossed);
            before[reader] == after.answers[reader].outcome
        });
        if !self.is_tired() && !after.has_death() && !before.contains(&Outcome::Timeout) {
            self.keeps.insert((op, kind), keeps);
        }
        Ok(keeps)
    }
}
