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
    /// It was found in another build of libclassad, whose stacks may differ.
    is_inherited: bool,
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
        let (id, causes) = (bug.id.clone(), Vec::new());
        let mut known =
            KnownBug { id, novelty, causes, is_settled: false, is_inherited: false, names };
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
            || self.is_inherited && self.causes.iter().any(|known| cause.is_recompiled(known))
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
    /// The bugs of this pair, and the accepted faults of either engine that other pairs found. A
    /// build also has the accepted bugs of its release, and the bugs of what was at its path before.
    pub fn known(&self, engines: &[Identity; 2]) -> Vec<KnownBug> {
        let (own, of_releases) =
            (lineage(engines), lineage(&engines.each_ref().map(Identity::release)));
        let has_build = engines.iter().any(Identity::is_build);
        let view = |bug: &Bug| {
            let (mut known, found_in) = (KnownBug::new(bug, self.status(bug)), bug.lineage());
            if found_in == own {
                return Some(known);
            }
            known.is_inherited = has_build;
            let mut sides = bug.first_case().engines.iter().zip(engines);
            let is_rebuilt = has_build && sides.all(|(then, now)| then.spec == now.spec);
            if is_rebuilt && known.novelty != Novelty::Regression
                || found_in == of_releases && known.novelty == Novelty::Accepted
            {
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
        let releases = engines.each_ref().map(Identity::release);
        let has_it = [engines, &releases]
            .map(|each| lineage(each)[side].clone())
            .contains(&bug.lineage()[at_fault])
            || is_common && engines[side].name == LIBCLASSAD;
        // Between two releases of one engine a difference is a change, unless it is only garbage, or
        // a leak that one of them does not get as far as.
        let is_change = releases[0].name == releases[1].name
            && !(releases[0].version == releases[1].version
                && engines.iter().any(Identity::is_build))
            && !(is_built_in && matches!(bug.class(), Class::Unstable | Class::Leak));
        has_it && !is_change
    }
}
