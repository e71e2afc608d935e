//! The Rust engine with bugs planted around it. It rewrites each program wherever a bug
//! applies, and hands the result to the real engine.

use anyhow::Result;
use classad_diff::internals::{
    Abilities, Answer, Engine, Identity, Kind, Node, Outcome, Prober, Program, Request, Rust,
    Value, name_key, parse_expression,
};

use super::bugs::{BUGS, Bug, Effect};

pub struct Planted {
    rust: Rust,
    /// Positions in `BUGS`.
    live: Vec<usize>,
}

impl Planted {
    pub fn new(live: impl IntoIterator<Item = usize>) -> Planted {
        Planted { rust: Rust::default(), live: live.into_iter().collect() }
    }

    fn value(&mut self, tree: &Node, path: &[usize], node: &Node, request: &Request<'_>) -> Value {
        let settings = &request.program.settings;
        let probe = Prober::new(tree, settings).in_place(path, node.clone());
        let answer = self
            .rust
            .answer(&Request { program: &Program::new(settings, probe.tree.print()), ..*request });
        answer
            .outcome
            .value()
            .and_then(|answer| probe.pick(&answer, settings.op))
            .unwrap_or(Value::Error)
    }

    fn answer(&mut self, request: &Request<'_>) -> Answer {
        let honest = self.rust.answer(request);
        let Some(mut tree) =
            Node::of(request.program).filter(|_| honest.outcome != Outcome::Rejected)
        else {
            return honest;
        };
        let mut changed = false;
        for path in in_evaluation_order(&tree) {
            let node = tree.at(&path).clone();
            let applies = |bug: &&Bug| {
                bug.at.0 == node.kind
                    && (bug.at.1.is_empty()
                        || bug.at.1.iter().any(|text| name_key(&node.text) == text.as_bytes()))
            };
            let bugs: Vec<_> =
                self.live.iter().map(|&index| &BUGS[index]).filter(applies).collect();
            let has_operands = !bugs.is_empty() && !matches!(node.kind, Kind::Ad | Kind::Select);
            let operands: Vec<_> = node
                .children
                .iter()
                .filter(|_| has_operands)
                .map(|child| self.value(&tree, &path, child, request))
                .collect();
            let wrong = match bugs.iter().find_map(|bug| (bug.effect)(&node, &operands)) {
                None => continue,
                Some(Effect::Gives(value)) => {
                    parse_expression(value.to_string().as_bytes()).unwrap_or(node.clone())
                }
                Some(Effect::Becomes(other)) => other,
                Some(Effect::Rejected) => return Outcome::Rejected.into(),
                Some(Effect::Crashes) => return Outcome::Crashed.into(),
                Some(Effect::Hangs) => return Outcome::Timeout.into(),
                Some(Effect::Panics) => return Rust::guarded(|| panic!("a planted panic")),
            };
            // A rewrite that changes no value would still show where an expression is printed.
            if self.value(&tree, &path, &node, request) != self.value(&tree, &path, &wrong, request)
            {
                (*tree.at_mut(&path), changed) = (wrong, true);
            }
        }
        let rewritten = Program::new(&request.program.settings, tree.print());
        if changed {
            self.rust.answer(&Request { program: &rewritten, ..*request })
        } else {
            honest
        }
    }
}

/// Operands before what holds them, and earlier attributes before later ones.
fn in_evaluation_order(tree: &Node) -> Vec<Vec<usize>> {
    let mut paths = tree.expressions();
    paths.sort_by_key(|path| [&path[..], &[usize::MAX]].concat());
    paths
}

impl Engine for Planted {
    fn identity(&self) -> Identity {
        Identity { name: "planted".into(), version: "1".into(), spec: "rust".into() }
    }

    fn abilities(&self) -> &Abilities {
        self.rust.abilities()
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        Ok(requests.iter().map(|request| self.answer(request)).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Planted::new(self.live.clone())))
    }
}
