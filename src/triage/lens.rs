//! Equal encodings do not prove equal operands. A lens shows what the encoding leaves out.

use anyhow::Result;

use super::locate::Suspect;
use super::probe::Prober;
use super::{Class, Finding, Phase, Triage};
use crate::engines::Outcome;
use crate::program::Op;
use crate::syntax::{Kind, Node};

#[derive(Clone, Copy, PartialEq)]
pub enum Lens {
    /// An abort is not `error`.
    Abort,
    /// A computed list is not a written one.
    ListKind,
    /// A list's elements are printed unevaluated.
    Print,
    /// A selection may leave a freed ad current, in which only the next name is sought.
    Followed,
}

impl Lens {
    fn around(self, node: Node) -> Node {
        let list = |items: Vec<Node>| Node::new(Kind::List, "", items);
        match self {
            Lens::Abort => Node::new(Kind::Call, "isError", [node]),
            Lens::ListKind => Node::new(Kind::Binary, "is", [node, list(vec![])]),
            Lens::Print => Node::new(Kind::Call, "string", [list(vec![node])]),
            Lens::Followed => {
                Node::new(Kind::Binary, "is", [node, Node::new(Kind::Name, "z_", [])])
            }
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
            .filter(|path| lens != Lens::Followed || prober.tree.at(path).kind == Kind::Select)
            .map(|path| (prober.in_place(&path, lens.around(prober.tree.at(&path).clone())), path))
            .collect();
        let (class, phase) = match (lens, prober.settings.op) {
            (Lens::Print, _) => (Class::Value, Phase::Print),
            (Lens::Abort | Lens::ListKind, _) => (Class::Value, Phase::Evaluate),
            (Lens::Followed, Op::Match) => (Class::Unstable, Phase::Evaluate),
            (Lens::Followed, op) => (Class::Unstable, Phase::of(op)),
        };
        probes.sort_by_key(|(probe, path)| {
            if phase == Phase::Print { prober.tree.at(path).size() } else { probe.weight }
        });
        for (probe, path) in probes {
            let Some(reading) = self.differing(&probe, prober.settings)? else { continue };
            if reading.class != Some(class) || reading.outcomes.contains(&Outcome::TooLarge) {
                continue;
            }
            // A death spoils the whole answer, and may be another attribute's.
            if class == Class::Value || self.agrees_without_expression(&probe, prober.settings)? {
                return self.sign(prober, Suspect { path, reading, class }, Some(phase)).map(Some);
            }
        }
        Ok(None)
    }
}
