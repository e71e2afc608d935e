//! Splits expressions into tokens.

use super::escape;
use crate::error::{OPEN_COMMENT, OPEN_QUOTE};
use crate::number::{self, is_space, prefix_len};
use crate::operator::Binary;
use crate::release::{Behaviour, Release};
use crate::settings::Settings;
use crate::tree::Span;
use crate::unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    New,
    /// The right side of one line of the long form.
    Long,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Token {
    Integer,
    Real,
    ScaledInteger,
    ScaledReal,
    String,
    Name,
    True,
    False,
    Undefined,
    Error,
    CloseParenthesis,
    CloseBracket,
    CloseBrace,
    // Everything above ends an operand.
    OpenParenthesis,
    OpenBracket,
    OpenBrace,
    Operator,
    Not,
    Complement,
    Question,
    Colon,
    Elvis,
    Dot,
    Comma,
    Semicolon,
    Assign,
    End,
    /// No token; `Lexer::problem` says why. The long form ignores one after an expression.
    Invalid,
}

/// Holds the current token, and in the fields after it whatever that token carries.
pub(super) struct Lexer<'a> {
    source: &'a [u8],
    /// Where `source` lies in the tree's text.
    offset: usize,
    syntax: Syntax,
    compatible: bool,
    release: Release,
    position: usize,
    start: usize,
    pub token: Token,
    pub operator: Binary,
    pub integer: i64,
    pub real: f64,
    pub unit: Unit,
    pub span: Span,
    pub problem: &'static &'static str,
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8], offset: usize, syntax: Syntax, settings: &Settings) -> Self {
        // As in C, a zero byte ends the text.
        let source = crate::expr::before_nul(source);
        Lexer {
            source,
            offset,
            syntax,
            compatible: settings.compatible(),
            release: settings.release,
            position: 0,
            start: 0,
            token: Token::End,
            operator: Binary::Or,
            integer: 0,
            real: 0.0,
            unit: Unit::default(),
            span: Span::default(),
            problem: &"",
        }
    }

    /// Where the current token starts in the whole text.
    pub fn place(&self) -> usize {
        self.offset + self.start
    }

    /// Moves to the next token. Strings with escapes are decoded onto the end of `text`.
    pub fn advance(&mut self, text: &mut Vec<u8>) {
        self.token = loop {
            self.start = self.position;
            let byte = self.peek(0);
            self.position += 1;
            break match byte {
                b' ' | b'\t'..=b'\r' => continue,
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(),
                b'0'..=b'9' => self.number(self.start),
                b'"' => self.quoted(b'"', Token::String, text),
                b'\'' => self.quoted(b'\'', Token::Name, text),
                b'(' => Token::OpenParenthesis,
                b')' => Token::CloseParenthesis,
                b'[' => Token::OpenBracket,
                b']' => Token::CloseBracket,
                b'{' => Token::OpenBrace,
                b'}' => Token::CloseBrace,
                b',' => Token::Comma,
                b';' => Token::Semicolon,
                b':' => Token::Colon,
                b'~' => Token::Complement,
                b'?' => self.question(),
                b'.' => self.dot(false),
                b'-' => self.minus(),
                b'/' if self.take(b"/") => {
                    self.position += prefix_len(self.rest(), |byte| byte != b'\n');
                    continue;
                }
                b'/' if self.take(b"*") => match memchr::memmem::find(self.rest(), b"*/") {
                    Some(end) => {
                        self.position += end + 2;
                        continue;
                    }
                    None => self.unfinished(OPEN_COMMENT),
                },
                0 => {
                    self.position = self.start;
                    Token::End
                }
                _ => self.symbol(byte),
            };
        };
    }

    #[inline]
    fn peek(&self, ahead: usize) -> u8 {
        self.source.get(self.position + ahead).copied().unwrap_or(0)
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    #[inline]
    fn take<const LEN: usize>(&mut self, expected: &[u8; LEN]) -> bool {
        let found = self.rest().first_chunk() == Some(expected);
        if found {
            self.position += LEN;
        }
        found
    }

    #[cold]
    fn invalid(&mut self, problem: &'static &'static str) -> Token {
        self.problem = problem;
        Token::Invalid
    }

    /// Reports a token that the end of the text cut short, so that more text could complete it.
    fn unfinished(&mut self, problem: &'static &'static str) -> Token {
        self.position = self.source.len();
        self.invalid(problem)
    }

    #[inline]
    fn binary(&mut self, operator: Binary) -> Token {
        self.operator = operator;
        Token::Operator
    }

    #[inline]
    fn symbol(&mut self, byte: u8) -> Token {
        let operator = match byte {
            b'+' => Binary::Add,
            b'*' => Binary::Multiply,
            b'/' => Binary::Divide,
            b'%' => Binary::Remainder,
            b'^' => Binary::BitXor,
            b'&' if self.take(b"&") => Binary::And,
            b'&' => Binary::BitAnd,
            b'|' if self.take(b"|") => Binary::Or,
            b'|' => Binary::BitOr,
            b'<' if self.take(b"=") => Binary::LessOrEqual,
            b'<' if self.take(b"<") => Binary::ShiftLeft,
            b'<' => Binary::Less,
            b'>' if self.take(b"=") => Binary::GreaterOrEqual,
            b'>' if self.take(b">>") => Binary::ShiftRightUnsigned,
            b'>' if self.take(b">") => Binary::ShiftRight,
            b'>' => Binary::Greater,
            b'!' if self.take(b"=") => Binary::NotEqual,
            b'!' => return Token::Not,
            b'=' if self.take(b"=") => Binary::Equal,
            b'=' if self.take(b"?=") => Binary::Is,
            b'=' if self.take(b"!=") => Binary::Isnt,
            b'=' => return Token::Assign,
            _ => return self.invalid(&"this character is not part of the language"),
        };
        self.binary(operator)
    }

    #[inline]
    fn word(&mut self) -> Token {
        self.position += prefix_len(self.rest(), |byte| NAME_BYTES[usize::from(byte)]);
        let word = &self.source[self.start..self.position];
        let is = |keyword: &[u8]| word.eq_ignore_ascii_case(keyword);
        match (word.len(), word[0] | 0x20) {
            (4, b't') if is(b"true") => Token::True,
            (5, b'f') if is(b"false") => Token::False,
            (9, b'u') if is(b"undefined") => Token::Undefined,
            (5, b'e') if is(b"error") => Token::Error,
            (2, b'i') if is(b"is") => self.binary(Binary::Is),
            (4, b'i') if is(b"isnt") => self.binary(Binary::Isnt),
            _ => {
                self.span = Span::new(self.place(), self.offset + self.position);
                Token::Name
            }
        }
    }

    #[inline]
    fn question(&mut self) -> Token {
        if self.release.has(Behaviour::SpacedElvisIsTight) {
            self.position += prefix_len(self.rest(), is_space);
        }
        let is_one_token = !self.release.has(Behaviour::ElvisIsAConditional);
        if is_one_token && self.take(b":") { Token::Elvis } else { Token::Question }
    }

    /// A minus that touches a number and follows no operand belongs to the number.
    fn minus(&mut self) -> Token {
        if self.token as u8 > Token::CloseBrace as u8 {
            let dots = prefix_len(self.rest(), |byte| byte == b'.').min(2);
            if self.peek(dots).is_ascii_digit() {
                if dots == 0 {
                    return self.number(self.position);
                }
                self.position += 1;
                return self.dot(true);
            }
        }
        self.binary(Binary::Subtract)
    }

    fn dot(&mut self, negative: bool) -> Token {
        let dot = self.position - 1;
        // libclassad reads two dots as one, and `..5` as zero.
        let doubled = self.take(b".");
        if !self.peek(0).is_ascii_digit() {
            return Token::Dot;
        }
        self.position = dot + usize::from(doubled);
        let token = self.real_tail();
        if doubled {
            self.real = if negative { -0.0 } else { 0.0 };
        }
        token
    }

    /// Reads a number whose first digit is at `first`.
    #[inline]
    fn number(&mut self, first: usize) -> Token {
        let negative = first > self.start;
        self.position = first;
        let digits = self.digits();
        let prefixed = digits == b"0" && self.peek(0) | 0x20 == b'x';
        if prefixed {
            self.position += 1;
            match prefix_len(self.rest(), |byte| byte.is_ascii_hexdigit()) {
                0 => return self.invalid(&"`0x` needs digits"),
                count => self.position += count,
            }
        }
        if matches!(self.peek(0), b'.' | b'e' | b'E') {
            return self.real_tail();
        }
        if prefixed || (digits[0] == b'0' && digits.len() > 1) {
            if (self.compatible && !negative) || digits.iter().any(|&digit| digit > b'7') {
                return self.invalid(&"an integer is decimal and has no leading zero");
            }
            // Most releases let an octal or hexadecimal integer pass here, and read it as decimal.
            if !self.compatible && self.release.has(Behaviour::OctalAndHexadecimal) {
                let (start, radix) = if prefixed { (first + 2, 16) } else { (first, 8) };
                self.integer =
                    number::saturated(&self.source[start..self.position], radix, negative);
                return self.with_unit(Token::Integer, Token::ScaledInteger);
            }
        }
        self.integer = number::integer(digits, negative).unwrap_or_else(|| {
            let saturates = self.release.has(Behaviour::SaturatingIntegers);
            if saturates { number::saturated(digits, 10, negative) } else { 0 }
        });
        self.with_unit(Token::Integer, Token::ScaledInteger)
    }

    /// The token for a number that has just been read, by whether a unit follows it.
    #[inline]
    fn with_unit(&mut self, plain: Token, scaled: Token) -> Token {
        if !self.release.has(Behaviour::UnitsInNumbers) {
            return plain;
        }
        let Some(unit) = Unit::named(self.peek(0)) else { return plain };
        (self.unit, self.position) = (unit, self.position + 1);
        scaled
    }

    #[inline]
    fn digits(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let digits = &rest[..number::digits_len(rest)];
        self.position += digits.len();
        digits
    }

    /// Reads the fraction and the exponent of a real.
    fn real_tail(&mut self) -> Token {
        if self.take(b".") && self.digits().is_empty() {
            return self.invalid(&"a real needs a digit after its point");
        }
        if self.take(b"e") || self.take(b"E") {
            self.position += usize::from(matches!(self.peek(0), b'+' | b'-'));
            if self.digits().is_empty() {
                return self.invalid(&"an exponent needs digits");
            }
        }
        self.real = number::leading_real(&self.source[self.start..self.position]).unwrap_or(0.0);
        self.with_unit(Token::Real, Token::ScaledReal)
    }

    #[inline]
    fn quoted(&mut self, quote: u8, token: Token, text: &mut Vec<u8>) -> Token {
        let start = self.position;
        let Some(escaped) = self.skip_to_closing(quote) else {
            return self.unfinished(OPEN_QUOTE);
        };
        let mut body = &self.source[start..self.position - 1];
        if !escaped && self.gap_before(quote).is_none() {
            self.span = Span::new(self.offset + start, self.offset + self.position - 1);
            return token;
        }
        let decoded_from = text.len();
        if self.syntax == Syntax::Long {
            escape::decode_long(body, quote, text);
        } else {
            // Adjacent strings are joined before their escapes are decoded: `"\1" "2"` is `"\12"`.
            let mut merged = Vec::new();
            while let Some(gap) = self.gap_before(quote) {
                merged.extend_from_slice(body);
                self.position += gap + 1;
                let start = self.position;
                if self.skip_to_closing(quote).is_none() {
                    return self.unfinished(OPEN_QUOTE);
                }
                body = &self.source[start..self.position - 1];
            }
            if !merged.is_empty() {
                merged.extend_from_slice(body);
                body = &merged;
            }
            if escape::decode(body, text).is_none() {
                return self.invalid(escape::HOLDS_NUL);
            }
        }
        self.span = Span::new(decoded_from, text.len());
        token
    }

    /// The length of the space before an adjacent string, if one follows the string just read.
    #[inline]
    fn gap_before(&self, quote: u8) -> Option<usize> {
        let gap = prefix_len(self.rest(), is_space);
        (self.syntax == Syntax::New && self.peek(gap) == quote).then_some(gap)
    }

    /// Moves past the closing quote, and says whether the string has escapes.
    #[inline]
    fn skip_to_closing(&mut self, quote: u8) -> Option<bool> {
        let mut escaped = false;
        loop {
            self.position += prefix_len(self.rest(), |byte| byte != quote && byte != b'\\');
            let byte = *self.source.get(self.position)?;
            self.position += 1;
            if byte == quote {
                return Some(escaped);
            }
            // In the long form, a backslash before the line's last quote is only a backslash.
            let escapes = match self.syntax {
                Syntax::New => self.peek(0) != 0,
                Syntax::Long => self.peek(0) == quote && self.peek(1) != 0,
            };
            escaped |= escapes;
            self.position += usize::from(escapes);
        }
    }
}
