//! What a ledger's bugs mean for one pair of engines.

use serde::{Deserialize, Serialize};

use super::{Bug, Ledger, Status};
use crate::compare::Class;
use crate::engines::{Identity, LIBCLASSAD, Spec, lineage};
use crate::syntax::Pattern;
use crate::triage::{Cause, Signature, Standard, Variant};

/// What a bug is to a run that meets it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum Novelty {
    #[strum(to_string = "new bug")]
    New,
    #[strum(to_string = "regression")]
    Regression,
    /// Only read, from the night.json of earlier releases.
    #[strum(to_string = "new variant")]
    NewVariant,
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

#[derive(Clone, Debug)]
pub struct KnownBug {
    pub id: String,
    /// What meeting it again would be.
    pub novelty: Novelty,
    pub causes: Vec<Cause>,
    /// It is the accepted fault of one side, or an accepted limit, and so must suppress nothing else.
    pub is_settled: bool,
    /// Names that count as its own: those of findings without a cause, and accepted wildcards.
    names: Vec<(Signature, Option<Variant>)>,
}

impl KnownBug {
    pub fn new(bug: &Bug, status: Status) -> KnownBug {
        let novelty = match status {
            Status::Fixed => Novelty::Regression,
            Status::Accepted => Novelty::Accepted,
            Status::Open | Status::Duplicate => Novelty::Open,
        };
        let mut names = Vec::new();
        for case in &bug.cases {
            let variant = (status != Status::Fixed).then(|| case.variant.clone());
            let wildcards = bug.mark.variants.iter().cloned().map(Some);
            let variants =
                case.current_cause().is_none().then_some(variant).into_iter().chain(wildcards);
            names.extend(variants.map(|variant| (case.signature.clone(), variant)));
        }
        let mut known =
            KnownBug { id: bug.id.clone(), novelty, causes: Vec::new(), is_settled: false, names };
        known.learn(bug.causes().cloned());
        known
    }

    pub fn learn(&mut self, causes: impl IntoIterator<Item = Cause>) {
        self.causes.extend(causes);
        let is_definite =
            |cause: &Cause| cause.side.is_some() || matches!(cause.pattern, Pattern::Repetition(_));
        self.is_settled = self.novelty == Novelty::Accepted && self.causes.iter().any(is_definite);
    }

    pub fn explains(&self, cause: &Cause, black_box: bool) -> bool {
        let standard =
            if self.is_settled { Standard::Certain { black_box } } else { Standard::Likely };
        let is_named = |(signature, variant): &(Signature, Option<Variant>)| {
            *signature == cause.signature()
                && variant.as_ref().is_none_or(|variant| variant.covers(&cause.variant()))
        };
        self.causes.iter().any(|known| cause.is_explained_by(known, standard))
            || self.names.iter().any(is_named)
    }

    fn mirrored(mut self) -> KnownBug {
        for cause in &mut self.causes {
            cause.side = cause.side.map(|side| 1 - side);
            cause.symptom.outcomes.reverse();
        }
        self.names
            .iter_mut()
            .flat_map(|(_, variant)| variant)
            .for_each(|variant| variant.outcomes.reverse());
        self
    }
}

impl Ledger {
    /// The bugs of this pair, and the accepted faults of either engine that other pairs found.
    pub fn known(&self, engines: &[Identity; 2]) -> Vec<KnownBug> {
        let view = |bug: &Bug| {
            let known = KnownBug::new(bug, self.status(bug));
            if bug.lineage() == lineage(engines) {
                return Some(known);
            }
            // Two engines that break a relation alike have not changed it between them.
            if bug.class() == Class::Relation {
                return (known.novelty == Novelty::Accepted).then_some(known);
            }
            // What is accepted against our own engine is the other's fault, as we would mend ours.
            let ours = bug.pair.iter().position(|label| *label == Spec::Rust.to_string());
            let at_fault = bug.proven_side().or(ours.map(|side| 1 - side));
            let at_fault = at_fault.filter(|_| known.novelty == Novelty::Accepted)?;
            let heirs = (0..2).filter(|&side| self.is_inherited(bug, at_fault, engines, side));
            let views =
                heirs.map(
                    |side| if side == at_fault { known.clone() } else { known.clone().mirrored() },
                );
            views.reduce(|mut left, right| {
                left.learn(right.causes);
                left
            })
        };
        self.bugs().chain(self.builtin_bugs()).filter_map(view).collect()
    }

    /// Whether the accepted fault of one engine counts as that of `engines[side]`.
    fn is_inherited(
        &self,
        bug: &Bug,
        at_fault: usize,
        engines: &[Identity; 2],
        side: usize,
    ) -> bool {
        let is_built_in = self.builtin.iter().any(|fault| fault.id == bug.id);
        // Nearly all of the reference's faults are old, and other builds have them too.
        let is_common =
            is_built_in && bug.first_case().engines[at_fault].version == classad_oracle::REFERENCE;
        let has_it = lineage(engines)[side] == bug.lineage()[at_fault]
            || is_common && engines[side].name == LIBCLASSAD;
        // Between two releases of one engine a difference is a change, unless it is only garbage.
        let is_change =
            engines[0].name == engines[1].name && !(is_built_in && bug.class() == Class::Unstable);
        has_it && !is_change
    }
}
