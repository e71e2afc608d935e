//! What a command is doing, on standard error: one live line on a terminal, and now and then a line
//! in a log.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::finding::{write_difference, write_discovery};
use crate::campaign::{Sample, Watcher};
use crate::ledger::{Bug, Novelty};
use crate::text::{counted, printable, printable_lines};
use crate::triage::Explained;

/// Between lines in a log, where each one stays.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Progress(Mutex<Option<Stage>>);

struct Stage {
    name: String,
    /// It draws nothing unless standard error is a terminal.
    line: ProgressBar,
    last_logged: Instant,
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.line.finish_and_clear();
    }
}

fn time_left(left: Duration) -> String {
    format!(
        "{} left",
        humantime::format_duration(Duration::from_secs(left.as_secs_f64().ceil() as u64))
    )
}

impl Progress {
    fn current(&self) -> MutexGuard<'_, Option<Stage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes above the live line. Nobody is left to tell if that fails.
    fn write(&self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
        let mut text = Vec::new();
        let _ = write(&mut text).and_then(|()| match &*self.current() {
            Some(stage) => stage.line.suspend(|| io::stderr().write_all(&text)),
            None => io::stderr().write_all(&text),
        });
    }

    /// For work on a number of like things, which may not be known yet.
    pub fn counted(&self, stage: &str, done: usize, all: Option<usize>, noun: &str) {
        if self.current().as_ref().is_none_or(|current| current.name != stage) {
            self.stage(stage);
        }
        self.show(all.map_or_else(|| counted(done, noun), |all| self.share(done, all, noun)));
    }

    fn share(&self, done: usize, all: usize, noun: &str) -> String {
        let elapsed =
            self.current().as_ref().map(|stage| stage.line.elapsed()).filter(|_| done > 0);
        let left = elapsed
            .map(|time| time_left(time.mul_f64(all.saturating_sub(done) as f64 / done as f64)));
        let left = left.map(|left| format!(", about {left}")).unwrap_or_default();
        format!("{done} of {} done{left}", counted(all, noun))
    }

    fn show(&self, text: String) {
        let Some(stage) = &mut *self.current() else { return };
        if stage.line.is_hidden() && stage.last_logged.elapsed() >= LOG_INTERVAL {
            stage.last_logged = Instant::now();
            let _ = writeln!(io::stderr(), "{}: {text}", stage.name);
        }
        stage.line.set_message(text);
    }
}

impl Watcher for Progress {
    fn discovery(&self, novelty: Novelty, bug: &Bug) {
        self.write(|out| write_discovery(out, novelty, bug));
    }

    fn difference(&self, found: &Explained, pair: &[String; 2]) {
        self.write(|out| write_difference(out, found, pair));
    }

    fn note(&self, text: &str) {
        self.write(|out| writeln!(out, "{}", printable_lines(text)));
    }

    fn stage(&self, name: &str) {
        let (mut current, name) = (self.current(), printable(name));
        *current = None;
        let style = ProgressStyle::with_template("{spinner} {prefix} [{elapsed}] {wide_msg}")
            .expect("the template is valid");
        let line = ProgressBar::new_spinner().with_style(style).with_prefix(name.clone());
        line.enable_steady_tick(Duration::from_millis(120));
        *current = Some(Stage { name, line, last_logged: Instant::now() });
    }

    fn replayed(&self, done: usize, all: usize) {
        self.show(self.share(done, all, "program"));
    }

    fn reviewed(&self, programs: u64, items: usize) {
        self.show(format!("{} programs; {}", HumanCount(programs), counted(items, "difference")));
    }

    fn progress(
        &self,
        &Sample { seconds, programs, lines, findings }: &Sample,
        new: usize,
        left: Option<Duration>,
    ) {
        // The most useful come first, since a narrow terminal cuts the line.
        let parts = [
            left.map(time_left),
            Some(format!("{new} new and {} known", findings.saturating_sub(new))),
            Some(format!(
                "{} programs ({} a second)",
                HumanCount(programs),
                HumanCount((programs as f64 / seconds) as u64)
            )),
            (lines > 0)
                .then(|| format!("{} lines of libclassad reached", HumanCount(lines as u64))),
        ];
        self.show(parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
    }
}
