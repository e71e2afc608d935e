//! Adds a line to those of libFuzzer's `-print_final_stats=1`. Its own count of inputs includes those
//! that were steered round, or that neither engine finished.

use std::cell::Cell;

struct Compared(Cell<u64>);

/// libFuzzer ends with `exit`, which drops what the calling thread holds.
impl Drop for Compared {
    fn drop(&mut self) {
        if std::env::args_os().any(|word| word == "-print_final_stats=1") {
            eprintln!("stat::compared_in_full:         {}", self.0.get());
        }
    }
}

thread_local! {
    static COMPARED: Compared = const { Compared(Cell::new(0)) };
}

pub fn count_compared() {
    COMPARED.with(|compared| compared.0.update(|count| count + 1));
}
