//! Runs scripts of changes to ads, in both engines.

#![no_main]

classad_diff::differential_target!("edit");
