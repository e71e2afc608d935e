//! Makes changes to programs that should change no answer.

#![no_main]

classad_diff::differential_target!("relations");
