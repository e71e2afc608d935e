//! Both libraries in this process, on the same work.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use classad::{Ad, Form, Match};
use classad_diff::internals::{Request, Rust, Settings};
use classad_oracle::{Library, Operation};

use super::{harmless_programs, pool, request, seconds};

/// The two take turns, and the quickest turn of each counts, which discounts a busy machine.
const TURNS: usize = 15;

fn compare(what: &str, items: usize, mut ours: impl FnMut(), mut theirs: impl FnMut()) {
    let turns = (0..TURNS).map(|_| (seconds(&mut ours), seconds(&mut theirs)));
    let (ours, theirs) =
        turns.fold((f64::MAX, f64::MAX), |best, turn| (best.0.min(turn.0), best.1.min(turn.1)));
    let each = |seconds: f64| seconds * 1e6 / items as f64;
    println!(
        "{what:44} {:5.2}x  ({:.2} against {:.2} µs each)",
        theirs / ours,
        each(ours),
        each(theirs)
    );
}

pub fn run(library: &mut Library) -> Result<()> {
    let settings = Settings::default().native();
    let slots: Vec<_> = (0..1000).map(pool::slot).collect();
    let parse = |text: &str| Ad::parse(text, Form::Long, &settings);
    let parsing = |text| classad_oracle::Request {
        operation: Operation::Parse,
        form: classad_oracle::Form::Long,
        ..request(text)
    };
    compare(
        "parsing long-form slot ads",
        slots.len(),
        || slots.iter().for_each(|slot| assert!(black_box(parse(slot)).is_ok())),
        || slots.iter().for_each(|slot| assert!(library.ask(&parsing(slot.as_bytes())).is_some())),
    );

    let (programs, mut rust) = (harmless_programs(10_000)?, Rust::default());
    compare(
        "parsing and evaluating generated programs",
        programs.len(),
        || programs.iter().for_each(|program| drop(black_box(rust.answer(&Request::new(program))))),
        || programs.iter().for_each(|program| _ = black_box(library.ask(&request(&program.text)))),
    );

    let (job, ads) =
        (parse(pool::JOB)?, slots.iter().map(|slot| parse(slot)).collect::<Result<Vec<_>, _>>()?);
    let long = classad_oracle::Form::Long;
    let mut their_job =
        library.parse([pool::JOB.as_bytes()], long).context("the job is rejected")?;
    let mut their_ads =
        library.parse(slots.iter().map(String::as_bytes), long).context("a slot is rejected")?;
    let (mut ours, mut theirs) = (0, 0);
    let count = || {
        ads.iter()
            .filter(|slot| Match::new(&job, slot, &settings).is_symmetric() == Ok(true))
            .count()
    };
    // A single pass starts cold, with the other library's slots in the processor's cache. A
    // negotiator makes many passes in a row, so both cases are measured.
    for (what, passes) in
        [("matching one job against 1,000 slots, cold", 1), ("the same, in 20 passes in a row", 20)]
    {
        compare(
            what,
            ads.len() * passes,
            || (0..passes).for_each(|_| ours = black_box(count())),
            || (0..passes).for_each(|_| theirs = their_job.count_matches(&mut their_ads)),
        );
    }
    ensure!(
        ours == theirs && ours > 0,
        "{ours} slots match in one library and {theirs} in the other"
    );
    Ok(())
}
