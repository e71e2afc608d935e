//! A differential fuzzer for HTCondor's ClassAd language.
//!
//! Its interfaces are the `classad-diff` command, the fuzz targets, the ledger's format and
//! the adapter protocol. This library only serves the command and the targets. For ClassAds
//! in Rust, use the `classad` crate.

#![forbid(unsafe_code)]

mod campaign;
mod canon;
mod cli;
mod conformance;
mod engines;
mod files;
mod generate;
mod input;
mod ledger;
mod program;
mod report;
mod syntax;
mod text;
mod triage;

#[doc(hidden)]
pub use campaign::target;
#[doc(hidden)]
pub use cli::main;

#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::campaign::{Limit, Plan, Recorder, all_operations, run};
    pub use crate::canon::{Tolerance, Value, attribute, encode};
    pub use crate::engines::{
        Abilities, Answer, Engine, Identity, Outcome, Question, Rust, Spec, be_own_worker,
    };
    pub use crate::generate::program as generate;
    pub use crate::ledger::Ledger;
    pub use crate::program::{Form, Op, Program, Settings};
    pub use crate::syntax::{Kind, Node, TokenKind, name_key, parse_expression, tokens};
    pub use crate::triage::{Key, Pair, Prober, Triage};
}
