//! Shows libFuzzer the lines of libclassad that an input was the first to reach.

use std::sync::atomic::{AtomicU8, Ordering};

/// libFuzzer clears and scans every counter for each input. libclassad has about 12,000 lines.
const COUNTERS: usize = 1 << 14;

#[repr(C, align(64))]
struct Counters([AtomicU8; COUNTERS]);

#[unsafe(link_section = "__libfuzzer_extra_counters")]
static EXTRA: Counters = Counters([const { AtomicU8::new(0) }; COUNTERS]);

/// Marks a line as reached by the current input. Outside libFuzzer it has no effect.
pub fn count_for_libfuzzer(line: usize) {
    EXTRA.0[line % COUNTERS].store(1, Ordering::Relaxed);
}
