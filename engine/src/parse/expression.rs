//! The grammar of expressions, and of ads in the new syntax.

use super::Ending;
use super::lexer::{Lexer, Syntax, Token};
use crate::error::{EMPTY_NAME, Fault, TOO_DEEP, TOO_LONG};
use crate::functions::FunctionId;
use crate::limits::{MAX_HEIGHT, MAX_NESTING, MAX_SHALLOW_NESTING, descend};
use crate::name::Word;
use crate::operator::{Binary, Unary};
use crate::release::Behaviour;
use crate::settings::Settings;
use crate::table::Table;
use crate::time;
use crate::tree::{Base, Node, NodeId, NodeIds, Span, Tree};

#[derive(Clone, Copy)]
struct Parsed {
    id: NodeId,
    height: u32,
}

/// A parse failed. The details are in `Parser::fault`, so that a result fits in registers.
struct Failed;

type Parse<T = Parsed> = Result<T, Failed>;

pub(super) struct Parser<'a> {
    lexer: Lexer<'a>,
    tree: &'a mut Tree,
    settings: &'a Settings,
    /// How much more nesting the release allows.
    nesting_left: u32,
    is_shallow: bool,
    depth: u32,
    /// The `? :` that was completed last.
    conditional: Option<NodeId>,
    fault: Fault,
}

impl<'a> Parser<'a> {
    /// `source` lies at `offset` in the tree's text.
    pub fn new(
        source: &'a [u8],
        offset: usize,
        syntax: Syntax,
        tree: &'a mut Tree,
        settings: &'a Settings,
    ) -> Self {
        let mut lexer = Lexer::new(source, offset, syntax, settings);
        lexer.advance(&mut tree.text);
        let is_shallow = settings.has(Behaviour::ShallowNesting);
        Parser {
            lexer,
            tree,
            settings,
            nesting_left: if is_shallow { MAX_SHALLOW_NESTING } else { MAX_NESTING },
            is_shallow,
            depth: 0,
            conditional: None,
            fault: Fault { at: 0, cause: &"" },
        }
    }

    pub fn whole_ad(mut self) -> Result<Table, Fault> {
        let mut parse = || {
            self.expect(Token::OpenBracket, &"expected `[`, which starts an ad")?;
            let (table, _) = self.attributes()?;
            self.expect(Token::End, &"unexpected text after the ad")?;
            Ok(table)
        };
        parse().map_err(|Failed| self.fault)
    }

    pub fn whole_expression(mut self, ending: Ending) -> Result<NodeId, Fault> {
        let mut parse = || {
            let parsed = self.expression()?;
            if ending == Ending::Checked || self.conditional != Some(parsed.id) {
                self.expect(Token::End, &"unexpected text after the expression")?;
            }
            Ok(parsed.id)
        };
        parse().map_err(|Failed| self.fault)
    }

    /// Parses an expression and ignores whatever follows it.
    pub fn leading_expression(mut self) -> Result<NodeId, Fault> {
        self.expression().map(|parsed| parsed.id).map_err(|Failed| self.fault)
    }

    /// Where the text that `leading_expression` ignores starts, if there is any.
    pub fn ignored_from(mut self) -> Option<usize> {
        self.expression().ok()?;
        (self.lexer.token != Token::End).then(|| self.lexer.place())
    }

    #[inline]
    fn advance(&mut self) {
        self.lexer.advance(&mut self.tree.text);
    }

