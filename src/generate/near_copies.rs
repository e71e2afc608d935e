//! Text that is nearly the same as other text of its program. A cache that takes the two for equal gives
//! one the other's value.

use bstr::ByteSlice;
use fastrand::Rng;

use crate::model::{Program, TokenKind, tokens};

/// The expression with one letter of a string or a name in the other case, one digit changed, or a space
/// more in a string.
fn nearly(expression: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let kinds = tokens(expression).flat_map(|token| token.text.iter().map(move |_| token.kind));
    let mut places: Vec<_> = kinds.enumerate().collect();
    places.retain(|(at, _)| expression[*at].is_ascii_alphanumeric());
    if random.bool() && places.iter().any(|(_, kind)| *kind == TokenKind::String) {
        places.retain(|(_, kind)| *kind == TokenKind::String);
    }
    let ((at, kind), mut copy) = (random.choice(places)?, expression.to_vec());
    match copy[at] {
        _ if kind == TokenKind::String && random.u8(..4) == 0 => copy.insert(at, b' '),
        b'0'..=b'9' => copy[at] ^= 1,
        _ => copy[at] ^= b'a' ^ b'A',
    }
    Some(copy)
}

/// A program in the long form with a near copy of one of its first ad's lines. Where there is a second
/// ad, that gets the copy under the same name.
pub fn with_a_near_copy(program: &Program, random: &mut Rng) -> Option<Program> {
    let lines = program.ads().0.lines().filter_map(|line| line.split_once_str("="));
    let (name, expression) = random.choice(lines.collect::<Vec<_>>())?;
    let name = if program.settings.op.has_two_ads() { name } else { b"z " };
    let (text, copy) = (program.text.trim_ascii_end(), nearly(expression, random)?);
    Some(Program::new(&program.settings, [text, b"\n", name, b"=", &copy, b"\n"].concat()))
}
