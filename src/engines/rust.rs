//! Our own engine, the `classad` crate.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use anyhow::Result;
use classad::{Ad, Event, Expr, Limit, Match, References, Side, Value};

use super::{Abilities, Answer, Crash, DEADLINE, Engine, Identity, Request};
use crate::model::canon::{write_event, write_value};
use crate::model::{Op, Outcome, Program, Settings};

/// A deadline becomes a number of steps, so that a timeout is repeatable. libclassad does less than
/// this in a microsecond.
const STEPS_PER_MICROSECOND: u64 = 50;

thread_local! {
    static ASKING: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Crash> = RefCell::default();
}

/// Makes a panic in the engine an answer. Any other panic goes to the hook that was there.
pub fn capture_panics() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match (ASKING.get(), info.location()) {
            (true, Some(place)) => {
                let file = place.file().rsplit('/').next().unwrap_or_default();
                let place = format!("{file}:{}", place.line());
                let cause = format!("panic at {place}: {}", info.payload_as_str().unwrap_or("?"));
                // Its place tells one panic from another, as a stack does for a crash.
                LAST_PANIC.set(Crash { cause, functions: vec![place], ..Crash::default() });
            }
            _ => usual(info),
        }));
    });
}

#[derive(Default)]
pub struct Rust {
    /// The last settings asked for, since looking up a zone is slow.
    prepared: Option<(Settings, Duration, classad::Settings)>,
    partners: (Vec<Program>, Vec<Option<Ad>>),
}

impl Rust {
    /// Runs an engine's work so that a panic becomes its answer.
    pub fn guarded(work: impl FnOnce() -> Outcome) -> Answer {
        capture_panics();
        let outer = ASKING.replace(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        ASKING.set(outer);
        outcome.map_or_else(
            |_| Answer { crash: Some(Box::new(LAST_PANIC.take())), ..Outcome::Panicked.into() },
            Answer::from,
        )
    }

    pub fn answer(&mut self, request: &Request<'_>) -> Answer {
        let wanted = &request.program.settings;
        let settings = match &mut self.prepared {
            Some((last, deadline, settings)) if last == wanted && *deadline == request.deadline => {
                settings
            }
            stale => {
                &stale
                    .insert((wanted.clone(), request.deadline, native(wanted, request.deadline)))
                    .2
            }
        };
        Rust::guarded(|| encoded(|out| write_answer(out, request.program, settings)))
    }
}

fn native(settings: &Settings, deadline: Duration) -> classad::Settings {
    settings.native().with_step_limit(deadline.as_micros() as u64 * STEPS_PER_MICROSECOND)
}

impl From<Limit> for Outcome {
    fn from(limit: Limit) -> Outcome {
        if limit == Limit::Steps { Outcome::Timeout } else { Outcome::TooLarge }
    }
}

fn encoded(write: impl FnOnce(&mut Vec<u8>) -> Result<(), Outcome>) -> Outcome {
    let mut out = Vec::with_capacity(256);
    write(&mut out).map_or_else(|other| other, |()| Outcome::Value(out))
}

fn write_answer(
    out: &mut Vec<u8>,
    program: &Program,
    settings: &classad::Settings,
) -> Result<(), Outcome> {
    let parse = |text| {
        Ad::parse(text, program.settings.form.native(), settings).map_err(|_| Outcome::Rejected)
    };
    let (text, partner) = program.ads();
    let ad = parse(text)?;
    match (program.settings.op, program.settings.op.printed_form()) {
        (Op::Evaluate, _) => ad.walk(settings, |event| write_event(out, event))?,
        (Op::Match, _) => write_match(out, &Match::new(&ad, &parse(partner)?, settings))?,
        (Op::Flatten, _) => write_each(out, &ad, |expr| {
            Ok(ad
                .flatten(expr, settings)?
                .map_or(Value::Error, |flat| Value::String(flat.to_library_text())))
        })?,
        (Op::References, _) => write_each(out, &ad, |expr| references(&ad, expr, settings))?,
        (_, Some(form)) => write_event(
            out,
            Event::String(&ad.print(form.native()).map_err(|_| Outcome::Unsupported)?),
        ),
        _ => return Err(Outcome::Unsupported),
    }
    Ok(())
}

fn write_match(out: &mut Vec<u8>, pair: &Match<'_>) -> Result<(), Limit> {
    write_event(out, Event::Ad(5));
    // `leftMatchesRight` is the right ad's `Requirements`.
    for (name, side, verdict, judge) in [
        ("left", Side::Left, "leftMatchesRight", Side::Right),
        ("right", Side::Right, "rightMatchesLeft", Side::Left),
    ] {
        write_event(out, Event::Name(name.as_bytes()));
        pair.walk(side, |event| write_event(out, event))?;
        write_event(out, Event::Name(verdict.as_bytes()));
        write_event(out, Event::Boolean(pair.accepts(judge)?));
    }
    write_event(out, Event::Name(b"symmetricMatch"));
    write_event(out, Event::Boolean(pair.is_symmetric()?));
    Ok(())
}

fn write_each(
    out: &mut Vec<u8>,
    ad: &Ad,
    of: impl Fn(&Expr) -> Result<Value, Limit>,
) -> Result<(), Limit> {
    let mut attributes: Vec<_> =
        ad.names().filter_map(|name| Some((name, ad.get(name)?))).collect();
    attributes.sort_by_key(|(name, _)| *name);
    write_event(out, Event::Ad(attributes.len()));
    for (name, expr) in attributes {
        write_event(out, Event::Name(name));
        write_value(out, &of(&expr)?);
    }
    Ok(())
}

fn references(ad: &Ad, expr: &Expr, settings: &classad::Settings) -> Result<Value, Limit> {
    let kinds = [
        ("external", References::External),
        ("full", References::ExternalInFull),
        ("internal", References::Internal),
    ];
    let each = kinds.into_iter().map(|(name, which)| {
        let names = ad.references(expr, which, settings)?;
        Ok((
            name.into(),
            names.map_or(Value::Error, |names| {
                Value::List(names.into_iter().map(Value::String).collect())
            }),
        ))
    });
    each.collect::<Result<_, _>>().map(Value::Ad)
}

impl Engine for Rust {
    fn identity(&self) -> Identity {
        Identity {
            name: "rust".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            spec: "rust".into(),
        }
    }

