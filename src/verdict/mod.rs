//! Whose difference is it? Only engines are asked, and only about this very program: nothing here
//! looks at the ledger, or at what a difference resembles.
//!
//! A difference is put down to libclassad if, and only if:
//!
//! 1. our engine and a stock release differ on the program;
//! 2. a second opinion [confirms](twins) that the release is the one at fault; and
//! 3. each engine under test answers as our engine does or, being a build, as its release does.

mod malformed;
mod respelling;
mod ruling;
mod twins;
mod undefined;

use std::collections::HashMap;

use anyhow::{Context, Result};
pub use ruling::{BASE, Effect, HEAD, Ruling, Standard};
pub use undefined::rests_on_undefined_behaviour;

use crate::checks::{Check, Class, Comparison, Mode, Pair, Results};
use crate::engines::{CLASSAD2, Engine, Identity, LIBCLASSAD, Spec};
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::repetition::{NO_PARSER_LIMIT, replaced, runs};
use crate::syntax::{Prober, meaning};

/// A chain of this many operators overflows the stack of every release.
const OVERFLOWING_CHAIN: usize = 200_000;

/// The most nodes of a program whose parts are each asked about.
const MOST_PARTS: usize = 200;

pub enum Verdict {
    /// Nothing excuses it. The comparison is the one to triage.
    UnderTest(Comparison),
    /// It is a confirmed fault of this release. The comparison is of our engine with the release.
    Libclassad(Spec, Comparison),
    /// There is no right answer: the text is malformed, our engine and the release both give up, or
    /// the release cannot be asked for a second opinion.
    NoRightAnswer,
}

/// What a pair's engine is to a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Role {
    /// Our engine or a stock release, which stand for themselves.
    Stock(Spec),
    /// Made from the code of this release. It may be behind an adapter.
    Build(Spec),
    Adapter,
}

/// Asks for second opinions on the differences of one pair.
pub struct Referee {
    roles: [Role; 2],
    /// The releases that the pair's engines are or derive from.
    releases: Vec<Spec>,
    /// Our engine, if the pair has it and no build. It is then the one in question, whichever release
    /// it answers as.
    ours: Option<Spec>,
    /// What a review holds both engines to.
    pub standard: Standard,
    /// Started when they are first needed.
    pairs: HashMap<[Seat; 2], Pair>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Seat {
    Side(usize),
    Stock(Spec),
}

/// The program that is being judged, and how it was asked about.
pub struct Case<'c> {
    pub pair: &'c mut Pair,
    pub program: &'c Program,
    pub found: &'c Comparison,
    pub mode: Mode,
    pub tolerance: Tolerance,
}

impl Role {
    fn of(engine: &Identity) -> Role {
        let is_library =
            engine.name == LIBCLASSAD || engine.name == CLASSAD2 && !engine.is_adapter();
        match (is_library, engine.is_adapter() || engine.is_build()) {
            (false, _) => engine.as_ours().map_or(Role::Adapter, Role::Stock),
            (true, false) => Role::Stock(Spec::Release(engine.version.clone())),
            (true, true) => Role::Build(Spec::nearest_release(&engine.release().version)),
        }
    }
}

impl Referee {
    pub fn new(pair: &Pair) -> Referee {
        let roles = pair.identities().each_ref().map(Role::of);
        let release = |role: &Role| match role {
            Role::Stock(Spec::Rust(_)) | Role::Adapter => None,
            Role::Stock(release) | Role::Build(release) => Some(release.clone()),
        };
        let mut releases: Vec<_> = roles.iter().filter_map(release).collect();
        releases.dedup();
        let has_build = roles.iter().any(|role| matches!(role, Role::Build(_)));
        let ours = pair.identities().iter().find_map(Identity::as_ours).filter(|_| !has_build);
        // Our engine breaks the relations that its release breaks, so it can stand in for that.
        releases.extend(releases.is_empty().then(|| ours.clone().unwrap_or(Spec::RUST)));
        Referee { roles, releases, ours, standard: Standard::default(), pairs: HashMap::new() }
    }

    /// Our engine, as it is to give a second opinion on a release.
    fn ours_for(&self, release: &Spec) -> Spec {
        self.ours.clone().unwrap_or_else(|| release.as_ours())
    }

    /// Our engine on the left, and the release on the right.
    fn stock_seats(&self, release: Spec) -> [Seat; 2] {
        [self.ours_for(&release), release].map(Seat::Stock)
    }

