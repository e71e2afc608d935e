//! How tightly operators bind. A higher rank binds tighter.

/// By rising precedence.
pub const BINARY_OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "=?=", "=!=", "is", "isnt"],
    &["<", "<=", ">", ">="],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub const CONDITIONAL: u8 = 0;
pub const UNARY: u8 = 11;
pub const ELVIS: u8 = 12;
pub const POSTFIX: u8 = 13;

/// The rank of a binary operator.
pub fn precedence(operator: &[u8]) -> Option<u8> {
    // Most tokens that are asked about end an operand.
    if let [b')' | b']' | b'}' | b',' | b';'] = operator {
        return None;
    }
    let has = |level: &&[&str]| {
        level.iter().any(|symbol| operator.eq_ignore_ascii_case(symbol.as_bytes()))
    };
    BINARY_OPERATORS.iter().position(has).map(|level| level as u8 + 1)
}
