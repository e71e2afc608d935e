//! Reads each attribute through `EvaluateAttr` and its typed forms.

#![no_main]

classad_diff::differential_target!("accessors");
