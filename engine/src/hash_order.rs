//! The order in which old releases keep an ad's attributes. It shows wherever an ad becomes text.
//!
//! It is that of the GNU C++ library's `unordered_map`, which is one list in which the entries of a
//! bucket stand together. A new entry goes before the others of its bucket, or if it has none, first of all.

use std::collections::HashMap;

/// The numbers of buckets that a table goes through. It grows when it has as many entries.
const SIZES: [usize; 21] = [
    13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10_273, 20_753, 42_043, 85_229, 172_933, 351_061,
    712_697, 1_447_153, 2_938_679, 5_967_347, 12_117_689, 24_607_243,
];

fn hash(name: &[u8]) -> usize {
    name.iter().fold(0, |hash: usize, byte| hash.wrapping_mul(5).wrapping_add((byte | 0x20).into()))
}

/// Puts entries from the order in which they were added into the order of the table.
pub(crate) fn arrange<'n, T>(entries: &mut [T], name: impl Fn(&T) -> &'n [u8]) {
    for buckets in SIZES {
        // A table that grows adds its entries again, in the order that they have by then.
        let (count, mut first_used) = (entries.len().min(buckets), HashMap::new());
        entries[..count].sort_by_cached_key(|entry| {
            let next = first_used.len();
            *first_used.entry(hash(name(entry)) % buckets).or_insert(next)
        });
        entries[..count].reverse();
        if count == entries.len() {
            return;
        }
    }
}
