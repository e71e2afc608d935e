//! What the ledger knows of one bug. docs/formats.md defines the record.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::engines::Identity;
use crate::program::{Program, Settings};
use crate::text::{printf_command, shell_word, short_hash};
use crate::triage::{Confirmed, Key, RULES, Signature, Variant};

/// Raise this, and add a migration, when an old record would be misread.
pub const FORMAT: u32 = 1;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Open,
    Accepted,
    Fixed,
    Duplicate,
}

/// What someone decided about an entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub revision: u64,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duplicate_of: Option<Signature>,
    /// The variants that an accepted entry excuses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excuses: Vec<Variant>,
}

/// One variant, with its reproducer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub variant: Variant,
    /// The reproducer's file, beside the record. It is named for its content.
    pub file: String,
    #[serde(skip)]
    pub reproducer: Vec<u8>,
    pub settings: Settings,
    pub engines: [Identity; 2],
    pub answers: [String; 2],
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    pub replay: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub format: u32,
    /// The version of the rules that signed it.
    pub rules: u32,
    pub pair: [String; 2],
    pub signature: Signature,
    pub mark: Mark,
    /// In the order of their variants, and never empty.
    pub cases: Vec<Case>,
}

impl Mark {
    /// The highest revision wins. A tie between different statuses goes to `open`.
    fn merged(self, other: Mark) -> Mark {
        match (self.revision.cmp(&other.revision), self.status, other.status) {
            (Ordering::Equal, ours, theirs) if ours != theirs => {
                let open = Mark { revision: self.revision, ..Mark::default() };
                [self, other].into_iter().find(|mark| mark.status == Status::Open).unwrap_or(open)
            }
            _ => self.max(other),
        }
    }
}

pub fn reproducer_file(reproducer: &[u8]) -> String {
    format!("{}.ad", short_hash(reproducer))
}

fn replay_command(program: &Program, [left, right]: &[Identity; 2]) -> String {
    let (left, right) = (shell_word(&left.spec), shell_word(&right.spec));
    let check = format!(
        "classad-diff check --exact --left {left} --right {right} --now {}",
        program.settings.now
    );
    let one_line =
        !program.text.is_empty() && program.text.iter().all(|byte| matches!(byte, b' '..=b'~'));
    if one_line && program.to_bytes() == program.text && !program.text.starts_with(b"-") {
        return format!(
            "{check} --lines -e {}",
            shell_word(&String::from_utf8_lossy(&program.text))
        );
    }
    format!(
        "{} | {check} -",
        printf_command(&[program.settings.header().as_bytes(), &program.text].concat())
    )
}

impl Case {
    pub fn new(found: &Confirmed, engines: &[Identity; 2]) -> Case {
        let reproducer = found.program.to_bytes();
        Case {
            variant: found.key.variant.clone(),
            file: reproducer_file(&reproducer),
            reproducer,
            settings: found.program.settings.clone(),
            engines: engines.clone(),
            answers: found.outcomes.each_ref().map(|outcome| outcome.describe()),
            evidence: found.evidence.clone(),
            replay: replay_command(&found.program, engines),
        }
    }

    pub fn program(&self) -> anyhow::Result<Program> {
        Program::from_bytes(&self.reproducer, &Settings::default())
    }

    /// Smaller is better. The rest of the order only makes merges agree.
    fn rank(&self) -> impl Ord {
        (
            self.reproducer.len(),
            &self.reproducer,
            &self.engines,
            &self.answers,
            &self.evidence,
            &self.replay,
        )
    }
}

impl Entry {
    pub fn new(found: &Confirmed, engines: &[Identity; 2]) -> Entry {
        Entry {
            format: FORMAT,
            rules: RULES,
            pair: engines.each_ref().map(Identity::label),
            signature: found.key.signature.clone(),
            mark: Mark::default(),
            cases: vec![Case::new(found, engines)],
        }
    }

    /// The case to show: the smallest, of those that both sides parse if there are any.
    pub fn first_case(&self) -> &Case {
        let rejected =
            |case: &Case| case.variant.outcomes.iter().any(|outcome| outcome == "rejected");
        self.cases
            .iter()
            .min_by_key(|case| (rejected(case), case.rank()))
            .expect("an entry has a case")
    }

    pub fn key(&self, case: &Case) -> Key {
        Key { signature: self.signature.clone(), variant: case.variant.clone() }
    }

    /// Its status, for people.
    pub fn status_in_words(&self) -> String {
        match (self.mark.status, &self.mark.duplicate_of) {
            (_, Some(original)) => format!("duplicate of {original}"),
            (Status::Accepted, _) if self.needs_triage() => "partly accepted".into(),
            (status, _) => status.to_string(),
        }
    }

    pub fn has(&self, variant: &Variant) -> bool {
        self.cases.iter().any(|case| case.variant == *variant)
    }

    pub fn excuses(&self, variant: &Variant) -> bool {
        self.mark.status == Status::Accepted
            && self.mark.excuses.iter().any(|pattern| pattern.covers(variant))
    }

    /// Whether someone still has to look at it.
    pub fn needs_triage(&self) -> bool {
        match self.mark.status {
            Status::Accepted => !self.cases.iter().all(|case| self.excuses(&case.variant)),
            status => status == Status::Open,
        }
    }

    /// The same whatever the order, and however often it is done.
    pub fn merged(mut self, other: Entry) -> Entry {
        self.cases.extend(other.cases);
        self.cases.sort_by(|a, b| (&a.variant, a.rank()).cmp(&(&b.variant, b.rank())));
        self.cases.dedup_by(|later, earlier| later.variant == earlier.variant);
        Entry { rules: self.rules.min(other.rules), mark: self.mark.merged(other.mark), ..self }
    }
}
