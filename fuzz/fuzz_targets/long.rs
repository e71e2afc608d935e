//! Reads and evaluates the long form, in both engines.

#![no_main]

classad_diff::differential_target!("long");
