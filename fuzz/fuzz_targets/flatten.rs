//! Flattens each attribute, in both engines.

#![no_main]

classad_diff::differential_target!("flatten");
