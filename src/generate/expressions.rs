//! Expressions of a wanted type.

use super::choices::Type::{self, *};
use super::{FeatureSet, Generator, MOST_DRAWS};
use crate::syntax::precedence::{CONDITIONAL, ELVIS, UNARY, precedence};

/// A weight, the operators to choose from, which are of one rank, and their operands.
type Operators = (u8, (&'static [&'static str], Type, Type));

const EQUALITY: &[&str] = &["==", "!=", "==", "!=", "=?=", "=!=", "is", "isnt"];
const ORDER: &[&str] = &["<", "<=", ">", ">="];
const SIGNS: &[&str] = &["+", "-"];

#[rustfmt::skip]
const GIVING_BOOL: &[Operators] = &[
    (8, (&["&&"], Bool, Bool)), (8, (&["||"], Bool, Bool)),
    (1, (&["&&"], Number, Scalar)), (1, (&["||"], Scalar, Number)),
    (5, (ORDER, Number, Number)), (2, (ORDER, Text, Text)), (1, (ORDER, Abs, Abs)),
    (1, (ORDER, Rel, Rel)), (1, (ORDER, Bool, Bool)),
    (4, (EQUALITY, Number, Number)), (3, (EQUALITY, Text, Text)), (1, (EQUALITY, Abs, Abs)),
    (1, (EQUALITY, Rel, Rel)), (2, (EQUALITY, Bool, Bool)), (3, (&["is", "isnt", "=?=", "=!="], Any, Any)),
];
#[rustfmt::skip]
const GIVING_INT: &[Operators] = &[
    (9, (SIGNS, Int, Int)), (9, (&["*", "*", "/", "%"], Int, Int)), (1, (SIGNS, Bool, Int)),
    (3, (&["<<", ">>", ">>>"], Int, Int)), (1, (&["&"], Int, Int)), (1, (&["^"], Int, Int)),
    (1, (&["|"], Int, Int)),
];
#[rustfmt::skip]
const GIVING_REAL: &[Operators] = &[
    (1, (SIGNS, Real, Number)), (1, (SIGNS, Number, Real)),
    (1, (&["*", "/"], Real, Number)), (1, (&["*", "/"], Number, Real)),
];
const GIVING_ABS: &[Operators] = &[(2, (SIGNS, Abs, Rel)), (1, (&["+"], Rel, Abs))];
#[rustfmt::skip]
const GIVING_REL: &[Operators] = &[
    (2, (SIGNS, Rel, Rel)), (1, (&["-"], Abs, Abs)), (2, (&["*", "/"], Rel, Number)),
    (1, (&["*"], Number, Rel)),
];

#[derive(Clone, Copy)]
enum Shape {
    Operator,
    Leaf,
    Unary,
    Conditional,
    IfThenElse,
    Elvis,
    Access,
}

