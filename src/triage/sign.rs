//! Names a located expression: its construct, its phase, and the variant that it shows.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::locate::Suspect;
use super::probe::Prober;
use super::signature::{construct, kind_of, literal_form, name_form};
use super::{Class, Finding, Key, Phase, Triage};
use crate::canon::{self, Value};
use crate::engines::Outcome;
use crate::program::{Form, Op, Program};
use crate::syntax::{Kind, Node, is_scope_word, name_key, parse_expression};

/// A variant names no more operands than any function with fixed arguments has.
const MOST_OPERANDS: usize = 4;
/// The times whose year fits the C library's 32 bits in every zone.
const TIMES: RangeInclusive<i64> = -67_768_040_609_654_400..=67_768_036_191_590_399;

impl Triage {
    /// The finding for a suspect whose operands agree.
    pub(super) fn sign(
        &mut self,
        prober: &Prober<'_>,
        mut suspect: Suspect,
        phase: Option<Phase>,
    ) -> Result<Finding> {
        let mut node = prober.tree.at(&suspect.path).clone();
        if phase.is_none() {
            self.drop_idle_operands(prober, &mut node, &mut suspect)?;
        }
        let operands = match node.kind {
            _ if phase == Some(Phase::Print) => Vec::new(),
            Kind::Literal => vec![literal_form(&node.text).1.into()],
            Kind::Ad => vec![name_form(&node).into()],
            _ => {
                let operands = node.children.iter().take(MOST_OPERANDS);
                let kinds =
                    operands.map(|operand| self.operand_kind(prober, &suspect.path, operand));
                kinds.collect::<Result<_>>()?
            }
        };
        let Suspect { class, reading, .. } = suspect;
        let mut phase = phase
            .or(reading.phase)
            .unwrap_or_else(|| phase_of(&node, class, prober.settings.op, &operands));
        if phase == Phase::Match && self.needs_no_partner(&reading.program, class)? {
            phase = Phase::Evaluate;
        }
        let key = Key::new(
            class,
            phase,
            in_form(construct(&node), prober.settings.op),
            operands,
            &reading.outcomes,
        );
        Ok(Finding::new(key, reading.program, node.print(), reading.outcomes))
    }

    /// Whether one ad of a match differs all by itself.
    fn needs_no_partner(&mut self, probe: &Program, class: Class) -> Result<bool> {
        let alone = probe.settings.with(Op::Evaluate, Form::New);
        for ad in <[_; 2]>::from(probe.ads()) {
            if self.pair.allows(&alone) && self.class_of(&Program::new(&alone, ad))? == Some(class)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn operand_kind(
        &mut self,
        prober: &Prober<'_>,
        path: &[usize],
        operand: &Node,
    ) -> Result<String> {
        let outcome = self.operand(prober, path, operand)?;
        // One that holds itself may be too large to encode, and still has a kind.
        if matches!(outcome, Outcome::Timeout | Outcome::TooLarge) {
            for (test, kind) in [("isList", "list"), ("isClassAd", "ad")] {
                let asked = Node::new(Kind::Call, test, [operand.clone()]);
                if self.operand(prober, path, &asked)?.value() == Some(Value::Boolean(true)) {
                    return Ok(kind.into());
                }
            }
        }
        // libclassad answers from uninitialised memory for an integer too large to be a time.
        // Accepting that must not excuse a bug on ordinary integers.
        Ok(match outcome.value() {
            Some(Value::Integer(integer)) if !TIMES.contains(&integer) => "huge-int".into(),
            _ => kind_of(&outcome),
        })
    }

    /// An operand's outcome, on which the two sides agree.
    pub(super) fn operand(
        &mut self,
        prober: &Prober<'_>,
        path: &[usize],
        operand: &Node,
    ) -> Result<Outcome> {
        let key = name_key(&operand.text);
        let redefines = |node: &Node| node.kind == Kind::Attribute && name_key(&node.text) == key;
        // As a value, a scoping word would hold the probe itself.
        if operand.kind == Kind::Name
            && is_scope_word(&key)
            && key != b"target"
            && !prober.tree.any(&redefines)
        {
            return Ok(Outcome::Value(canon::encode(&Value::Ad(Vec::new()))));
        }
        let op = if prober.settings.op == Op::Match { Op::Match } else { Op::Evaluate };
        let reading = self.read(
            &prober.in_place(path, operand.clone()),
            &prober.settings.with(op, prober.settings.form),
        )?;
        let [left, right] = reading.outcomes;
        Ok(if matches!(left, Outcome::Value(_)) { left } else { right })
    }

    /// Leaves of a string only what goes wrong, so that its variant names the right spelling.
    fn drop_idle_bytes(
        &mut self,
        prober: &Prober<'_>,
        node: &mut Node,
        suspect: &mut Suspect,
    ) -> Result<()> {
        for width in [16, 4, 3, 2, 1] {
            for start in (1..node.text.len()).rev() {
                let Some(rest) = node.text.get(start + width..).filter(|rest| !rest.is_empty())
                else {
                    continue;
                };
                let shorter = Node::literal([&node.text[..start], rest].concat());
                if parse_expression(&shorter.text).is_ok_and(|parsed| parsed == shorter)
                    && let Some(reading) = self.differing(
                        &prober.in_place(&suspect.path, shorter.clone()),
                        prober.settings,
                    )?
                    && reading.class == Some(suspect.class)
                {
                    (*node, suspect.reading) = (shorter, reading);
                }
            }
        }
        Ok(())
    }

    /// Without this, a bug in `strcat` would have a variant for every list of arguments.
    fn drop_idle_operands(
        &mut self,
        prober: &Prober<'_>,
        node: &mut Node,
        suspect: &mut Suspect,
    ) -> Result<()> {
        if node.is_string() {
            return self.drop_idle_bytes(prober, node, suspect);
        }
        let variadic = node.is_call_of(&["strcat", "join", "mergeenvironment"])
            || node.children.len() > MOST_OPERANDS;
        if !variadic && !matches!(node.kind, Kind::List | Kind::Ad) {
            return Ok(());
        }
        for index in (0..node.children.len()).rev() {
            let mut fewer = node.clone();
            fewer.children.remove(index);
            if let Some(reading) =
                self.differing(&prober.in_place(&suspect.path, fewer.clone()), prober.settings)?
                && reading.class == Some(suspect.class)
                && reading.outcomes.each_ref().map(kind_of)
                    == suspect.reading.outcomes.each_ref().map(kind_of)
            {
                (*node, suspect.reading) = (fewer, reading);
            }
        }
        Ok(())
    }
}

/// Each form has a printer and a reader of its own.
pub fn in_form(construct: String, op: Op) -> String {
    op.printed_form().map_or_else(|| construct.clone(), |form| format!("{form}:{construct}"))
}

fn phase_of(node: &Node, class: Class, op: Op, operands: &[String]) -> Phase {
    let looks_up_a_name = match node.kind {
        Kind::Select => operands != ["list"],
        _ => matches!(node.kind, Kind::Name | Kind::Rooted),
    };
    match (op, &node.kind) {
        (Op::Evaluate | Op::Match, _) if class == Class::Acceptance => Phase::Parse,
        (Op::Evaluate | Op::Match, Kind::Literal) => Phase::Parse,
        (Op::Evaluate | Op::Match, Kind::List) => Phase::Force,
        (Op::Evaluate | Op::Match, Kind::Ad) => Phase::Nested,
        // A match changes what names stand for, and nothing else.
        (Op::Match, _) if !looks_up_a_name => Phase::Evaluate,
        _ => Phase::of(op),
    }
}