    /// The case's engines must differ.
    pub fn judge(&mut self, case: &mut Case<'_>) -> Result<Verdict> {
        let found = case.found;
        // Between two releases any other difference is a change, even from a fault to a sound answer.
        let may_be_excused = self.releases.len() == 1
            || matches!(
                found.class(),
                Some(Class::Unstable | Class::Leak | Class::SelfCheck | Class::Relation)
            );
        for release in Vec::from_iter(self.releases.iter().filter(|_| may_be_excused).cloned()) {
            if let Some(verdict) = self.judge_by(case, release)? {
                return Ok(verdict);
            }
        }
        Ok(Verdict::UnderTest(found.clone()))
    }

    /// `None` unless a confirmed fault of this release is in play.
    fn judge_by(&mut self, case: &mut Case<'_>, release: Spec) -> Result<Option<Verdict>> {
        let (program, seats) = (case.program, self.stock_seats(release.clone()));
        let stock = self.compare(case, &seats, program)?;
        let mut is_declined = false;
        let ask = &mut |twin: &Program| {
            let found = self.compare(case, &seats, twin)?;
            is_declined |= found.results.answers[1].outcome == Outcome::Unsupported;
            Ok(found)
        };
        let is_confirmed = stock.differs() && twins::confirm(program, &stock, ask)?;
        let both_give_up = stock.agrees() && !stock.results.has_answer();
        let is_long = runs(&program.text).iter().any(|run| run.count > NO_PARSER_LIMIT);
        // Python cannot carry every program, and without its twin a difference is nobody's.
        if !is_confirmed
            && is_declined
            && self.roles.iter().all(|role| matches!(role, Role::Stock(_)))
        {
            return Ok(Some(Verdict::NoRightAnswer));
        }
        if !is_confirmed && !both_give_up && !is_long {
            return Ok(None);
        }
        for side in 0..2 {
            let is_held_to_ours = match self.roles[side].clone() {
                Role::Stock(_) => continue,
                Role::Build(own) if self.answers_as_release(case, side, own.clone())? => continue,
                // Where its release gives an answer, a build has changed that answer.
                Role::Build(_) => fails(&stock.results.answers[1].outcome),
                Role::Adapter => true,
            };
            let against_ours = self.beside(case, side, self.ours_for(&release))?;
            if !is_same(&against_ours) {
                let is_third = is_confirmed && is_held_to_ours;
                return Ok(is_third.then(|| third_answer(side, &stock, against_ours)));
            }
        }
        // The cache may cut short a program that has no end without it.
        let we_give_up = stock.results.answers[0].outcome == Outcome::Timeout;
        Ok(match is_confirmed {
            true if !we_give_up => Some(Verdict::Libclassad(release, stock)),
            _ => (is_confirmed || !stock.differs()).then_some(Verdict::NoRightAnswer),
        })
    }

