//! Programs as trees that can be cut up and written out again.
//!
//! This parser is separate from the engine's. It keeps every spelling, and it accepts more,
//! such as `2K`, so that text which one engine rejects can still be taken apart.

mod compound;
mod construct;
pub mod markup;
mod names;
mod outline;
mod parse;
mod pattern;
pub mod precedence;
mod print;
mod probe;
mod script;
mod secrets;
mod sort;
mod spelling;
mod tall;

use std::borrow::Cow;

use classad::Release;
pub use compound::Compound;
pub use construct::{are_related, construct, relatives, usual_name};
pub use names::{Mentions, is_plain_name, is_scope_word, name_key, string_value};
pub use outline::{Outline, Written};
pub use parse::{Unexpected, parse, parse_expression};
pub use pattern::{
    ANY_FUNCTION, ANY_OPERATOR, ANY_PROGRAM, Hole, Leniency, Pattern, Shape, Subject, has_word,
    operator_name, written_name,
};
pub use precedence::BINARY_OPERATORS;
pub use probe::{Probe, Prober};
pub use secrets::{has_secrets, names_a_secret, without_secrets};
pub use sort::{SORTS, Sort};
pub use spelling::{Feature, has_odd_name, meaning, text_features};
use tall::sketch;
pub use tall::{sketched, too_tall};

use crate::model::{Form, Op, Program, Settings};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Literal,
    Name,
    /// `.name`
    Rooted,
    Unary,
    Binary,
    /// `x ?: y`, or with the text `? :`, its looser form.
    Elvis,
    Conditional,
    Select,
    Subscript,
    Call,
    Group,
    List,
    Ad,
    Attribute,
    /// One ad, or the two of a match.
    Program,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    /// The literal, operator or name as it was written.
    pub text: Vec<u8>,
    pub children: Vec<Node>,
}

/// The child to take at each level, from the root.
pub type NodePath = Vec<usize>;

/// One ad in the new syntax. The other forms are read by the Rust engine.
pub fn in_new_syntax<'t>(ad: &'t [u8], settings: &Settings) -> Option<Cow<'t, [u8]>> {
    match settings.form {
        // As in C, a zero byte ends the text.
        Form::New => ad.split(|&byte| byte == 0).next().map(Cow::Borrowed),
        _ => {
            // The oldest release takes some texts that no later one does, such as `[a = 1K]`.
            let mut releases = [Release::DEFAULT].into_iter().chain(Release::all().take(1));
            let read = |release| settings.parse(ad, &settings.native().with_release(release));
            releases.find_map(read)?.print(classad::Form::New).ok().map(Cow::Owned)
        }
    }
}

impl Node {
    pub fn new(kind: Kind, text: impl Into<Vec<u8>>, children: impl Into<Vec<Node>>) -> Node {
        Node { kind, text: text.into(), children: children.into() }
    }

    pub fn literal(text: impl Into<Vec<u8>>) -> Node {
        Node::new(Kind::Literal, text, [])
    }

    pub fn attribute(name: impl Into<Vec<u8>>, value: Node) -> Node {
        Node::new(Kind::Attribute, name, [value])
    }

    pub fn group(self) -> Node {
        Node::new(Kind::Group, "", [self])
    }

    /// The tree of a program in any form.
    pub fn of(program: &Program) -> Option<Node> {
        if program.settings.op == Op::Edit {
            return script::tree(&program.text);
        }
        let read = |text| parse(&in_new_syntax(text, &program.settings)?).ok();
        Some(Node::new(Kind::Program, "", program.each_ad().map(read).collect::<Option<Vec<_>>>()?))
    }

    /// This tree as a program, in the new syntax unless the settings need the long form.
    pub fn written(&self, settings: &Settings) -> Program {
        let text = if settings.op == Op::Edit { script::text(self) } else { self.print() };
        let (program, form) =
            (Program::new(&settings.with(settings.op, Form::New), text), settings.plainest_form());
        if form == Form::New { program } else { program.in_form(form).unwrap_or(program) }
    }

    /// A program's tree with as many ads as an operation takes.
    pub fn fitted(&self, op: Op) -> Node {
        let mut ads = self.children.clone();
        if !op.has_two_ads() {
            let attributes: Vec<_> = ads.into_iter().flat_map(|ad| ad.children).collect();
            ads = vec![Node::new(Kind::Ad, "", attributes)];
        }
        ads.resize(1 + usize::from(op.has_two_ads()), Node::new(Kind::Ad, "", []));
        Node::new(Kind::Program, "", ads)
    }

    /// A program's tree that holds only this expression.
    pub fn alone(self, op: Op) -> Node {
        Node::new(Kind::Program, "", [Node::new(Kind::Ad, "", [Node::attribute("a", self)])])
            .fitted(op)
    }

    pub fn at(&self, path: &[usize]) -> &Node {
        path.iter().fold(self, |node, &index| &node.children[index])
    }

    pub fn at_mut(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }

    pub fn replaced(&self, path: &[usize], with: Node) -> Node {
        let mut copy = self.clone();
        *copy.at_mut(path) = with;
        copy
    }

    /// Visits this node and then everything below it.
    pub fn visit<'n>(&'n self, visitor: &mut impl FnMut(&'n Node)) {
        visitor(self);
        self.children.iter().for_each(|child| child.visit(visitor));
    }

    pub fn visit_mut(&mut self, visitor: &mut impl FnMut(&mut Node)) {
        self.children.iter_mut().for_each(|child| child.visit_mut(visitor));
        visitor(self);
    }

    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Node::size).sum::<usize>()
    }

    /// Every node's path, parents first.
    pub fn paths(&self) -> Vec<NodePath> {
        let (mut paths, mut waiting) = (Vec::new(), vec![(self, NodePath::new())]);
        while let Some((node, path)) = waiting.pop() {
            let children = node.children.iter().enumerate().rev();
            waiting.extend(children.map(|(index, child)| (child, [&path[..], &[index]].concat())));
            paths.push(path);
        }
        paths
    }

    /// The paths of a program's expressions, parents first.
    pub fn expressions(&self) -> Vec<NodePath> {
        let mut paths = self.paths();
        paths.retain(|path| path.len() > 2 && self.at(path).kind != Kind::Attribute);
        paths
    }

    pub fn is_call_of(&self, names: &[&str]) -> bool {
        self.kind == Kind::Call && names.iter().any(|name| name_key(&self.text) == name.as_bytes())
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.kind, Kind::Unary | Kind::Binary | Kind::Elvis | Kind::Conditional)
    }

    /// Whether it only holds its children, and computes nothing.
    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Ad | Kind::Attribute | Kind::Group | Kind::Program)
    }

    pub fn is_string(&self) -> bool {
        self.kind == Kind::Literal && self.text.starts_with(b"\"")
    }
}
