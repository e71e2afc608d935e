//! Steers a run round the known crashes and hangs that would take much of its time. Each has a budget,
//! so the programs that may show it are still sampled. A wrong answer is cheap to dismiss, and its
//! construct is where the next bug is likeliest, so it is never steered round.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::time::Duration;

use memchr::memmem::Finder;

use crate::checks::{Budget, Check};
use crate::generate::FeatureSet;
use crate::model::{Form, Program, Settings};
use crate::syntax::{Leniency, Node, Pattern, Subject};
use crate::triage::Cause;

/// Draws of one program or operation. After that, one is tried although it may show a known bug.
pub const MOST_DRAWS: usize = 8;

/// For each bug.
const BUDGET: Budget = Budget::new(2, Duration::from_millis(50));
/// A trigger that has to parse programs costs more than a rare bug does, so it waits for this.
const BEFORE_PARSING: Budget = Budget::new(12, Duration::from_millis(300));
/// A triage counts for no more than this. It is paid only once, and must not keep the
/// run away from its construct for long.
const MOST_FOR_A_HIT: Duration = Duration::from_millis(40);

/// How to tell that a program may have a cause, before any engine is asked.
struct Trigger {
    cause: Cause,
    /// The text has one word of each list.
    words: Vec<Vec<Finder<'static>>>,
    /// Unless this is empty, the program has one of these. They are found without parsing.
    features: FeatureSet,
}

/// What is known of a program so far. Each takes several times as long as the one before.
struct Views<'v, 's> {
    lower_case: &'v [u8],
    features: &'v dyn Fn() -> FeatureSet,
    parsed: &'v dyn Fn() -> &'v Subject<'s>,
}

impl Trigger {
    /// `None` if it would turn away programs at large.
    fn of(cause: &Cause) -> Option<Trigger> {
        let words: Vec<Vec<Vec<u8>>> = match (&cause.pattern, cause.form) {
            _ if !cause.symptom.class.is_failure() || cause.check() != Check::Answers => {
                return None;
            }
            // Few programs with its keyword have the cycle, and the prefilter samples those.
            _ if cause.on_cycle => return None,
            (Pattern::Text(feature), Form::New) if !feature.is_malformed() => return None,
            // Markup has no tree to generalise, but a reduced text has only the tags that it needs.
            (Pattern::Text(_), Form::Xml) => {
                let tags = cause.program.text.split_inclusive(|&byte| byte == b'<').skip(1);
                let opening =
                    |tag: &[u8]| Some(vec![vec![b'<', tag.first()?.to_ascii_lowercase()]]);
                tags.filter_map(opening).collect()
            }
            (pattern, _) => {
                let keywords: Vec<_> = pattern.keywords().into_iter().map(Vec::from).collect();
                Vec::from_iter((!keywords.is_empty()).then_some(keywords))
            }
        };
        let features = match &cause.pattern {
            Pattern::Expression(shape) if !shape.construct.starts_with("call:") => {
                let constructs = [&shape.construct].into_iter().chain(&shape.also);
                constructs
                    .map(|construct| construct.parse())
                    .collect::<Result<_, _>>()
                    .unwrap_or_default()
            }
            _ => FeatureSet::default(),
        };
        let finders =
            |any: &Vec<Vec<u8>>| any.iter().map(|word| Finder::new(word).into_owned()).collect();
        let words = words.iter().map(finders).collect();
        Some(Trigger { cause: cause.clone(), words, features })
    }

    /// Whether `is_in` needs a program's tree. A function's name is proof enough without.
    fn parses(&self) -> bool {
        match &self.cause.pattern {
            Pattern::Expression(shape) => {
                self.words.is_empty() || !shape.construct.starts_with("call:")
            }
            pattern => !pattern.is_malformed() && !matches!(pattern, Pattern::Repetition(_)),
        }
    }

    /// A keyword is found in well under a microsecond. Where that is not enough, the program is parsed.
    fn is_in(&self, program: &Program, views: &Views<'_, '_>) -> bool {
        let has_words = self
            .words
            .iter()
            .all(|any| any.iter().any(|word| word.find(views.lower_case).is_some()));
        let (form, settings) = (program.settings.form.native(), &program.settings);
        match &self.cause.pattern {
            _ if !has_words => false,
            Pattern::Repetition(long) => long.is_in(&program.text),
            pattern if pattern.is_malformed() => {
                classad::Ad::parse(program.ads().0, form, &settings.native()).is_err()
            }
            _ if !self.parses() => true,
            _ if !self.features.is_empty() && !self.features.meets((views.features)()) => false,
            _ => self.cause.applies_to((views.parsed)()),
        }
    }
}

struct Steered {
    budget: Budget,
    before_parsing: Budget,
    triggers: Vec<Trigger>,
}

#[derive(Default)]
pub struct Steering(HashMap<String, Steered>);

impl Steering {
    pub fn earn(&mut self, programs: usize) {
        for bug in self.0.values_mut() {
            bug.budget.earn(programs);
            bug.before_parsing.earn(programs);
        }
    }

    /// Notes what one hit of a bug has cost: the crash or the hang itself, and telling whose it is.
    pub fn charge(
        &mut self,
        id: &str,
        failure: Duration,
        triage: Duration,
        causes: impl FnOnce() -> Vec<Cause>,
    ) {
        let steered = self.0.entry(id.into()).or_insert(Steered {
            budget: BUDGET,
            before_parsing: BEFORE_PARSING,
            triggers: Vec::new(),
        });
        let had_time = !steered.budget.is_used_up();
        let cost = failure + triage.min(MOST_FOR_A_HIT);
        steered.budget.spend(cost);
        steered.before_parsing.spend(cost.min(MOST_FOR_A_HIT));
        // A bug gains findings during a run, so its triggers are made when they are needed.
        if had_time && steered.budget.is_used_up() {
            steered.triggers = causes().iter().filter_map(Trigger::of).collect();
        }
    }

    fn triggers(&self, settings: &Settings) -> impl Iterator<Item = &Trigger> {
        let spent = self.0.values().filter(|bug| bug.budget.is_used_up());
        let due = spent.flat_map(|bug| {
            bug.triggers.iter().filter(|trigger| {
                bug.before_parsing.is_used_up()
                    || !trigger.parses()
                    || trigger.cause.is_everywhere()
            })
        });
        due.filter(|trigger| trigger.cause.shows_under(settings))
    }

    /// Whether every program with these settings shows a bug that has used up its budget.
    pub fn avoids_all(&self, settings: &Settings) -> bool {
        self.triggers(settings).any(|trigger| trigger.cause.is_everywhere())
    }

    /// Whether a program may show such a bug, and another with its settings may not.
    pub fn avoids(&self, program: &Program) -> bool {
        let mut triggers = self
            .triggers(&program.settings)
            .filter(|trigger| !trigger.cause.is_everywhere())
            .peekable();
        if triggers.peek().is_none() {
            return false;
        }
        let (features, tree) =
            (LazyCell::new(|| FeatureSet::of(program)), LazyCell::new(|| Node::of(program)));
        let leniency = Leniency { any_string: true, any_computation: true };
        let subject = LazyCell::new(|| Subject::new(program, tree.as_ref(), leniency));
        let lower_case = &program.text.to_ascii_lowercase();
        let views = Views { lower_case, features: &|| *features, parsed: &|| &subject };
        triggers.any(|trigger| trigger.is_in(program, &views))
    }
}
