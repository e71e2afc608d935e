//! The operators, with their spelling and precedence.

/// An operator before one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unary {
    /// `+`
    Plus,
    /// `-`
    Minus,
    /// `!`
    Not,
    /// `~`
    Complement,
}

/// An operator between two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binary {
    /// `||`
    Or,
    /// `&&`
    And,
    /// `|`
    BitOr,
    /// `^`
    BitXor,
    /// `&`
    BitAnd,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `is` or `=?=`
    Is,
    /// `isnt` or `=!=`
    Isnt,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `<<`
    ShiftLeft,
    /// `>>`
    ShiftRight,
    /// `>>>`
    ShiftRightUnsigned,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
}

impl Unary {
    /// How it is written in the new syntax.
    pub fn symbol(self) -> &'static str {
        match self {
            Unary::Plus => "+",
            Unary::Minus => "-",
            Unary::Not => "!",
            Unary::Complement => "~",
        }
    }
}

impl Binary {
    /// Higher binds tighter.
    #[inline]
    pub(crate) fn precedence(self) -> u8 {
        self.describe().1
    }

    /// How it is written in the new syntax.
    pub fn symbol(self) -> &'static str {
        self.describe().0
    }

    #[inline]
    fn describe(self) -> (&'static str, u8) {
        match self {
            Binary::Or => ("||", 1),
            Binary::And => ("&&", 2),
            Binary::BitOr => ("|", 3),
            Binary::BitXor => ("^", 4),
            Binary::BitAnd => ("&", 5),
            Binary::Equal => ("==", 6),
            Binary::NotEqual => ("!=", 6),
            Binary::Is => ("is", 6),
            Binary::Isnt => ("isnt", 6),
            Binary::Less => ("<", 7),
            Binary::LessOrEqual => ("<=", 7),
            Binary::Greater => (">", 7),
            Binary::GreaterOrEqual => (">=", 7),
            Binary::ShiftLeft => ("<<", 8),
            Binary::ShiftRight => (">>", 8),
            Binary::ShiftRightUnsigned => (">>>", 8),
            Binary::Add => ("+", 9),
            Binary::Subtract => ("-", 9),
            Binary::Multiply => ("*", 10),
            Binary::Divide => ("/", 10),
            Binary::Remainder => ("%", 10),
        }
    }
}
