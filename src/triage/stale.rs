//! A call that reads its stack uninitialised may find there what its neighbours left, where
//! no poison reaches. Alone it agrees, and the blame would fall on whatever holds it.

use anyhow::Result;

use super::locate::Suspect;
use super::probe::{Prober, Reading};
use super::sign::HUGE_INTEGER;
use super::{Class, Finding, Phase, Triage};
use crate::engines::Outcome;
use crate::syntax::{Kind, parse_expression};

impl Triage {
    /// Seeks a call on a huge integer whose replacement by its own value removes the difference.
    pub(super) fn blame_stale_stack(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
    ) -> Result<Option<Finding>> {
        for path in prober.tree.expressions().into_iter().rev() {
            let call = prober.tree.at(&path);
            let (Kind::Call, Some(first)) = (&call.kind, call.children.first()) else { continue };
            if suspect.path.starts_with(&path)
                || self.operand_kind(prober, &path, first)? != HUGE_INTEGER
            {
                continue;
            }
            let alone = self.operand(prober, &path, call)?;
            let text = alone.value().as_ref().map(ToString::to_string).unwrap_or_default();
            let Ok(literal) = parse_expression(text.as_bytes()) else { continue };
            let tree = prober.tree.replaced(&path, literal);
            let probe = Prober::new(&tree, prober.settings)
                .in_place(&suspect.path, tree.at(&suspect.path).clone());
            let folded = self.read(&probe, prober.settings)?;
            if folded.class.is_none() {
                let is_steady =
                    |side: usize| folded.outcomes[side] == suspect.reading.outcomes[side];
                let outcomes = [0, 1]
                    .map(|side| if is_steady(side) { alone.clone() } else { Outcome::Unstable });
                let reading = Reading { outcomes, ..suspect.reading.clone() };
                let call = Suspect { path, reading, class: Class::Unstable };
                return self.sign(prober, call, Some(Phase::Evaluate)).map(Some);
            }
        }
        Ok(None)
    }
}
