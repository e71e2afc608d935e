//! A directed search, in our own engine, for values of attributes on which two expressions differ.
//!
//! The two are read as [terms](term), and the [sites] at which they differ are found. A [trial] has the
//! [solver] make one site's two versions differ, and open the way from there to the result. Where no trial
//! succeeds, [settling] decides whether that means anything.

mod patterns;
mod settling;
mod sites;
mod solver;
mod term;
mod trial;
mod values;
mod world;

use std::collections::{BTreeMap, HashMap};

use classad::{Release, Value};
use serde::Serialize;
use sites::{Site, Versions, sites};
use solver::Solver;
pub use term::CLOCK;
use term::Reader;
pub use trial::differ;
pub use world::Ads;
use world::World;

/// The worlds that are kept for another engine to try.
const MOST_SAMPLES: usize = 256;
/// Trials of a site with usual values only, before some may use odd ones or a later time.
const USUAL_TRIALS: usize = 150;

/// What a difference means to HTCondor, which asks only whether a policy is true. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Turn {
    NowTrue,
    NoLongerTrue,
    /// Another number or string, or a change among false, undefined and error.
    Otherwise,
}

impl Turn {
    pub fn of(results: &[Value; 2]) -> Turn {
        let is_number = |value: &Value| matches!(value, Value::Integer(_) | Value::Real(_));
        match results.each_ref().map(|result| result.as_bool() == Some(true)) {
            _ if results.iter().all(is_number) => Turn::Otherwise,
            [false, true] => Turn::NowTrue,
            [true, false] => Turn::NoLongerTrue,
            _ => Turn::Otherwise,
        }
    }
}

/// How far a world is from those of a real pool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Usual,
    Later,
    Odd,
}

/// Less is better: after the distance, how many results are undefined or error, and the world's weight.
type Badness = (Distance, usize, usize);

pub struct Hunt {
    solver: Solver,
    whole: Versions,
    /// Those that are not settled.
    sites: Vec<Site>,
    best: BTreeMap<Turn, (Badness, World)>,
    samples: Vec<World>,
    /// How many each site has had.
    trials: usize,
    /// The sets of values that were compared.
    pub tried: usize,
}

impl Hunt {
    /// The trees are as an engine shows them.
    pub fn new(trees: [&Value; 2], now: i64, release: Release) -> Hunt {
        let settings =
            crate::model::Settings { now, ..Default::default() }.native().with_release(release);
        let whole = Reader::both(trees, &settings);
        let (sites, solver) = (sites(&whole), Solver::new(settings, now));
        Hunt {
            solver,
            whole,
            sites,
            best: BTreeMap::new(),
            samples: Vec::new(),
            trials: 0,
            tried: 0,
        }
    }

    /// Gives each site this many more trials, unless `is_over`.
    pub fn run(&mut self, trials: usize, is_over: &dyn Fn() -> bool) {
        let Hunt { solver, whole, sites, best, samples, tried, .. } = self;
        solver.aim_at(whole);
        for number in self.trials..self.trials + trials {
            let turn = if number < USUAL_TRIALS { 0 } else { number % 4 };
            (solver.is_odd, solver.moves_the_clock) = (turn >= 2, turn % 2 == 1);
            for site in sites.iter().take_while(|_| !is_over()) {
                solver.try_site(site, &mut |solver| {
                    let results = solver.results(whole);
                    *tried += 1;
                    if differ(&results) {
                        let improper = results
                            .iter()
                            .filter(|own| matches!(own, Value::Undefined | Value::Error))
                            .count();
                        let distance = match (solver.is_odd, solver.world.ad.contains(CLOCK)) {
                            (true, _) => Distance::Odd,
                            (false, true) => Distance::Later,
                            (false, false) => Distance::Usual,
                        };
                        let (turn, own) =
                            (Turn::of(&results), (distance, improper, solver.world.weight()));
                        if best.get(&turn).is_none_or(|(known, _)| own < *known) {
                            best.insert(turn, (own, solver.world.clone()));
                        }
                    }
                });
                samples.extend((samples.len() < MOST_SAMPLES).then(|| solver.world.clone()));
            }
        }
        self.trials += trials;
    }

    pub fn has_found(&self) -> bool {
        !self.best.is_empty()
    }

    /// Whether it has a witness of more than a change among false, undefined and error.
    pub fn has_found_what_matters(&self) -> bool {
        self.best.iter().any(|(turn, ((distance, improper, _), _))| {
            *distance == Distance::Usual && (*turn != Turn::Otherwise || *improper == 0)
        })
    }

    /// Drops the sites that are [settled](settling).
    pub fn settle(&mut self, is_over: &dyn Fn() -> bool) {
        let mut known = HashMap::new();
        let mut settles = |versions: &Versions| {
            let key = versions.each_ref().map(|term| term.text.clone());
            *known.entry(key).or_insert_with(|| !is_over() && self.solver.settles(versions))
        };
        self.sites.retain(|site| !site.parts.iter().any(&mut settles));
    }

    /// The two versions of each change that is not settled, with enough around them to be recognised.
    pub fn unsettled(&self) -> Vec<[String; 2]> {
        let shown = |site: &Site| {
            let has_variables = |versions: &&Versions| {
                versions.iter().any(|term| !term.variables.is_empty() && !term.operands.is_empty())
            };
            site.parts
                .iter()
                .find(has_variables)
                .unwrap_or(&site.parts[0])
                .each_ref()
                .map(|term| term.text.clone())
        };
        let mut all: Vec<_> = self.sites.iter().map(shown).collect();
        all.dedup();
        all
    }

    /// The best for each turn, with as few and as plain values as give the same kind of results.
    pub fn witnesses(&mut self) -> Vec<Ads> {
        let nearest = self.best.values().map(|((distance, ..), _)| *distance).min();
        let worlds: Vec<_> = self
            .best
            .values()
            .filter(|((distance, ..), _)| Some(*distance) == nearest)
            .map(|(_, world)| world.clone())
            .collect();
        worlds.into_iter().map(|world| self.plainest(world).ads()).collect()
    }

    fn plainest(&mut self, world: World) -> World {
        let kinds = |solver: &Solver| {
            let results = solver.results(&self.whole);
            (differ(&results), Turn::of(&results), results.each_ref().map(std::mem::discriminant))
        };
        self.solver.world = world;
        let wanted = kinds(&self.solver);
        // Leaving one attribute out may make another needless.
        for _ in 0..2 {
            for (variable, value) in self.solver.world.leaves() {
                let plainer = [Value::Undefined]
                    .into_iter()
                    .chain(matches!(value, Value::Integer(2..)).then_some(1.into()));
                let before = self.solver.world.clone();
                for own in plainer {
                    self.solver.world.set(&variable, own);
                    if kinds(&self.solver) == wanted {
                        break;
                    }
                    self.solver.world = before.clone();
                }
            }
        }
        self.solver.world.clone()
    }

    /// Where the trials have been, for an engine that may compute otherwise than ours.
    pub fn samples(&self) -> Vec<Ads> {
        self.samples.iter().chain([&World::default()]).map(World::ads).collect()
    }
}
