//! Finds the innermost expression whose operands agree and whose result does not.
//!
//! Expressions are probed from the lightest up. The first that differs is the one sought,
//! and a crash or a timeout is paid for only once.

use anyhow::Result;

use super::probe::{Prober, Reading};
use super::signature::{construct, kind_of, literal_form, name_form};
use super::{Class, Finding, Key, Located, Phase, Seen, Triage, written};
use crate::canon::{self, Step, Tolerance, Value};
use crate::engines::Outcome;
use crate::program::{Op, Program, Settings};
use crate::syntax::{Kind, Mentions, Node, NodePath, is_scope_word, name_key};

/// Past this many expressions, a program is cut down before it is probed.
const MOST_PROBES: usize = 1500;
/// A variant names no more operands than any function with fixed arguments has.
const MOST_OPERANDS: usize = 4;

/// An expression on which the sides differ.
#[derive(Clone)]
pub struct Suspect {
    pub path: NodePath,
    pub reading: Reading,
    pub class: Class,
}

/// A finding, and the tree with its expression made harmless.
pub type Blamed = (Finding, Option<Node>);

impl Triage {
    pub(super) fn locate(
        &mut self,
        program: &Program,
        seen: &Seen,
        class: Class,
    ) -> Result<Option<Located>> {
        let tree = Node::of(program);
        if let Some(located) = self.locate_in_spelling(program, tree.as_ref(), seen, class)? {
            return Ok(Some(located));
        }
        let Some(tree) = tree else { return Ok(None) };
        // A bug of evaluation shows in other operations too, and is still the one bug.
        let plain = program.settings.with(Op::Evaluate, program.settings.form);
        let mut blamed = None;
        if !matches!(program.settings.op, Op::Evaluate | Op::Match | Op::Tree)
            && self.pair.allows(&plain)
        {
            blamed = self.locate_in_tree(&tree, &plain, None)?;
        }
        let blamed = match (blamed, program.settings.op.printed_form()) {
            (None, Some(_)) => self.locate_in_print(&tree, &program.settings, seen)?,
            (None, None) => self.locate_in_tree(&tree, &program.settings, Some(seen))?,
            (blamed, _) => blamed,
        };
        Ok(blamed.map(|(finding, rest)| Located {
            finding,
            rest: rest.map(|rest| written(&rest, &program.settings)),
        }))
    }

    pub(super) fn locate_in_tree(
        &mut self,
        tree: &Node,
        settings: &Settings,
        seen: Option<&Seen>,
    ) -> Result<Option<Blamed>> {
        let program = written(tree, settings);
        let seen = seen.cloned().map_or_else(|| self.observe(&program), Ok)?;
        let Some(class) = self.pair.judge(&program, &seen, Tolerance::Exact).class() else {
            return Ok(None);
        };
        let prober = Prober::new(tree, settings);
        let mut paths = tree.expressions();
        if let Some(difference) = self.pair.differences(&program, &seen, Tolerance::Exact).first()
            && let Some(Step::Name(name)) =
                difference.path.0.get(usize::from(settings.op == Op::Match))
        {
            let used = prober
                .used_by(Mentions { names: [name.to_ascii_lowercase()].into(), anything: false });
            paths.retain(|path| used[prober.position(path)]);
        }
        if paths.len() <= MOST_PROBES
            && let Some(suspect) = self.lightest(&prober, &paths, class)?
        {
            return self.blame(&prober, suspect);
        }
        self.isolate(tree, settings, class)
    }

