//! The targets' mutator. Plain `cargo fuzz run` passes libFuzzer no seeds and no dictionary,
//! so both come from here.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use fastrand::Rng;

use super::mode::Mode;
use super::{defaults, if_started, with_target};
use crate::campaign::corpus;
use crate::campaign::steering::MOST_DRAWS;
use crate::generate::{self, FeatureSet, Size};
use crate::model::{Op, Program, Settings};

/// libFuzzer's own mutation of bytes.
type MutateBytes = fn(&mut [u8], usize, usize) -> usize;

static MODE: LazyLock<Mode> = LazyLock::new(Mode::current);
static DICTIONARY: LazyLock<Vec<Vec<u8>>> = LazyLock::new(corpus::dictionary);

/// The next built-in seed that is in this target's form. `None` once each has been returned.
fn next_seed(settings: &Settings) -> Option<Program> {
    static SEEDS: OnceLock<Vec<Program>> = OnceLock::new();
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let fits = |seed: &Program| {
        seed.settings.form == settings.form
            && seed.settings.op.has_two_ads() == settings.op.has_two_ads()
            && (seed.settings.op == Op::Edit) == (settings.op == Op::Edit)
    };
    let seeds = SEEDS.get_or_init(|| corpus::seeds().into_iter().filter(fits).collect());
    let seed = seeds.get(NEXT.fetch_add(1, Ordering::Relaxed))?;
    let own = Settings { cache: settings.cache, ..seed.settings.with(settings.op, settings.form) };
    Some(Program::new(&own, &*seed.text))
}

/// Whether steering would let a program through. One that it turns away has cost an input for nothing.
fn is_welcome(program: &Program) -> bool {
    if_started(|target| Ok(target.welcomes(program))).unwrap_or(true)
}

fn copy_into(out: &mut [u8], bytes: &[u8]) -> Option<usize> {
    out.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(bytes.len())
}

pub fn mutate(
    op: &str,
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    mutate_bytes: MutateBytes,
) -> usize {
    let (defaults, mut random) = (defaults(op), Rng::with_seed(seed.into()));
    let room = max_size.min(data.len());
    if let Mode::Minimising(_) = *MODE {
        // Offer the program that our reducer made. Failing that, mutate bytes, so that the result
        // is at least shorter.
        let reduced = with_target(op, |target| {
            Ok(target.sought.as_ref().map(|cause| cause.program.to_bytes_for(&defaults)))
        });
        let copied = reduced.and_then(|reduced| copy_into(&mut data[..room], &reduced));
        return copied.unwrap_or_else(|| mutate_bytes(data, size.min(max_size), max_size));
    }
    let state = if_started(|target| {
        target.catch_up(false)?;
        target.backlog.is_mutant = true;
        let repeated = target.backlog.next_to_repeat();
        let repeated = repeated.and_then(|input| copy_into(&mut data[..room], input));
        Ok((repeated, target.step.own.triage.pair.without))
    });
    let (repeated, without) = state.unwrap_or_default();
    if let Some(size) = repeated {
        return size;
    }
    let current = || Program::from_bytes(&data[..size], &defaults).ok().filter(is_welcome);
    let edited =
        next_seed(&defaults).or_else(|| edit(op, current, &defaults, without, &mut random));
    let copied =
        edited.and_then(|program| copy_into(&mut data[..room], &program.to_bytes_for(&defaults)));
    copied.unwrap_or_else(|| mutate_bytes(data, size.min(max_size), max_size))
}

/// `None` asks for libFuzzer's byte mutation, so that our own parser does not limit the search.
fn edit(
    op: &str,
    current: impl FnOnce() -> Option<Program>,
    defaults: &Settings,
    without: FeatureSet,
    random: &mut Rng,
) -> Option<Program> {
    let draw = |random: &mut Rng| {
        let mut settings = random.choice(defaults.family(op))?;
        if random.u8(..4) == 0 {
            settings = generate::varied(random, &settings);
        }
        Some(generate::program_without(random, &settings, without, Size::Usual))
    };
    let fresh = |random: &mut Rng| {
        (1..MOST_DRAWS).find_map(|_| draw(random).filter(is_welcome)).or_else(|| draw(random))
    };
    match random.u8(..16) {
        0..2 => None,
        2 => {
            let Some(mut program) = current() else { return fresh(random) };
            let at = random.usize(..=program.text.len());
            program.text.splice(at..at, random.choice(&*DICTIONARY)?.iter().copied());
            Some(program)
        }
        3..6 => current()
            .and_then(|program| generate::mutate(&program, random))
            .or_else(|| fresh(random)),
        _ => fresh(random),
    }
}

/// Returns the length written, which is zero if the two could not be crossed.
pub fn cross(op: &str, first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
    let (defaults, mut random) = (defaults(op), Rng::with_seed(seed.into()));
    let mut crossed = || {
        // libFuzzer asks for a crossover as often as for a mutation. A crossover is slower, so
        // most calls are declined.
        if *MODE != Mode::Fuzzing || random.u8(..16) > 0 {
            return None;
        }
        let [first, second] = [first, second]
            .map(|bytes| Program::from_bytes(bytes, &defaults).ok().filter(is_welcome));
        copy_into(out, &generate::cross(&first?, &second?, &mut random)?.to_bytes_for(&defaults))
    };
    let size = crossed().unwrap_or(0);
    if size > 0 {
        if_started(|target| {
            target.backlog.is_mutant = true;
            Ok(())
        });
    }
    size
}
