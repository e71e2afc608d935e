//! Goes through candidates, two at a time, until enough of them count.

use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::Result;

/// Runs end by count and each has one job, so sharing the machine does not change what they find.
const AT_ONCE: usize = 2;

#[derive(Default)]
struct Queue {
    next: usize,
    /// The cases that have counted, and those under way, which still may.
    promised: usize,
    has_failed: bool,
}

/// The results of the first `wanted` candidates for which `case` gives one, however the threads are
/// scheduled. `case` is also given the candidate's position.
pub fn first_that_count<C: Sync, T: Send>(
    candidates: &[C],
    wanted: usize,
    case: impl Fn(usize, &C) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>> {
    let queue = Mutex::new(Queue::default());
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let take = || {
        let mut queue = queue();
        let (number, is_needed) = (queue.next, queue.promised < wanted && !queue.has_failed);
        let candidate = candidates.get(number).filter(|_| is_needed)?;
        (queue.next, queue.promised) = (number + 1, queue.promised + 1);
        Some((number, candidate))
    };
    let work = || {
        let mut results = Vec::new();
        while let Some((number, candidate)) = take() {
            match case(number, candidate).inspect_err(|_| queue().has_failed = true)? {
                Some(result) => results.push((number, result)),
                None => queue().promised -= 1,
            }
        }
        anyhow::Ok(results)
    };
    let mut results = Vec::new();
    thread::scope(|scope| {
        for worker in [(); AT_ONCE].map(|()| scope.spawn(work)) {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        anyhow::Ok(())
    })?;
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_that_count_are_taken_and_no_more() {
        let numbers: Vec<u32> = (1..100).collect();
        let thirds = |_, number: &u32| Ok(number.is_multiple_of(3).then_some(*number));
        assert_eq!(first_that_count(&numbers, 4, thirds).unwrap(), [3, 6, 9, 12]);
        assert_eq!(first_that_count(&numbers[..7], 4, thirds).unwrap(), [3, 6]);
    }
}
