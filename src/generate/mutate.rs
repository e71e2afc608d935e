//! Edits a program as a tree, so that most results still parse.

use arbitrary::Unstructured;
use fastrand::Rng;

use super::choices::Type;
use super::functions::FUNCTIONS;
use super::{FeatureSet, Generator, random_bytes};
use crate::model::Program;
use crate::syntax::{BINARY_OPERATORS, Kind, Mentions, Node, NodePath, parse_expression};

/// A large ad, such as a real one, is cut down to about this many nodes first.
const MOST_NODES: usize = 300;

/// An edited program, or `None` if this one does not parse.
pub fn mutate(program: &Program, random: &mut Rng) -> Option<Program> {
    let mut tree = excerpt(Node::of(program)?, random);
    for _ in 0..random.usize(1..=2) {
        edit(&mut tree, program, random)?;
    }
    rewritten(&tree, program)
}

/// One program with a part of another spliced in.
pub fn cross(program: &Program, donor: &Program, random: &mut Rng) -> Option<Program> {
    let (mut tree, donor) =
        (excerpt(Node::of(program)?, random), excerpt(Node::of(donor)?, random));
    let part = donor.at(&any_expression(&donor, random)?).clone();
    match any_expression(&tree, random).filter(|_| random.bool()) {
        Some(path) => *tree.at_mut(&path) = part,
        None => {
            tree.children[0].children.extend(donor.children[0].children.iter().take(3).cloned())
        }
    }
    rewritten(&tree, program)
}

/// One of `Node::expressions`, without listing them all.
fn any_expression(tree: &Node, random: &mut Rng) -> Option<NodePath> {
    let (mut node, mut path) = (tree, NodePath::new());
    let ads_size: usize = tree.children.iter().map(|ad| ad.size() - 1).sum();
    let mut skipped = random.choice(0..ads_size)?;
    // An attribute stands for its expression, and neither the program nor its ads count.
    while path.len() < 2 || skipped > 0 || node.kind == Kind::Attribute {
        skipped = skipped.saturating_sub(usize::from(path.len() >= 2));
        let index = node.children.iter().position(|child| {
            let size = child.size() - usize::from(path.is_empty());
            skipped.checked_sub(size).map(|rest| skipped = rest).is_none()
        })?;
        path.push(index);
        node = &node.children[index];
    }
    Some(path)
}

/// Some of a large ad's attributes, with those that they use.
fn excerpt(mut tree: Node, random: &mut Rng) -> Node {
    for ad in tree.children.iter_mut().filter(|ad| ad.size() > MOST_NODES) {
        let computed: Vec<_> =
            ad.keyed().filter(|(_, attribute)| attribute.size() > 2).map(|(key, _)| key).collect();
        let any = random.choice(ad.keyed().map(|(key, _)| key).collect::<Vec<_>>());
        let mut mentions = Mentions {
            names: random.choice(computed).into_iter().chain(any).collect(),
            anything: false,
        };
        let mut used = mentions.follow(&ad.keyed().collect::<Vec<_>>()).into_iter();
        ad.children.retain(|_| used.next() == Some(true));
    }
    tree
}

/// The tree in the form that the program was in.
fn rewritten(tree: &Node, original: &Program) -> Option<Program> {
    let settings = &original.settings;
    let program = tree.written(settings);
    if program.settings.form == settings.form {
        Some(program)
    } else {
        program.in_form(settings.form)
    }
}

fn grown(program: &Program, random: &mut Rng) -> Option<Node> {
    let bytes = random_bytes(random);
    let mut generator =
        Generator::new(Unstructured::new(&bytes), &program.settings, FeatureSet::default());
    generator.nesting = 1;
    generator.expression(Type::Any, random.u8(..3), 0);
    parse_expression(&generator.out).ok()
}

fn edit(tree: &mut Node, program: &Program, random: &mut Rng) -> Option<()> {
    let side = random.usize(..tree.children.len());
    let Some(path) = any_expression(tree, random).filter(|_| random.u8(..8) > 0) else {
        let name = [random.lowercase() as u8];
        tree.children[side].children.push(Node::attribute(name, grown(program, random)?));
        return Some(());
    };
    let operator = |random: &mut Rng| {
        random.choice(BINARY_OPERATORS).and_then(|level| random.choice(level)).copied()
    };
    let function = |random: &mut Rng| random.choice(FUNCTIONS).map(|function| function.0);
    // Refer only to an earlier attribute, which makes no cycle in a generated program.
    let earlier = random
        .choice(&tree.children[path[0]].children[..path[1]])
        .map(|attribute| attribute.text.clone());
    let node = tree.at_mut(&path);
    let variadic = matches!(node.kind, Kind::Call | Kind::List);
    match (random.u8(..10), node.children.len()) {
        (0, _) if node.kind == Kind::Binary => node.text = operator(random)?.into(),
        (0, _) if node.kind == Kind::Call => node.text = function(random)?.into(),
        (1, _) => {
            *node =
                Node::new(Kind::Binary, operator(random)?, [node.clone(), grown(program, random)?])
        }
        (2, _) => *node = Node::new(Kind::Call, function(random)?, [node.clone()]),
        (3, count @ 1..) if node.kind != Kind::Ad => {
            *node = node.children.swap_remove(random.usize(..count))
        }
        (4, 2..) => random.shuffle(&mut node.children),
        (5, count) if variadic => {
            node.children.insert(random.usize(..=count), grown(program, random)?)
        }
        (6, count @ 1..) if variadic || node.kind == Kind::Ad => {
            drop(node.children.remove(random.usize(..count)))
        }
        (7, _) if earlier.is_some() => *node = Node::new(Kind::Name, earlier?, []),
        _ => *node = grown(program, random)?,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::model::{Form, Op, Settings};

    #[test]
    fn every_expression_can_be_picked_and_nothing_else() {
        let settings = Settings::default().with(Op::Match, Form::New);
        let tree = Node::of(&Program::new(&settings, "[a=1+f(2,[b=3]);c=[]][d={4,-e}]")).unwrap();
        let mut random = Rng::with_seed(1);
        let picked: BTreeSet<_> =
            (0..500).map(|_| any_expression(&tree, &mut random).unwrap()).collect();
        assert_eq!(picked, tree.expressions().into_iter().collect());
    }
}
