//! The command, run as its users run it.

mod adapters;
mod answers;
mod check;
mod conformance;
mod harness;
mod install;
mod layout;
mod migration;
mod mutant;
mod nightly;
mod oracle;
mod reading;
mod signatures;
mod subcommands;
mod workflows;
