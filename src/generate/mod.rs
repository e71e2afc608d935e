//! Programs from `arbitrary` bytes, and edits of existing ones.
//!
//! The generator is type-directed: it picks the type that it wants, then an expression of
//! that type, so that most attributes get past the type checks to the code behind them.

mod ads;
mod choices;
mod expressions;
mod forms;
mod functions;
mod literals;
mod mutate;
#[cfg(test)]
mod tests;
mod walk;

use arbitrary::Unstructured;
use choices::{Swarm, Type};
pub use mutate::{cross, mutate};
pub use walk::{misplaced_tokens, small_cases};

use crate::model::{Dialect, Form, Op, Program, Settings};

/// Enough for a program. When they run out, every choice is the simplest.
const BYTES_PER_PROGRAM: usize = 1024;

const ZONES: [&str; 4] =
    ["America/Chicago", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata"];
/// A summer, the hour in which Chicago's clocks go back, a leap day, and the epoch.
const CLOCKS: [i64; 4] = [1_690_000_000, 1_699_167_000, 951_782_400, 0];

struct Generator<'g> {
    /// What is left of the `Unstructured`, whose own methods cost a call for each choice.
    bytes: &'g [u8],
    out: Vec<u8>,
    swarm: Swarm,

    in_match: bool,
    /// The attributes that an expression can use without making a cycle.
    visible: Vec<(&'static str, Type)>,
    /// Those of the other ad of a match.
    opposite: Vec<(&'static str, Type)>,
    /// How many ads are open.
    nesting: u8,
}

impl<'g> Generator<'g> {
    fn new(bytes: Unstructured<'g>, settings: &Settings) -> Self {
        let mut generator = Generator {
            bytes: bytes.take_rest(),
            out: Vec::with_capacity(512),
            swarm: Swarm::default(),

            in_match: settings.op == Op::Match,
            visible: Vec::with_capacity(16),
            opposite: Vec::new(),
            nesting: 0,
        };
        generator.swarm = generator.choose_swarm(settings.op);
        generator
    }
}

/// The text of one program, in the settings' form. The new syntax is one line.
pub fn text(bytes: Unstructured<'_>, settings: &Settings) -> Vec<u8> {
    let mut generator = Generator::new(bytes, settings);
    match settings.form {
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
    Program::new(settings, text(Unstructured::new(&random_bytes(random)), settings))
}

/// The same operation, now and then in another dialect, zone or time.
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
    // A machine without a zone database has only UTC.
    if Settings::default().set("tz", &varied.tz).is_ok() { varied } else { settings.clone() }
}
