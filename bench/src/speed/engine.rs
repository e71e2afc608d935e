//! Our engine and the plain C++ loop, on the same work and the same core.

use std::hint::black_box;

use anyhow::{Result, ensure};
use classad::{Ad, Form, Match, Pool, Settings};
use classad_diff::internals::{Outcome, Request, Rust};

use super::plain::Plain;
use super::{OneCore, harmless_programs, pool, seconds};

/// The two take turns, and the quickest turn of each counts, which discounts a busy machine.
const TURNS: usize = 15;
const SLOTS: usize = 1000;
/// A negotiator makes many passes in a row, for which its slots are partly in the processor's cache.
const PASSES: usize = 20;

/// `ours` returns the count that `command` must give too.
fn compare(
    what: &str,
    items: usize,
    mut ours: impl FnMut() -> usize,
    (plain, command): (&mut Plain, &str),
) -> Result<()> {
    let mut best = [f64::MAX; 2];
    for _ in 0..TURNS {
        let mut count = 0;
        let (time, theirs) = (seconds(|| count = ours()), plain.time(command)?);
        ensure!(count == theirs.1 && count > 0, "{what}: we count {count}, and it {}", theirs.1);
        best = [best[0].min(time), best[1].min(theirs.0)];
    }
    let [ours, theirs] = best.map(|seconds| seconds * 1e6 / items as f64);
    println!("{what:52} {:5.2}x  ({ours:.2} against {theirs:.2} µs each)", theirs / ours);
    Ok(())
}

fn matching(plain: &mut Plain, job: &str, slots: &[String]) -> Result<()> {
    plain.load("job", &[job])?;
    plain.load("slots", slots)?;
    let settings = Settings::new();
    let parse = |text: &str| Ad::parse(text, Form::Long, &settings);
    let (job, slots) = (parse(job)?, slots.iter().map(|slot| parse(slot)));
    let slots = slots.collect::<Result<Vec<_>, _>>()?;
    let pair_by_pair = || {
        let verdicts = slots.iter().map(|slot| Match::new(&job, slot, &settings).is_symmetric());
        verdicts.filter(|verdict| *verdict == Ok(true)).count()
    };
    let in_pool = |pool: &Pool<'_>| {
        pool.matches(&job, &settings).into_iter().filter(|verdict| *verdict == Ok(true)).count()
    };
    let (pool, passes) = (Pool::new(&slots), format!("match {PASSES}"));
    let repeated = |pass: &dyn Fn() -> usize| (0..PASSES).fold(0, |_, _| black_box(pass()));
    for libclassad in ["  libclassad's ads as parsed", "  libclassad's ads optimised"] {
        println!("{libclassad}");
        let (once, often) = (slots.len(), slots.len() * PASSES);
        compare("    `Pool`, one job", once, || in_pool(&pool), (plain, "match 1"))?;
        compare(
            "    `Pool`, 20 jobs in a row",
            often,
            || repeated(&|| in_pool(&pool)),
            (plain, &passes),
        )?;
        compare(
            "    a new `Pool` and its first job",
            once,
            || in_pool(&Pool::new(&slots)),
            (plain, "match 1"),
        )?;
        compare("    `Match`, pair by pair", once, pair_by_pair, (plain, "match 1"))?;
        plain.time("optimise")?;
    }
    Ok(())
}

pub fn run() -> Result<()> {
    let (programs, _pinned) = (harmless_programs(10_000)?, OneCore::pin()?);
    let (mut plain, settings) = (Plain::start()?, Settings::new());
    let slots: Vec<_> = (0..SLOTS as u64).map(pool::slot).collect();
    plain.load("texts", &slots)?;
    let parses = |slot: &&String| black_box(Ad::parse(slot, Form::Long, &settings)).is_ok();
    let parse = || slots.iter().filter(parses).count();
    compare("parsing long-form slot ads", SLOTS, parse, (&mut plain, "parse"))?;

    let mut rust = Rust::default();
    plain.load("texts", &programs.iter().map(|program| &program.text).collect::<Vec<_>>())?;
    let evaluate = || {
        let answers = programs.iter().map(|program| black_box(rust.answer(&Request::new(program))));
        answers.filter(|answer| answer.outcome != Outcome::Rejected).count()
    };
    let what = "parsing and evaluating generated programs";
    compare(what, programs.len(), evaluate, (&mut plain, "evaluate"))?;

    println!("matching one job against 1,000 made-up slots");
    matching(&mut plain, pool::JOB, &slots)?;
    match &pool::real_slots()?[..] {
        [] => println!("no real slots in ../shared/real-ads"),
        real => {
            println!("matching it against 1,000 copies of {} real slots", real.len());
            let copies: Vec<_> = real.iter().cycle().take(SLOTS).cloned().collect();
            matching(&mut plain, pool::JOB_FOR_REAL_SLOTS, &copies)?;
        }
    }
    Ok(())
}
