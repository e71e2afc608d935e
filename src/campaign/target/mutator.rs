//! The targets' mutator. Plain `cargo fuzz run` passes libFuzzer no seeds and no dictionary,
//! so both come from here.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use fastrand::Rng;

use super::mode::Mode;
use super::{defaults, with_target, without};
use crate::campaign::corpus;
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
    let current = Program::from_bytes(&data[..size], &defaults).ok();
    let edited =
        next_seed(&defaults).or_else(|| edit(op, current, &defaults, without(), &mut random));
    let copied =
        edited.and_then(|program| copy_into(&mut data[..room], &program.to_bytes_for(&defaults)));
    copied.unwrap_or_else(|| mutate_bytes(data, size.min(max_size), max_size))
}

/// `None` asks for libFuzzer's byte mutation, so that our own parser does not limit the search.
fn edit(
    op: &str,
    current: Option<Program>,
    defaults: &Settings,
    without: FeatureSet,
    random: &mut Rng,
) -> Option<Program> {
    let fresh = |random: &mut Rng| {
        let mut settings = random.choice(defaults.family(op))?;
        if random.u8(..4) == 0 {
            settings = generate::varied(random, &settings);
        }
        Some(generate::program_without(random, &settings, without, Size::Usual))
    };
    match (random.u8(..16), current) {
        (0..3, _) => None,
        (3..5, Some(mut program)) => {
            let at = random.usize(..=program.text.len());
            program.text.splice(at..at, random.choice(&*DICTIONARY)?.iter().copied());
            Some(program)
        }
        (5..9, Some(program)) => generate::mutate(&program, random).or_else(|| fresh(random)),
        _ => fresh(random),
    }
}

/// Returns the length written, which is zero if the two could not be crossed.
pub fn cross(op: &str, first: &[u8], second: &[u8], out: &mut [u8], seed: u32) -> usize {
    let (defaults, mut random) = (defaults(op), Rng::with_seed(seed.into()));
    let mut crossed = || {
        // libFuzzer asks for a crossover as often as for a mutation. A crossover is slower, so
        // three calls in four are declined.
        if *MODE != Mode::Fuzzing || random.u8(..4) > 0 {
            return None;
        }
        let [first, second] =
            [first, second].map(|bytes| Program::from_bytes(bytes, &defaults).ok());
        copy_into(out, &generate::cross(&first?, &second?, &mut random)?.to_bytes_for(&defaults))
    };
    crossed().unwrap_or(0)
}
