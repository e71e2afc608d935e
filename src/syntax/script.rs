//! A script of edits as a tree, so that it can be reduced as any program is: `[steps={call, …}]`.

use super::{Kind, Node, parse_expression};
use crate::model::script::{Call, Verb, calls};

pub fn tree(text: &[u8]) -> Option<Node> {
    let step = |(verb, arguments): Call<'_>| {
        let arguments = arguments.into_iter().map(|text| parse_expression(text).ok());
        Some(Node::new(Kind::Call, <&str>::from(verb), arguments.collect::<Option<Vec<_>>>()?))
    };
    let steps: Vec<_> = calls(text)?.into_iter().map(step).collect::<Option<_>>()?;
    let ad = Node::new(Kind::Ad, "", [Node::attribute("steps", Node::new(Kind::List, "", steps))]);
    Some(Node::new(Kind::Program, "", [ad]))
}

impl Node {
    pub fn verb(&self) -> Option<Verb> {
        (self.kind == Kind::Call).then(|| Verb::named(&self.text))?
    }

    /// The steps of a script's tree. Triage also adds attributes, and each of those is inserted.
    pub fn steps(&self) -> Vec<Node> {
        let of_attribute = |attribute: &Node| {
            let value = &attribute.children[0];
            let listed = value.children.iter().filter(|_| value.kind == Kind::List);
            let steps: Vec<_> =
                listed.chain([value]).filter(|node| node.verb().is_some()).cloned().collect();
            if !steps.is_empty() {
                return steps;
            }
            let [ad, name] =
                [b"a", &attribute.text[..]].map(|name| Node::new(Kind::Name, name, []));
            vec![Node::new(Kind::Call, "insert", [ad, name, value.clone()])]
        };
        self.children.iter().flat_map(|ad| &ad.children).flat_map(of_attribute).collect()
    }

    /// One ad with every expression of a script, as if it had no edits.
    pub fn without_edits(&self) -> Node {
        let attribute = |(index, step): (usize, Node)| match (step.verb()?, &step.children[..]) {
            (Verb::Insert | Verb::Set, [_, name, value]) => {
                Some(Node::attribute(&*name.text, value.clone()))
            }
            (Verb::Evaluate, [_, value]) => {
                Some(Node::attribute(format!("step{index}"), value.clone()))
            }
            _ => None,
        };
        let attributes: Vec<_> =
            self.steps().into_iter().enumerate().filter_map(attribute).collect();
        Node::new(Kind::Program, "", [Node::new(Kind::Ad, "", attributes)])
    }
}

pub fn text(tree: &Node) -> Vec<u8> {
    tree.steps().iter().map(Node::print).collect::<Vec<_>>().join(&b"; "[..])
}
