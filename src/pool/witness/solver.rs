//! Changes the values of attributes so that a term gets the value that is wanted.
//!
//! It works from the top down: it picks an operand, works out what that would have to be, and goes on
//! there. A change may undo an earlier one, so a caller goes over its goals several times.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::rc::Rc;

use classad::{Settings, Value};
use fastrand::Rng;

use super::patterns::{Demand, Letters, Patterns, whole_pattern};
use super::sites::Versions;
use super::term::{CLOCK, Head, IN_EACH_AD, Step, Term, Variable};
use super::values::{TIMES, constants, for_operand, kind_for, near, of_every_kind};
use super::world::World;

/// The values that are tried for the operands of one term.
const TRIES: usize = 8;
/// A century, in seconds.
const FUTURE: i64 = 100 * 365 * 24 * 3600;

#[derive(Clone, Debug)]
pub enum Want {
    Exactly(Value),
    /// Any value of this one's kind.
    Like(Value),
}

fn is_the_clock(variable: &Variable) -> bool {
    matches!(&variable[..], [Step::Field(name)] if name == CLOCK)
}

fn is_proper(value: &Value) -> bool {
    !matches!(value, Value::Undefined | Value::Error)
}

impl Want {
    pub fn truth(holds: bool) -> Want {
        Want::Exactly(holds.into())
    }

    fn is_met_by(&self, value: &Value) -> bool {
        match self {
            Want::Exactly(Value::Boolean(wanted)) => value.as_bool() == Some(*wanted),
            Want::Exactly(wanted) => {
                wanted == value || wanted.as_f64().is_some() && wanted.as_f64() == value.as_f64()
            }
            Want::Like(_) => is_proper(value),
        }
    }
}

pub struct Solver {
    settings: Settings,
    now: i64,
    pub random: Rng,
    pub world: World,
    pub patterns: Patterns,
    /// The constants that only one of the two expressions has, which are the likeliest to tell them apart.
    hints: Vec<Value>,
    has_reals: bool,
    /// Whether it may use values that no pool would have: of a wrong kind, negative, or with a fraction.
    pub is_odd: bool,
    /// Whether it may go to a time in the future.
    pub moves_the_clock: bool,
    /// By the text of a subject, what regular expressions were asked to make of it.
    demands: HashMap<String, Vec<Demand>>,
    /// How many more terms it may work on, since each of its tries may lead to several more.
    fuel: usize,
}

impl Solver {
    pub fn new(settings: Settings, now: i64) -> Solver {
        let (world, patterns, hints, demands) = Default::default();
        Solver {
            settings,
            now,
            random: Rng::with_seed(1),
            world,
            patterns,
            hints,
            has_reals: false,
            is_odd: false,
            moves_the_clock: false,
            demands,
            fuel: 0,
        }
    }

    pub fn start_afresh(&mut self) {
        (self.world, self.demands) = Default::default();
    }

    pub fn value(&self, term: &Term) -> Value {
        term.value(&self.world.ad, &self.settings)
    }

    /// Takes the expressions whose difference is sought.
    pub fn aim_at(&mut self, versions: &Versions) {
        let all = versions.each_ref().map(constants);
        let texts =
            all.each_ref().map(|own| own.iter().map(Value::to_string).collect::<HashSet<_>>());
        self.has_reals = all.iter().flatten().any(|own| matches!(own, Value::Real(_)));
        self.hints = all.concat();
        self.hints.retain(|own| texts.iter().any(|texts| !texts.contains(&own.to_string())));
    }

    /// Whether an attribute may have this value.
    fn allows(&self, value: &Value) -> bool {
        let is_usual = match value {
            Value::Integer(whole) => *whole >= 0,
            Value::Real(real) => *real >= 0.0 && self.has_reals,
            other => *other != Value::Error,
        };
        self.is_odd || is_usual
    }

