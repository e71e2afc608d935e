//! What is wrong with a text, and where.

use std::fmt;

use bstr::ByteSlice;

// The causes that have a kind of their own.
pub(crate) const TOO_LARGE: &&str = &"the ad is larger than the limit of 64 MiB";
pub(crate) const TOO_DEEP: &&str = &"nested more than 1000 levels deep";
pub(crate) const TOO_LONG: &&str = &"more than 100000 operators in one chain";
pub(crate) const EMPTY_NAME: &&str = &"an attribute's name cannot be empty";
pub(crate) const NUL_IN_NAME: &&str = &"a name cannot hold a zero byte";
pub(crate) const QUOTED_NAME: &&str = &"the long form has no quoted attribute names";
pub(crate) const NO_NAME: &&str = &"the text before the `=` is no attribute name";
pub(crate) const REPEATED_NAME: &&str = &"the ad already has an attribute of this name";
pub(crate) const OPEN_QUOTE: &&str = &"this quote is never closed";
pub(crate) const OPEN_COMMENT: &&str = &"this comment is never closed";
pub(crate) const OPEN_XML: &&str = &"the XML ends inside an ad";
pub(crate) const NO_XML: &&str = &"XML needs the feature `xml` of the crate `classad`";

/// Why a name cannot be an attribute's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidName {
    /// It is empty.
    #[error("{EMPTY_NAME}")]
    Empty,
    /// It holds a zero byte, at which libclassad would cut it.
    #[error("{NUL_IN_NAME}")]
    ZeroByte,
}

/// What kind of thing is wrong with a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// The text breaks the grammar of its form.
    Syntax,
    /// The text ends too early, or inside a string or a comment.
    UnexpectedEnd,
    /// An attribute's name is missing or not allowed.
    InvalidName,
    /// A name is given twice, under [`Settings::with_strict_long_form`](crate::Settings::with_strict_long_form).
    RepeatedName,
    /// The text is too large, too deeply nested or too long a chain.
    Limit,
    /// The form needs a feature of this crate that is off.
    UnsupportedForm,
}

/// A parse error at a byte offset. Its line and column are only computed if it is reported.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub at: u32,
    pub cause: &'static &'static str,
}

impl Fault {
    #[cold]
    pub fn new(at: usize, cause: &'static &'static str) -> Fault {
        Fault { at: at as u32, cause }
    }
}

/// A text is not a ClassAd. It displays with the line, and a caret under the place.
///
/// ```
/// let error = "[a = 1 +]".parse::<classad::Ad>().unwrap_err();
/// assert_eq!((error.line(), error.column()), (1, 9));
/// assert_eq!(error.to_string(), "1:9: expected an operand\n  [a = 1 +]\n          ^");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct ParseError {
    kind: ParseErrorKind,
    cause: &'static str,
    line: u64,
    column: u64,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl ParseError {
    /// How much of a long line is shown on each side of the place.
    const CONTEXT_BYTES: usize = 60;

    pub(crate) fn new(text: &[u8], fault: Fault) -> ParseError {
        let (before, after) = text.split_at(text.len().min(fault.at as usize));
        let line_before = &before[before.rfind_byte(b'\n').map_or(0, |at| at + 1)..];
        let line_after = after[..after.len().min(Self::CONTEXT_BYTES)].lines().next();
        let kind = match fault.cause {
            TOO_LARGE | TOO_DEEP | TOO_LONG => ParseErrorKind::Limit,
            EMPTY_NAME | NUL_IN_NAME | QUOTED_NAME | NO_NAME => ParseErrorKind::InvalidName,
            REPEATED_NAME => ParseErrorKind::RepeatedName,
            NO_XML => ParseErrorKind::UnsupportedForm,
            OPEN_QUOTE | OPEN_COMMENT | OPEN_XML => ParseErrorKind::UnexpectedEnd,
            _ if after.trim_ascii().is_empty() => ParseErrorKind::UnexpectedEnd,
            _ => ParseErrorKind::Syntax,
        };
        ParseError {
            kind,
            cause: fault.cause,
            line: 1 + memchr::memchr_iter(b'\n', before).count() as u64,
            column: 1 + characters(line_before),
            before: line_before[line_before.len().saturating_sub(Self::CONTEXT_BYTES)..].into(),
            after: line_after.unwrap_or_default().into(),
        }
    }

    /// Makes the position relative to the file, given the line and column where the text began.
    pub(crate) fn moved_to(mut self, line: u64, column: u64) -> ParseError {
        if self.line == 1 {
            self.column += column - 1;
        }
        self.line += line - 1;
        self
    }

    /// The kind of fault, for a program to act on.
    pub fn kind(&self) -> ParseErrorKind {
        self.kind
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> u64 {
        self.column
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        self.cause
    }
}

/// The number of bytes that do not continue a UTF-8 character.
pub(crate) fn characters(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64
}

/// Keeps a user's control characters away from their terminal.
fn printable(text: &[u8]) -> String {
    let replace = |character: char| match character {
        '\t' => ' ',
        control if control.is_control() => char::REPLACEMENT_CHARACTER,
        other => other,
    };
    text.chars().map(replace).collect()
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = (printable(&self.before), printable(&self.after));
        let indent = before.chars().count();
        let ParseError { line, column, cause, .. } = self;
        write!(out, "{line}:{column}: {cause}\n  {before}{after}\n  {:indent$}^", "")
    }
}

/// Prints the same as `Display`, since `unwrap` and `?` in `main` show the `Debug` text.
impl fmt::Debug for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

impl std::error::Error for ParseError {}
