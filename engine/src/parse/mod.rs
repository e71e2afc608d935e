//! Text to trees, one module for each form.

mod escape;
mod expression;
mod json;
mod lexer;
mod long;
#[cfg(feature = "xml")]
mod xml;

use crate::error::{Fault, TOO_LARGE};
use crate::limits::MAX_AD_BYTES;
use crate::release::Behaviour;
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{Node, NodeId, Tree};
use expression::Parser;
use lexer::Syntax;

/// The ways to write an ad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// `[a = 1; b = 2]`
    New,
    /// One `a = 1` a line, as `condor_q -long` prints.
    Long,
    /// `{"a": 1}`
    Json,
    /// `<c><a n="a"><i>1</i></a></c>`
    Xml,
}

pub(crate) fn ad(text: &[u8], form: Form, settings: &Settings) -> Result<(Tree, Table), Fault> {
    let mut tree = tree_for(text, form, settings)?;
    let mut table = match form {
        Form::New => Parser::new(text, 0, Syntax::New, &mut tree, settings).whole_ad(),
        Form::Long => long::ad(text, &mut tree, settings),
        Form::Json => json::ad(text, &mut tree, settings),
        #[cfg(feature = "xml")]
        Form::Xml => xml::ad(text, &mut tree, settings),
        #[cfg(not(feature = "xml"))]
        Form::Xml => Err(Fault::new(0, crate::error::NO_XML)),
    }?;
    table.resolve(&tree);
    Ok((tree, table))
}

/// What may follow an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Checked,
    /// As libclassad has it for `eval` and JSON: anything may follow a conditional.
    AsLibrary,
}

pub(crate) fn expression(
    text: &[u8],
    ending: Ending,
    settings: &Settings,
) -> Result<(Tree, NodeId), Fault> {
    let mut tree = tree_for(text, Form::New, settings)?;
    let root = Parser::new(text, 0, Syntax::New, &mut tree, settings).whole_expression(ending)?;
    Ok((tree, root))
}

/// A whole expression with the long form's strings, as libclassad's `AssignExpr` reads it.
pub(crate) fn assigned(text: &[u8], settings: &Settings) -> Result<(Tree, NodeId), Fault> {
    let mut tree = tree_for(text, Form::Long, settings)?;
    let parser = Parser::new(text, 0, Syntax::Long, &mut tree, settings);
    let root = parser.whole_expression(Ending::AsLibrary)?;
    Ok((tree, root))
}

/// What is ignored after the expression that starts a long-form value or an XML `<e>`.
pub(crate) fn ignored_rest<'t>(
    text: &'t [u8],
    form: Form,
    settings: &Settings,
) -> Option<&'t [u8]> {
    if form == Form::Long && long::plain_literal(text.trim_ascii_start(), 0).is_some() {
        return None;
    }
    let syntax = if form == Form::Long { Syntax::Long } else { Syntax::New };
    let mut tree = tree_for(text, Form::Long, settings).ok()?;
    let from = Parser::new(text, 0, syntax, &mut tree, settings).ignored_from();
    from.or_else(|| memchr::memchr(0, text)).map(|from| &text[from..])
}

/// A tree that holds a copy of the text, so that most names and strings are spans of it.
fn tree_for(text: &[u8], form: Form, settings: &Settings) -> Result<Tree, Fault> {
    if text.len() > MAX_AD_BYTES {
        return Err(Fault::new(0, TOO_LARGE));
    }
    let mut tree = Tree::new(settings.release);
    if form != Form::Xml {
        // The extra room is for the decoded copies of strings that have escapes.
        tree.text.reserve_exact(text.len() + text.len() / 16 + 32);
        tree.text.extend_from_slice(text);
    }
    if form == Form::New {
        // Sizes that the allocator keeps at hand, and that a small ad does not outgrow.
        tree.nodes.reserve_exact((text.len() / 4 + 4).min(256));
        tree.children.reserve_exact((text.len() / 8).min(128));
    }
    Ok(tree)
}

/// What stands for a literal whose text is no time. `None` if that is a syntax error.
fn malformed_time(settings: &Settings) -> Option<Node> {
    settings.has(Behaviour::MalformedTimeIsAValue).then_some(Node::Error)
}

/// Parses an expression that a JSON or XML value held. A fault is placed at `at`.
fn embedded(text: &[u8], at: usize, tree: &mut Tree, settings: &Settings) -> Result<NodeId, Fault> {
    let (inner, root) = expression(text, Ending::AsLibrary, settings)
        .map_err(|fault| Fault::new(at, fault.cause))?;
    Ok(tree.import(&inner, root))
}
