//! Our own engine, the `classad` crate.

mod edit;
mod operations;
mod tree;

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use anyhow::Result;
use classad::{Ad, Limit, Match, Release, Side, Value};
use operations::write_answer;

use super::{Abilities, Answer, Crash, DEADLINE, Engine, Identity, RUST, Request, Spec};
use crate::model::canon::write_value;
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
    release: Release,
    /// The last settings asked for, since looking up a zone is slow.
    prepared: Option<(Settings, Duration, classad::Settings)>,
    partners: (Op, Vec<Program>, Vec<Option<Ad>>),
}

impl Rust {
    pub fn of(release: Release) -> Rust {
        Rust { release, ..Rust::default() }
    }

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
                    .insert((
                        wanted.clone(),
                        request.deadline,
                        native(wanted, self.release, request.deadline),
                    ))
                    .2
            }
        };
        Rust::guarded(|| encoded(|out| write_answer(out, request.program, settings)))
    }
}

fn native(settings: &Settings, release: Release, deadline: Duration) -> classad::Settings {
    settings
        .native()
        .with_release(release)
        .with_step_limit(deadline.as_micros() as u64 * STEPS_PER_MICROSECOND)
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

impl Engine for Rust {
    fn identity(&self) -> Identity {
        let mut version = env!("CARGO_PKG_VERSION").to_owned();
        version.extend((self.release != Release::DEFAULT).then(|| format!("+{}", self.release)));
        Identity { name: RUST.into(), version, spec: Spec::Rust(self.release).to_string() }
    }

    fn abilities(&self) -> &Abilities {
        static ABILITIES: LazyLock<Abilities> = LazyLock::new(Abilities::all);
        &ABILITIES
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        Ok(requests.iter().map(|request| self.answer(request)).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Rust::of(self.release)))
    }

    fn counts_steps(&self) -> bool {
        true
    }

    fn match_many(&mut self, op: Op, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        let settings = native(&ad.settings, self.release, DEADLINE);
        let parse = |ad: &Program, side| {
            let mut ad = Ad::parse(&ad.text, ad.settings.form.native(), &settings).ok()?;
            if op != Op::Negotiate {
                return Some(Ok(ad));
            }
            ad.get("NegotiatorRequirements").inspect(|own| ad.insert("Requirements", own));
            Some(ad.for_negotiation(side, &settings))
        };
        let write = |out: &mut Vec<u8>| {
            if (self.partners.0, &self.partners.1[..]) != (op, partners) {
                let each = partners.iter().map(|partner| parse(partner, Side::Left).transpose());
                self.partners = (op, partners.to_vec(), each.collect::<Result<_, _>>()?);
            }
            let ad = parse(ad, Side::Right).ok_or(Outcome::Rejected)??;
            let verdicts = |partner| {
                let pair = Match::new(partner, &ad, &settings);
                let accepts =
                    [pair.accepts(Side::Right)?, pair.accepts(Side::Left)?].map(Value::Boolean);
                let ranks = [pair.rank(Side::Right)?, pair.rank(Side::Left)?].map(Value::Real);
                Ok(Value::List([accepts, ranks].concat()))
            };
            let each = self
                .partners
                .2
                .iter()
                .map(|partner| partner.as_ref().map_or(Ok(Value::Error), verdicts));
            write_value(out, &Value::List(each.collect::<Result<_, Limit>>()?));
            Ok(())
        };
        Ok(Rust::guarded(|| encoded(write)).outcome)
    }
}
