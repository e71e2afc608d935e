//! Reads two ads from one stream, in each form.

#![no_main]

classad_diff::differential_target!("stream");
