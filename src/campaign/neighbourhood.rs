//! Short and varied programs that use the constructs of a bug, which is where the next one is likeliest.

use std::collections::HashSet;

use fastrand::Rng;

use super::all_operations;
use crate::checks::{Class, Pair};
use crate::generate::{self, FeatureSet, Size};
use crate::ledger::Bug;
use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{
    Node, Pattern, Prober, SORTS, are_related, construct, has_word, without_secrets,
};

/// A longer program would take the room of several others.
const LONGEST: usize = 300;
/// Programs that are drawn in search of one with a bug's construct.
const MOST_DRAWS: usize = 150;

pub struct Neighbourhood {
    random: Rng,
    without: FeatureSet,
    /// Where there are no findings, programs are drawn with these settings.
    operations: Vec<Settings>,
    /// Each reproducer, with its pattern.
    findings: Vec<(Program, Pattern)>,
    /// Made when they are first needed, for each operation that has some.
    small_cases: Vec<(Op, Vec<Vec<u8>>)>,
    given: HashSet<Program>,
}

impl Neighbourhood {
    /// Programs of every operation.
    pub fn anywhere(pair: &Pair, missing: FeatureSet, seed: u64) -> Neighbourhood {
        Neighbourhood {
            random: Rng::with_seed(seed),
            without: (pair.without | missing).with_dependents(),
            operations: all_operations(&Settings::default(), pair),
            findings: Vec::new(),
            small_cases: Vec::new(),
            given: HashSet::new(),
        }
    }

    /// The features that an engine turned out to lack are left out, except near the bug that says so.
    /// The engine is right about some uses of those, and later runs would not try any.
    pub fn of(bug: &Bug, pair: &Pair, missing: FeatureSet) -> Neighbourhood {
        let missing = if bug.class() == Class::Missing { FeatureSet::default() } else { missing };
        let seed = u64::from_str_radix(&bug.id, 16).unwrap_or_default();
        let findings = bug
            .causes()
            .map(|cause| (without_secrets(cause.program.clone()), cause.pattern.clone()));
        Neighbourhood {
            findings: findings.collect(),
            ..Neighbourhood::anywhere(pair, missing, seed)
        }
    }

    /// `None` if this draw brought nothing new.
    pub fn next(&mut self) -> Option<Program> {
        let program = match self.random.choice(self.findings.clone()) {
            None => {
                let settings = self.random.choice(&self.operations)?.clone();
                self.generated(&settings)
            }
            Some((reproducer, pattern)) => {
                let program = self.near(&reproducer, &pattern)?;
                if self.random.u8(..6) == 0 { self.in_a_later_operation(program) } else { program }
            }
        };
        (program.text.len() <= LONGEST && self.given.insert(program.clone())).then_some(program)
    }

    fn near(&mut self, reproducer: &Program, pattern: &Pattern) -> Option<Program> {
        match self.random.u8(..8) {
            0 => self.with_another_operand(reproducer),
            1 => generate::mutate(reproducer, &mut self.random),
            2 | 3 => self.part_with(pattern, |this| this.small_case(&reproducer.settings)),
            _ => self.part_with(pattern, |this| this.generated(&reproducer.settings)),
        }
    }

    /// A bug also takes in differences in the operations that build on its own, so those need guarding too.
    fn in_a_later_operation(&mut self, program: Program) -> Program {
        let Settings { op, form, .. } = program.settings;
        let later = self.operations.iter().filter(|own| own.form == form && own.op.extends(op));
        match self.random.choice(later.collect::<Vec<_>>()) {
            Some(later) => Program::new(&program.settings.with(later.op, form), program.text),
            None => program,
        }
    }

    fn generated(&mut self, settings: &Settings) -> Program {
        let size = if self.random.bool() { Size::Small } else { Size::Usual };
        generate::program_without(&mut self.random, settings, self.without, size)
    }

    /// A generated program, for settings that have no small cases.
    fn small_case(&mut self, settings: &Settings) -> Program {
        if self.small_cases.iter().all(|(op, _)| *op != settings.op) {
            let texts = generate::small_cases(settings.op, self.without, &mut self.random);
            self.small_cases.push((settings.op, texts));
        }
        let texts = self.small_cases.iter().find(|(op, _)| *op == settings.op);
        match texts.and_then(|(_, texts)| self.random.choice(texts)) {
            Some(text) if settings.form == Form::New => Program::new(settings, &**text),
            _ => self.generated(settings),
        }
    }

    fn with_another_operand(&mut self, reproducer: &Program) -> Option<Program> {
        let tree = Node::of(reproducer)?;
        let (path, sort) = (self.random.choice(tree.expressions())?, self.random.choice(SORTS)?);
        Some(tree.replaced(&path, sort.sample()).written(&reproducer.settings))
    }

    /// Draws until a program has the pattern's construct, and cuts that out with what it uses.
    fn part_with(
        &mut self,
        pattern: &Pattern,
        draw: impl Fn(&mut Self) -> Program,
    ) -> Option<Program> {
        let keywords = pattern.keywords();
        let has_keyword = |program: &Program| {
            let text = program.text.to_ascii_lowercase();
            keywords.is_empty() || keywords.iter().any(|word| has_word(&text, word.as_bytes()))
        };
        let program = (0..MOST_DRAWS).map(|_| draw(self)).find(has_keyword)?;
        let settings = &program.settings;
        // The text of another form, a script or a match says more than its expressions do.
        let has_parts =
            settings.form == Form::New && settings.op != Op::Edit && !settings.op.is_a_match();
        let Some(tree) = Node::of(&program).filter(|_| has_parts) else { return Some(program) };
        let mut paths = tree.expressions();
        paths.retain(|path| match (pattern, construct(tree.at(path))) {
            (Pattern::Expression(shape), own) => {
                shape.allows(&own) || are_related(&shape.construct, &own)
            }
            (Pattern::Missing(feature), own) => *feature == own,
            _ => false,
        });
        let Some(path) = self.random.choice(&paths) else { return Some(program) };
        // Some faults show only in what uses the value, so it may be an enclosing expression.
        let length =
            if self.random.bool() { path.len() } else { self.random.usize(3..=path.len()) };
        let path = Some(&path[..length])
            .filter(|outer| tree.expressions().iter().any(|each| each == outer))?;
        Some(
            Prober::new(&tree, settings)
                .in_place(path, tree.at(path).clone())
                .tree
                .written(settings),
        )
    }
}
