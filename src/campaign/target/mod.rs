//! What the libFuzzer targets do with an input.

mod alone;
mod backlog;
mod ending;
mod mode;
mod mutator;
mod package;

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

pub use alone::check_alone;
use anyhow::{Result, ensure};
use arbitrary::{Arbitrary, Unstructured};
use backlog::Backlog;
use mode::{Mode, Options};
pub use mutator::{cross, mutate};

use super::census::{Census, outcome_word};
use super::step::{Event, Reason, Step};
use super::{Recorder, Watcher, memory};
use crate::checks::{Agreement, Forecast, Pair, Results};
use crate::engines::capture_panics;
use crate::ledger::Ledger;
use crate::model::{Form, Outcome, Program, Settings};
use crate::repetition;
use crate::text::printable_lines;
use crate::triage::{Cause, Sought, Whose};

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
    step: Step,
    /// It writes only while fuzzing.
    recorder: Recorder,
    census: Census,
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
        empty => Options::from_environment()
            .and_then(|options| Target::start(op, options))
            .and_then(|target| work(empty.insert(target))),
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
    fn start(op: &str, options: Options) -> Result<Target> {
        capture_panics();
        let defaults = defaults(op);
        let mut pair = Pair::named(options.left.as_ref(), &options.right)?;
        pair.require(&defaults)?;

        if matches!(options.mode, Mode::Fuzzing | Mode::Measuring) {
            super::run::trace(&mut pair, watcher());
        }
        let mut ledger = Ledger::none();
        if options.mode == Mode::Fuzzing {
            super::run::tell_of_missing_functions(&pair, watcher());
            pair.leave_out(options.without | pair.declared_missing());
            ledger = Ledger::create(&options.ledger)?.with_builtin(options.builtin);
        }
        let recorder = Recorder::new(ledger, &pair, options.tolerance)?;
        let (step, (census, backlog, welcomed, sought)) =
            (Step::new(pair, &recorder)?, Default::default());
        let mut target =
            Target { options, defaults, step, recorder, census, backlog, welcomed, sought };
        match &target.options.mode {
            Mode::Minimising(file) => {
                let program = Program::from_bytes(&std::fs::read(file)?, &target.defaults)?;
                target.sought = target.culprit(&program)?;
            }
            Mode::Fuzzing => {
                let aside = &mut Step::new(target.step.prefilter.pair.fresh()?, &target.recorder)?;
                let refusal = memory::replay(aside, &target.recorder, &[], watcher())?;
                // No input is to blame, so there is no artifact. The ledger has the reproducer.
                if target.announce()? {
                    signal_hook::low_level::exit(ending::FOUND_A_BUG);
                }
                if let Some(refusal) = refusal {
                    anyhow::bail!(refusal);
                }
                ending::expect();
            }
            Mode::Replaying | Mode::Measuring => {}
        }
        Ok(target)
    }

    /// The cause that an artifact was saved for: if it has several, one that is not libclassad's.
    fn culprit(&mut self, program: &Program) -> Result<Option<Cause>> {
        let triage = &mut self.step.own.triage;
        let mut all = triage.explain_all(program, Whose::UnderTest)?;
        if all.is_empty() {
            all = triage.explain_all(program, Whose::Anyones)?;
        }
        Ok(all.into_iter().next().map(|explained| explained.cause))
    }

    fn report_on(&mut self, bytes: &[u8]) -> Result<Report> {
        let may_wait = self.backlog.admits();
        if let Some((program, results)) = self.backlog.take_repeated(bytes) {
            return self.judge(&program, results);
        }
        let program = Program::from_bytes(bytes, &self.defaults);
        let triage = &mut self.step.own.triage;
        let fails = match (&self.options.mode, program, &self.sought) {
            (Mode::Replaying, program, _) => self.replay(&program?)?,
            (_, Err(_), _) => return Ok(Report::default()),
            (_, Ok(program), _) if !triage.pair.takes(&program) => {
                self.census.count(
                    &program,
                    outcome_word(None),
                    Event::Skipped(Reason::Unsupported),
                );
                return Ok(Report::default());
            }
            (Mode::Minimising(_), _, None) => false,
            (Mode::Minimising(_), Ok(program), Some(cause)) => {
                let whose = if cause.is_corrected { Whose::UnderTest } else { Whose::Anyones };
                let all = triage.explain(&program, Sought { check: cause.check(), whose })?;
                all.iter().any(|each| each.cause.meets(&cause.keys()))
            }
            (Mode::Fuzzing | Mode::Measuring, Ok(program), _) => {
                return self.fuzz(bytes, program, may_wait);
            }
        };
        Ok(Report { fails, agreed: true, reached_new_lines: false })
    }

    /// Whether steering lets a program through.
    fn welcomes(&mut self, program: &Program) -> bool {
        let is_welcome = !self.step.steering.avoids(program);
        self.welcomed = is_welcome.then(|| program.clone());
        is_welcome
    }

    fn fuzz(&mut self, bytes: &[u8], program: Program, may_wait: bool) -> Result<Report> {
        let (step, programs) = (&mut self.step, std::slice::from_ref(&program));
        let was_welcomed = self.welcomed.take().is_some_and(|welcomed| welcomed == program);
        if !was_welcomed && step.steering.avoids(&program) {
            return Ok(Report::default());
        }
        let mut forecasts = step.forecast(programs)?;
        if may_wait && matches!(forecasts[0], Forecast::Ordinary(_)) {
            self.backlog.push(bytes, program, forecasts.remove(0));
            return Ok(Report { agreed: true, ..Report::default() });
        }
        match step.prefilter.complete(programs, forecasts)?.remove(0) {
            Some(results) => self.judge(&program, results),
            None => Ok(Report::default()),
        }
    }

    /// Compares the inputs that wait, if there are enough. Call between two inputs.
    fn catch_up(&mut self, is_last: bool) -> Result<()> {
        let (inputs, programs, forecasts): (Vec<_>, Vec<_>, Vec<_>) =
            self.backlog.take_batch(is_last).into_iter().collect();
        if programs.is_empty() {
            return Ok(());
        }
        let answered = self.step.prefilter.complete(&programs, forecasts)?;
        for ((input, program), results) in inputs.into_iter().zip(programs).zip(answered) {
            let Some(results) = results else { continue };
            let agreement =
                self.step.prefilter.pair.judge(&program, &results, self.options.tolerance);
            let is_plain = agreement == Agreement::Agree
                && !results.may_leak()
                && !results.has_failed_self_check()
                && results.answers.iter().all(|answer| answer.reached.is_empty());
            if is_plain {
                self.judge(&program, results)?;
            } else {
                self.backlog.repeat(input, program, results);
            }
        }
        Ok(())
    }

    /// Fails for a new bug or a regression.
    fn judge(&mut self, program: &Program, results: Results) -> Result<Report> {
        let reached_new_lines = results.answers.iter().any(|answer| !answer.reached.is_empty());
        let agreement = self.step.prefilter.pair.judge(program, &results, self.options.tolerance);
        let mut report =
            Report { reached_new_lines, agreed: agreement.class().is_none(), fails: false };
        if self.options.mode == Mode::Fuzzing {
            let outcome = outcome_word(Some(&results));
            let event = self.step.take(&self.recorder, program, results)?;
            self.census.count(program, outcome, event);
            report.fails = self.announce()?;
        }
        Ok(report)
    }

    /// Prints the new bugs and regressions, and says whether the target is to stop for them.
    fn announce(&mut self) -> Result<bool> {
        let discoveries = self.recorder.take_discoveries(Duration::ZERO);
        discoveries.iter().for_each(|(novelty, bug)| watcher().discovery(*novelty, bug));
        if !discoveries.is_empty() {
            memory::extend(&mut self.step, &self.recorder, memory::LEAST_TRIED, false)?;
        }
        let stopping = discoveries.first().filter(|_| !self.options.keep_going);
        if package::wants_a_token()
            && let Some(cause) = stopping.and_then(|(_, bug)| bug.first_case().cause.as_ref())
        {
            package::print_token(cause);
        }
        Ok(stopping.is_some())
    }

    /// Fails on any difference, known or not, and writes nothing.
    fn replay(&mut self, program: &Program) -> Result<bool> {
        let triage = &mut self.step.own.triage;
        triage.pair.require(&program.settings)?;
        let all = triage.explain_all(program, Whose::Anyones)?;
        all.iter().for_each(|explained| watcher().difference(explained, &triage.pair.labels()));
        let (found, _) = triage.compare_in_full(program, Sought::default())?;
        ensure!(
            !all.is_empty()
                || found.results.has_answer() && !found.results.has(&Outcome::Unsupported),
            "nothing was compared: the engines answer {}",
            found.results.described().join(" and ")
        );
        if package::wants_a_token()
            && let Some(cause) = self.culprit(program)?
        {
            package::print_token(&cause);
        }
        Ok(!all.is_empty())
    }
}
