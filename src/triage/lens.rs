//! Equal encodings do not prove equal operands. A lens shows what the encoding leaves out.

use anyhow::Result;

use super::locate::Suspect;
use super::probe::Prober;
use super::{Class, Finding, Phase, Triage};
use crate::engines::Outcome;
use crate::syntax::{Kind, Node};

#[derive(Clone, Copy)]
pub enum Lens {
    /// An abort is not `error`.
    Abort,
    /// A computed list is not a written one.
    ListKind,
    /// A list's elements are printed unevaluated.
    Print,
}

impl Lens {
    fn around(self, node: Node) -> Node {
        let list = |items: Vec<Node>| Node::new(Kind::List, "", items);
        match self {
            Lens::Abort => Node::new(Kind::Call, "isError", [node]),
            Lens::ListKind => Node::new(Kind::Binary, "is", [node, list(vec![])]),
            Lens::Print => Node::new(Kind::Call, "string", [list(vec![node])]),
        }
    }

    /// The sides must agree on this before the lens is trusted.
    fn calibration(self) -> Node {
        self.around(if let Lens::ListKind = self {
            Node::new(Kind::List, "", [])
        } else {
            Node::literal("error")
        })
    }
}

impl Triage {
    /// Seeks the lightest expression under the suspect that differs through a lens.
    pub(super) fn through_lens(
        &mut self,
        prober: &Prober<'_>,
        suspect: &Suspect,
        lens: Lens,
    ) -> Result<Option<Finding>> {
        if self
            .differing(&prober.in_place(&suspect.path, lens.calibration()), prober.settings)?
            .is_some()
        {
            return Ok(None);
        }
        let mut probes: Vec<_> = prober
            .under(&suspect.path)
            .map(|path| (prober.in_place(&path, lens.around(prober.tree.at(&path).clone())), path))
            .collect();
        let printing = matches!(lens, Lens::Print);
        probes.sort_by_key(
            |(probe, path)| if printing { prober.tree.at(path).size() } else { probe.weight },
        );
        for (probe, path) in probes {
            if let Some(reading) = self.differing(&probe, prober.settings)?
                && reading.outcomes.iter().all(|outcome| matches!(outcome, Outcome::Value(_)))
            {
                let phase = if printing { Phase::Print } else { Phase::Evaluate };
                return self
                    .sign(prober, Suspect { path, reading, class: Class::Value }, Some(phase))
                    .map(Some);
            }
        }
        Ok(None)
    }
}