    #[inline]
    fn take(&mut self, token: Token) -> bool {
        let found = self.lexer.token == token;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    fn expect(&mut self, token: Token, cause: &'static &'static str) -> Parse<()> {
        if self.take(token) { Ok(()) } else { Err(self.fail(cause)) }
    }

    #[cold]
    fn fail(&mut self, cause: &'static &'static str) -> Failed {
        let cause = if self.lexer.token == Token::Invalid { self.lexer.problem } else { cause };
        self.fail_at(self.lexer.place(), cause)
    }

    fn fail_at(&mut self, place: usize, cause: &'static &'static str) -> Failed {
        self.fault = Fault::new(place, cause);
        Failed
    }

    #[inline]
    fn leaf(&mut self, node: Node) -> Parse {
        self.advance();
        Ok(Parsed { id: self.tree.add(node), height: 1 })
    }

    #[inline]
    fn branch(&mut self, node: Node, tallest_child: u32) -> Parse {
        if tallest_child >= MAX_HEIGHT {
            return Err(self.fail(TOO_LONG));
        }
        Ok(Parsed { id: self.tree.add(node), height: tallest_child + 1 })
    }

    /// `nesting` is what this counts towards the release's limit.
    #[inline]
    fn deeper(&mut self, nesting: u32, rule: impl FnOnce(&mut Self) -> Parse) -> Parse {
        if self.nesting_left < nesting {
            return Err(self.fail(TOO_DEEP));
        }
        if self.depth >= MAX_HEIGHT {
            return Err(self.fail(TOO_LONG));
        }
        (self.depth, self.nesting_left) = (self.depth + 1, self.nesting_left - nesting);
        let parsed = descend(self.depth, || rule(self));
        (self.depth, self.nesting_left) = (self.depth - 1, self.nesting_left + nesting);
        parsed
    }

    fn expression(&mut self) -> Parse {
        self.deeper(1, Self::conditional)
    }

    /// An expression inside brackets of any kind, but for those of the outermost ad.
    fn inner_expression(&mut self) -> Parse {
        self.deeper(if self.is_shallow { 3 } else { 1 }, Self::conditional)
    }

    #[inline]
    fn conditional(&mut self) -> Parse {
        let first = self.unary()?;
        let test = if self.lexer.token == Token::Operator { self.chain(first, 1)? } else { first };
        if !self.take(Token::Question) {
            return Ok(test);
        }
        let whole = self.branches(test)?;
        self.conditional = Some(whole.id);
        Ok(whole)
    }

    fn branches(&mut self, test: Parsed) -> Parse {
        // With a space inside it, `? :` binds as loosely as a conditional.
        if !self.settings.has(Behaviour::SpacedElvisIsTight) && self.take(Token::Colon) {
            let other = self.expression()?;
            return self.branch(Node::Elvis(test.id, other.id), test.height.max(other.height));
        }
        let then = self.expression()?;
        self.expect(Token::Colon, &"expected the `:` of this conditional")?;
        let other = self.expression()?;
        let height = test.height.max(then.height).max(other.height);
        self.branch(Node::Conditional(test.id, then.id, other.id), height)
    }

    #[inline]
    fn operator_from(&self, loosest: u8) -> Option<Binary> {
        let operator = self.lexer.operator;
        (self.lexer.token == Token::Operator && operator.precedence() >= loosest)
            .then_some(operator)
    }

    /// Extends `left` with every following operator that binds at least as tight as `loosest`.
    fn chain(&mut self, mut left: Parsed, loosest: u8) -> Parse {
        while let Some(operator) = self.operator_from(loosest) {
            self.advance();
            let mut right = self.unary()?;
            let tighter = operator.precedence() + 1;
            if self.operator_from(tighter).is_some() {
                right = self.chain(right, tighter)?;
            }
            let node = Node::Binary(operator, left.id, right.id);
            left = self.branch(node, left.height.max(right.height))?;
        }
        Ok(left)
    }

    #[inline]
    fn unary(&mut self) -> Parse {
        let operator = match (self.lexer.token, self.lexer.operator) {
            (Token::Not, _) => Unary::Not,
            (Token::Complement, _) => Unary::Complement,
            (Token::Operator, Binary::Add) => Unary::Plus,
            (Token::Operator, Binary::Subtract) => Unary::Minus,
            _ => return self.postfix(),
        };
        self.prefixed(operator)
    }

    fn prefixed(&mut self, operator: Unary) -> Parse {
        self.advance();
        let operand = self.deeper(self.is_shallow.into(), Self::unary)?;
        self.branch(Node::Unary(operator, operand.id), operand.height)
    }

    fn postfix(&mut self) -> Parse {
        let mut base = self.primary()?;
        loop {
            base = if self.take(Token::Dot) {
                self.selection(Base::Of(base.id), base.height)?
            } else if self.take(Token::OpenBracket) {
                let index = self.inner_expression()?;
                self.expect(Token::CloseBracket, &"expected the `]` of this subscript")?;
                self.branch(Node::Subscript(base.id, index.id), base.height.max(index.height))?
            } else if self.take(Token::Elvis) {
                let other = self.deeper(self.is_shallow.into(), Self::postfix)?;
                self.branch(Node::Elvis(base.id, other.id), base.height.max(other.height))?
            } else {
                return Ok(base);
            };
        }
    }

    fn selection(&mut self, base: Base, height: u32) -> Parse {
        let name = self.lexer.span;
        self.expect(Token::Name, &"expected a name after the dot")?;
        self.reference(base, name, height)
    }

    #[inline]
    fn reference(&mut self, base: Base, name: Span, height: u32) -> Parse {
        let word = Word::of(self.tree.bytes(name));
        self.branch(Node::Reference(base, self.tree.name_at(name), word), height)
    }

    #[inline]
    fn primary(&mut self) -> Parse {
        match self.lexer.token {
            Token::Integer => self.leaf(Node::Integer(self.lexer.integer)),
            Token::Real => self.leaf(Node::Real(self.lexer.real)),
            Token::ScaledInteger => {
                self.leaf(Node::ScaledInteger(self.lexer.integer, self.lexer.unit))
            }
            Token::ScaledReal => self.leaf(Node::ScaledReal(self.lexer.real, self.lexer.unit)),
            Token::String => self.leaf(Node::String(self.lexer.span)),
            Token::True => self.leaf(Node::Boolean(true)),
            Token::False => self.leaf(Node::Boolean(false)),
            Token::Undefined => self.leaf(Node::Undefined),
            Token::Error => self.leaf(Node::Error),
            Token::Name => {
                let (name, place) = (self.lexer.span, self.lexer.place());
                self.advance();
                if self.take(Token::OpenParenthesis) {
                    self.call(name, place)
                } else {
                    self.reference(Base::Current, name, 0)
                }
            }
            _ => self.bracketed(),
        }
    }

    fn bracketed(&mut self) -> Parse {
        if self.take(Token::OpenParenthesis) {
            let inner = self.inner_expression()?;
            self.expect(Token::CloseParenthesis, &"expected `)`")?;
            self.branch(Node::Parentheses(inner.id), inner.height)
        } else if self.take(Token::OpenBrace) {
            let (items, height) = self.items(Token::CloseBrace, false, &"expected `,` or `}`")?;
            self.branch(Node::List(items), height)
        } else if self.take(Token::OpenBracket) {
            let (table, height) = self.attributes()?;
            let node = self.tree.add_table(table);
            self.branch(node, height)
        } else if self.take(Token::Dot) {
            self.selection(Base::Root, 0)
        } else {
            Err(self.fail(&"expected an operand"))
        }
    }

    fn items(
        &mut self,
        closing: Token,
        semicolons: bool,
        cause: &'static &'static str,
    ) -> Parse<(Span, u32)> {
        let (mut ids, mut height) = (NodeIds::new(), 0);
        let mut more = self.lexer.token != closing;
        while more {
            let item = self.inner_expression()?;
            ids.push(item.id);
            height = height.max(item.height);
            more = self.take(Token::Comma) || (semicolons && self.take(Token::Semicolon));
        }
        self.expect(closing, cause)?;
        Ok((self.tree.add_ids(&ids), height))
    }

    fn call(&mut self, name: Span, place: usize) -> Parse {
        let semicolons = self.settings.compatible();
        let (arguments, height) =
            self.items(Token::CloseParenthesis, semicolons, &"expected `,` or `)`")?;
        let function = FunctionId::named(self.tree.bytes(name));
        let mut node = Node::Call { function, name, arguments };
        if let (FunctionId::ABS_TIME | FunctionId::REL_TIME, &[only]) =
            (function, self.tree.ids(arguments))
            && let Node::String(text) = *self.tree.node(only)
        {
            let text = self.tree.bytes(text);
            let literal = if function == FunctionId::ABS_TIME {
                time::parse_absolute(text, &self.settings.zone).map(Node::AbsTime)
            } else {
                time::parse_relative(text, self.settings.release).map(Node::RelTime)
            };
            let literal = literal.or(super::malformed_time(self.settings));
            node = literal.ok_or_else(|| self.fail_at(place, &"this text is not a time"))?;
        }
        self.branch(node, height)
    }

    /// Parses what follows an ad's `[`.
    fn attributes(&mut self) -> Parse<(Table, u32)> {
        let (mut table, mut height) = (Table::with_capacity(8), 0);
        if self.take(Token::CloseBracket) {
            return Ok((table, height));
        }
        // Surplus semicolons are harmless, but `[;]` is no ad.
        while self.take(Token::Semicolon) {}
        loop {
            let name = self.lexer.span;
            if self.lexer.token == Token::Name && name.len == 0 {
                return Err(self.fail(EMPTY_NAME));
            }
            self.expect(Token::Name, &"expected an attribute's name")?;
            self.expect(Token::Assign, &"expected `=` after the attribute's name")?;
            let value = if self.depth == 0 { self.expression()? } else { self.inner_expression()? };
            table.insert(&self.tree.text, self.tree.name_at(name), value.id);
            height = height.max(value.height);
            if self.lexer.token != Token::CloseBracket {
                self.expect(Token::Semicolon, &"expected `;` or `]`")?;
                while self.take(Token::Semicolon) {}
            }
            if self.take(Token::CloseBracket) {
                return Ok((table, height));
            }
        }
    }
}
