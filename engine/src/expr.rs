//! An expression apart from any ad.

use std::fmt;
use std::str::FromStr;

use crate::error::ParseError;
use crate::parse;
use crate::print::{Printer, Style};
use crate::settings::Settings;
use crate::tree::{Node, NodeId, Tree};

/// A parsed expression. It displays in the new syntax.
///
/// ```
/// use classad::{Ad, Expr, Settings, Value};
///
/// let constraint: Expr = "Memory >= 2048 && Arch == \"x86_64\"".parse()?;
/// let slot: Ad = "[Memory = 4096; Arch = \"X86_64\"]".parse()?;
/// assert_eq!(slot.evaluate_expr(&constraint, &Settings::new())?, Value::Boolean(true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Expr {
    pub(crate) tree: Tree,
    pub(crate) root: NodeId,
}

impl Expr {
    /// Parses the new syntax. The dialect and the time zone come from `settings`.
    pub fn parse(text: impl AsRef<[u8]>, settings: &Settings) -> Result<Expr, ParseError> {
        let text = text.as_ref();
        let (tree, root) = parse::expression(text, parse::Ending::Checked, settings)
            .map_err(|fault| ParseError::new(text, fault))?;
        Ok(Expr { tree, root })
    }

    /// A string literal, with no escaping needed. As in C, the string ends at a zero byte.
    pub fn string(bytes: impl AsRef<[u8]>) -> Expr {
        Expr::leaf(|tree| Node::String(tree.add_text(before_nul(bytes.as_ref()))))
    }

    /// Byte for byte what libclassad prints. Unlike the displayed text, this does not always
    /// read back as the same expression.
    pub fn to_library_text(&self) -> Vec<u8> {
        self.text(Style::Library)
    }

    pub(crate) fn undefined() -> Expr {
        Expr::leaf(|_| Node::Undefined)
    }

    fn text(&self, style: Style) -> Vec<u8> {
        let mut text = Vec::new();
        Printer::new(&mut text, style).expression(&self.tree, self.root);
        text
    }

    fn leaf(node: impl FnOnce(&mut Tree) -> Node) -> Expr {
        let mut tree = Tree::default();
        let node = node(&mut tree);
        Expr { root: tree.add(node), tree }
    }
}

pub(crate) fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

impl From<bool> for Expr {
    fn from(value: bool) -> Expr {
        Expr::leaf(|_| Node::Boolean(value))
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::leaf(|_| Node::Integer(value))
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Expr {
        Expr::leaf(|_| Node::Real(value))
    }
}

impl FromStr for Expr {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Expr, ParseError> {
        Expr::parse(text, &Settings::new())
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.text(Style::Faithful)))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}
