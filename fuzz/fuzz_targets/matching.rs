//! Matches two ads, in both engines.

#![no_main]

classad_diff::differential_target!("match");
