//! Our own engine in the place of a release whose library cannot be asked in full.
//!
//! Where the release's Python module can be had, it is asked about a sample of the same programs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow, bail};
use classad::Release;
use classad_oracle::{REFERENCE, series_of};

use super::NotChecked;
use crate::checks::{Pair, judge};
use crate::engines::{
    Abilities, Answer, Engine, Identity, LIBCLASSAD, Request, Rust, Spec, start_classad2,
};
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome, Program};
use crate::text::counted;

/// Python takes about a millisecond for each. After this many, it is asked only the first of a batch,
/// which a witness always is.
const MOST_CONFIRMED: usize = 3000;

/// A release that our engine answers for.
struct Absent {
    version: String,
    release: Release,
    why: &'static str,
    python: Option<Box<dyn Engine>>,
    confirmed: usize,
    contradicted: usize,
}

/// Whether a version is past the newest known release of its series.
fn is_newer(version: &str, nearest: Release) -> bool {
    let patch = |version: &str| version.rsplit('.').next()?.parse::<u32>().ok();
    series_of(version).parse().ok() == Some(nearest) && patch(version) > patch(&nearest.to_string())
}

impl Absent {
    fn confirm(&mut self, program: &Program, ours: &Outcome) -> Result<()> {
        let Some(python) = &mut self.python else { return Ok(()) };
        if !python.abilities().allow(&program.settings) || !ours.is_answer() {
            return Ok(());
        }
        let theirs = python.ask_one(program)?;
        if matches!(theirs, Outcome::Value(_) | Outcome::Rejected) {
            let differs =
                judge(program, [ours, &theirs], Tolerance::Exact, false).class().is_some();
            *if differs { &mut self.contradicted } else { &mut self.confirmed } += 1;
        }
        Ok(())
    }

    fn note(&self) -> NotChecked {
        let Absent { version, release, why, .. } = self;
        let python = match (self.confirmed, self.contradicted) {
            (0, 0) => "Nothing of HTCondor's confirmed its answers".into(),
            (confirmed, 0) => {
                format!("HTCondor's Python module confirmed {}", counted(confirmed, "answer"))
            }
            (_, contradicted) => format!(
                "HTCondor's Python module contradicted {}, which is a bug of classad-diff",
                counted(contradicted, "answer")
            ),
        };
        let note = NotChecked::anywhere(format!(
            "The library of {version} itself, {why}. Our own engine answered as {release} does, \
             without the expression cache, and without that release's defaults and templates. {python}."
        ));
        let is_a_guess = self.confirmed == 0 && is_newer(version, *release);
        if self.contradicted > 0 || is_a_guess { note } else { note.harmless() }
    }
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Absent>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Absent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn engine(&self) -> Box<dyn Engine> {
        let ours = Rust::of(self.get().release);
        Box::new(StandIn { ours, absent: self.clone() })
    }
}

struct StandIn {
    ours: Rust,
    absent: Shared,
}

impl Engine for StandIn {
    fn identity(&self) -> Identity {
        let version = self.absent.get().version.clone();
        Identity { name: LIBCLASSAD.into(), version, ..self.ours.identity() }
    }

    fn abilities(&self) -> &Abilities {
        self.ours.abilities()
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        let (answers, mut absent) = (self.ours.ask(requests)?, self.absent.get());
        let count = MOST_CONFIRMED.saturating_sub(absent.confirmed).max(1);
        for (request, answer) in requests.iter().zip(&answers).take(count) {
            absent.confirm(request.program, &answer.outcome)?;
        }
        Ok(answers)
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(self.absent.engine())
    }

    fn counts_steps(&self) -> bool {
        true
    }

    fn match_many(&mut self, op: Op, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        self.ours.match_many(op, ad, partners)
    }
}

/// Starts the engines of one command, and remembers for which releases ours stands in.
#[derive(Default)]
pub struct StandIns {
    absent: Vec<Shared>,
    /// For the releases that another of their series serves.
    notes: Vec<NotChecked>,
}

impl StandIns {
    /// Only a release is stood in for. A build or an adapter has to start.
    pub fn start(&mut self, spec: &Spec) -> Result<Box<dyn Engine>> {
        let version = match spec {
            Spec::Release(version) => version.clone(),
            Spec::Rust(release) => release.to_string(),
            Spec::Reference if !classad_oracle::is_reference_named() => REFERENCE.into(),
            _ => return spec.start(),
        };
        let known = version.parse::<Release>();
        let (why, python) = match spec.start() {
            Ok(engine) if engine.identity().is_ours() => ("as you asked", None),
            Ok(engine) if engine.is_adapter() => ("whose headers cannot be had", Some(engine)),
            Ok(engine) => {
                let other = engine.identity().version;
                let what = format!(
                    "{version} itself, which could not be fetched. {other} took its place."
                );
                self.notes
                    .extend((other != version).then(|| NotChecked::anywhere(what).harmless()));
                return Ok(engine);
            }
            Err(error) if known.is_err() => {
                bail!("{}. Nor can it be fetched: {error:#}", known.unwrap_err())
            }
            Err(error) => {
                eprintln!(
                    "note: our own engine answers for {version}, whose library needs more: {error:#}"
                );
                let python = start_classad2(&version).ok();
                ("which could not be fetched or compiled against", python)
            }
        };
        let release =
            known.map_err(|unknown| anyhow!("{unknown}. `check` can ask it through Python"))?;
        let absent = Absent { version, release, why, python, confirmed: 0, contradicted: 0 };
        let shared = Shared(Arc::new(Mutex::new(absent)));
        self.absent.push(shared.clone());
        Ok(shared.engine())
    }

    pub fn pair(&mut self, [left, right]: [&Spec; 2]) -> Result<Pair> {
        let first = self.start(left)?;
        let second = if left == right { first.fresh()? } else { self.start(right)? };
        if left != right && first.identity() == second.identity() {
            let what =
                "What differs between the two releases, since one library has served for both.";
            self.notes.push(NotChecked::anywhere(what));
        }
        Ok(Pair::new([first, second]))
    }

    /// Call once all has been asked.
    pub fn notes(&self) -> Vec<NotChecked> {
        let own = self.absent.iter().map(|absent| absent.get().note());
        self.notes.iter().cloned().chain(own).collect()
    }
}
