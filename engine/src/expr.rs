//! An expression apart from any ad.

use std::fmt;
use std::str::FromStr;

use crate::error::ParseError;
use crate::parse;
use crate::print::Style;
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
        Expr::build(|tree| Node::String(tree.add_text(before_nul(bytes.as_ref()))))
    }

    /// An integer literal, from any type that fits.
    pub fn integer(value: impl Into<i64>) -> Expr {
        Expr::build(|_| Node::Integer(value.into()))
    }

    /// Byte for byte what libclassad prints. Unlike the displayed text, this does not always
    /// read back as the same expression.
    pub fn to_library_text(&self) -> Vec<u8> {
        self.view().text(Style::Library)
    }

    pub(crate) fn undefined() -> Expr {
        Expr::build(|_| Node::Undefined)
    }

    /// The expression whose top is the node that `node` makes, after adding its parts to the tree.
    pub(crate) fn build(node: impl FnOnce(&mut Tree) -> Node) -> Expr {
        let mut tree = Tree::default();
        let node = node(&mut tree);
        Expr { root: tree.add(node), tree }
    }
}

pub(crate) fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Whether both are written alike, but for spacing, and the case and order of attributes' names. The
/// case of a function's name counts, since it can change what `versionLT` and its like give.
/// `a + b` does not equal `b + a` or `(a + b)`, and `1` does not equal `1.0`.
impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.view() == other.view()
    }
}

impl Eq for Expr {}

impl FromStr for Expr {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Expr, ParseError> {
        Expr::parse(text, &Settings::new())
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.view().text(Style::Faithful)))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}
