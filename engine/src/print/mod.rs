//! Trees to text, one module for each form.

mod json;
mod literal;
mod text;
mod value;
mod xml;

pub(crate) use text::{Printer, Style};

use crate::parse::Form;
use crate::table::Table;
use crate::tree::Tree;

/// The long form has no way to write an attribute: a string with a line break, for one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the long form cannot hold the attribute {0:?}; use another form")]
pub struct PrintError(String);

pub(crate) fn ad(tree: &Tree, table: &Table, form: Form) -> Result<Vec<u8>, PrintError> {
    let mut out = Vec::new();
    match form {
        Form::New => Printer::new(&mut out, Style::Faithful).attributes(tree, table),
        Form::Json => json::ad(&mut out, tree, table, 0),
        Form::Xml => xml::ad(&mut out, tree, table, 0),
        Form::Long => {
            for (name, id) in tree.in_library_order(table) {
                if !text::write_long_line(&mut out, name, tree, id) {
                    return Err(PrintError(String::from_utf8_lossy(name).into()));
                }
            }
        }
    }
    Ok(out)
}