    /// Whether a reduced program has a part in which a release reads bad memory. Poison misses that in
    /// the whole where it is too slow, as beside a cycle, and the garbage then passes for a wrong answer.
    pub fn needs_bad_memory(&mut self, pair: &mut Pair, program: &Program) -> Result<bool> {
        let (found, parts) = (&Comparison::skipped(Results::nothing()), parts(program));
        let case =
            &mut Case { pair, program, found, mode: Mode::CAREFUL, tolerance: Tolerance::Exact };
        // Through Python nothing can be poisoned, so there the reference is asked.
        let with_poison = |release: &Spec| match release {
            Spec::Release(version) => Some(Spec::nearest_release(version)),
            _ => None,
        };
        for release in Vec::from_iter(self.releases.iter().filter_map(with_poison)) {
            let seats = self.stock_seats(release);
            for part in &parts {
                if self.compare(case, &seats, part)?.results.has(&Outcome::Unstable) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether a build answers as its release does, or fails where that fails.
    fn answers_as_release(&mut self, case: &mut Case<'_>, side: usize, own: Spec) -> Result<bool> {
        let found = self.beside(case, side, own.clone())?;
        let [build, release] = [side, 1 - side].map(|at| &found.results.answers[at].outcome);
        // What bad memory holds depends on the compiler and on earlier programs.
        if is_same(&found) || *release == Outcome::Unstable || fails(build) && fails(release) {
            return Ok(true);
        }
        // So does the length at which a chain overflows the stack.
        let Some(longer) = overflowing(case.program).filter(|_| fails(build)) else {
            return Ok(false);
        };
        let seats = self.stock_seats(own);
        Ok(fails(&self.compare(case, &seats, &longer)?.results.answers[1].outcome))
    }

    /// Compares one side with a stock engine, which takes the place of the other side.
    fn beside(&mut self, case: &mut Case<'_>, side: usize, stock: Spec) -> Result<Comparison> {
        let mut seats = [Seat::Stock(stock.clone()), Seat::Stock(stock)];
        seats[side] = Seat::Side(side);
        self.compare(case, &seats, case.program)
    }

    fn compare(
        &mut self,
        case: &mut Case<'_>,
        seats: &[Seat; 2],
        program: &Program,
    ) -> Result<Comparison> {
        let is_taken = |side: usize| match &seats[side] {
            Seat::Side(own) => *own == side,
            Seat::Stock(stock) => self.roles[side] == Role::Stock(stock.clone()),
        };
        let (check, mode) = (case.found.results.check, case.mode);
        if is_taken(0) && is_taken(1) {
            return match program == case.program {
                true => Ok(case.found.clone()),
                false => Ok(case.pair.compare(&[program], check, mode, case.tolerance)?.remove(0)),
            };
        }
        self.compare_apart(case, seats, program, check)
    }

    /// Asks other instances of the engines than the pair's own.
    fn compare_apart(
        &mut self,
        case: &mut Case<'_>,
        seats: &[Seat; 2],
        program: &Program,
        check: Check,
    ) -> Result<Comparison> {
        if !self.pairs.contains_key(seats) {
            let [left, right] = seats.each_ref().map(|seat| self.start(case.pair, seat));
            self.pairs.insert(seats.clone(), Pair::new([left?, right?]));
        }
        let pair = self.pairs.get_mut(seats).expect("it has just been started");
        let found = pair.compare(&[program], check, case.mode, case.tolerance)?.remove(0);
        case.pair.effort += std::mem::take(&mut pair.effort);
        Ok(found)
    }

    /// A new instance of another build of the code on this side: the other side, or else its release.
    pub fn other_build(&self, pair: &Pair, side: usize) -> Result<Option<Box<dyn Engine>>> {
        let [left, right] = pair.identities();
        let seat = match &self.roles[side] {
            _ if left.name == right.name => Seat::Side(1 - side),
            Role::Build(release) => Seat::Stock(release.clone()),
            Role::Stock(_) | Role::Adapter => return Ok(None),
        };
        self.start(pair, &seat).map(Some)
    }

    /// New instances of our engine and of a release.
    pub fn stock_pair(&self, pair: &Pair, release: &Spec) -> Result<Pair> {
        let start = |stock: &Spec| self.start(pair, &Seat::Stock(stock.clone()));
        Ok(Pair::new([start(&self.ours_for(release))?, start(release)?]))
    }

    fn start(&self, pair: &Pair, seat: &Seat) -> Result<Box<dyn Engine>> {
        match seat {
            Seat::Side(side) => pair.engines[*side].fresh(),
            // The pair's own copy of a release may be the only one on this machine.
            Seat::Stock(stock) => {
                match self.roles.iter().position(|role| *role == Role::Stock(stock.clone())) {
                    Some(side) => pair.engines[side].fresh(),
                    None => {
                        stock.start().with_context(|| format!("no second opinion from {stock}"))
                    }
                }
            }
        }
    }
}

/// Each expression of a small program as a program of its own, with the attributes that it uses.
fn parts(program: &Program) -> Vec<Program> {
    let Some(tree) = meaning(program).filter(|tree| tree.size() <= MOST_PARTS) else {
        return Vec::new();
    };
    let prober = Prober::new(&tree, &program.settings);
    let part = |path: Vec<usize>| prober.in_place(&path, tree.at(&path).clone()).tree;
    tree.expressions().into_iter().map(|path| part(path).written(&program.settings)).collect()
}

/// For a program with one chain that is long enough to overflow some stacks: the same program with a
/// chain that overflows any.
fn overflowing(program: &Program) -> Option<Program> {
    let (text, mut chains) = (&program.text, runs(&program.text));
    chains.retain(|run| run.count > NO_PARSER_LIMIT);
    let longer = || replaced(text, &chains, |run| run.piece(text).repeat(OVERFLOWING_CHAIN));
    (chains.len() == 1).then(|| Program::new(&program.settings, longer()))
}

/// Two engines that break a relation alike give the same answers.
fn is_same(found: &Comparison) -> bool {
    matches!(found.class(), None | Some(Class::Relation))
        && !found.results.has(&Outcome::Unsupported)
}

fn fails(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Crashed | Outcome::Timeout | Outcome::Unstable)
}

/// An engine that gives neither the release's answer nor the confirmed one is judged against the
/// confirmed one. But a parser may make what it likes of malformed text, short of crashing.
fn third_answer(side: usize, stock: &Comparison, mut against_ours: Comparison) -> Verdict {
    let is_malformed = stock.results.answers[0].outcome == Outcome::Rejected
        && stock.results.printed.is_none()
        && stock.results.check == Check::Answers;
    if is_malformed && against_ours.results.answers[side].outcome.value().is_some() {
        return Verdict::NoRightAnswer;
    }
    against_ours.results.is_corrected = true;
    Verdict::UnderTest(against_ours)
}
