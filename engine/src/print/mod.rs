//! Trees to text, one module for each form.

mod json;
mod literal;
mod text;
mod value;
#[cfg(feature = "xml")]
mod xml;

pub(crate) use text::{Printer, Style};

use crate::error::NO_XML;
use crate::parse::Form;
use crate::release::Behaviour;
use crate::table::Table;
use crate::tree::{Node, NodeId, Tree};

/// Why an ad cannot be written in a form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PrintErrorKind {
    /// The long form has no way to write this attribute: a string with a line break, for one.
    #[error("the long form cannot hold the attribute {0:?}; use another form")]
    Attribute(String),
    /// The form needs a feature of this crate that is off.
    #[error("{NO_XML}")]
    UnsupportedForm,
}

/// An ad cannot be written in the long form, or the feature `xml` is off.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PrintError(PrintErrorKind);

impl PrintError {
    /// The cause, for a program to act on.
    pub fn kind(&self) -> &PrintErrorKind {
        &self.0
    }
}

/// The node, or a real if it is another literal that evaluates to one. JSON and XML write it so.
fn as_number(tree: &Tree, id: NodeId) -> Node {
    match *tree.node(id) {
        Node::RelTime(seconds) if !tree.release.has(Behaviour::RelativeTimeLiterals) => {
            Node::Real(seconds)
        }
        other => other.without_unit(),
    }
}

pub(crate) fn ad(tree: &Tree, table: &Table, form: Form) -> Result<Vec<u8>, PrintError> {
    let mut out = Vec::new();
    match form {
        Form::New => Printer::new(&mut out, Style::Faithful).attributes(tree, table),
        Form::Json => json::ad(&mut out, tree, table, 0),
        #[cfg(feature = "xml")]
        Form::Xml => xml::ad(&mut out, tree, table, 0),
        #[cfg(not(feature = "xml"))]
        Form::Xml => return Err(PrintError(PrintErrorKind::UnsupportedForm)),
        Form::Long => {
            for (name, id) in tree.in_library_order(table) {
                if !text::write_long_line(&mut out, name, tree, id) {
                    let name = String::from_utf8_lossy(name).into();
                    return Err(PrintError(PrintErrorKind::Attribute(name)));
                }
            }
        }
    }
    Ok(out)
}
