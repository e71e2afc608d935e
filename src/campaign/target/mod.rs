//! What the libFuzzer targets do with an input.

mod alone;
mod backlog;
mod mode;
mod mutator;
mod statistics;

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

pub use alone::check_alone;
use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};
use backlog::Backlog;
use mode::{Mode, Options};
pub use mutator::{cross, mutate};

use super::census::Fate;
use super::investigator::Investigator;
use super::survey::Survey;
use super::{Recorder, Watcher};
use crate::compare::{Forecast, Pair, Results, Verdict};
use crate::engines::capture_panics;
use crate::ledger::{Ledger, Novelty};
use crate::model::{Form, Outcome, Program, Settings};
use crate::repetition;
use crate::text::printable_lines;
use crate::triage::{Cause, Standard, Triage};

/// A fuzzer's input. `cargo fuzz fmt` shows it as the ClassAd text that it is.
pub struct Text<'t>(pub &'t [u8]);

impl<'t> Arbitrary<'t> for Text<'t> {
    fn arbitrary(bytes: &mut Unstructured<'t>) -> arbitrary::Result<Self> {
        bytes.bytes(bytes.len()).map(Text)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&printable_lines(self.0))
    }
}

/// Declares a differential target for an operation, given as `--op` takes it, or for `cache`.
#[macro_export]
#[doc(hidden)]
macro_rules! differential_target {
    ($op:literal) => {
        libfuzzer_sys::fuzz_target!(init: $crate::start_target(), |input: $crate::target::Text<'_>| -> libfuzzer_sys::Corpus {
            match $crate::target::compare($op, input.0) {
                true => libfuzzer_sys::Corpus::Keep,
                false => libfuzzer_sys::Corpus::Reject,
            }
        });
        $crate::structured_mutator!($op);
    };
}

/// Declares the mutator and the crossover for an operation's programs.
#[macro_export]
#[doc(hidden)]
macro_rules! structured_mutator {
    ($op:literal) => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::target::mutate($op, data, size, max_size, seed, libfuzzer_sys::fuzzer_mutate)
        });
        libfuzzer_sys::fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
            $crate::target::cross($op, first, second, out, seed)
        });
    };
}

/// What came of an input, as libFuzzer is to hear it.
#[derive(Default)]
struct Report {
    reached_new_lines: bool,
    /// Also while it waits for its batch.
    agreed: bool,
    /// It is to be an artifact.
    fails: bool,
}

struct Target {
    options: Options,
    defaults: Settings,
    investigator: Investigator,
    recorder: Option<Recorder>,
    survey: Survey,
    backlog: Backlog,
    /// The last program that steering let through, so that the mutator's is not examined twice.
    welcomed: Option<Program>,
    /// While minimising: the bug of the file that it started from.
    sought: Option<Cause>,
}

/// Started by the first input, since `cmin` and `tmin` also run parents that get none.
static TARGET: Mutex<Option<Target>> = Mutex::new(None);

/// Set before the first input.
static WATCHER: OnceLock<Box<dyn Watcher + Send>> = OnceLock::new();

/// Call before the first input, with what is to hear of the findings.
pub fn start(watcher: impl Watcher + Send + 'static) {
    mode::restart_with_default_flags();
    WATCHER.get_or_init(|| Box::new(watcher));
}

fn watcher() -> &'static dyn Watcher {
    WATCHER.get_or_init(|| Box::new(())).as_ref()
}

/// `None` in the target `alone`, which starts no engines.
fn if_started<T>(work: impl FnOnce(&mut Target) -> Result<T>) -> Option<T> {
    let mut target = TARGET.lock().unwrap_or_else(PoisonError::into_inner);
    target.as_mut().map(|target| or_exit(work(target)))
}

fn defaults(op: &str) -> Settings {
    let mut settings = Settings::default();
    match op {
        "cache" => (settings.cache, settings.form) = (true, Form::Long),
        _ => settings.set("op", op).expect("a target names an operation"),
    }
    settings
}

