//! Attributes that refer to one another in ways that typed expressions seldom do: in long chains, and in
//! cycles that go through a string or that a lazy operand hides.

use fastrand::Rng;

use crate::model::{Form, Op, Program, Settings};

/// One program in this many is of these kinds.
const RARITY: u32 = 400;
/// Lengths of chains: short ones, and those on both sides of the limits that engines have.
const LENGTHS: [usize; 10] = [4, 12, 36, 64, 100, 128, 200, 256, 400, 1000];
/// Every attribute of a program is evaluated, so a chain costs the square of its length. A longer one goes
/// in a nested ad, of which only the first link is asked for.
const LONGEST_AT_THE_TOP: usize = 130;

/// Uses of the name `@` that evaluate it.
#[rustfmt::skip]
const EAGER: [&str; 12] = [
    "@", "@", "@+1", "MY.@", ".@", "(@)", "true&&@", "ifThenElse(true,@,0)", "u?:@", "{@}[0]", "[c=@].c",
    "eval(\"@\")",
];
/// Uses that need not.
#[rustfmt::skip]
const LAZY: [&str; 12] = [
    "true||@", "false&&@", "true?1:@", "false?@:1", "1?:@", "ifThenElse(false,@,1)", "u?@:@",
    "ifThenElse(u,@,@)", "{1,@}[0]", "size({@})", "[c=@;d=1].d", "isList({@})",
];
/// `s` holds code, and these run it.
const RUNNING: [&str; 5] = ["eval(s)", "eval(s)", "1+eval(s)", "eval(strcat(s))", "true||eval(s)"];

fn any<'t>(random: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[random.usize(..choices.len())]
}

/// Each attribute uses the next, and the last is a constant, is missing, or closes a cycle.
fn chain(random: &mut Rng, first: &str) -> Vec<String> {
    let length = LENGTHS[random.usize(..LENGTHS.len())] + random.usize(..5) - 3;
    let (using, end) = (any(random, &EAGER), any(random, &["1", "true", "u", "b0", "false&&b0"]));
    let link = |at: usize| format!("b{at}={}", using.replace('@', &format!("b{}", at + 1)));
    let links: Vec<_> = (0..length).map(link).chain([format!("b{length}={end}")]).collect();
    match length > LONGEST_AT_THE_TOP {
        true => vec![format!("{first}=[{}].b0", links.join(";"))],
        false => [vec![format!("{first}=b0")], links].concat(),
    }
}

/// A cycle of up to three attributes, in which one operand is lazy.
fn hidden_cycle(random: &mut Rng, first: &str) -> Vec<String> {
    let names = &[first, "b", "e"][..random.usize(1..=3)];
    let lazy = random.usize(..names.len());
    let link = |(at, name): (usize, &&str)| {
        let using = any(random, if at == lazy { &LAZY } else { &EAGER });
        format!("{name}={}", using.replace('@', names[(at + 1) % names.len()]))
    };
    names.iter().enumerate().map(link).collect()
}

/// Code in a string that runs itself again, or the attribute that ran it.
fn cycle_through_a_string(random: &mut Rng, first: &str) -> Vec<String> {
    let code = match random.u8(..3) {
        0 => any(random, &RUNNING).into(),
        1 => any(random, &EAGER).replace('@', first),
        _ => any(random, &LAZY).replace('@', "eval(s)"),
    };
    vec![format!("s={code:?}"), format!("{first}={}", any(random, &RUNNING))]
}

/// The plainest program of each kind of cycle, and chains of a few lengths.
pub fn small_cases() -> Vec<String> {
    let hidden = LAZY.map(|using| format!("[a={}]", using.replace('@', "a")));
    let in_strings = RUNNING.map(|code| format!("[s={code:?};a={code}]"));
    let chain = |length: usize| {
        let links: String = (0..length).map(|at| format!("b{at}=b{}+1;", at + 1)).collect();
        format!("[{links}b{length}=1]")
    };
    [&hidden[..], &in_strings, &[36, 70, LONGEST_AT_THE_TOP].map(chain)].concat()
}

/// Now and then, one of these programs.
pub fn program(random: &mut Rng, settings: &Settings) -> Option<Program> {
    if random.u32(..RARITY) > 0 || settings.op == Op::Edit {
        return None;
    }
    let kind = match random.u8(..8) {
        0 | 1 => chain,
        2 | 3 => cycle_through_a_string,
        _ => hidden_cycle,
    };
    let attributes = kind(random, if settings.op.is_a_match() { "Requirements" } else { "a" });
    let partner = if settings.op.has_two_ads() { "[x=1]" } else { "" };
    let text = format!("[{}]{partner}", attributes.join(";"));
    Program::new(&settings.with(settings.op, Form::New), text).in_form(settings.form)
}
