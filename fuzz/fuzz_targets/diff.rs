//! Parses and evaluates the new syntax, in both engines.

#![no_main]

classad_diff::differential_target!("evaluate");
