//! Tokens to trees.

use super::precedence::precedence;
use super::{Kind, Node};
use crate::model::{Token, TokenKind, tokens};

/// Everything that walks a tree recurses. Taller programs are handled as text.
const MAX_HEIGHT: usize = 600;

/// Where a text stops making sense.
#[derive(Debug)]
pub struct Unexpected<'t> {
    /// `None` is the end of the text.
    pub token: Option<Token<'t>>,
    /// The constructs that had been started and not finished, outermost first.
    pub inside: Vec<Kind>,
    /// The text may be sound, and only too tall for a tree.
    pub is_too_tall: bool,
}

struct Parser<'t> {
    /// Each with whether it touches the one before.
    tokens: Vec<(Token<'t>, bool)>,
    next: usize,
    height: usize,
    open: Vec<Kind>,
}

pub fn parse(text: &[u8]) -> Result<Node, Unexpected<'_>> {
    whole(text, |parser| parser.expect("[").and_then(|()| parser.ad()))
}

pub fn parse_expression(text: &[u8]) -> Result<Node, Unexpected<'_>> {
    whole(text, Parser::expression)
}

fn whole<'t>(
    text: &'t [u8],
    rule: impl FnOnce(&mut Parser<'t>) -> Option<Node>,
) -> Result<Node, Unexpected<'t>> {
    let mut parser = Parser { tokens: Vec::new(), next: 0, height: 0, open: Vec::new() };
    let mut touches = false;
    for token in tokens(text) {
        let significant = !matches!(token.kind, TokenKind::Space | TokenKind::Comment);
        parser.tokens.extend(significant.then_some((token, touches)));
        touches = significant;
    }
    rule(&mut parser).filter(|_| parser.peek().is_none()).ok_or_else(|| Unexpected {
        token: parser.peek(),
        is_too_tall: parser.height > MAX_HEIGHT,
        inside: parser.open,
    })
}

impl<'t> Parser<'t> {
    fn peek(&self) -> Option<Token<'t>> {
        self.tokens.get(self.next).map(|(token, _)| *token)
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.take_if(|token| token.text == symbol.as_bytes()).is_some()
    }

    fn take_if(&mut self, test: impl FnOnce(&Token<'t>) -> bool) -> Option<&'t [u8]> {
        let token = self.peek().filter(|token| token.kind != TokenKind::Stray).filter(test)?;
        self.next += 1;
        Some(token.text)
    }

    fn expect(&mut self, symbol: &str) -> Option<()> {
        self.take(symbol).then_some(())
    }

    fn name(&mut self) -> Option<&'t [u8]> {
        self.take_if(|token| {
            token.kind == TokenKind::QuotedName || super::is_plain_name(token.text)
        })
    }

    /// Applies a rule. If that fails, `kind` stays among the open constructs.
    fn within<T>(&mut self, kind: Kind, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.open.push(kind);
        rule(self).inspect(|_| _ = self.open.pop())
    }

    /// An expression, and the symbol that ends it.
    fn closed_by(&mut self, symbol: &str, kind: Kind) -> Option<Node> {
        self.within(kind, |this| this.expression().filter(|_| this.take(symbol)))
    }

    fn rise(&mut self) -> Option<()> {
        self.height += 1;
        (self.height <= MAX_HEIGHT).then_some(())
    }

    fn expression(&mut self) -> Option<Node> {
        let height = self.height;
        self.rise()?;
        let mut node = self.binary(1)?;
        if self.take("?") {
            node = if self.take(":") {
                Node::new(Kind::Elvis, "? :", [node, self.within(Kind::Elvis, Self::expression)?])
            } else {
                let then = self.closed_by(":", Kind::Conditional)?;
                let otherwise = self.within(Kind::Conditional, Self::expression)?;
                Node::new(Kind::Conditional, "?", [node, then, otherwise])
            };
        }
        self.height = height;
        Some(node)
    }

    fn binary(&mut self, loosest: u8) -> Option<Node> {
        let mut left = self.unary()?;
        while let Some(operator) =
            self.take_if(|token| precedence(token.text).is_some_and(|rank| rank >= loosest))
        {
            self.within(Kind::Binary, Self::rise)?;
            let height = self.height;
            let right = self.within(Kind::Binary, |this| this.binary(precedence(operator)? + 1))?;
            left = Node::new(Kind::Binary, operator, [left, right]);
            self.height = height;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Node> {
        let Some(operator) = self.take_if(|token| matches!(token.text, b"+" | b"-" | b"!" | b"~"))
        else {
            let primary = self.primary()?;
            return self.postfix(primary);
        };
        if let (b"-", Some(&(Token { kind: TokenKind::Number, text }, true))) =
            (operator, self.tokens.get(self.next))
        {
            self.next += 1;
            return self.postfix(Node::literal([b"-", text].concat()));
        }
        self.rise()?;
        Some(Node::new(Kind::Unary, operator, [self.within(Kind::Unary, Self::unary)?]))
    }

    fn postfix(&mut self, mut base: Node) -> Option<Node> {
        loop {
            base = if self.take(".") || self.take("..") {
                Node::new(Kind::Select, self.within(Kind::Select, Self::name)?, [base])
            } else if self.take("[") {
                let index = self.closed_by("]", Kind::Subscript)?;
                Node::new(Kind::Subscript, "", [base, index])
            } else if self.take("?:") {
                self.rise()?;
                // Some releases allow a unary operator here.
                Node::new(Kind::Elvis, "?:", [base, self.within(Kind::Elvis, Self::unary)?])
            } else {
                return Some(base);
            };
            self.rise()?;
        }
    }

    fn primary(&mut self) -> Option<Node> {
        let is_literal = |token: &Token<'_>| {
            let keywords = ["true", "false", "undefined", "error"];
            matches!(token.kind, TokenKind::Number | TokenKind::String)
                || keywords.iter().any(|word| token.text.eq_ignore_ascii_case(word.as_bytes()))
        };
        Some(if let Some(text) = self.take_if(is_literal) {
            Node::literal(text)
        } else if let Some(name) = self.name() {
            if self.take("(") {
                Node::new(Kind::Call, name, self.within(Kind::Call, |this| this.items(")"))?)
            } else {
                Node::new(Kind::Name, name, [])
            }
        } else if self.take(".") || self.take("..") {
            Node::new(Kind::Rooted, self.within(Kind::Rooted, Self::name)?, [])
        } else if self.take("(") {
            self.closed_by(")", Kind::Group)?.group()
        } else if self.take("{") {
            Node::new(Kind::List, "", self.within(Kind::List, |this| this.items("}"))?)
        } else {
            self.expect("[")?;
            self.within(Kind::Ad, Self::ad)?
        })
    }

    fn items(&mut self, closing: &str) -> Option<Vec<Node>> {
        let mut items = Vec::new();
        while !self.take(closing) {
            let separated = items.is_empty() || (closing == ")" && self.take(";"));
            if !separated {
                self.expect(",")?;
            }
            items.push(self.expression()?);
        }
        Some(items)
    }

    fn ad(&mut self) -> Option<Node> {
        let mut attributes = Vec::new();
        loop {
            let mut separated = attributes.is_empty();
            let start = self.next;
            while self.take(";") {
                separated = true;
            }
            // Semicolons may stand anywhere, but not alone.
            if (!attributes.is_empty() || self.next == start) && self.take("]") {
                return Some(Node::new(Kind::Ad, "", attributes));
            }
            let name = separated.then(|| self.name())??;
            self.expect("=")?;
            attributes.push(Node::attribute(name, self.expression()?));
        }
    }
}