impl Generator<'_> {
    /// Narrows a loose type, such as `Any` or `Number`, to a concrete one.
    pub fn settle(&mut self, wanted: Type) -> Type {
        let narrower = match wanted {
            Any => self.weighted(&[
                (22, Scalar),
                (2, List),
                (1, Numbers),
                (1, Strings),
                (1, Ads),
                (2, Ad),
            ]),
            Scalar => {
                self.weighted(&[(7, Int), (7, Bool), (7, Text), (3, Real), (1, Abs), (1, Rel)])
            }
            Number => self.weighted(&[(12, Int), (7, Real), (1, Bool)]),
            settled => return settled,
        };
        let is_left_out = !self.without.is_empty() && self.without.rules_out(narrower);
        self.settle(if is_left_out { Int } else { narrower })
    }

    /// Writes an expression for a place that binds as tightly as `tightness`.
    pub fn expression(&mut self, wanted: Type, depth: u8, tightness: u8) {
        if self.without.is_empty() {
            return self.any_expression(wanted, depth, tightness);
        }
        // Its operands are already free of what is left out, so only its top is drawn again. A
        // type that cannot be written at all would use up the input's bytes on that.
        let wanted = if self.without.rules_out(wanted) { Int } else { wanted };
        let start = self.out.len();
        for draw in 0..MOST_DRAWS {
            self.any_expression(wanted, depth.saturating_sub(draw as u8 / 2), tightness);
            if !self.without.meets(FeatureSet::of_expression(&self.out[start..])) {
                return;
            }
            self.out.truncate(start);
        }
        self.put("1");
    }

    fn any_expression(&mut self, mut wanted: Type, depth: u8, tightness: u8) {
        self.gap();
        if self.chance(self.swarm.wrong_types) {
            if self.chance(100) {
                let exceptional =
                    self.weighted(&[(10, "undefined"), (4, "error"), (1, "absTime(0,-1)")]);
                return self.word(exceptional);
            }
            wanted = Any;
        }
        if wanted == Any && depth > 0 && self.chance(16) && self.call(Any, depth) {
            return;
        }
        let wanted = self.settle(wanted);
        if self.chance(self.swarm.parentheses) {
            self.enclosed(true, |this| this.expression(wanted, depth, CONDITIONAL));
        } else if wanted == Reference {
            self.reference(Any);
        } else if depth == 0 || (wanted.broad() != wanted && self.chance(200)) {
            self.leaf(wanted, depth);
        } else if !(self.chance(self.swarm.calls) && self.call(wanted.broad(), depth)) {
            self.compound(wanted, depth, tightness);
        }
        self.gap();
    }

    fn enclosed(&mut self, parenthesised: bool, inner: impl FnOnce(&mut Self)) {
        self.put_if(parenthesised, b'(');
        inner(self);
        self.put_if(parenthesised, b')');
    }

    /// Writes `inner`, in parentheses if its `rank` needs them. Now and then they are left out, and
    /// the text then parses differently.
    fn ranked(&mut self, rank: u8, tightness: u8, inner: impl FnOnce(&mut Self)) {
        let needed = rank < tightness && (tightness == ELVIS || !self.chance(24));
        self.enclosed(needed, inner);
    }

    fn symbol(&mut self, symbol: &str) {
        let spaced = symbol.starts_with('i') || self.chance(128);
        self.put_if(spaced, b' ');
        self.word(symbol);
        self.put_if(spaced, b' ');
    }

    fn compound(&mut self, wanted: Type, depth: u8, tightness: u8) {
        let operators = match wanted.broad() {
            Bool => GIVING_BOOL,
            Int => GIVING_INT,
            Real => GIVING_REAL,
            Abs => GIVING_ABS,
            Rel => GIVING_REL,
            _ => &[],
        };
        let shapes = [
            (30, Shape::Operator),
            (4, Shape::Leaf),
            (4, Shape::Unary),
            (4, Shape::Conditional),
            (2, Shape::IfThenElse),
            (3, Shape::Elvis),
            (2 + self.swarm.scopes / 5, Shape::Access),
        ];
        let below = depth - 1;
        match (self.weighted(&shapes), wanted.broad()) {
            (Shape::Operator, _) if !operators.is_empty() => {
                let (symbols, left, right) = self.weighted(operators);
                let rank =
                    precedence(symbols[0].as_bytes()).expect("the tables hold binary operators");
                self.ranked(rank, tightness, |this| {
                    let symbol = this.pick(symbols);
                    if left == right
                        && this.chance(this.swarm.boundaries)
                        && let Some([first, second]) = this.near_pair(left)
                    {
                        this.put(&first);
                        this.symbol(symbol);
                        return this.put(&second);
                    }
                    this.expression(left, below, rank);
                    this.symbol(symbol);
                    this.expression(right, below, rank + 1);
                });
            }
            (Shape::Unary, kind @ (Bool | Int | Real | Rel)) => {
                self.ranked(UNARY, tightness, |this| {
                    this.put_any(if kind == Bool {
                        &["!"]
                    } else if kind == Int {
                        &["-", "~", "+", "- "]
                    } else {
                        SIGNS
                    });
                    this.expression(wanted, below, UNARY);
                })
            }
            (Shape::Conditional, _) => self.ranked(CONDITIONAL, tightness, |this| {
                let test = this.weighted(&[(8, Bool), (1, Number)]);
                this.expression(test, below, CONDITIONAL + 1);
                for symbol in ["?", ":"] {
                    this.symbol(symbol);
                    this.expression(wanted, below, CONDITIONAL);
                }
            }),
            (Shape::IfThenElse, _) => {
                self.word("ifThenElse");
                for (before, kind) in [("(", Bool), (",", wanted), (",", wanted)] {
                    self.put(before);
                    self.expression(kind, below, CONDITIONAL);
                }
                self.put(")");
            }
            (Shape::Elvis, _) => {
                let (symbol, rank) =
                    self.weighted(&[(4, ("?:", ELVIS)), (1, ("? :", CONDITIONAL))]);
                self.ranked(rank, tightness, |this| {
                    if this.chance(128) {
                        this.unknown_name()
                    } else {
                        this.expression(wanted, below, rank + 1)
                    }
                    this.symbol(symbol);
                    this.expression(wanted, below, rank);
                });
            }
            (Shape::Access, _) => self.access(wanted, below),
            _ => self.leaf(wanted, depth),
        }
    }

    fn leaf(&mut self, wanted: Type, depth: u8) {
        if self.chance(self.swarm.unknown_names) {
            return self.unknown_name();
        }
        if self.chance(if wanted.broad() == wanted { 110 } else { 20 })
            && self.known_name(wanted.broad())
        {
            return;
        }
        let below = depth.saturating_sub(1);
        match wanted {
            Ad => drop(self.ad(below, None)),
            Numbers => self.list(Number, below),
            Strings => self.list(Text, below),
            Ads => self.list(Ad, below),
            List => self.list(if depth == 0 { Scalar } else { Any }, below),
            Code => self.code(depth),
            _ => self.literal(wanted),
        }
    }

    /// Writes a list and returns its length.
    pub fn list_of(&mut self, element: Type, depth: u8, least: usize) -> usize {
        let count = least + self.below(4);
        self.put("{");
        for index in 0..count {
            self.put_if(index > 0, b',');
            self.expression(element, depth, CONDITIONAL);
        }
        self.put("}");
        count
    }

    fn list(&mut self, element: Type, depth: u8) {
        self.list_of(element, depth, 0);
    }

    /// An expression inside a string.
    fn code(&mut self, depth: u8) {
        let start = self.out.len();
        self.expression(Any, depth.min(2), CONDITIONAL);
        let code = self.out.split_off(start);
        self.put("\"");
        for byte in code {
            self.put(if matches!(byte, b'"' | b'\\') { "\\" } else { "" });
            self.out.push(byte);
        }
        self.put("\"");
    }
}
