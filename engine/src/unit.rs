//! The letters that old releases take for a factor after a number, as in `10K`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Unit(u8);

/// Each stands for 1,024 times as much as the one before.
const LETTERS: &[u8] = b"BKMGT";

impl Unit {
    /// Either case will do.
    pub fn named(letter: u8) -> Option<Unit> {
        let position = LETTERS.iter().position(|own| own.eq_ignore_ascii_case(&letter))?;
        Some(Unit(position as u8))
    }

    pub fn letter(self) -> u8 {
        LETTERS[usize::from(self.0)]
    }

    pub fn factor(self) -> f64 {
        1024_f64.powi(self.0.into())
    }
}
