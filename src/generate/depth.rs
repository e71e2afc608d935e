//! Long chains and deep nests, on both sides of the limits that engines have.

use fastrand::Rng;

use crate::model::{Form, Op, Settings};
use crate::repetition::LONG;

/// One program in this many is deep. It costs as much as twenty others.
const RARITY: u32 = 600;
/// One deep program in this many can fill a stack, and costs as much as thousands.
const HUGE_RARITY: u32 = 150;
const HUGE: std::ops::Range<usize> = 40_000..90_000;
const DEEPEST: usize = 2100;
/// Limits of libclassad and of our engine, and the powers of two that others may have chosen.
const LIMITS: [usize; 8] = [64, 128, 200, 256, 400, 500, 1000, 1024];

/// What is repeated before the core, the core, and what is repeated after it.
type Shape = [&'static str; 3];

#[rustfmt::skip]
const CHAINS: [Shape; 12] = [
    ["false||", "true", ""], ["true&&", "true", ""], ["u||", "true", ""], ["1+", "1", ""],
    ["u+", "1", ""], ["b*", "1", ""], ["b==1||", "true", ""], ["u?:", "1", ""],
    ["", "u", ".u"], ["", "u", "[0]"], ["!", "true", ""], ["- ", "1", ""],
];
#[rustfmt::skip]
const NESTS: [Shape; 12] = [
    ["(", "1", ")"], ["(", "u", ")"], ["1+(", "b", ")"], ["{", "1", "}"], ["{", "1", "}[0]"],
    ["[c=", "1", "]"], ["[c=", "b", "].c"], ["int(", "1", ")"], ["{0}[", "0", "]"],
    ["true?", "1", ":0"], ["false?0:", "1", ""], ["ifThenElse(false,0,", "1", ")"],
];

/// Other cores. An engine may try again at each level what has failed, or lose it on the way out.
const ODD_CORES: [&str; 4] = ["error", "undefined", "\"s\"", "absTime(0,-1)"];

fn count(random: &mut Rng) -> usize {
    if random.bool() {
        return LIMITS[random.usize(..LIMITS.len())] + random.usize(..7) - 4;
    }
    (LONG as f64 * (DEEPEST as f64 / LONG as f64).powf(random.f64())) as usize
}

fn repeated([before, core, after]: Shape, count: usize) -> String {
    [&before.repeat(count), core, &after.repeat(count)].concat()
}

/// Each shape on both sides of libclassad's limit on nested references. The search for the names that
/// an expression uses counts every level against it, and a random count seldom hits it exactly.
pub fn at_the_limit_of_references() -> Vec<String> {
    let shapes = [CHAINS, NESTS].concat().into_iter();
    let both =
        shapes.flat_map(|[before, core, after]| [core, "b"].map(|core| [before, core, after]));
    let program = |shape, count| format!("[a={};b=2]", repeated(shape, count));
    both.flat_map(|shape| [400, 401].map(|count| program(shape, count))).collect()
}

/// Now and then, the text of a deep program.
pub fn text(random: &mut Rng, settings: &Settings) -> Option<Vec<u8>> {
    if random.u32(..RARITY) > 0 {
        return None;
    }
    let is_huge = random.u32(..HUGE_RARITY) == 0;
    let count = if is_huge { random.usize(HUGE) } else { count(random) };
    let mut shape =
        if is_huge { random.choice(CHAINS)? } else { random.choice([CHAINS, NESTS].concat())? };
    if random.u8(..4) == 0 {
        shape[1] = random.choice(ODD_CORES)?;
    }
    let expression = repeated(shape, count);
    let name = if settings.op.is_a_match() { "Requirements" } else { "a" };
    let is_markup = random.bool();
    let (ad, partner) = match settings.form {
        _ if settings.op == Op::Edit => {
            (format!("insert(job, a, {expression}); copy(other, job)"), "")
        }
        Form::New => (format!("[{name}={expression};b=2]"), "[]"),
        Form::Long => (format!("{name} = {expression}\nb = 2\n"), "\nb = 2\n"),
        Form::Json if is_markup => {
            let shape = random.choice([["[", "1", "]"], ["{\"c\":", "1", "}"]])?;
            (format!("{{\"{name}\":{}}}", repeated(shape, count)), "\n\n{}")
        }
        Form::Json => (format!("{{\"{name}\":\"\\/Expr({expression})\\/\"}}"), "\n\n{}"),
        Form::Xml => {
            let shape = random
                .choice([["<l>", "<un/>", "</l>"], ["<c><a n=\"c\">", "<un/>", "</a></c>"]])?;
            let code = || format!("<e>{}</e>", expression.replace('&', "&amp;"));
            let value = if is_markup { repeated(shape, count) } else { code() };
            (format!("<c><a n=\"{name}\">{value}</a></c>"), "\n\n<c></c>")
        }
    };
    Some((ad + if settings.op.has_two_ads() { partner } else { "" }).into())
}
