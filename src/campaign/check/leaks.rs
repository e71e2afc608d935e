//! Leaks on the user's own ads. They change no answer, so only a build with a sanitizer is asked.

use std::mem::take;

use anyhow::Result;

use super::Checker;
use super::explain::Subject;
use super::visit::Visit;
use crate::compare::Mode;
use crate::input::Item;
use crate::model::canon::Path;

impl Checker<'_> {
    pub(super) fn look_for_leak(&mut self, item: &Item) -> Result<()> {
        if !self.hot.is_sanitized() {
            return Ok(());
        }
        // What is remembered of a program is about its answers.
        let explained = take(&mut self.explained);
        self.triage.pair.seeks_leaks = true;
        let reported = self.report_leak(item);
        (self.triage.pair.seeks_leaks, self.explained) = (false, explained);
        reported
    }

    fn report_leak(&mut self, item: &Item) -> Result<()> {
        let program = &item.program;
        let found = self.triage.compare(program, Mode::PLAIN)?;
        if !found.differs() {
            return Ok(());
        }
        let subject = Subject { program, whole: program, attribute: None };
        self.report_failure(&Visit::new(item), &subject, Path(Vec::new()), &found.results)
    }
}
