//! What a target does when libFuzzer has no more inputs for it.

use anyhow::{Result, bail};

use super::mode::{Mode, flag};
use super::{Target, if_started};
use crate::files::write_atomically;
use crate::text::{printable, short_hash};

/// libFuzzer's own status for a crash.
pub const FOUND_A_BUG: i32 = 77;

struct Ending;

/// libFuzzer offers no hook, but it ends with `exit`, which drops what the calling thread holds.
impl Drop for Ending {
    fn drop(&mut self) {
        if if_started(Target::finish) == Some(true) {
            signal_hook::low_level::exit(FOUND_A_BUG);
        }
    }
}

/// Call from the thread that libFuzzer runs on.
pub fn expect() {
    thread_local!(static ENDING: Ending = const { Ending });
    ENDING.with(|_| ());
}

impl Target {
    /// Compares the inputs that still wait, and says whether one of them fails.
    fn finish(&mut self) -> Result<bool> {
        if self.options.mode != Mode::Fuzzing {
            return Ok(false);
        }
        self.catch_up(true)?;
        while let Some(input) = self.backlog.next_to_repeat().map(<[u8]>::to_vec) {
            if self.report_on(&input)?.fails {
                let prefix = flag("-artifact_prefix=").unwrap_or_default();
                let path = flag("-exact_artifact_path=")
                    .unwrap_or_else(|| format!("{prefix}crash-{}", short_hash(&input)));
                write_atomically(path.as_ref(), &input)?;
                eprintln!("Test unit written to {}", printable(path));
                return Ok(true);
            }
        }
        // libFuzzer's own count includes the inputs that were steered round, or that neither engine
        // finished.
        if flag("-print_final_stats=").as_deref() == Some("1") {
            eprintln!("stat::compared_in_full:         {}", self.census.compared());
        }
        match self.census.shortfall() {
            Some(shortfall) => bail!(shortfall),
            None => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::mode::Options;
    use super::*;
    use crate::engines::Spec;
    use crate::model::canon::Tolerance;

    #[test]
    fn an_input_of_the_last_batch_is_compared() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            mode: Mode::Fuzzing,
            left: Spec::Rust,
            right: Spec::Release("23.0.3".into()),
            ledger: folder.path().into(),
            builtin: true,
            without: Default::default(),
            keep_going: true,
            tolerance: Tolerance::Rounding,
        };
        let mut target = Target::start("evaluate", options).unwrap();
        (0..300).for_each(|_| _ = target.report_on(b"[a=1]").unwrap());
        target.backlog.is_mutant = true;
        target.report_on(b"[a=0?:1>0]").unwrap();
        assert_eq!(target.recorder.counts().1, 0);
        target.finish().unwrap();
        assert_eq!(target.recorder.counts().1, 1);
    }
}
