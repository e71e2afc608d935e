//! The memory that outlives a child: the batch, its answers so far, and how the child crashed.
//!
//! Only one process runs at a time. The atomics are there for signal handlers.

use std::cell::UnsafeCell;
use std::io::{self, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use super::breakpoints;
use crate::{Tracing, bindings as c, wire};

pub const MAX_FRAMES: usize = 96;
pub const MAX_BREAKPOINTS: usize = 1 << 21;
/// One answer is at most 128 MiB of strings, its names, and its breakpoints.
const OUTBOX_BYTES: usize = 512 << 20;
/// Each step of a path costs a signal, and an endless program has no end of them. A reproducer takes
/// a few thousand.
const MOST_STEPS: usize = 20_000;
const FLUSH_BYTES: usize = 1 << 20;

/// Words that a signal handler can append to.
pub struct Log<const CAPACITY: usize> {
    len: AtomicUsize,
    words: [AtomicU32; CAPACITY],
}

impl<const CAPACITY: usize> Log<CAPACITY> {
    pub fn push(&self, word: u32) {
        if let Some(slot) = self.words.get(self.len.load(Relaxed)) {
            slot.store(word, Relaxed);
            self.len.fetch_add(1, Relaxed);
        }
    }

    fn from(&self, start: usize) -> impl ExactSizeIterator<Item = u32> + DoubleEndedIterator {
        self.words[start..self.len.load(Relaxed)].iter().map(|word| word.load(Relaxed))
    }
}

/// All zeros is the starting state. Pages cost nothing until they are touched.
#[repr(C)]
pub struct Shared {
    pub phase: AtomicU32,
    pub asking: AtomicBool,
    tracing: AtomicU32,
    /// A status that a signal handler chose, or zero.
    pub verdict: AtomicU32,
    batch_len: AtomicUsize,
    batch_done: AtomicUsize,
    outbox_len: AtomicUsize,
    reported: AtomicUsize,
    pub stack: Log<{ 2 * MAX_FRAMES }>,
    hits: Log<MAX_BREAKPOINTS>,
    batch: UnsafeCell<[u8; wire::MAX_BATCH]>,
    outbox: UnsafeCell<[u8; OUTBOX_BYTES]>,
}

// SAFETY: the worker has one thread, and its signal handlers touch only the atomics.
unsafe impl Sync for Shared {}

impl Shared {
    pub fn create() -> io::Result<&'static Shared> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a fresh mapping is zeroed and aligned, and this one is never unmapped.
        unsafe {
            match libc::mmap(std::ptr::null_mut(), size_of::<Shared>(), access, kind, -1, 0) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                memory => Ok(&*memory.cast()),
            }
        }
    }

    pub fn reached(&self) -> impl Iterator<Item = u32> {
        self.hits.from(0)
    }

    fn is_tracing(&self, tracing: Tracing) -> bool {
        self.tracing.load(Relaxed) == tracing as u32
    }

    /// A request that asks for all its lines is not told those of the library's start.
    pub fn start_tracing(&self, tracing: u32) {
        self.tracing.store(tracing, Relaxed);
        if !self.is_tracing(Tracing::NewLines) {
            self.reported.store(self.hits.len.load(Relaxed), Relaxed);
        }
    }

    /// Records a breakpoint, which has just been taken out so that its instruction can run. For a
    /// path, the one before it is put back, since that instruction has run by now.
    pub fn reach(&self, breakpoint: u32) {
        let steps = self.hits.from(self.reported.load(Relaxed));
        if self.is_tracing(Tracing::Path) && steps.len() < MOST_STEPS {
            breakpoints::restore(steps.rev().take(1));
        }
        self.hits.push(breakpoint);
    }

    pub fn crash(&self) -> Option<(u32, u32)> {
        Some((self.verdict.swap(0, Relaxed), 0)).filter(|(status, _)| *status != 0)
    }

    fn batch_is_done(&self) -> bool {
        self.batch_done.load(Relaxed) == self.batch_len.load(Relaxed)
    }

    pub fn next_request(
        &self,
        pipe: &mut impl Read,
    ) -> io::Result<(c::shim_request, wire::Handling)> {
        // SAFETY: the previous request is answered, so nothing else refers to the batch.
        let batch = unsafe { &mut *self.batch.get() };
        if self.batch_is_done() {
            let length = wire::read_word(pipe)? as usize;
            pipe.read_exact(batch.get_mut(..length).ok_or(io::ErrorKind::InvalidData)?)?;
            self.batch_len.store(length, Relaxed);
            self.batch_done.store(0, Relaxed);
        }
        let mut rest = &batch[self.batch_done.load(Relaxed)..self.batch_len.load(Relaxed)];
        let request = wire::take_request(&mut rest)?;
        self.batch_done.store(self.batch_len.load(Relaxed) - rest.len(), Relaxed);
        Ok(request)
    }

    fn put(&self, bytes: &[u8]) {
        let start = self.outbox_len.fetch_add(bytes.len(), Relaxed);
        // SAFETY: no other reference to the outbox exists during this call.
        unsafe { (&mut *self.outbox.get())[start..start + bytes.len()].copy_from_slice(bytes) };
    }

    fn put_log(&self, words: impl ExactSizeIterator<Item = u32>) {
        self.put(&(words.len() as u32 * 4).to_ne_bytes());
        words.for_each(|word| self.put(&word.to_ne_bytes()));
    }

    /// Appends an answer as `wire::read_answer` reads it. It allocates nothing, since
    /// libclassad may have left the heap damaged.
    pub fn answer(&self, (status, code): (u32, u32), bytes: &[u8], failed_checks: &[u8]) {
        let fits = bytes.len() <= OUTBOX_BYTES / 2;
        let (status, bytes) = if fits { (status, bytes) } else { (c::SHIM_TOO_LARGE, &b""[..]) };
        let header = [status, code, self.phase.load(Relaxed), bytes.len() as u32];
        self.put(header.map(u32::to_ne_bytes).as_flattened());
        self.put(bytes);
        self.put(&(failed_checks.len() as u32).to_ne_bytes());
        self.put(failed_checks);
        self.put_log(self.stack.from(0));
        self.stack.len.store(0, Relaxed);
        let reported = self.reported.load(Relaxed);
        self.put_log(self.hits.from(reported));
        if !self.is_tracing(Tracing::NewLines) {
            breakpoints::restore(self.hits.from(reported));
            self.hits.len.store(reported, Relaxed);
        }
        self.reported.store(self.hits.len.load(Relaxed), Relaxed);
    }

    pub fn flush_if_due(&self, pipe: &mut impl Write) -> io::Result<()> {
        if self.batch_is_done() || self.outbox_len.load(Relaxed) > FLUSH_BYTES {
            // SAFETY: no other reference to the outbox exists during this call.
            pipe.write_all(unsafe { &(&*self.outbox.get())[..self.outbox_len.swap(0, Relaxed)] })?;
        }
        Ok(())
    }
}
