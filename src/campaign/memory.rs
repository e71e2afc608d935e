//! Replays what passed before, and chooses what a ledger is to remember.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::census::too_many_unrepeated;
use super::neighbourhood::Neighbourhood;
use super::replay::{Presence, Replayer};
use super::step::{Event, Reason, Step};
use super::{Recorder, Watcher};
use crate::checks::{Check, Mode, Pair};
use crate::engines::{Identity, LIBCLASSAD};
use crate::generate::FeatureSet;
use crate::ledger::{Bug, Case, Ledger, Memory, Status};
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::syntax::without_secrets;
use crate::text::{counted, pasteable};

/// The programs that are tried for the memory: about as many as it has room for, and a few for a
/// command that has itself tried only a few.
pub const MOST_TRIED: usize = 12_000;
pub const LEAST_TRIED: usize = 1_500;
/// A slow engine gets a smaller memory, which it also replays sooner.
const MOST_TIME: Duration = Duration::from_secs(15);
/// For this many bugs there is one share of programs that are about nothing in particular.
const BUGS_PER_GENERAL_SHARE: usize = 3;

/// Replays the fixed bugs and the remembered programs. `also` passed before too. Returns why the run
/// cannot pass, if it is for another reason than a regression.
pub fn replay(
    step: &mut Step,
    recorder: &Recorder,
    also: &[Program],
    watcher: &dyn Watcher,
) -> Result<Option<String>> {
    replay_fixed_bugs(step, recorder)?;
    let engines = &recorder.shelf.engines;
    let mut memory = recorder.with_ledger(|ledger| ledger.memory(engines))?;
    let programs = [&memory.programs(true), also].concat();
    let (mut has_failed, mut refused, mut unrepeated) = (false, Vec::new(), 0);
    for (done, program) in programs.iter().enumerate() {
        watcher.replayed(done, programs.len());
        match step.replay(recorder, program)? {
            Event::Differed if recorder.counts().1 > 0 => {
                memory.set(program, false);
                has_failed = true;
            }
            Event::Skipped(Reason::Unsupported) if step.own.triage.pair.takes(program) => {
                refused.push(program);
            }
            Event::Unrepeated => unrepeated += 1,
            Event::Agreed | Event::Differed | Event::Skipped(_) => {}
        }
    }
    // The regression is an open bug from now on, and must not fail every later run.
    if has_failed {
        recorder.with_ledger(|ledger| ledger.remember(engines, memory))?;
    }
    let unguarded =
        to_guard(step, recorder, false)?.iter().filter(|bug| !recorder.has_found(&bug.id)).count();
    if unguarded > 0 {
        watcher.note(&format!(
            "The ledger remembers nothing that passed beside {}, so a regression that looks like one would pass. `ledger recheck` with these engines mends that.",
            counted(unguarded, "known bug")
        ));
    }
    let refusal = refused.first().map(|first| {
        format!(
            "an engine now answers `unsupported` to {} that passed before, such as {}; if that is intended, run `ledger recheck --update` with these engines",
            counted(refused.len(), "program"),
            pasteable(&first.to_bytes())
        )
    });
    Ok(refusal.or_else(|| too_many_unrepeated(unrepeated, programs.len() as u64)))
}

fn fixed_bugs(recorder: &Recorder) -> Vec<Bug> {
    let is_fixed =
        |bug: &&Bug| bug.mark.status == Status::Fixed && bug.is_of(&recorder.shelf.engines);
    recorder.with_ledger(|ledger| ledger.bugs().filter(is_fixed).cloned().collect())
}

fn replay_fixed_bugs(step: &mut Step, recorder: &Recorder) -> Result<()> {
    let fixed = fixed_bugs(recorder);
    if fixed.is_empty() {
        return Ok(());
    }
    let mut replayer = Replayer::new(step.own.triage.pair.fresh()?);
    for (bug, case) in fixed.iter().flat_map(|bug| bug.cases.iter().map(move |case| (bug, case))) {
        if recorder.has_found(&bug.id) {
            continue;
        }
        let program = &case.program()?;
        if replayer.finding(bug, case)?.verdict == Presence::StillThere {
            recorder.reopen(&bug.id)?;
        } else if step.own.triage.pair.takes(program) {
            // A crash may have been mended into a wrong answer.
            step.examine(recorder, program, Check::Answers)?;
        }
    }
    Ok(())
}

