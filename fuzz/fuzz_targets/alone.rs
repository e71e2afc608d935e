//! The Rust engine and the canon decoder alone, on raw bytes: no panics, and printing reads back.

#![no_main]

use classad_diff::target::{Text, check_alone};

libfuzzer_sys::fuzz_target!(|input: Text<'_>| check_alone(input.0));
classad_diff::structured_mutator!("evaluate");
