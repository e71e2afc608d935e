//! A differential fuzzer for HTCondor's ClassAd language.
//!
//! Its interfaces are the `classad-diff` command, the fuzz targets, the ledger's format and
//! the adapter protocol. This library only serves the command and the targets. For ClassAds
//! in Rust, use the `classad` crate.

#![forbid(unsafe_code)]
// Much of what the targets share with the command has parts that only the command uses.
#![cfg_attr(not(feature = "command"), allow(dead_code, unused_imports))]

// The standard macro panics once a reader such as `head` has left, which would hide our status.
#[macro_use(eprintln)]
extern crate anstream;

mod campaign;
mod checks;
#[cfg(feature = "command")]
mod cli;
mod conformance;
mod engines;
mod files;
mod generate;
mod input;
mod ledger;
mod model;
#[cfg(feature = "command")]
mod pool;
mod repetition;
mod report;
mod syntax;
mod text;
mod triage;
mod verdict;

#[doc(hidden)]
pub use campaign::target;
#[doc(hidden)]
#[cfg(feature = "command")]
pub use cli::main;

/// Call before a differential target's first input.
#[doc(hidden)]
pub fn start_target() {
    // That saves building a worker.
    if !cfg!(has_sanitizer) && std::env::var_os("CLASSAD_DIFF_WORKER").is_none() {
        engines::be_own_worker();
    }
    target::start(report::Progress::default());
}

#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::campaign::{Limit, Plan, Recorder, all_operations, run};
    pub use crate::checks::{Check, Class, Mode, Pair};
    pub use crate::engines::{
        Abilities, Answer, DEADLINE, Engine, Identity, Names, Request, Rust, Spec, be_own_worker,
        serve,
    };
    pub use crate::generate::program as generate;
    pub use crate::ledger::{Bug, Ledger};
    pub use crate::model::canon::{Tolerance, Value, attribute, differences, encode};
    pub use crate::model::{Form, Op, Outcome, Program, Settings};
    pub use crate::pool::upgrade::Configuration;
    pub use crate::report::cpp_program;
    pub use crate::syntax::{Kind, Node, Prober, name_key, parse_expression};
    pub use crate::triage::{Sought, Triage};
}
