//! One attempt to make two expressions differ at one site.

use classad::Value;

use super::sites::{Guard, Site, Versions};
use super::solver::{Solver, Want};
use super::term::Term;
use super::values::{constants, near};
use crate::model::canon::{self, Tolerance};

/// How often a trial goes over its goals.
const SWEEPS: usize = 6;

/// The last digit of a real counts, since a comparison can turn on it.
pub fn differ(results: &[Value; 2]) -> bool {
    !canon::differences(&results[0], &results[1], Tolerance::Exact).is_empty()
}

impl Solver {
    pub fn results(&self, versions: &Versions) -> [Value; 2] {
        versions.each_ref().map(|term| self.value(term))
    }

    /// Gives one version some value, and the other another.
    fn part(&mut self, versions: &Versions) {
        let (first, holds) = (self.random.usize(..2), self.random.bool());
        let is_truth = |term: &Term| {
            term.is_predicate() || matches!(term.as_constant(), Some(Value::Boolean(_)))
        };
        let mut wants = [Want::truth(holds), Want::truth(!holds)];
        if !versions.iter().any(|term| is_truth(term)) {
            let all: Vec<_> = versions.iter().flat_map(constants).chain([1.into()]).collect();
            let value = self.pick(&all).unwrap_or(1.into());
            wants = match self.one_in(3) {
                true => [Want::Like(value.clone()), Want::Like(value)],
                false => [(); 2]
                    .map(|()| Want::Exactly(self.pick(&near(&value)).unwrap_or(Value::Undefined))),
            };
        }
        if self.one_in(8) {
            wants[self.random.usize(..2)] = Want::Exactly(Value::Undefined);
        }
        self.meet(&versions[first], &wants[0]);
        self.meet(&versions[1 - first], &wants[1]);
    }

    fn meet_guard(&mut self, guard: &Guard) {
        match guard {
            Guard::Is(term, value) => self.meet(term, &Want::Exactly(value.clone())),
            Guard::Defined(term, at) => {
                self.meet(&term.operands[*at], &Want::Like(self.kind_of_operand(term, *at)))
            }
            Guard::Differ(branches) => {
                let results = self.results(branches);
                if !differ(&results) || results.contains(&Value::Undefined) && self.random.bool() {
                    self.part(branches);
                }
            }
        }
    }

    /// `look` is called after each step that may have brought a difference.
    pub fn try_site(&mut self, site: &Site, look: &mut dyn FnMut(&Solver)) {
        self.start_afresh();
        let has_variables =
            |versions: &&Versions| versions.iter().any(|term| !term.variables.is_empty());
        let parts: Vec<_> = site.parts.iter().filter(has_variables).collect();
        for sweep in 0..SWEEPS {
            // Going outwards, each part is made to differ that does not yet. A part that differs in being
            // undefined is sometimes tried again, since a turn from true to false says more.
            for versions in &parts {
                let results = self.results(versions);
                if !differ(&results) || results.contains(&Value::Undefined) && self.one_in(3) {
                    self.part(versions);
                    if sweep == 0 || !differ(&self.results(versions)) || !self.one_in(3) {
                        break;
                    }
                }
            }
            look(self);
            site.guards.iter().for_each(|guard| self.meet_guard(guard));
            look(self);
            if self.one_in(3) {
                let inner = &parts[..parts.len().min(1 + self.random.usize(..3))];
                let variables: Vec<_> = inner
                    .iter()
                    .flat_map(|versions| versions.iter())
                    .flat_map(|term| &term.variables)
                    .collect();
                self.pick(&variables).inspect(|variable| self.nudge(variable));
                look(self);
            }
        }
    }
}
