//! Locates what a printer loses. Printed text that goes wrong at one place spoils everything
//! around it, so probing operands would blame each construct that ever held the fault.
//! Instead, the spellings that need a printer's special care are made plain, a kind at a time.

use anyhow::Result;

use super::locate::Blamed;
use super::{Class, Finding, Key, Phase, Seen, Triage, written};
use crate::canon::{Tolerance, Value};
use crate::program::{Op, Program, Settings};
use crate::syntax::{Kind, Node, is_plain_name, string_value};

/// A node that needs care: its construct, and what about it.
type Care = (&'static str, &'static str);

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
        Some(("literal:real", "negative-zero"))
    } else {
        (format!("{real:.15e}").parse() != Ok(real)).then_some(("literal:real", "over-16-digits"))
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
            Some(("literal:abstime", "far-year"))
        }
        (_, Some(Value::AbsTime { offset, .. }))
            if offset % 60 != 0 || offset.abs() >= 100 * 3600 =>
        {
            Some(("literal:abstime", "odd-offset"))
        }
        (_, Some(Value::Real(seconds))) if seconds.abs() > i32::MAX.into() => {
            Some(("literal:reltime", "over-32-bits"))
        }
        (_, Some(Value::Real(seconds))) if seconds.fract() != 0.0 => {
            Some(("literal:reltime", "fraction"))
        }
        (_, Some(Value::Real(seconds))) if seconds == 0.0 && seconds.is_sign_negative() => {
            Some(("literal:reltime", "negative-zero"))
        }
        (Kind::Literal, _) if node.text.iter().all(|byte| b"0123456789.eE+-".contains(byte)) => {
            real_care(value_of(node, settings)?)
        }
        (Kind::Call, _) if needs_quotes() => Some(("quoted-name", "function")),
        (Kind::Select, _) if needs_quotes() => Some(("quoted-name", "after-dot")),
        (Kind::Select, _)
            if node.children[0].kind == Kind::Literal
                && node.children[0].text.last().is_some_and(u8::is_ascii_digit) =>
        {
            Some(("select", "from-number"))
        }
        (Kind::Elvis, _) if node.text != b"?:" => Some(("precedence:?:", "spaced")),
        (Kind::Unary, _)
            if node.text == b"-"
                && node.children[0].print().first().is_some_and(u8::is_ascii_digit) =>
        {
            Some(("unary:-", "before-number"))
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
        let all_plain = made_plain(tree, settings, |_| true);
        if kinds.is_empty() || self.class_of(&written(&all_plain, settings))?.is_some() {
            return self.locate_in_tree(&all_plain, settings, None);
        }
        // Where no kind does harm alone, the first stands for them all.
        let (mut blamed, mut program) = (kinds[0], written(tree, settings));
        for kind in kinds {
            let alone = written(&made_plain(tree, settings, |other| other != kind), settings);
            if self.class_of(&alone)?.is_some() {
                (blamed, program) = (kind, alone);
                break;
            }
        }
        // Whatever a reader makes of the spoilt text, the fault is the one fault.
        let seen = self.observe(&program)?;
        let (outcomes, (construct, about)) = (seen.outcomes(), blamed);
        let mut key =
            Key::new(Class::Value, Phase::Print, construct.into(), vec![about.into()], &outcomes);
        key.variant.outcomes = self.fates(&program, &seen)?.map(Into::into);
        let finding = Finding::new(key, program.clone(), program.text, outcomes);
        Ok(Some((finding, Some(made_plain(tree, settings, |kind| kind == blamed)))))
    }

    /// For each side, whether the values survived its printer.
    fn fates(&mut self, program: &Program, seen: &Seen) -> Result<[&'static str; 2]> {
        let unprinted = Program::new(
            &program.settings.with(Op::Evaluate, program.settings.form),
            &*program.text,
        );
        let (before, after) = (self.observe(&unprinted)?.outcomes(), seen.outcomes());
        Ok([0, 1].map(|printer| {
            let reader = printer ^ usize::from(seen.crossed);
            let both = [before[reader].clone(), after[reader].clone()];
            if self.pair.are_alike(&unprinted, &both, Tolerance::Exact) { "kept" } else { "lost" }
        }))
    }
}
