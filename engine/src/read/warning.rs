//! What a checked reader says about text that may not mean what its writer meant.

use std::fmt;

/// How many of a problem's lines are kept and shown. The others are only counted.
const LINES_SHOWN: usize = 8;

#[derive(Clone, Debug)]
pub(super) enum Problem {
    Prompt,
    TaggedSeparator,
    MailQuoting,
    SubmitPrefix,
    HiddenCharacter,
    /// With the text that was taken for a name, if that is safe to show.
    NoName(Option<String>),
    IgnoredRest,
    RepeatedName,
    DoubleSpacing,
    LineOfSpaces,
    Typography,
    WrappedString,
    UnescapedExpression,
    #[cfg(feature = "xml")]
    XmlValue,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Problem::Prompt => "this line looks like a shell prompt, and is skipped",
            Problem::TaggedSeparator => {
                "this `-` ends an ad, as in a cron job's output; if it is a wrapped line, join it"
            }
            Problem::MailQuoting => "this line is quoted as in a mail; remove the leading `>`",
            Problem::SubmitPrefix => {
                "a `+` or `MY.` becomes part of the name outside a submit file; remove it"
            }
            Problem::HiddenCharacter => {
                "a tab, a control character or a character beyond ASCII is part of this name"
            }
            Problem::NoName(Some(text)) => {
                return write!(out, "`{text}` is no name, but is read as one: a wrapped line?");
            }
            Problem::NoName(None) => {
                "the text before the `=` is no name, but is read as one: a wrapped line?"
            }
            Problem::IgnoredRest => {
                "the expression ends early, and the rest of the line is ignored"
            }
            Problem::RepeatedName => {
                "a name is repeated in one ad, and only its last value counts: two ads run together?"
            }
            Problem::DoubleSpacing => {
                "a blank line ends an ad, so each of these attributes is an ad: double spacing?"
            }
            Problem::LineOfSpaces => "this line of spaces ends an ad, as an empty line does",
            Problem::Typography => {
                "this line has a word processor's smart quotes, dashes or spaces; use plain ones"
            }
            Problem::WrappedString => "a line break is part of this string: a wrapped line?",
            Problem::UnescapedExpression => {
                r#"`\/Expr(…)\/` has lost its backslashes, as jq and Python leave it, and is read as a string; to read it as an expression, pass the file through sed 's|"/Expr(|"\\/Expr(|g; s|)/"|)\\/"|g'"#
            }
            #[cfg(feature = "xml")]
            Problem::XmlValue => "this number or boolean is not as HTCondor writes it, and is misread",
        })
    }
}

/// One kind of problem in a file, from [`Reader::warnings`](crate::Reader::warnings). It displays
/// with its lines, and never with an attribute's value.
#[derive(Clone, Debug)]
pub struct Warning {
    problem: Problem,
    lines: Vec<u64>,
    more_lines: u64,
    latest_line: u64,
}

impl Warning {
    /// The first line that has the problem, counted from 1.
    pub fn line(&self) -> u64 {
        self.lines[0]
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: ", self.line())?;
        let others: Vec<_> = self.lines[1..].iter().map(u64::to_string).collect();
        // The other lines come first, since a message may end in a command to copy.
        match (&others[..], self.more_lines) {
            ([], _) => {}
            ([other], _) => write!(out, "(also line {other}) ")?,
            (_, 0) => write!(out, "(also lines {}) ", others.join(", "))?,
            (_, more) => write!(out, "(also lines {} and {more} more) ", others.join(", "))?,
        }
        write!(out, "{}", self.problem)
    }
}

/// A file's warnings, one for each kind of problem.
#[derive(Default)]
pub(super) struct Warnings(pub Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, problem: Problem, line: u64) {
        let kind = std::mem::discriminant(&problem);
        match self.0.iter_mut().find(|known| std::mem::discriminant(&known.problem) == kind) {
            Some(known) if known.latest_line == line => {}
            Some(known) => {
                known.latest_line = line;
                if known.lines.len() < LINES_SHOWN {
                    known.lines.push(line);
                } else {
                    known.more_lines += 1;
                }
            }
            None => {
                let at = self.0.partition_point(|known| known.line() <= line);
                let lines = vec![line];
                self.0.insert(at, Warning { problem, lines, more_lines: 0, latest_line: line });
            }
        }
    }
}
