//! The bounds that keep any input from hanging the engine or exhausting its memory.

/// The text of one ad. The largest ads in real pools are well under a megabyte.
pub(crate) const MAX_AD_BYTES: usize = 64 << 20;
/// Brackets and conditionals inside one another, as in libclassad.
pub(crate) const MAX_NESTING: u32 = 1000;
/// The same in the newest releases, where a pair of brackets counts thrice and a unary operator once.
pub(crate) const MAX_SHALLOW_NESTING: u32 = 498;
/// The operators and references that the newest releases evaluate for one value.
pub(crate) const MAX_GUARDED_NODES: u32 = 10_000_000;
/// The height of an expression, which a chain such as `a || b || …` raises by one a term.
pub(crate) const MAX_HEIGHT: u32 = 100_000;
/// References being followed at once, as in libclassad.
pub(crate) const MAX_REFERENCES: u32 = 400;
/// Expressions being evaluated at once. This stops the cycles that `MAX_REFERENCES` misses.
pub(crate) const MAX_EVALUATION_DEPTH: u32 = 2 * MAX_HEIGHT;
/// Subscripts and list elements being evaluated at once, which `MAX_REFERENCES` does not count.
pub(crate) const MAX_RESTARTS: u32 = 4000;
/// About half a second of work, and more than libclassad gets through in a second.
pub(crate) const DEFAULT_STEPS: u64 = 50_000_000;
/// The strings and lists that one evaluation computes.
pub(crate) const MAX_COMPUTED_BYTES: usize = 256 << 20;
/// A value inside more ads and lists than this is `error`, since a value may contain itself.
pub(crate) const MAX_VALUE_NESTING: u32 = 64;
/// The values in one result.
pub(crate) const MAX_VALUE_NODES: u32 = 100_000;

/// Why an evaluation was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// It took more steps than [`Settings::with_step_limit`](crate::Settings::with_step_limit).
    #[error("the evaluation takes too many steps")]
    Steps,
    /// Its result has over 100,000 values, or it computed over 256 MiB.
    #[error("the value is too large")]
    Size,
}

/// Runs one level of a recursion, moving to a fresh stack when this one runs low.
#[inline(always)]
pub(crate) fn descend<T>(depth: u32, level: impl FnOnce() -> T) -> T {
    // Unoptimised and sanitised frames are several kilobytes each.
    const LEVELS_BETWEEN_CHECKS: u32 = 32;
    const RESERVE: usize = 768 << 10;
    const SEGMENT: usize = 8 << 20;
    if depth % LEVELS_BETWEEN_CHECKS == LEVELS_BETWEEN_CHECKS - 1 {
        grow(RESERVE, SEGMENT, level)
    } else {
        level()
    }
}

#[cold]
#[inline(never)]
fn grow<T>(reserve: usize, segment: usize, level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(reserve, segment, level)
}
