//! When a search that has found no difference may say so.
//!
//! A change is *settled* if some part around it never differs in a search of that part alone, which is
//! small, holds only what the solver can steer, and has each of its tests come out both ways. What both
//! versions of the part share may first be replaced by attributes, which are free to take any value.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::patterns::whole_pattern;
use super::sites::{Versions, sites};
use super::solver::Solver;
use super::term::{COMPARISONS, Head, Step, Term};
use super::trial::differ;
use super::values::{constants, near, of_every_kind};

const MOST_VARIABLES: usize = 6;
const TRIALS: usize = 300;
const RANDOM_WORLDS: usize = 3000;
const STEERABLE: [&str; 15] = [
    "&&",
    "||",
    "!",
    "?:",
    "+",
    "-",
    "*",
    "/",
    "{}",
    "member",
    "identicalmember",
    "stringlistmember",
    "stringlistimember",
    "tolower",
    "toupper",
];

/// Both versions, with an attribute for each largest part that they share.
fn without_what_is_shared(versions: &Versions) -> Versions {
    fn replaced(
        term: &Rc<Term>,
        shared: &HashSet<String>,
        names: &mut HashMap<String, usize>,
    ) -> Rc<Term> {
        if term.variables.is_empty() || !shared.contains(&term.text) {
            return Term::new(
                term.head.clone(),
                term.operands.iter().map(|own| replaced(own, shared, names)).collect(),
            );
        }
        let next = names.len();
        let own = Term::variable(vec![Step::Field(format!(
            "shared_{}",
            names.entry(term.text.clone()).or_insert(next)
        ))]);
        // A test is never a number or a string, and neither is a negation.
        if term.is_predicate() { Term::new(Head::Operator("!".into()), vec![own]) } else { own }
    }
    let [old, new] = versions
        .each_ref()
        .map(|term| term.parts().iter().map(|part| part.text.clone()).collect::<HashSet<_>>());
    let (shared, mut names) = (&old & &new, HashMap::new());
    versions.each_ref().map(|term| replaced(term, &shared, &mut names))
}

impl Solver {
    fn can_steer(&mut self, term: &Term) -> bool {
        let text =
            |at: usize| term.operands.get(at).map_or(Some(""), |own| own.as_constant()?.as_str());
        match (&term.head, term.name()) {
            (Head::Variable(steps), _) => *steps != [Step::Field(super::term::TARGET.into())],
            (Head::Constant(_), _) => true,
            (_, "int" | "real" | "floor" | "ceiling" | "round" | "pow" | "strcat")
                if term.variables.is_empty() =>
            {
                true
            }
            (_, "regexp") => text(0).zip(text(2)).is_some_and(|(pattern, options)| {
                !options.contains(['x', 'X'])
                    && self.patterns.understands(&whole_pattern(pattern, options))
            }),
            (_, name) => {
                STEERABLE.contains(&name) || COMPARISONS.contains(&name) || name.starts_with("is")
            }
        }
    }

    pub fn settles(&mut self, versions: &Versions) -> bool {
        self.never_differ(&without_what_is_shared(versions)) || self.never_differ(versions)
    }

    fn never_differ(&mut self, versions: &Versions) -> bool {
        let parts: Vec<_> = versions.iter().flat_map(Term::parts).collect();
        let mut variables: Vec<_> =
            versions.iter().flat_map(|term| term.variables.clone()).collect();
        variables.sort();
        variables.dedup();
        if variables.len() > MOST_VARIABLES || !parts.iter().all(|part| self.can_steer(part)) {
            return false;
        }
        let is_test = |part: &&Rc<Term>| {
            part.is_predicate()
                && !part.variables.is_empty()
                && !part.parts()[1..].iter().any(|own| own.is_predicate())
        };
        let mut unseen: Vec<_> =
            parts.iter().filter(is_test).flat_map(|test| [(test, true), (test, false)]).collect();
        let mut has_differed = false;
        let mut look = |solver: &Solver, has_differed: &mut bool| {
            *has_differed |= differ(&solver.results(versions));
            unseen.retain(|(test, way)| solver.value(test).as_bool() != Some(*way));
        };
        self.aim_at(versions);
        self.patterns.has_given_up = false;
        for (site, number) in sites(versions).iter().cycle().zip(0..TRIALS) {
            (self.is_odd, self.moves_the_clock) = (number % 2 == 1, true);
            self.try_site(site, &mut |solver| look(solver, &mut has_differed));
            if has_differed {
                return false;
            }
        }
        let values: Vec<_> = versions
            .iter()
            .flat_map(constants)
            .flat_map(|own| near(&own))
            .chain(of_every_kind())
            .collect();
        for _ in 0..RANDOM_WORLDS {
            for variable in &variables {
                let value = self.pick(&values).filter(|_| !self.one_in(5));
                let value = value.unwrap_or_else(|| self.any_number());
                self.set(variable, value);
            }
            look(self, &mut has_differed);
        }
        !has_differed && unseen.is_empty() && !self.patterns.has_given_up
    }
}