fn with_target<T>(op: &str, work: impl FnOnce(&mut Target) -> Result<T>) -> T {
    let mut target = TARGET.lock().unwrap_or_else(PoisonError::into_inner);
    or_exit(match &mut *target {
        Some(target) => work(target),
        empty => Target::start(op).and_then(|target| work(empty.insert(target))),
    })
}

fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", printable_lines(format!("{error:#}")));
        // Exiting the usual way would have libFuzzer save this input as a crash.
        signal_hook::low_level::exit(2)
    })
}

/// Compares the engines on one input, and ends the process if it is to be an artifact.
/// False keeps it out of the corpus: the mutants of a known finding mostly find it again,
/// and those of an expensive program, or of a long chain, are expensive. An input that waits for its
/// batch is kept for new coverage of our engine, whatever the other side answers.
pub fn compare(op: &str, bytes: &[u8]) -> bool {
    let report = with_target(op, |target| target.report_on(bytes));
    if report.fails {
        std::process::abort();
    }
    if report.reached_new_lines {
        classad_oracle::count_for_libfuzzer();
    }
    report.agreed && repetition::runs(bytes).is_empty()
}

impl Target {
    fn start(op: &str) -> Result<Target> {
        capture_panics();
        let (options, defaults) = (Options::from_environment()?, defaults(op));
        let mut pair = Pair::start(&options.left, &options.right)?;
        pair.require(&defaults)?;

        let mut recorder = None;
        if matches!(options.mode, Mode::Fuzzing | Mode::Measuring) {
            super::run::trace(&mut pair, watcher());
        }
        if options.mode == Mode::Fuzzing {
            super::run::tell_of_missing_functions(&pair, watcher());
            pair.leave_out(options.without | pair.declared_missing());
            recorder = Some(Recorder::new(
                Ledger::create(&options.ledger)?.with_builtin(options.builtin),
                &pair,
                options.tolerance,
            )?);
        }
        let triage = match &recorder {
            Some(recorder) => recorder.triage(pair.fresh()?),
            None => Triage::new(pair.fresh()?, options.tolerance),
        };
        let investigator = Investigator::new(pair, triage);
        let mut target = Target {
            options,
            defaults,
            investigator,
            recorder,
            survey: Survey::default(),
            backlog: Backlog::default(),
            welcomed: None,
            sought: None,
        };
        if let Mode::Minimising(file) = &target.options.mode {
            let program = Program::from_bytes(&std::fs::read(file)?, &target.defaults)?;
            target.sought = target.culprit(&program)?;
        }
        Ok(target)
    }

    /// The cause that an artifact was saved for: one that the ledger does not accept.
    fn culprit(&mut self, program: &Program) -> Result<Option<Cause>> {
        let triage = &mut self.investigator.triage;
        let known = Ledger::open(&self.options.ledger)?
            .with_builtin(self.options.builtin)
            .known(&triage.pair.identities());
        let (all, black_box) = (triage.explain_with_leaks(program)?, !triage.pair.can_poison());
        let is_accepted = |cause: &Cause| {
            known
                .iter()
                .any(|bug| bug.novelty == Novelty::Accepted && bug.explains(cause, black_box))
        };
        Ok(all.into_iter().map(|explained| explained.cause).min_by_key(is_accepted))
    }

    fn report_on(&mut self, bytes: &[u8]) -> Result<Report> {
        let may_wait = self.backlog.admits();
        if let Some((program, results)) = self.backlog.take_repeated(bytes) {
            return self.judge(&program, results);
        }
        let program = match Program::from_bytes(bytes, &self.defaults) {
            Err(error) if self.options.mode == Mode::Replaying => return Err(error),
            Ok(program) if self.investigator.triage.pair.takes(&program) => program,
            _ => return Ok(Report::default()),
        };
        let fails = match (&self.options.mode, &self.sought) {
            (Mode::Replaying, _) => self.replay(&program)?,
            (Mode::Minimising(_), None) => false,
            (Mode::Minimising(_), Some(sought)) => {
                let triage = &mut self.investigator.triage;
                let all = triage.on_leaks(sought.is_leak(), |triage| triage.explain(&program))?;
                all.iter().any(|each| each.cause.is_explained_by(sought, Standard::Likely))
            }
            (Mode::Fuzzing | Mode::Measuring, _) => return self.fuzz(bytes, program, may_wait),
        };
        Ok(Report { fails, agreed: true, reached_new_lines: false })
    }

