//! Prints in each form and reads back, in both engines.

#![no_main]

classad_diff::differential_target!("print");