    fn abilities(&self) -> &Abilities {
        static ABILITIES: LazyLock<Abilities> = LazyLock::new(|| {
            let mut abilities = Abilities::all();
            abilities.operations.retain(|op| *op != Op::Tree);
            abilities
        });
        &ABILITIES
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        Ok(requests.iter().map(|request| self.answer(request)).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Rust::default()))
    }

    fn counts_steps(&self) -> bool {
        true
    }

    fn match_many(&mut self, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        let settings = native(&ad.settings, DEADLINE);
        let parse = |ad: &Program| Ad::parse(&ad.text, ad.settings.form.native(), &settings).ok();
        let write = |out: &mut Vec<u8>| {
            if self.partners.0 != partners {
                self.partners = (partners.to_vec(), partners.iter().map(parse).collect());
            }
            let ad = parse(ad).ok_or(Outcome::Rejected)?;
            let verdicts = |partner| {
                let pair = Match::new(&ad, partner, &settings);
                let accepts =
                    [pair.accepts(Side::Left)?, pair.accepts(Side::Right)?].map(Value::Boolean);
                let ranks =
                    [pair.evaluate(Side::Left, "Rank")?, pair.evaluate(Side::Right, "Rank")?];
                Ok(Value::List([accepts, ranks].concat()))
            };
            let each = self
                .partners
                .1
                .iter()
                .map(|partner| partner.as_ref().map_or(Ok(Value::Error), verdicts));
            write_value(out, &Value::List(each.collect::<Result<_, Limit>>()?));
            Ok(())
        };
        Ok(Rust::guarded(|| encoded(write)).outcome)
    }
}
