//! A user's own ads and configuration: what two engines, or two releases, make of them.

pub mod check;
mod matching;
pub mod upgrade;
pub mod witness;
