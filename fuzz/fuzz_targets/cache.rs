//! Evaluates the long form with libclassad's expression cache on.

#![no_main]

classad_diff::differential_target!("cache");
