//! Waits for a worker's answers, and tells a worker that is busy from one that is stuck.
//!
//! A request's deadline counts processor time, so it never expires in a worker that has been
//! stopped, or that waits for a lock.

use std::fs;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};

/// How often a wait looks at whether it is to be given up.
const TICK_MILLISECONDS: i32 = 50;
const TICKS_BETWEEN_LOOKS: u32 = 10;
/// Looks in a row that find the worker idle, after which it counts as stuck.
const IDLE_LOOKS: u32 = 4;
/// Ten minutes. Ticks are counted, and not the clock read, since a scheduler may suspend the job.
pub const TICKS_TO_ANSWER: u32 = 12_000;
/// A minute. No deadline ends a library that loops while it is being loaded.
pub const TICKS_TO_START: u32 = 1_200;

/// One end of a pipe to a worker. It fails with `TimedOut` if the worker is stuck.
pub struct Watched<P> {
    pub pipe: P,
    /// The worker's process group.
    pub group: u32,
    pub is_given_up: fn() -> bool,
    /// How long a busy worker is waited for.
    pub most_ticks: u32,
}

/// The processor time of a group's processes, and whether one is running or reading a disk.
fn activity(group: u32) -> (u64, bool) {
    let (mut time, mut is_busy) = (0, false);
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let stat = fs::read_to_string(process.path().join("stat")).unwrap_or_default();
        // proc(5) numbers the fields from 1, and the second is a name that may hold anything.
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().split(' ').collect();
        let number = |field: usize| fields.get(field - 3).and_then(|text| text.parse::<u64>().ok());
        if number(5) == Some(group.into()) {
            time += number(14).unwrap_or(0) + number(15).unwrap_or(0);
            is_busy |= matches!(fields[0], "R" | "D");
        }
    }
    (time, is_busy)
}

impl<P> Watched<P> {
    fn wait(&self, fd: RawFd, events: i16) -> io::Result<()> {
        let (mut pipe, mut time, mut idle) = (libc::pollfd { fd, events, revents: 0 }, 0, 0);
        for tick in 1..=self.most_ticks {
            // SAFETY: it is given one valid `pollfd`.
            match unsafe { libc::poll(&raw mut pipe, 1, TICK_MILLISECONDS) } {
                ..0 => return Err(io::Error::last_os_error()),
                0 if (self.is_given_up)() => return Err(io::Error::other("interrupted")),
                0 => {}
                _ => return Ok(()),
            }
            if tick.is_multiple_of(TICKS_BETWEEN_LOOKS) {
                let (now, is_busy) = activity(self.group);
                (idle, time) = (if is_busy || now != time { 0 } else { idle + 1 }, now);
            }
            if idle == IDLE_LOOKS {
                break;
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

impl Read for Watched<PipeReader> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait(self.pipe.as_raw_fd(), libc::POLLIN)?;
        self.pipe.read(buffer)
    }
}

/// The pipe must not block.
impl Write for Watched<PipeWriter> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.pipe.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.wait(self.pipe.as_raw_fd(), libc::POLLOUT)?;
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
