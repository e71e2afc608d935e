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
    // The first byte rules out most symbols without a call.
    let first = operator.first()?.to_ascii_lowercase();
    let is_it = |symbol: &[u8]| symbol[0] == first && operator.eq_ignore_ascii_case(symbol);
    let has = |level: &&[&str]| level.iter().any(|symbol| is_it(symbol.as_bytes()));
    BINARY_OPERATORS.iter().position(has).map(|level| level as u8 + 1)
}
