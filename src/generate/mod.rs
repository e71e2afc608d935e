//! Programs from `arbitrary` bytes, and edits of existing ones.
//!
//! The generator is type-directed: it picks the type that it wants, then an expression of
//! that type, so that most attributes get past the type checks to the code behind them.

mod ads;
mod choices;
mod depth;
mod expressions;
mod features;
mod forms;
mod functions;
mod literals;
mod mutate;
mod near_copies;
mod references;
mod scripts;
#[cfg(test)]
mod tests;
mod walk;

use arbitrary::Unstructured;
use choices::{Swarm, Type};
pub use features::{FeatureSet, samples};
pub use mutate::{cross, mutate};
pub use walk::small_cases;

use crate::model::{Dialect, Form, Op, Program, Settings};

/// Enough for a program. When they run out, every choice is the simplest.
const BYTES_PER_PROGRAM: usize = 1024;

/// Draws of an expression or a name, until one has none of the features that are left out.
const MOST_DRAWS: usize = 5;

const ZONES: [&str; 4] =
    ["America/Chicago", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata"];
/// A summer, the hour in which Chicago's clocks go back, a leap day, and the epoch.
const CLOCKS: [i64; 4] = [1_690_000_000, 1_699_167_000, 951_782_400, 0];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Size {
    #[default]
    Usual,
    /// One or two shallow attributes.
    Small,
}

struct Generator<'g> {
    /// What is left of the `Unstructured`, whose own methods cost a call for each choice.
    bytes: &'g [u8],
    out: Vec<u8>,
    swarm: Swarm,
    without: FeatureSet,
    size: Size,
    op: Op,
    /// The attributes that an expression can use without making a cycle.
    visible: Vec<(&'static str, Type)>,
    /// Those of the other ad of a match.
    opposite: Vec<(&'static str, Type)>,
    /// How many ads are open.
    nesting: u8,
}

impl<'g> Generator<'g> {
    fn new(bytes: Unstructured<'g>, settings: &Settings, without: FeatureSet) -> Self {
        let mut generator = Generator {
            bytes: bytes.take_rest(),
            out: Vec::with_capacity(512),
            swarm: Swarm::default(),
            without,
            size: Size::Usual,
            op: settings.op,
            visible: Vec::with_capacity(16),
            opposite: Vec::new(),
            nesting: 0,
        };
        generator.swarm = generator.choose_swarm(settings.op);
        generator
    }
}

/// The text of one program, in the settings' form. The new syntax is one line.
fn text(bytes: Unstructured<'_>, settings: &Settings, without: FeatureSet, size: Size) -> Vec<u8> {
    let mut generator = Generator { size, ..Generator::new(bytes, settings, without) };
    if size == Size::Small {
        generator.swarm.depth = generator.swarm.depth.div_ceil(2);
    }
    match settings.form {
        _ if settings.op == Op::Edit => generator.script(),
        Form::New => generator.program(),
        Form::Long => generator.long_ad(),
        Form::Json => generator.json_program(),
        Form::Xml => generator.xml_program(),
    }
    generator.out
}

fn random_bytes(random: &mut fastrand::Rng) -> [u8; BYTES_PER_PROGRAM] {
    let mut bytes = [0; BYTES_PER_PROGRAM];
    random.fill(&mut bytes);
    bytes
}

/// The next program of a seeded stream.
pub fn program(random: &mut fastrand::Rng, settings: &Settings) -> Program {
    program_without(random, settings, FeatureSet::default(), Size::Usual)
}

/// The same, with none of these features.
pub fn program_without(
    random: &mut fastrand::Rng,
    settings: &Settings,
    without: FeatureSet,
    size: Size,
) -> Program {
    loop {
        let program = any_program(random, settings, without, size);
        // The generator avoids them, but a damaged byte or a missing parenthesis can make one.
        // Whatever is left out, some programs have only numbers and names.
        if !without.is_in(&program) {
            return program;
        }
    }
}

fn any_program(
    random: &mut fastrand::Rng,
    settings: &Settings,
    without: FeatureSet,
    size: Size,
) -> Program {
    if size == Size::Usual
        && let Some(text) = depth::text(random, settings)
    {
        return Program::new(settings, text);
    }
    if let Some(program) = references::program(random, settings).filter(|_| size == Size::Usual) {
        return program;
    }
    let bytes = random_bytes(random);
    let in_form = |form| {
        let settings = settings.with(settings.op, form);
        Program::new(&settings, text(Unstructured::new(&bytes), &settings, without, size))
    };
    // The long form's own generator is about its syntax. The cache is about expressions, and a
    // match needs policies.
    let is_translated = settings.form == Form::Long
        && (settings.cache || settings.op.is_a_match())
        && random.u8(..4) > 0;
    let translated = is_translated.then(|| in_form(Form::New).in_form(Form::Long)).flatten();
    let program = translated.unwrap_or_else(|| in_form(settings.form));
    let has_a_copy = settings.cache && settings.form == Form::Long && random.u8(..4) == 0;
    has_a_copy.then(|| near_copies::with_a_near_copy(&program, random)).flatten().unwrap_or(program)
}

/// The same operation, now and then in another dialect, zone or time, or with the cache on.
pub fn varied(random: &mut fastrand::Rng, settings: &Settings) -> Settings {
    let mut varied = settings.clone();
    if random.u8(..4) == 0 {
        varied.dialect = Dialect::Strict;
    }
    if random.u8(..3) == 0 {
        varied.tz = ZONES[random.usize(..ZONES.len())].into();
    }
    if random.u8(..4) == 0 {
        varied.now = CLOCKS[random.usize(..CLOCKS.len())];
    }
    // Daemons match with the cache on.
    let cached = match settings.form {
        Form::Long => 2,
        _ if settings.op.is_a_match() => 3,
        _ => 16,
    };
    if random.u8(..cached) == 0
        && settings.op != Op::Assign
        && settings.op.forms().contains(&Form::Long)
    {
        (varied.cache, varied.form) = (true, Form::Long);
    }
    // A machine without a zone database has only UTC.
    if Settings::default().set("tz", &varied.tz).is_ok() { varied } else { settings.clone() }
}
