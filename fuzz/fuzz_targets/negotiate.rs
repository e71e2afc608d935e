//! Optimises two ads and matches them, as the negotiator does.

#![no_main]

classad_diff::differential_target!("negotiate");
