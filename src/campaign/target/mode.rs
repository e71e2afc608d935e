//! What libFuzzer has been asked to do, and the environment variables that steer a target.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use classad_oracle::QUICK_MALLOC;

use super::package;
use crate::engines::Spec;
use crate::generate::FeatureSet;
use crate::model::canon::Tolerance;

/// Counting how often an edge is taken makes the corpus three times as large, and libFuzzer then
/// spends more time on ranking it than on running programs. And most of our mutations give
/// a fresh program, so a second one in a row would seldom edit the corpus. An input that waits for
/// its batch holds memory, for which the check for leaks would run it twice.
const DEFAULT_FLAGS: [&str; 4] =
    ["-entropic=0", "-use_counters=0", "-mutate_depth=1", "-detect_leaks=0"];

/// Re-executes the target with `DEFAULT_FLAGS`, since libFuzzer takes flags only from its command
/// line. The user's flags come later, and so win. A packaged target gets its environment in the same step.
pub fn restart_with_default_flags() {
    let words: Vec<_> = env::args_os().collect();
    if let Ok(program) = env::current_exe()
        && !words.iter().any(|word| word == DEFAULT_FLAGS[0])
    {
        // If this fails, it fuzzes on with libFuzzer's own defaults.
        let mut again = Command::new(&program);
        let defaults =
            package::environment().into_iter().chain([(QUICK_MALLOC.0, QUICK_MALLOC.1.into())]);
        again.envs(defaults.filter(|(name, _)| env::var_os(name).is_none()));
        let _ = again.arg0(&words[0]).args(DEFAULT_FLAGS).args(&words[1..]).exec();
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Fuzzing,
    /// Running the files that were named.
    Replaying,
    /// `cargo fuzz tmin`. It accepts any crash, so the target must crash only on this file's bug.
    Minimising(PathBuf),
    /// `cargo fuzz cmin` and `coverage`, which merge corpora, and want features and no findings.
    Measuring,
}

impl Mode {
    pub fn current() -> Mode {
        let (flags, paths): (Vec<_>, Vec<_>) =
            env::args_os().skip(1).partition(|word| word.as_encoded_bytes().starts_with(b"-"));
        let has = |flag: &str| {
            flags.iter().any(|given| given.as_encoded_bytes().starts_with(flag.as_bytes()))
        };
        match paths.iter().find(|path| Path::new(path).is_file()) {
            Some(file) if has("-minimize_crash_internal_step=1") => Mode::Minimising(file.into()),
            _ if has("-merge=1") || has("-merge_inner=") || has("-set_cover_merge=1") => {
                Mode::Measuring
            }
            Some(_) => Mode::Replaying,
            None => Mode::Fuzzing,
        }
    }
}

/// The value of one of libFuzzer's flags, such as `-artifact_prefix=`. The last one counts.
pub fn flag(name: &str) -> Option<String> {
    env::args_os().filter_map(|word| Some(word.to_str()?.strip_prefix(name)?.into())).next_back()
}

pub struct Options {
    pub mode: Mode,
    pub left: Option<Spec>,
    pub right: Spec,
    pub ledger: PathBuf,
    pub builtin: bool,
    pub without: FeatureSet,
    pub keep_going: bool,
    pub tolerance: Tolerance,
}

impl Options {
    pub fn from_environment() -> Result<Options> {
        let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let is_on = |name| set(name).is_some_and(|value| value != "0");
        let engine =
            |name| set(name).map(|spec| spec.to_string_lossy().parse().context(name)).transpose();
        Ok(Options {
            mode: Mode::current(),
            left: engine("CLASSAD_DIFF_LEFT")?,
            right: engine("CLASSAD_DIFF_RIGHT")?.unwrap_or(Spec::Reference),
            // cargo-fuzz runs from any folder of the checkout.
            ledger: set("CLASSAD_DIFF_LEDGER")
                .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("findings"), Into::into),
            builtin: !is_on("CLASSAD_DIFF_NO_BUILTIN"),
            without: set("CLASSAD_DIFF_WITHOUT")
                .unwrap_or_default()
                .to_string_lossy()
                .parse()
                .context("CLASSAD_DIFF_WITHOUT")?,
            keep_going: is_on("CLASSAD_DIFF_KEEP_GOING"),
            tolerance: Tolerance::exact_if(is_on("CLASSAD_DIFF_EXACT")),
        })
    }
}
