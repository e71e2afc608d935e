//! Faults on the user's own ads that change no answer: failed self-checks, and in a build with a
//! sanitizer, leaks.

use anyhow::Result;

use super::Checker;
use super::explain::Subject;
use super::visit::Visit;
use crate::checks::{Check, Mode};
use crate::input::Item;
use crate::model::canon::Path;

impl Checker<'_> {
    pub(super) fn look_inside(&mut self, item: &Item, check: Check) -> Result<()> {
        let program = &item.program;
        let found = self.triage.compare(program, check.into(), Mode::PLAIN)?;
        if !found.differs() {
            return Ok(());
        }
        let subject = Subject { program, whole: program, attribute: None };
        self.report_failure(&Visit::new(item), &subject, Path(Vec::new()), &found.results)
    }
}
