//! Steers a run round the known bugs that would take much of its time. Each has a budget, so
//! the programs that may show it are still sampled.

use std::collections::HashMap;
use std::time::Duration;

use bstr::ByteSlice;

use crate::compare::Budget;
use crate::ledger::KnownBug;
use crate::model::{Form, Program};
use crate::syntax::Pattern;
use crate::triage::Cause;

/// For each bug.
const BUDGET: Budget = Budget::new(2, Duration::from_millis(50));

/// What can be told of a cause from a program's text alone, in well under a microsecond.
struct Trigger {
    cause: Cause,
    /// The text has one word of each list.
    words: Vec<Vec<Vec<u8>>>,
}

impl Trigger {
    /// `None` if it would turn away programs at large.
    fn of(cause: &Cause) -> Option<Trigger> {
        // Few programs with its keyword have the cycle, and the prefilter samples those.
        if cause.on_cycle {
            return None;
        }
        let words: Vec<Vec<Vec<u8>>> = match (&cause.pattern, cause.form) {
            // Markup has no tree to generalise, but a reduced text has only the tags that it needs.
            (Pattern::Text(_), Form::Xml) => {
                let tags = cause.program.text.split_inclusive(|&byte| byte == b'<').skip(1);
                tags.filter_map(|tag| Some(vec![vec![b'<', tag.first()?.to_ascii_lowercase()]]))
                    .collect()
            }
            (pattern, _) => {
                let keywords: Vec<_> = pattern.keywords().into_iter().map(Vec::from).collect();
                Vec::from_iter((!keywords.is_empty()).then_some(keywords))
            }
        };
        (!words.is_empty() || cause.pattern.is_malformed())
            .then(|| Trigger { cause: cause.clone(), words })
    }

    fn is_in(&self, program: &Program, lower_case: &[u8]) -> bool {
        let (form, settings) = (program.settings.form.native(), &program.settings);
        self.words.iter().all(|any| any.iter().any(|word| lower_case.contains_str(word)))
            && (!self.cause.pattern.is_malformed()
                || classad::Ad::parse(program.ads().0, form, &settings.native()).is_err())
    }
}

struct Steered {
    budget: Budget,
    triggers: Vec<Trigger>,
    /// The causes that the triggers were made from.
    causes: usize,
}

#[derive(Default)]
pub struct Steering(HashMap<String, Steered>);

impl Steering {
    pub fn earn(&mut self, programs: usize) {
        self.0.values_mut().for_each(|bug| bug.budget.earn(programs));
    }

    /// Notes what one hit of a bug has cost.
    pub fn charge(&mut self, bug: &KnownBug, cost: Duration) {
        let steered = self.0.entry(bug.id.clone()).or_insert(Steered {
            budget: BUDGET,
            triggers: Vec::new(),
            causes: 0,
        });
        steered.budget.spend(cost);
        if steered.causes != bug.causes.len() {
            steered.triggers = bug.causes.iter().filter_map(Trigger::of).collect();
            steered.causes = bug.causes.len();
        }
    }

    /// Whether a program may show a bug that has used up its budget.
    pub fn avoids(&self, program: &Program) -> bool {
        let spent = self.0.values().filter(|bug| bug.budget.is_used_up());
        let lower_case = std::cell::LazyCell::new(|| program.text.to_ascii_lowercase());
        let triggers = spent.flat_map(|bug| &bug.triggers);
        triggers
            .filter(|trigger| trigger.cause.shows_under(&program.settings))
            .any(|trigger| trigger.is_in(program, &lower_case))
    }
}
