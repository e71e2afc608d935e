//! Locates what a printer loses. Printed text that goes wrong at one place spoils everything
//! around it, so probing operands would blame each construct that ever held the fault.
//! Instead, the spellings that need a printer's special care are made plain, a kind at a time.

use anyhow::Result;

use super::locate::Blamed;
use super::{Class, Finding, Key, Phase, Seen, Triage, written};
use crate::canon::{Tolerance, Value};
use crate::program::Settings;
use crate::syntax::{Kind, Node, is_plain_name, string_value};

/// A node that needs care: its construct, and what about it.
type Care = (&'static str, &'static str);

fn time_literal(node: &Node, settings: &Settings) -> Option<Value> {
    let is_literal = node.is_call_of(&["abstime", "reltime"])
        && matches!(&node.children[..], [text] if text.is_string());
    let native = is_literal.then(|| settings.native())?;
    classad::Ad::new()
        .evaluate_expr(&classad::Expr::parse(node.print(), &native).ok()?, &native)
        .ok()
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

fn plain(node: &Node) -> Node {
    let grouped = node.children.iter().cloned().map(Node::group).collect::<Vec<_>>();
    match node.kind {
        Kind::Elvis => Node::new(Kind::Elvis, "?:", grouped).group(),
        Kind::Unary => Node { children: grouped, ..node.clone() },
        _ => Node::literal("undefined"),
    }
}

impl Triage {
    pub(super) fn locate_in_print(
        &mut self,
        tree: &Node,
        settings: &Settings,
        seen: &Seen,
    ) -> Result<Option<Blamed>> {
        let (mut kinds, mut current, mut seen) = (Vec::new(), tree.clone(), seen.clone());
        tree.visit(&mut |node| kinds.extend(care(node, settings)));
        kinds.sort_unstable();
        kinds.dedup();
        for kind in kinds {
            let mut rest = current.clone();
            rest.visit_mut(&mut |node| {
                if care(node, settings) == Some(kind) {
                    *node = plain(node);
                }
            });
            let (program, behind) =
                (written(&current, settings), self.observe(&written(&rest, settings))?);
            if self
                .pair
                .judge(&written(&rest, settings), &behind, Tolerance::Exact)
                .class()
                .is_none()
            {
                // Whatever a reader makes of the spoilt text, the fault is the one fault.
                let outcomes = seen.outcomes();
                let mut key = Key::new(
                    Class::Value,
                    Phase::Print,
                    kind.0.into(),
                    vec![kind.1.into()],
                    &outcomes,
                );
                key.variant.outcomes = outcomes.each_ref().map(|outcome| outcome.word().into());
                return Ok(Some((
                    Finding::new(key, program.clone(), program.text, outcomes),
                    Some(rest),
                )));
            }
            (current, seen) = (rest, behind);
        }
        self.locate_in_tree(&current, settings, Some(&seen))
    }
}
