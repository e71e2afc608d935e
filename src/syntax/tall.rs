//! Expressions that are too tall for a tree, such as a chain of thousands of `||`.

use super::outline::significant;
use super::{Kind, Node, Outline, in_new_syntax, is_plain_name, parse};
use crate::model::{Form, Program, TokenKind};

/// The program in the new syntax, if it is its height that keeps it from having a tree.
pub fn too_tall(program: &Program) -> Option<Program> {
    let settings = &program.settings;
    let ads = program.each_ad().map(|ad| in_new_syntax(ad, settings));
    let ads: Vec<_> =
        ads.collect::<Option<_>>().filter(|_| settings.op.forms().contains(&Form::New))?;
    let is_tall = ads.iter().any(|ad| parse(ad).is_err_and(|fault| fault.is_too_tall));
    is_tall.then(|| Program::new(&settings.with(settings.op, Form::New), ads.concat()))
}

/// A flat list of an expression's names, calls and strings. It computes something else, but
/// mentions all that the expression does.
pub fn sketch(text: &[u8]) -> Node {
    let tokens: Vec<_> = significant(text).map(|(_, token)| token).collect();
    let follows = |at: usize| tokens.get(at).map_or(&b""[..], |token| token.text);
    let parts = tokens.iter().enumerate().filter_map(|(at, token)| {
        let name = Node::new(Kind::Name, token.text, []);
        match (token.kind, follows(at + 1), follows(at + 2)) {
            (TokenKind::String, ..) => Some(Node::literal(token.text)),
            (kind, ..) if kind != TokenKind::QuotedName && !is_plain_name(token.text) => None,
            (_, b"(", b")") => Some(Node::new(Kind::Call, token.text, [])),
            (_, b"(", _) => {
                Some(Node::new(Kind::Call, token.text, [Node::new(Kind::List, "", [])]))
            }
            (_, b".", selected) => Some(Node::new(Kind::Select, selected, [name])),
            _ => Some(name),
        }
    });
    Node::new(Kind::List, "", parts.collect::<Vec<_>>())
}

/// The tree of a program that is too tall, with a sketch for each tall attribute.
pub fn sketched(program: &Program) -> Option<Node> {
    let ad = |outline: &Outline| {
        let attributes = (0..outline.attributes.len()).map(|position| outline.tree(position));
        Node::new(Kind::Ad, "", attributes.collect::<Vec<_>>())
    };
    let ads: Vec<_> = Outline::all(&too_tall(program)?)?.iter().map(ad).collect();
    Some(Node::new(Kind::Program, "", ads))
}