/// The bugs that take in differences by their looks: those of the engines under test. Unless `all` are
/// wanted, only those for which nothing is remembered yet.
fn to_guard(step: &mut Step, recorder: &Recorder, all: bool) -> Result<Vec<Bug>> {
    let engines = &recorder.shelf.engines;
    let is_release =
        |engine: &Identity| engine.name == LIBCLASSAD && !engine.is_build() && !engine.is_adapter();
    // A release never changes.
    if engines.iter().all(is_release) {
        return Ok(Vec::new());
    }
    let (memory, mut bugs) = (recorder.with_ledger(|ledger| ledger.memory(engines))?, Vec::new());
    for known in &recorder.index(&recorder.shelf).0 {
        let bug = &known.bug;
        if !Ledger::is_builtin(bug) && (all || !memory.guards(bug)) && step.own.is_current(known)? {
            bugs.push(bug.clone());
        }
    }
    Ok(bugs)
}

/// Whether the engines agree on a program, in a way that will hold next time.
fn passes(pair: &mut Pair, program: &Program) -> Result<bool> {
    let is_steady = pair.takes(program) && pair.volatile(program).count() == 0;
    let mut compare = || pair.compare(&[program], Check::Answers, Mode::QUICK, Tolerance::Exact);
    Ok(is_steady && compare()?[0].agrees_on_an_answer())
}

fn edit(recorder: &Recorder, change: impl FnOnce(&mut Memory) -> Result<()>) -> Result<()> {
    let engines = &recorder.shelf.engines;
    let before = recorder.with_ledger(|ledger| ledger.memory(engines))?;
    let mut memory = before.clone();
    change(&mut memory)?;
    match memory == before {
        true => Ok(()),
        false => recorder.with_ledger(|ledger| ledger.remember(engines, memory)),
    }
}

/// Remembers what passes since a mend: the programs of past regressions, and the reproducers of fixed
/// bugs. With `may_forget`, those that an engine no longer supports are given up.
pub fn renew(pair: &mut Pair, recorder: &Recorder, may_forget: bool) -> Result<()> {
    edit(recorder, |memory| {
        let fixed = fixed_bugs(recorder);
        let reproducers = fixed.iter().flat_map(|bug| &bug.cases).flat_map(Case::program);
        for program in reproducers.map(without_secrets) {
            if passes(pair, &program)? {
                memory.add(&program, 0);
            }
        }
        for program in memory.programs(false) {
            memory.set(&program, passes(pair, &program)?);
        }
        for program in memory.programs(true).iter().filter(|_| may_forget) {
            let found = pair.compare(&[program], Check::Answers, Mode::QUICK, Tolerance::Exact)?;
            memory.set(program, !found[0].results.has(&Outcome::Unsupported));
        }
        Ok(())
    })
}

/// Remembers programs that pass now, near the bugs that have none yet, or with `for_all` near every bug.
pub fn extend(step: &mut Step, recorder: &Recorder, tries: usize, for_all: bool) -> Result<()> {
    let (bugs, missing) = (to_guard(step, recorder, for_all)?, recorder.survey.missing());
    let pair = &mut step.own.triage.pair;
    let general = (0..bugs.len().div_ceil(BUGS_PER_GENERAL_SHARE) as u64)
        .map(|seed| Neighbourhood::anywhere(pair, missing, seed));
    let near = bugs.iter().map(|bug| Neighbourhood::of(bug, pair, missing));
    let places = near.chain(general).collect();
    edit(recorder, |memory| {
        bugs.iter().for_each(|bug| memory.guard(bug));
        fill(memory, pair, places, tries)
    })
}

/// Remembers programs of every kind, if nothing is remembered yet.
pub fn start(pair: &mut Pair, recorder: &Recorder, without: FeatureSet) -> Result<()> {
    pair.leave_out(without | pair.declared_missing());
    let anywhere = vec![Neighbourhood::anywhere(pair, recorder.survey.missing(), 0)];
    edit(recorder, |memory| match *memory == Memory::default() {
        true => fill(memory, pair, anywhere, MOST_TRIED),
        false => Ok(()),
    })
}

/// Draws from each place in turn, and keeps what passes.
fn fill(
    memory: &mut Memory,
    pair: &mut Pair,
    places: Vec<Neighbourhood>,
    tries: usize,
) -> Result<()> {
    let mut places: Vec<_> = places.into_iter().map(|place| (place, 0)).collect();
    let end = Instant::now() + MOST_TIME;
    for turn in (0..places.len()).cycle().take(tries).take_while(|_| Instant::now() < end) {
        let (place, rank) = &mut places[turn];
        if let Some(program) = place.next()
            && passes(pair, &program)?
        {
            memory.add(&program, *rank);
            *rank += 1;
        }
    }
    Ok(())
}
