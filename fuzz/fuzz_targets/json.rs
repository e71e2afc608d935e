//! Reads and evaluates JSON, in both engines.

#![no_main]

classad_diff::differential_target!("json");
