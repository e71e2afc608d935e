//! Programs that ask for one sub-expression, in its own scope, with nothing else in the way.

use bstr::ByteSlice;

use super::{Kind, Mentions, Node, is_scope_word};
use crate::model::canon::{self, Value};
use crate::model::{Op, Settings};

/// Builds probes of one program.
pub struct Prober<'t> {
    pub tree: &'t Node,
    pub settings: &'t Settings,
    /// The attributes of the program's ads, in order.
    attributes: Vec<(Vec<u8>, &'t Node)>,
    /// A name that the program does not use.
    name: Vec<u8>,
}

/// A program with the expression as one more attribute, and only the attributes that it uses.
#[derive(Clone)]
pub struct Probe {
    pub tree: Node,
    /// The original nodes in it. An expression always weighs more than what it depends on.
    pub weight: usize,
    side: usize,
    name: Vec<u8>,
}

impl<'t> Prober<'t> {
    pub fn new(tree: &'t Node, settings: &'t Settings) -> Self {
        let (text, mut name) = (tree.print().to_ascii_lowercase(), b"_p".to_vec());
        while text.contains_str(&name) {
            name.push(b'p');
        }
        Prober {
            tree,
            settings,
            attributes: tree.children.iter().flat_map(Node::keyed).collect(),
            name,
        }
    }

    /// For each attribute of the program, whether this expression may use it.
    pub fn used_by(&self, mut mentions: Mentions) -> Vec<bool> {
        mentions.follow(&self.attributes)
    }

    /// The position of a path's attribute among all of the program's.
    pub fn position(&self, path: &[usize]) -> usize {
        self.tree.children[..path[0]].iter().map(|ad| ad.children.len()).sum::<usize>() + path[1]
    }

    /// The nested ads around a path, outermost first.
    fn frames(&self, path: &[usize]) -> Vec<&'t Node> {
        (2..path.len())
            .map(|length| self.tree.at(&path[..length]))
            .filter(|node| node.kind == Kind::Ad)
            .collect()
    }

    /// Probes `expression` as if it stood at `path`.
    pub fn in_place(&self, path: &[usize], expression: Node) -> Probe {
        let frames = self.frames(path);
        let mut attributes = self.attributes.clone();
        attributes.extend(frames.iter().flat_map(|frame| frame.keyed()));
        // Leaving out the attributes that hold the expression cuts every cycle through it.
        let holders: Vec<_> =
            (2..=path.len()).map(|length| self.tree.at(&path[..length])).collect();
        let is_other =
            |attribute: &Node| !holders.iter().any(|holder| std::ptr::eq(*holder, attribute));
        attributes.retain(|(_, attribute)| is_other(attribute));
        let mut mentions = Mentions::default();
        mentions.add(&expression);
        let mut used = mentions.follow(&attributes).into_iter();
        let mut slice = |ad: &Node| -> Vec<Node> {
            let others = ad.children.iter().filter(|attribute| is_other(attribute));
            others.filter(|_| used.next() == Some(true)).cloned().collect()
        };
        let mut ads: Vec<_> = self.tree.children.iter().map(&mut slice).collect();
        let inner: Vec<_> = frames.into_iter().map(&mut slice).collect();
        let weight =
            expression.size() + ads.iter().chain(&inner).flatten().map(Node::size).sum::<usize>();
        let counts_levels =
            mentions.anything || mentions.names.iter().any(|name| is_scope_word(name));
        let mut probed = expression;
        for mut frame in inner.into_iter().rev().filter(|frame| counts_levels || !frame.is_empty())
        {
            frame.push(Node::attribute(&*self.name, probed));
            probed = Node::new(Kind::Select, &*self.name, [Node::new(Kind::Ad, "", frame)]);
        }
        ads[path[0]].push(Node::attribute(&*self.name, probed));
        let ads: Vec<_> =
            ads.into_iter().map(|attributes| Node::new(Kind::Ad, "", attributes)).collect();
        Probe {
            tree: Node::new(Kind::Program, "", ads),
            weight,
            side: path[0],
            name: self.name.clone(),
        }
    }

    /// Probes an expression without the attributes that it uses.
    pub fn bare(&self, path: &[usize]) -> Probe {
        let (expression, name) = (self.tree.at(path), self.name.clone());
        let mut tree = expression.clone().alone(self.settings.op);
        tree.children[0].children[0].text.clone_from(&name);
        Probe { tree, weight: expression.size(), side: 0, name }
    }

    /// Probes an expression of a nested ad as the encoding sees it: cut off from its parent.
    pub fn cut_off(&self, path: &[usize]) -> Option<Probe> {
        let length =
            (2..path.len()).rfind(|&length| self.tree.at(&path[..length]).kind == Kind::Ad)?;
        let mut alone = Node::new(Kind::Program, "", [self.tree.at(&path[..length]).clone()]);
        alone.children.resize(self.tree.children.len(), Node::new(Kind::Ad, "", []));
        Some(
            Prober::new(&alone, self.settings)
                .in_place(&[0, path[length]], self.tree.at(path).clone()),
        )
    }
}

impl Probe {
    /// The probed expression's part of an answer.
    pub fn pick(&self, answer: &Value, op: Op) -> Option<Value> {
        let side: &[u8] = if self.side == 0 { b"left" } else { b"right" };
        let ad = if op.answers_by_side() { canon::attribute(answer, side)? } else { answer };
        canon::attribute(ad, &self.name).cloned()
    }
}