    /// The lightest of these expressions that differs by its own doing.
    pub(super) fn lightest(
        &mut self,
        prober: &Prober<'_>,
        paths: &[NodePath],
        class: Class,
    ) -> Result<Option<Suspect>> {
        let mut probes = Vec::new();
        for path in paths.iter().rev() {
            let node = prober.tree.at(path);
            // As a value, `self` holds the probe itself.
            if node.kind != Kind::Name || !is_scope_word(&node.text) || class == Class::Acceptance {
                probes.push((path, prober.in_place(path, node.clone())));
                probes.extend(prober.cut_off(path).map(|probe| (path, probe)));
            }
        }
        probes.sort_by_key(|(_, probe)| probe.weight);
        for (path, probe) in probes {
            // Garbage from memory can pass for any class further out.
            let fits = |found: &Class| {
                *found == class || (*found == Class::Unstable && class != Class::Acceptance)
            };
            let Some(reading) = self.differing(&probe, prober.settings)? else { continue };
            let Some(class) = reading.class.filter(fits) else { continue };
            // In a cycle, the lightest probe is a mere way in.
            let runs_away =
                matches!(class, Class::Crash | Class::Timeout) && probe.tree.may_have_cycle();
            let by_its_own_doing = match class {
                _ if runs_away || probe.stands_alone() => !runs_away,
                Class::Value
                    if reading.outcomes.iter().all(|outcome| outcome.value().is_some()) =>
                {
                    !prober.tree.at(path).children.is_empty() || !probe.tree.may_have_cycle()
                }
                _ => self.differing(&probe.without_expression(), prober.settings)?.is_none(),
            };
            return Ok(by_its_own_doing.then(|| Suspect { path: path.clone(), reading, class }));
        }
        Ok(None)
    }

    /// Names what is wrong at a suspect. `None` if it only depends on chance.
    pub(super) fn blame(
        &mut self,
        prober: &Prober<'_>,
        suspect: Suspect,
    ) -> Result<Option<Blamed>> {
        if let Some(blamed) = self.blame_malformed_operand(prober, &suspect)? {
            return Ok(Some(blamed));
        }
        if let Some(blamed) = self.blame_precedence(prober, &suspect)? {
            return Ok(Some(blamed));
        }
        let neutral = neutral(prober.tree.at(&suspect.path), &suspect.reading, prober.settings.op);
        let rest = Some(prober.tree.replaced(&suspect.path, neutral));
        let finding = match self.look_through(prober, &suspect)? {
            super::through::Behind::Nothing => self.sign(prober, suspect, None)?,
            super::through::Behind::Chance => return Ok(None),
            super::through::Behind::Finding(finding) => *finding,
        };
        Ok(Some((finding, rest)))
    }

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
                let kinds = operands.map(|operand| {
                    Ok(operand_kind(&self.operand(prober, &suspect.path, operand)?))
                });
                kinds.collect::<Result<_>>()?
            }
        };
        let Suspect { class, reading, .. } = suspect;
        let phase = phase
            .or(reading.phase)
            .unwrap_or_else(|| phase_of(&node, class, prober.settings.op, &operands));
        let key = Key::new(
            class,
            phase,
            in_form(construct(&node), prober.settings.op),
            operands,
            &reading.outcomes,
        );
        Ok(Finding {
            key,
            program: reading.program,
            expression: node.print(),
            outcomes: reading.outcomes,
            causal: true,
            minimal: false,
        })
    }

    /// An operand's outcome, on which the two sides agree.
    pub(super) fn operand(
        &mut self,
        prober: &Prober<'_>,
        path: &[usize],
        operand: &Node,
    ) -> Result<Outcome> {
        if operand.kind == Kind::Name
            && is_scope_word(&operand.text)
            && name_key(&operand.text) != b"target"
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

    /// Without this, a bug in `strcat` would have a variant for every list of arguments.
    fn drop_idle_operands(
        &mut self,
        prober: &Prober<'_>,
        node: &mut Node,
        suspect: &mut Suspect,
    ) -> Result<()> {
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

/// An integer too large to be a time is a kind of its own, since libclassad answers for those
/// from uninitialised memory. Accepting that must not excuse a bug on ordinary integers.
fn operand_kind(outcome: &Outcome) -> String {
    match outcome.value() {
        Some(Value::Integer(integer)) if integer.unsigned_abs() >> 55 > 0 => "huge-int".into(),
        _ => kind_of(outcome),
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

/// What takes a differing expression's place: its value, so that the rest goes on as before.
fn neutral(node: &Node, reading: &Reading, op: Op) -> Node {
    let value = reading
        .outcomes
        .iter()
        .find_map(Outcome::value)
        .filter(|_| matches!(op, Op::Evaluate | Op::Match));
    match value {
        Some(Value::Boolean(_) | Value::Integer(_) | Value::String(_) | Value::Error)
            if node.kind != Kind::Literal =>
        {
            Node::literal(value.as_ref().map(canon::literal).unwrap_or_default())
        }
        _ => Node::literal(if node.text == b"undefined" { "0" } else { "undefined" }),
    }
}
