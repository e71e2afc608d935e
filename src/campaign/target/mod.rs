//! What the libFuzzer targets do with an input.

mod alone;
mod mode;
mod mutator;

use std::fmt;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};

pub use alone::check_alone;
pub use mode::restart_with_default_flags;
pub use mutator::{cross, mutate};

use super::Recorder;
use super::screen::Screen;
use crate::canon::Tolerance;
use crate::engines::{DEADLINE, capture_panics};
use crate::ledger::Ledger;
use crate::program::{Program, Settings};
use crate::report::{write_finding, write_news};
use crate::text::printable_lines;
use crate::triage::{Finding, Key, Pair};
use mode::{Mode, Options};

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

/// Declares a differential target for an operation, given as `--op` takes it.
#[macro_export]
#[doc(hidden)]
macro_rules! differential_target {
    ($op:literal) => {
        libfuzzer_sys::fuzz_target!(init: $crate::target::restart_with_default_flags(), |input: $crate::target::Text<'_>| -> libfuzzer_sys::Corpus {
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

struct Session {
    options: Options,
    defaults: Settings,
    screen: Screen,
    recorder: Option<Recorder>,
    /// Whether the engines agreed on the latest input.
    agreed: bool,
    /// While minimising: the bug of the file that it started from.
    sought: Option<Key>,
    /// While minimising: that file, reduced.
    reduced: Option<Vec<u8>>,
}

/// Started by the first input, since `cmin` and `tmin` also run parents that get none.
static SESSION: Mutex<Option<Session>> = Mutex::new(None);

fn defaults(op: &str) -> Settings {
    let mut settings = Settings::default();
    settings.set("op", op).expect("a target names an operation");
    settings
}

fn with_session<T>(op: &str, work: impl FnOnce(&mut Session) -> Result<T>) -> T {
    let mut session = SESSION.lock().unwrap_or_else(PoisonError::into_inner);
    let result = match &mut *session {
        Some(session) => work(session),
        empty => Session::start(op).and_then(|session| work(empty.insert(session))),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", printable_lines(format!("{error:#}")));
        // Exiting the usual way would have libFuzzer save this input as a crash.
        signal_hook::low_level::exit(2)
    })
}

/// Compares the engines on one input, and ends the process if it is to be an artifact.
/// False keeps it out of the corpus: the mutants of a known finding mostly find it again,
/// and those of a dear program are dear.
pub fn compare(op: &str, bytes: &[u8]) -> bool {
    let (fails, ordinary) =
        with_session(op, |session| Ok((session.fails_on(bytes)?, session.agreed)));
    if fails {
        std::process::abort();
    }
    ordinary
}

impl Session {
    fn start(op: &str) -> Result<Session> {
        capture_panics();
        let (options, defaults) = (Options::from_environment()?, defaults(op));
        let mut pair = Pair::start(&options.left, &options.right)?;
        pair.require(&defaults)?;

        let mut recorder = None;
        if matches!(options.mode, Mode::Fuzzing | Mode::Measuring) {
            super::run::trace(&mut pair, &crate::report::Progress::default());
        }
        if options.mode == Mode::Fuzzing {
            recorder = Some(Recorder::new(
                Ledger::create(&options.ledger)?,
                pair.identities(),
                options.tolerance,
            ));
        }
        let mut session = Session {
            options,
            defaults,
            screen: Screen::new(pair)?,
            recorder,
            agreed: true,
            sought: None,
            reduced: None,
        };
        if let Mode::Minimising(file) = &session.options.mode {
            let program = Program::from_bytes(&std::fs::read(file)?, &session.defaults)?;
            if let Some(finding) = session.culprit(&program)? {
                session.reduced =
                    Some(session.screen.triage.reduce(&finding)?.to_bytes_for(&session.defaults));
                session.sought = Some(finding.key);
            }
        }
        Ok(session)
    }

    /// The finding that an artifact was saved for: one that the ledger does not excuse.
    fn culprit(&mut self, program: &Program) -> Result<Option<Finding>> {
        let (ledger, labels) = (Ledger::open(&self.options.ledger)?, self.screen.pair.labels());
        let findings = self.screen.triage.explain_patiently(program, self.options.tolerance)?;
        Ok(findings.into_iter().min_by_key(|finding| ledger.standing(&labels, &finding.key)))
    }

    fn fails_on(&mut self, bytes: &[u8]) -> Result<bool> {
        let tolerance = self.options.tolerance;
        let program = match Program::from_bytes(bytes, &self.defaults) {
            Err(error) if self.options.mode == Mode::Replaying => return Err(error),
            Ok(program) if self.screen.pair.allows(&program.settings) => program,
            _ => return Ok(false),
        };
        match &self.options.mode {
            Mode::Replaying => return self.replay(&program, tolerance),
            Mode::Minimising(_) => {
                return self
                    .sought
                    .as_ref()
                    .map_or(Ok(false), |key| self.screen.triage.shows(&program, key));
            }
            Mode::Fuzzing | Mode::Measuring => {}
        }
        let Some(seen) = self.screen.observe(std::slice::from_ref(&program))?.remove(0) else {
            self.agreed = false;
            return Ok(false);
        };
        let reached = seen.answers.iter().flat_map(|answer| &answer.reached);
        reached.for_each(|&line| classad_oracle::count_for_libfuzzer(line as usize));
        self.agreed = self.screen.pair.judge(&program, &seen, tolerance).class().is_none();

        let Some(recorder) = &self.recorder else { return Ok(false) };
        if self.agreed {
            return Ok(false);
        }
        let news = self.screen.investigate(recorder, &program, &seen)?.unwrap_or_default();
        news.iter().try_for_each(|news| write_news(&mut std::io::stderr(), news))?;
        Ok(!news.is_empty() && !self.options.keep_going)
    }

    /// Fails on any difference, known or not, and writes nothing.
    fn replay(&mut self, program: &Program, tolerance: Tolerance) -> Result<bool> {
        let seen = self.screen.pair.observe_carefully(program, DEADLINE)?;
        if self.screen.pair.judge(program, &seen, tolerance).class().is_none() {
            return Ok(false);
        }
        let findings = self.screen.triage.explain_patiently(program, tolerance)?;
        findings.iter().try_for_each(|finding| {
            write_finding(&mut std::io::stderr(), finding, &self.screen.pair.labels())
        })?;
        Ok(!findings.is_empty())
    }
}
