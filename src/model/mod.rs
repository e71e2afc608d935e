//! The nouns that every other folder uses: programs, outcomes and values.

pub mod canon;
mod outcome;
mod program;
mod token;

pub use classad_oracle::Phase;
pub use outcome::Outcome;
pub use program::{Dialect, FUZZING_NOW, Form, Op, Program, Settings};
pub use token::{Token, TokenKind, tokens};
