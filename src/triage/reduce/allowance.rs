//! Bounds a reduction. Each candidate is a copy of the whole program, so trying every edit of a
//! large program that will not shrink takes time and memory in the square of its size.

/// The candidates of one reduction, in bytes. Those of an ordinary one come to less than a megabyte.
const CANDIDATE_BYTES: usize = 32 << 20;

/// It counts bytes and not seconds, so that a reduction can be repeated.
#[derive(Default)]
pub struct Allowance {
    spent: usize,
}

impl Allowance {
    /// Whether a candidate of this size may still be tried.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.spent += bytes;
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.spent > CANDIDATE_BYTES
    }
}
