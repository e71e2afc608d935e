//! The command, run as its users run it.

mod adapters;
mod answers;
mod conformance;
mod harness;
mod layout;
mod migration;
mod mutant;
mod nightly;
mod oracle;
mod signatures;
mod subcommands;
