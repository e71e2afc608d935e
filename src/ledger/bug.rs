//! What the ledger knows of one bug. docs/formats.md defines the record.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Contrast;
use crate::checks::{Check, Class};
use crate::engines::{Identity, Spec, lineage};
use crate::model::{Outcome, Program, Settings};
use crate::repetition::runs;
use crate::text::{printable, printf_command, shell_word, short_hash};
use crate::triage::{Cause, Finding, RULES, Signature, Variant};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize,
)]
#[cfg_attr(feature = "command", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Open,
    Accepted,
    Fixed,
    Duplicate,
}

/// What a bug is to a run that meets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Novelty {
    /// The night.json of format 1 also has `new-variant`.
    #[serde(alias = "new-variant")]
    #[strum(to_string = "new bug")]
    New,
    /// A program that passed before does not now.
    #[strum(to_string = "regression")]
    Regression,
    #[strum(to_string = "known, open")]
    Open,
    #[strum(to_string = "known, accepted")]
    Accepted,
}

impl Novelty {
    pub fn is_new(self) -> bool {
        self < Novelty::Open
    }
}

/// What someone decided about a bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub revision: u64,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    /// A bug's id.
    pub duplicate_of: Option<String>,
    /// Variants with a `*`, which an accepted bug suppresses under its signatures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
}

/// Whose fault a finding is, where that takes more than the two engines' answers to tell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    /// 0 for the left engine.
    pub side: usize,
    pub why: String,
    /// That side only has an oddity of libclassad, which the other does not share.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_oddity: bool,
}

impl Blame {
    pub fn new(side: usize, why: impl Into<String>) -> Blame {
        Blame { side, why: why.into(), is_oddity: false }
    }
}

