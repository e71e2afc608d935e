//! The nouns that every other folder uses: programs, outcomes and values.

pub mod canon;
mod op;
mod outcome;
mod program;
pub mod script;
mod token;

pub use classad_oracle::Phase;
pub use op::{Accessor, Op};
pub use outcome::Outcome;
pub use program::{Dialect, FUZZING_NOW, Form, Program, Settings};
pub use token::{Token, TokenKind, tokens};
