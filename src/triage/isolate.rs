//! Locates what no single expression shows: a cycle, or a fault of the ad as a whole. The
//! program is cut down, and named for what is left.

use anyhow::Result;

use super::locate::Blamed;
use super::probe::Prober;
use super::sign::in_form;
use super::signature::{construct, name_form};
use super::{Class, Finding, Key, Phase, Triage, reduce, written};
use crate::program::Settings;
use crate::syntax::{Kind, Node};
use crate::text::short_hash;

/// Of the constructs on a cycle, the first of these is the one that lets it run away.
const ON_A_CYCLE: [Kind; 7] = [
    Kind::Call,
    Kind::Subscript,
    Kind::Select,
    Kind::Conditional,
    Kind::Binary,
    Kind::List,
    Kind::Ad,
];

impl Triage {
    pub(super) fn isolate(
        &mut self,
        tree: &Node,
        settings: &Settings,
        mut class: Class,
    ) -> Result<Option<Blamed>> {
        let mut small = reduce::structure(tree.clone(), &mut |candidate| {
            self.has_class(&written(candidate, settings), class)
        })?;
        match self.class_of(&written(&small, settings))? {
            found if found == Some(class) => {}
            // A stack that fills slowly enough passes for an endless evaluation.
            Some(Class::Crash) if class == Class::Timeout => class = Class::Crash,
            // In its haste, the reducer has settled for something else.
            _ => {
                let mut keeps = |candidate: &Node| {
                    Ok(self.class_of(&written(candidate, settings))? == Some(class))
                };
                small = reduce::structure(tree.clone(), &mut keeps)?;
            }
        }
        let rest = Some(without_attributes_of(tree, &small));
        let prober = Prober::new(&small, settings);
        if let Some(suspect) = self.lightest(&prober, &small.expressions(), class)? {
            return Ok(self.blame(&prober, suspect)?.map(|(finding, _)| (finding, rest)));
        }
        let program = written(&small, settings);
        let seen = self.observe(&program)?;
        let nodes: Vec<_> = small.expressions().iter().map(|path| small.at(path)).collect();
        let of_kind = |kind: &Kind| nodes.iter().copied().find(|node| node.kind == *kind);
        let (name, operand) = if small.may_have_cycle() {
            // A cycle that is merely endless tries a branch twice.
            let retried = of_kind(&Kind::Conditional).filter(|_| class == Class::Timeout);
            (
                retried
                    .or_else(|| ON_A_CYCLE.iter().find_map(of_kind))
                    .map_or("reference".into(), construct),
                "cycle",
            )
        } else if nodes.iter().all(|node| node.children.is_empty()) {
            ("ad".into(), name_form(&small.children[0]))
        } else {
            let renamed = reduce::tree(small.clone(), settings, &mut |candidate| {
                Ok(self.class_of(&written(candidate, settings))? == Some(class))
            })?;
            (format!("unlocated:{}", short_hash(renamed.print())), "unknown")
        };
        let phase = match (class, Phase::of(settings.op)) {
            (_, Phase::Print) if seen.crossed => Phase::ReadBack,
            (Class::Acceptance, Phase::Evaluate | Phase::Match) => Phase::Parse,
            (_, Phase::Match) if operand == "cycle" => Phase::Evaluate,
            (_, phase) => phase,
        };
        let outcomes = seen.outcomes();
        let key =
            Key::new(class, phase, in_form(name, settings.op), vec![operand.into()], &outcomes);
        Ok(Some((Finding::new(key, program, small.print(), outcomes), rest)))
    }
}

fn without_attributes_of(tree: &Node, small: &Node) -> Node {
    let mut rest = tree.clone();
    for (ad, kept) in rest.children.iter_mut().zip(&small.children) {
        ad.children
            .retain(|attribute| !kept.children.iter().any(|other| other.text == attribute.text));
    }
    rest
}