    /// Whether steering lets a program through.
    fn welcomes(&mut self, program: &Program) -> bool {
        let is_welcome = !self.investigator.steering.avoids(program);
        self.welcomed = is_welcome.then(|| program.clone());
        is_welcome
    }

    fn fuzz(&mut self, bytes: &[u8], program: Program, may_wait: bool) -> Result<Report> {
        let (investigator, programs) = (&mut self.investigator, std::slice::from_ref(&program));
        let was_welcomed = self.welcomed.take().is_some_and(|welcomed| welcomed == program);
        if !was_welcomed && investigator.steering.avoids(&program) {
            return Ok(Report::default());
        }
        let mut forecasts = investigator.forecast(programs)?;
        // An adapter gains nothing from a batch.
        let may_wait = may_wait && !investigator.prefilter.pair.has_adapter();
        if may_wait && matches!(forecasts[0], Forecast::Ordinary(_) | Forecast::Unknown) {
            self.backlog.push(bytes, program, forecasts.remove(0));
            return Ok(Report { agreed: true, ..Report::default() });
        }
        match investigator.prefilter.complete(programs, forecasts)?.remove(0) {
            Some(results) => self.judge(&program, results),
            None => Ok(Report::default()),
        }
    }

    /// Compares the inputs that wait, if there are enough. Call between two inputs.
    fn catch_up(&mut self) -> Result<()> {
        let (inputs, programs, forecasts): (Vec<_>, Vec<_>, Vec<_>) =
            self.backlog.take_batch().into_iter().collect();
        if programs.is_empty() {
            return Ok(());
        }
        let answered = self.investigator.prefilter.complete(&programs, forecasts)?;
        for ((input, program), results) in inputs.into_iter().zip(programs).zip(answered) {
            let Some(results) = results else { continue };
            let pair = &self.investigator.prefilter.pair;
            let is_plain = pair.judge(&program, &results, self.options.tolerance) == Verdict::Agree
                && results.has_answer()
                && !results.may_leak()
                && results.answers.iter().all(|answer| answer.reached.is_empty());
            if is_plain {
                statistics::count_compared();
            } else {
                self.backlog.repeat(input, program, results);
            }
        }
        Ok(())
    }

    /// Fails for a new bug or a regression.
    fn judge(&mut self, program: &Program, results: Results) -> Result<Report> {
        let investigator = &mut self.investigator;
        let reached_new_lines = results.answers.iter().any(|answer| !answer.reached.is_empty());
        let verdict = investigator.prefilter.pair.judge(program, &results, self.options.tolerance);
        let mut report =
            Report { reached_new_lines, agreed: verdict.class().is_none(), fails: false };
        if verdict == Verdict::Agree && results.has_answer() {
            statistics::count_compared();
        }
        let needs_a_look = !report.agreed || results.has(&Outcome::Unsupported);
        let Some(recorder) = self.recorder.as_ref().filter(|_| needs_a_look || results.may_leak())
        else {
            return Ok(report);
        };
        if results.may_leak() {
            investigator.look_for_leak(recorder, program)?;
        }
        if needs_a_look
            && investigator.look_into(recorder, &self.survey, program, results)? == Fate::Differed
        {
            statistics::count_compared();
        }
        let discoveries = recorder.take_discoveries(Duration::ZERO);
        discoveries.iter().for_each(|(novelty, bug)| watcher().discovery(*novelty, bug));
        report.fails = !discoveries.is_empty() && !self.options.keep_going;
        Ok(report)
    }

    /// Fails on any difference, known or not, and writes nothing.
    fn replay(&mut self, program: &Program) -> Result<bool> {
        let triage = &mut self.investigator.triage;
        let all = triage.explain_with_leaks(program)?;
        all.iter().for_each(|explained| watcher().difference(explained, &triage.pair.labels()));
        Ok(!all.is_empty())
    }
}
