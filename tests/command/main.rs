//! The command, run as its users run it.

mod adapters;
mod answers;
mod builds;
mod builtin;
mod check;
mod conformance;
mod endings;
mod harness;
mod install;
mod layout;
mod life_cycle;
mod memory;
mod migration;
mod missing;
mod mutant;
mod nightly;
mod operations;
mod oracle;
mod reading;
mod scripted;
mod self_checks;
mod signatures;
mod subcommands;
mod upgrade;
mod verdict;
mod workflows;
