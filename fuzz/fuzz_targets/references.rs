//! Lists each attribute's references, in both engines.

#![no_main]

classad_diff::differential_target!("references");
