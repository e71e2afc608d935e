//! Ends a thread's work from outside, wherever it is waiting for an engine.
//!
//! Triage asks thousands of questions from deep inside its searches. Rather than have each of
//! them pass a flag along, the flag belongs to the thread, and asking fails once it is set.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};

thread_local! {
    static FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Does `work`, in which every request fails from when `flag` is set.
pub fn heeding<T>(flag: &Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    let outer = FLAG.replace(Some(Arc::clone(flag)));
    let result = work();
    FLAG.set(outer);
    result
}

pub fn is_asked() -> bool {
    FLAG.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

pub fn check() -> Result<()> {
    ensure!(!is_asked(), "interrupted");
    Ok(())
}
