//! Parses whole expressions, as `AssignExpr` does.

#![no_main]

classad_diff::differential_target!("assign");
