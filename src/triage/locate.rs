//! Finds the innermost expression whose operands agree and whose result does not.
//!
//! Expressions are probed from the lightest up. The first that differs is the one sought,
//! and a crash or a timeout is paid for only once.

use anyhow::Result;

use super::probe::{Prober, Reading};
use super::{Class, Finding, Located, Seen, Triage, written};
use crate::canon::{Step, Tolerance, Value};
use crate::engines::Outcome;
use crate::program::{Op, Program, Settings};
use crate::syntax::{Kind, Mentions, Node, NodePath, is_scope_word};

/// Past this many expressions, a program is cut down before it is probed.
const MOST_PROBES: usize = 1500;
/// The same for a death, which names no attribute to start from, and whose probes need poison.
const MOST_PROBES_OF_A_DEATH: usize = 200;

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
        let also_evaluates = !matches!(program.settings.op, Op::Evaluate | Op::Match | Op::Tree)
            && self.pair.allows(&plain);
        let mut blamed = if also_evaluates { self.locate_in_tree(&tree, &plain)? } else { None };
        if blamed.is_none() {
            blamed = match program.settings.op.printed_form() {
                Some(_) => self.locate_in_print(&tree, &program.settings)?,
                None => self.locate_in_tree(&tree, &program.settings)?,
            };
            // The operation may have reached a branch that evaluating did not.
            if let Some((finding, _)) = blamed.as_mut().filter(|_| also_evaluates)
                && let Some(alone) = Node::of(&finding.program).filter(|alone| *alone != tree)
                && let Some((evaluated, _)) = self.locate_in_tree(&alone, &plain)?
            {
                *finding = evaluated;
            }
        }
        Ok(blamed.map(|(finding, rest)| Located {
            finding,
            rest: rest.map(|rest| written(&rest, &program.settings)),
        }))
    }

    pub(super) fn locate_in_tree(
        &mut self,
        tree: &Node,
        settings: &Settings,
    ) -> Result<Option<Blamed>> {
        let program = written(tree, settings);
        let seen = self.observe(&program)?;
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
        if paths.len() <= if seen.has_death() { MOST_PROBES_OF_A_DEATH } else { MOST_PROBES }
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
        let mut tainted = None;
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
                _ => self.agrees_without_expression(&probe, prober.settings)?,
            };
            if !by_its_own_doing {
                break;
            }
            let suspect = Suspect { path: path.clone(), reading, class };
            // What may use any attribute weighs no less than its own users, and may be yet to come.
            let uses_a_difference = class == Class::Value
                && !probe.stands_alone()
                && self
                    .class_of(&written(&probe.without_expression().tree, prober.settings))?
                    .is_some();
            if !uses_a_difference {
                return Ok(Some(suspect));
            }
            tainted.get_or_insert(suspect);
        }
        Ok(tainted)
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
        // The probe is what the sides differ on, and its scope may not be the original's.
        if let Some(alone) =
            Node::of(&suspect.reading.program).filter(|alone| alone.size() < prober.tree.size())
            && let Some((finding, _)) = self.locate_in_tree(&alone, prober.settings)?
        {
            return Ok(Some((finding, rest)));
        }
        let finding = match self.look_through(prober, &suspect)? {
            super::through::Behind::Nothing => self.sign(prober, suspect, None)?,
            super::through::Behind::Chance => return Ok(None),
            super::through::Behind::Finding(finding) => *finding,
        };
        Ok(Some((finding, rest)))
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
            Node::literal(value.as_ref().map(ToString::to_string).unwrap_or_default())
        }
        _ => Node::literal(if node.text == b"undefined" { "0" } else { "undefined" }),
    }
}