    /// Does nothing if the variable may not have this value.
    pub fn set(&mut self, variable: &Variable, value: Value) {
        let is_later =
            |time: i64| self.moves_the_clock && (self.now..self.now + FUTURE).contains(&time);
        let is_allowed = match (is_the_clock(variable), &value) {
            (true, Value::Integer(time)) => is_later(*time),
            (true, _) => false,
            (false, value) => self.allows(value),
        };
        if is_allowed {
            self.world.set(variable, value);
        }
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> Option<T> {
        self.random.choice(all).cloned()
    }

    /// One that no constant suggests. Two ways to compute a real round alike on most round numbers.
    pub fn any_number(&mut self) -> Value {
        let whole = self.random.i64(2..1000);
        if self.one_in(4) { (whole as f64 / 10.0).into() } else { whole.into() }
    }

    /// Leaves everything as it is if the term has the value already.
    pub fn meet(&mut self, term: &Term, want: &Want) {
        self.fuel = 200 + term.text.len();
        self.keep_or_force(term, want);
    }

    fn keep_or_force(&mut self, term: &Term, want: &Want) {
        self.note_demand(term, want);
        if !want.is_met_by(&self.value(term)) {
            self.force(term, want);
        }
    }

    /// Gives a variable a value beside its own, or none.
    pub fn nudge(&mut self, variable: &Variable) {
        let mut all = near(&self.value(&Term::variable(variable.clone())));
        all.push(Value::Undefined);
        if self.is_odd {
            all.extend(of_every_kind());
            all.extend([(); 4].map(|()| self.any_number()));
        }
        all.retain(|value| self.allows(value));
        let value = match is_the_clock(variable) {
            true => (self.now + self.random.i64(0..FUTURE / 100)).into(),
            false => self.pick(&all).unwrap_or(Value::Undefined),
        };
        self.set(variable, value);
    }

    fn force(&mut self, term: &Term, want: &Want) {
        if term.variables.is_empty() || self.fuel == 0 {
            return;
        }
        self.fuel -= 1;
        let wanted = match want {
            Want::Exactly(value) if term.is_predicate() => {
                value.as_bool().map_or(value.clone(), Into::into)
            }
            Want::Like(_) if term.is_predicate() => self.random.bool().into(),
            Want::Exactly(value) => value.clone(),
            Want::Like(kind) => self.like(kind),
        };
        if let Head::Variable(variable) = &term.head {
            return self.set(variable, wanted);
        }
        match (term.name(), &term.operands[..]) {
            ("&&" | "||", _) => self.force_chain(term, &wanted),
            ("!", [operand]) => self.force(
                operand,
                &Want::Exactly(wanted.as_bool().map_or(wanted, |own| (!own).into())),
            ),
            ("?:", [test, branches @ ..]) => self.force_choice(test, branches, want),
            (name, [each, _]) if IN_EACH_AD.contains(&name) => {
                let own = wanted
                    .as_list()
                    .and_then(<[_]>::first)
                    .cloned()
                    .or(wanted.as_bool().map(Into::into));
                self.force(each, &Want::Exactly(own.unwrap_or(wanted)));
            }
            _ if matches!(want, Want::Like(_)) && !term.is_predicate() => {
                self.define_operands(term, None)
            }
            _ if !is_proper(&wanted) => {
                let operand = &term.operands[self.some_operand(term)];
                self.force(operand, &Want::Exactly(wanted));
            }
            _ => self.try_operands(term, &wanted),
        }
    }

    fn like(&mut self, kind: &Value) -> Value {
        match kind {
            Value::Boolean(_) => self.random.bool().into(),
            Value::Integer(time) if *time as f64 > TIMES => {
                (time - self.pick(&[60, 3600, 0]).unwrap_or(0)).into()
            }
            Value::Integer(_) | Value::Real(_) | Value::Undefined | Value::Error => {
                self.pick(&[1, 1, 2, 4, 8, 100, 1024]).unwrap_or(1).into()
            }
            other => other.clone(),
        }
    }

    /// The position of an operand that has variables.
    fn some_operand(&mut self, term: &Term) -> usize {
        let is_free = |variable: &Variable| self.moves_the_clock || !is_the_clock(variable);
        let free: Vec<_> = (0..term.operands.len())
            .filter(|at| term.operands[*at].variables.iter().any(is_free))
            .collect();
        self.pick(&free).unwrap_or(0)
    }

    fn force_chain(&mut self, term: &Term, wanted: &Value) {
        let neutral = term.neutral() == Some(true);
        let chosen = (wanted.as_bool() != Some(neutral)).then(|| self.some_operand(term));
        for (at, operand) in term.operands.iter().enumerate() {
            // A deciding operand needs nothing of the others, but that none before it is an error.
            let is_in_the_way = !is_proper(wanted)
                || chosen.is_none_or(|chosen| at < chosen && self.value(operand) == Value::Error);
            if Some(at) != chosen && is_in_the_way {
                self.keep_or_force(operand, &Want::truth(neutral));
            }
        }
        if let Some(chosen) = chosen {
            self.keep_or_force(&term.operands[chosen], &Want::Exactly(wanted.clone()));
        }
    }

    /// For `test ? then : other`, and for `test ?: other`.
    fn force_choice(&mut self, test: &Term, branches: &[Rc<Term>], want: &Want) {
        let results: Vec<&Term> = [test]
            .into_iter()
            .take(2 - branches.len())
            .chain(branches.iter().map(|own| &**own))
            .collect();
        let can = |at: &usize| {
            !results[*at].variables.is_empty() || want.is_met_by(&self.value(results[*at]))
        };
        let possible: Vec<_> = (0..results.len()).filter(can).collect();
        // The branch that is taken now disturbs the least.
        let now = self.value(test);
        let taken = if branches.len() == 1 {
            Some(usize::from(now == Value::Undefined))
        } else {
            now.as_bool().map(|own| usize::from(!own))
        };
        let taken =
            taken.filter(|at| branches.len() == 2 && possible.contains(at) && self.random.bool());
        let Some(chosen) = taken.or_else(|| self.pick(&possible)) else {
            return self.force(test, &Want::Exactly(Value::Undefined));
        };
        match (branches.len(), chosen) {
            (1, 0) => {}
            (1, _) => self.keep_or_force(test, &Want::Exactly(Value::Undefined)),
            _ => self.keep_or_force(test, &Want::truth(chosen == 0)),
        }
        self.keep_or_force(results[chosen], want);
    }

    /// What an operand should be like, by its function or else by the other operands.
    pub fn kind_of_operand(&self, term: &Term, at: usize) -> Value {
        let others = term.operands.iter().map(|operand| self.value(operand));
        kind_for(term.name(), at).or_else(|| others.into_iter().find(is_proper)).unwrap_or(1.into())
    }

    fn define_operands(&mut self, term: &Term, except: Option<usize>) {
        for (at, operand) in term.operands.iter().enumerate().filter(|(at, _)| Some(*at) != except)
        {
            if !operand.variables.is_empty() && !is_proper(&self.value(operand)) {
                self.force(operand, &Want::Like(self.kind_of_operand(term, at)));
            }
        }
    }

    fn try_operands(&mut self, term: &Term, wanted: &Value) {
        let want = Want::Exactly(wanted.clone());
        for _ in 0..TRIES {
            let at = self.some_operand(term);
            if !matches!(term.name(), "is" | "isnt") || self.random.bool() {
                self.define_operands(term, Some(at));
            }
            let value = self.string_for(term, &want).filter(|_| at == 1 && !self.one_in(6));
            let Some(value) = value.or_else(|| self.value_for(term, at, wanted)) else { continue };
            self.force(&term.operands[at], &Want::Exactly(value));
            if want.is_met_by(&self.value(term)) || self.fuel == 0 {
                return;
            }
        }
    }

    fn value_for(&mut self, term: &Term, at: usize, wanted: &Value) -> Option<Value> {
        let operands: Vec<_> = term.operands.iter().map(|operand| self.value(operand)).collect();
        let mut all = for_operand(term.name(), at, &operands, wanted);
        if matches!(term.name(), "is" | "isnt") {
            all.push(Value::Undefined);
        }
        if self.one_in(3) {
            let is_fit = |hint: &&Value| {
                all.iter().any(|own| {
                    discriminant(own) == discriminant(hint)
                        && (own == *hint || hint.as_str().is_some())
                })
            };
            let fitting: Vec<_> = self.hints.iter().filter(is_fit).cloned().collect();
            all = if fitting.is_empty() { all } else { fitting };
        }
        if self.is_odd && self.one_in(8) {
            all = of_every_kind();
        }
        all.retain(|value| !term.operands[at].operands.is_empty() || self.allows(value));
        self.pick(&all)
    }

    fn demand_of(&self, term: &Term, want: &Want) -> Option<Demand> {
        let ("regexp", [pattern, _, options @ ..], Want::Exactly(wanted)) =
            (term.name(), &term.operands[..], want)
        else {
            return None;
        };
        let options = options.first().map_or("".into(), |options| self.value(options));
        Some((whole_pattern(self.value(pattern).as_str()?, options.as_str()?), wanted.as_bool()?))
    }

    fn note_demand(&mut self, term: &Term, want: &Want) {
        if let Some(demand) = self.demand_of(term, want) {
            let all = self.demands.entry(term.operands[1].text.clone()).or_default();
            all.retain(|(pattern, _)| *pattern != demand.0);
            all.push(demand);
        }
    }

    /// For the subject of `regexp`: a string that meets this demand, and as many of the earlier ones as it can.
    fn string_for(&mut self, term: &Term, want: &Want) -> Option<Value> {
        self.demand_of(term, want)?;
        self.note_demand(term, want);
        let all = &self.demands[&term.operands[1].text];
        let letters = if self.is_odd { Letters::Any } else { Letters::Printable };
        let mut string =
            (0..all.len()).find_map(|oldest| self.patterns.string_for(&all[oldest..], letters))?;
        // In PCRE a `$` also matches before a last line end, which the automata do not know.
        if self.is_odd && self.one_in(4) {
            string.push(b'\n');
        }
        Some(Value::String(string))
    }
}
