//! What a target does when libFuzzer has no more inputs for it.

use std::thread;

use anyhow::{Result, bail};

use super::mode::{Mode, flag};
use super::{Target, if_started, or_exit};
use crate::files::write_atomically;
use crate::text::{printable, short_hash};

/// libFuzzer's own status for a crash.
pub const FOUND_A_BUG: i32 = 77;

const MAIN_THREADS_STACK: usize = 8 << 20;

struct Ending;

/// libFuzzer offers no hook, but it ends with `exit`, which drops what the calling thread holds.
impl Drop for Ending {
    fn drop(&mut self) {
        // This thread's other thread-local values are gone by now, and the engines need theirs.
        let finishing = thread::Builder::new().stack_size(MAIN_THREADS_STACK);
        let finishing = or_exit(finishing.spawn(|| if_started(Target::finish)).map_err(Into::into));
        if finishing.join().expect("a panic ends a fuzz target") == Some(true) {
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
    use super::super::TARGET;
    use super::super::mode::Options;
    use super::*;
    use crate::engines::Spec;
    use crate::model::canon::Tolerance;

    #[test]
    fn the_last_batch_is_compared_when_the_thread_ends() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            mode: Mode::Fuzzing,
            left: Some(Spec::RUST),
            right: Spec::Release("23.0.3".into()),
            ledger: folder.path().into(),
            builtin: true,
            without: Default::default(),
            keep_going: true,
            tolerance: Tolerance::Rounding,
        };
        let fuzz = || {
            let mut target = Target::start("evaluate", options).unwrap();
            (0..300).for_each(|_| _ = target.report_on(b"[a=1]").unwrap());
            // Triage has run on this thread, as it has after any real fuzzing.
            target.report_on(b"[a=self[\"a\"]]").unwrap();
            target.backlog.is_mutant = true;
            target.report_on(b"[a=0?:1>0]").unwrap();
            let new_bugs = target.recorder.counts().1;
            *TARGET.lock().unwrap() = Some(target);
            new_bugs
        };
        let before_the_end = thread::spawn(fuzz).join().unwrap();
        let target = TARGET.lock().unwrap().take().unwrap();
        assert_eq!(target.recorder.counts().1, before_the_end + 1);
    }
}