/// One finding, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub signature: Signature,
    pub variant: Variant,
    /// The reproducer's file, beside the record. It is named for its content.
    pub file: String,
    #[serde(skip)]
    pub reproducer: Vec<u8>,
    pub settings: Settings,
    pub engines: [Identity; 2],
    pub answers: [String; 2],
    /// Where those differ. An engine that fails has no answer to set against the other's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contrast: Option<Contrast>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// For a fault of printing: the text that each side printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub printed: Option<[String; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    /// The ledger remembered this very program as one that passed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed_before: bool,
    /// How often it has been moved to another bug by a split or a join, or been kept out of one.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub moves: u64,
    pub replay: String,
    /// The version of the rules that named it and found its cause.
    pub rules: u32,
    /// `None` until `recheck` has renewed a finding of an earlier release.
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bug {
    pub format: u32,
    /// Eight hex digits, which stay when findings come and go.
    pub id: String,
    pub pair: [String; 2],
    pub mark: Mark,
    /// In the order of their files' names, and never empty.
    #[serde(rename = "findings")]
    pub cases: Vec<Case>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Raise this, and add a migration, when an old record would be misread.
pub const FORMAT: u32 = 2;

/// The findings that a run stores for one bug whenever their variants differ, and at the most.
const FEW_CASES: usize = 4;
const MOST_CASES: usize = 16;

impl Mark {
    /// The highest revision wins. A tie between different statuses goes to `open`.
    pub fn merged(self, other: Mark) -> Mark {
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

pub(super) fn replay_command(
    program: &Program,
    [left, right]: &[Identity; 2],
    check: Check,
) -> String {
    let is_implied = left.as_ours() == Some(Spec::Rust(right.language()));
    let left =
        if is_implied { String::new() } else { format!("--left {} ", shell_word(&left.spec)) };
    let engines = format!("{left}--right {}", shell_word(&right.spec));
    let piped = printf_command(&[program.settings.header().as_bytes(), &program.text].concat());
    if check != Check::Answers {
        return format!("{piped} | classad-diff replay {engines} -");
    }
    let check = format!("classad-diff check --exact {engines} --now {}", program.settings.now);
    let one_line =
        !program.text.is_empty() && program.text.iter().all(|byte| matches!(byte, b' '..=b'~'));
    if one_line
        && program.to_bytes() == program.text
        && runs(&program.text).is_empty()
        && !program.text.starts_with(b"-")
        && printable(&program.text).as_bytes() == program.text
    {
        return format!(
            "{check} --lines -e {}",
            shell_word(&String::from_utf8_lossy(&program.text))
        );
    }
    format!("{piped} | {check} -")
}

impl Case {
    /// `program` is the reproducer to keep, which need not be the one that the cause came from.
    pub fn new(found: &Finding, program: &Program, engines: &[Identity; 2]) -> Case {
        let reproducer = program.to_bytes();
        Case {
            signature: found.cause.signature(),
            variant: found.cause.variant(),
            file: reproducer_file(&reproducer),
            reproducer,
            settings: program.settings.clone(),
            engines: engines.clone(),
            answers: found.outcomes.each_ref().map(|outcome| outcome.describe()),
            contrast: (!found.cause.symptom.class.is_failure())
                .then(|| Contrast::of(program, &found.outcomes)),
            evidence: found.evidence.clone(),
            printed: found.printed.clone(),
            blame: None,
            passed_before: false,
            moves: 0,
            replay: replay_command(program, engines, found.cause.check()),
            rules: RULES,
            cause: Some(Cause { program: program.clone(), ..found.cause.clone() }),
        }
    }

    pub fn program(&self) -> anyhow::Result<Program> {
        Program::from_bytes(&self.reproducer, &Settings::default())
    }

    pub fn check(&self) -> Check {
        Check::finding(self.signature.class)
    }

    pub fn is_edited(&self) -> bool {
        reproducer_file(&self.reproducer) != self.file
    }

    /// What to call its two answers.
    pub fn labels(&self) -> [String; 2] {
        self.signature.class.labels(self.settings.op, &self.engines.each_ref().map(Identity::label))
    }

    /// Its cause, unless other rules than today's found it.
    pub fn current_cause(&self) -> Option<&Cause> {
        self.cause.as_ref().filter(|_| self.rules == RULES)
    }

    /// Whether two ledgers hold one finding here. Other rules may have named it otherwise.
    pub fn is_copy_of(&self, other: &Case) -> bool {
        self.file == other.file && (self.signature == other.signature || self.rules != other.rules)
    }

    /// Smaller is better. The rest of the order only makes merges agree.
    pub fn rank(&self) -> impl Ord {
        let size = (
            self.is_edited(),
            self.reproducer.len(),
            &self.reproducer,
            Reverse((self.moves, self.rules)),
        );
        (size, &self.signature, &self.engines, serde_json::to_string(self).unwrap_or_default())
    }

    /// A finding that an earlier release stored has only its whole answers, until it is rechecked.
    pub fn contrast_or_answers(&self) -> Contrast {
        let whole = || Contrast { path: String::new(), values: self.answers.clone() };
        self.contrast.clone().unwrap_or_else(whole)
    }

    /// The side that the finding itself shows to be at fault.
    fn proven_blame(&self) -> Option<Blame> {
        let is_oddity = self.blame.as_ref().is_some_and(|blame| blame.is_oddity);
        let cause = self.cause.as_ref().filter(|_| !is_oddity)?;
        Some(Blame::new(cause.side?, cause.why_at_fault()))
    }
}

/// An id that depends only on these words, so that two machines choose the same.
pub fn id_for(pair: &[String; 2], words: &str) -> String {
    short_hash(format!("{} vs {}: {words}", pair[0], pair[1]))[..8].into()
}

impl Bug {
    pub fn new(pair: [String; 2], case: Case) -> Bug {
        let id = id_for(&pair, &format!("{} {} {}", case.file, case.signature, case.variant));
        Bug { format: FORMAT, id, pair, mark: Mark::default(), cases: vec![case] }
    }

    /// The smallest finding.
    pub fn first_case(&self) -> &Case {
        let size = |case: &&Case| (case.reproducer.len(), case.reproducer.clone());
        self.cases.iter().min_by_key(size).expect("a bug has a finding")
    }

    /// Its pair, but for the versions that do not matter.
    pub fn lineage(&self) -> [String; 2] {
        lineage(&self.cases[0].engines)
    }

    /// Whether two ledgers hold one bug here: it has the same id, or they share a finding.
    pub fn is_copy_of(&self, other: &Bug) -> bool {
        let is_shared = |ours: &Case| other.cases.iter().any(|theirs| ours.is_copy_of(theirs));
        (self.id == other.id || self.cases.iter().any(is_shared))
            && self.lineage() == other.lineage()
    }

    /// The id for a part of it that starts with this finding.
    pub(super) fn id_of_part(&self, first: &Case) -> String {
        id_for(&self.pair, &format!("{} {}", self.id, first.file))
    }

    pub fn class(&self) -> Class {
        self.worst_case().signature.class
    }

    pub fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.cases.iter().filter_map(Case::current_cause)
    }

    pub fn signatures(&self) -> BTreeSet<&Signature> {
        self.cases.iter().map(|case| &case.signature).collect()
    }

    pub fn is_regression(&self) -> bool {
        self.cases.iter().any(|case| case.passed_before)
    }

    /// Whether a person or a run has decided where its findings belong.
    pub(super) fn has_moved(&self) -> bool {
        self.cases.iter().any(|case| case.moves > 0)
    }

    /// Whose bug it is and why, by the best evidence that there is.
    pub fn blame(&self) -> Option<Blame> {
        let mut cases: Vec<_> = self.cases.iter().collect();
        cases.sort_by_key(|case| (case.harm(), case.reproducer.len()));
        let mut all: Vec<_> = cases.iter().filter_map(|case| case.proven_blame()).collect();
        // Not sharing an oddity is the least that can be wrong, so any other finding decides.
        cases.retain(|case| {
            self.is_oddity() || !case.blame.as_ref().is_some_and(|own| own.is_oddity)
        });
        if all.is_empty() {
            all.extend(cases.iter().filter_map(|case| case.blame.clone()));
        }
        all.first().filter(|first| all.iter().all(|other| other.side == first.side)).cloned()
    }

    pub fn side(&self) -> Option<usize> {
        self.blame().map(|blame| blame.side)
    }

    /// The same for one of its findings, which may be an oddity where the others are not.
    pub(super) fn blame_for(&self, case: &Case) -> Option<Blame> {
        let failed =
            || case.variant.outcomes.iter().position(|word| Outcome::is_failure_word(word));
        let own = case.proven_blame().or_else(|| case.blame.clone());
        own.or_else(|| Some(Blame::new(failed()?, ""))).or_else(|| self.blame())
    }

    /// Its status, for people.
    pub fn status_in_words(&self) -> String {
        match &self.mark.duplicate_of {
            Some(original) => format!("duplicate of {original}"),
            None => self.mark.status.to_string(),
        }
    }

    pub fn add(&mut self, cases: impl IntoIterator<Item = Case>) {
        self.cases.extend(cases);
        self.cases.sort_by(|a, b| (&a.file, a.rank()).cmp(&(&b.file, b.rank())));
        self.cases.dedup_by(|later, earlier| later.file == earlier.file);
    }

    /// Whether a finding is worth storing. The first few of another variant are. After those it has to
    /// widen the bug's keys, so that a later run does not take its like for another bug.
    pub fn wants(&self, cause: &Cause) -> bool {
        let name = (cause.signature(), cause.variant());
        let is_named = |case: &Case| (&case.signature, &case.variant) == (&name.0, &name.1);
        let without_lines = Cause { lines: Vec::new(), ..cause.clone() };
        let keys_of = |own: &Cause| Cause { lines: Vec::new(), ..own.clone() }.keys();
        let stored: Vec<_> = self.causes().flat_map(keys_of).collect();
        let is_wider = without_lines.keys().iter().any(|key| !stored.contains(key));
        let is_unknown = !without_lines.meets(&self.keys());
        let is_few = self.cases.len() < FEW_CASES || name.0.class < self.class();
        self.cases.len() < MOST_CASES
            && (is_unknown || !self.cases.iter().any(is_named) && (is_few || is_wider))
    }

    /// The same whatever the order, and however often it is done. A marked bug keeps its id.
    pub fn merged(mut self, other: Bug) -> Bug {
        let seniority = |bug: &Bug| (bug.mark.revision == 0, bug.id.clone(), bug.pair.clone());
        let (_, id, pair) = seniority(&self).min(seniority(&other));
        self.add(other.cases);
        Bug { id, pair, mark: self.mark.merged(other.mark), ..self }
    }
}
