//! Reads and evaluates XML, in both engines.

#![no_main]

classad_diff::differential_target!("xml");
