//! Makes libFuzzer keep an input that was the first to reach a line of libclassad.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

/// libFuzzer clears and scans every counter for each input, so there is one for each such input and
/// not for each line. A run has about a thousand of those.
const COUNTERS: usize = 1 << 12;

#[repr(C, align(64))]
struct Counters([AtomicU8; COUNTERS]);

// Nothing in Rust reads it, so without `used` the compiler drops it and every store to it.
#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static EXTRA: Counters = Counters([const { AtomicU8::new(0) }; COUNTERS]);
static NEXT: AtomicUsize = AtomicUsize::new(0);

/// Gives the current input a feature that no other has. Outside libFuzzer it has no effect.
pub fn count_for_libfuzzer() {
    EXTRA.0[NEXT.fetch_add(1, Ordering::Relaxed) % COUNTERS].store(1, Ordering::Relaxed);
}
