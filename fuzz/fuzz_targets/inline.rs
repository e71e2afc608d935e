//! Flattens each attribute, with the attributes that it uses inlined.

#![no_main]

classad_diff::differential_target!("inline");
