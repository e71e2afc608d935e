//! Starts a worker and puts requests to it.

use std::io::{self, BufReader, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use crate::{Answer, Error, Installation, Request, wire, worker};

/// How long to wait, by the wall clock, for a worker that is blocked. A request's deadline counts
/// processor time, so it would never expire then.
const SILENCE: Duration = Duration::from_secs(600);
/// The usual limit, so that what overflows a daemon's stack overflows the worker's.
const STACK_BYTES: u64 = 8 << 20;
/// Far above what an ad needs, and reached well within a deadline.
const MEMORY_BYTES: u64 = 2 << 30;

/// A running worker. It ends when this is dropped or our own process ends.
pub struct Oracle {
    // Two pipes take half the time of one socket for an exchange.
    requests: PipeWriter,
    answers: BufReader<Answers>,
    /// It is dropped after the pipes, whose closing is what ends it.
    _worker: Worker,
    complaints: std::fs::File,
    version: String,
    outgoing: Vec<u8>,
}

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A pipe that gives up after `SILENCE`.
struct Answers(PipeReader);

impl Read for Answers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut pipe = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one valid `pollfd`.
        match unsafe { libc::poll(&raw mut pipe, 1, SILENCE.as_millis() as i32) } {
            ..0 => Err(io::Error::last_os_error()),
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => self.0.read(buffer),
        }
    }
}

fn set_limits() -> io::Result<()> {
    for (resource, wanted) in [
        (libc::RLIMIT_STACK, STACK_BYTES),
        (libc::RLIMIT_DATA, MEMORY_BYTES),
        (libc::RLIMIT_CORE, 0),
    ] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls take a valid `rlimit`.
        unsafe {
            libc::getrlimit(resource, &raw mut limit);
            limit.rlim_cur = wanted.min(limit.rlim_max);
            libc::setrlimit(resource, &raw const limit);
        }
    }
    Ok(())
}

impl Oracle {
    /// `program` must call [`serve_if_asked`](crate::serve_if_asked). `breakpoints` are the
    /// sorted addresses of a [`LineTable`](crate::LineTable), or none.
    pub fn start(
        program: &Path,
        installation: &Installation,
        breakpoints: &[u32],
    ) -> Result<Oracle, Error> {
        let failed = |error: io::Error| {
            Error::Worker(format!("cannot start {}: {error}", program.display()))
        };
        // SAFETY: it installs no handler. Rust's `main` does the same, but libFuzzer's does not.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        let (its_input, requests) = io::pipe().map_err(failed)?;
        let (answers, its_output) = io::pipe().map_err(failed)?;
        let complaints = tempfile::tempfile().map_err(failed)?;
        let mut command = Command::new(program);
        command.arg(worker::ARGUMENT).arg(installation.shim()?).arg(&installation.library);
        // The caller's locale, configuration and sanitizers must not change an answer.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "TZDIR"));
        command.env("LD_LIBRARY_PATH", installation.library_directory());
        command.stdin(its_input).stdout(its_output);
        command.stderr(complaints.try_clone().map_err(failed)?);
        // Its own group keeps Ctrl-C from looking like a crash.
        command.process_group(0);
        // SAFETY: `set_limits` makes only system calls.
        let worker = unsafe { command.pre_exec(set_limits) }.spawn().map_err(failed)?;
        drop(command);
        let answers = BufReader::with_capacity(1 << 16, Answers(answers));
        let mut oracle = Oracle {
            requests,
            answers,
            _worker: Worker(worker),
            complaints,
            version: String::new(),
            outgoing: Vec::new(),
        };
        oracle.greet(breakpoints).map_err(|error| oracle.explain(&error))?;
        Ok(oracle)
    }

    fn greet(&mut self, breakpoints: &[u32]) -> io::Result<()> {
        self.send(|out| wire::put_words(out, breakpoints))?;
        self.version = String::from_utf8_lossy(&wire::read_frame(&mut self.answers)?).into_owned();
        Ok(())
    }

    /// What the library calls itself. `-bare` marks one without libcondor_utils.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Answers each request, in order.
    pub fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>, Error> {
        let mut answers = Vec::with_capacity(requests.len());
        while answers.len() < requests.len() {
            self.exchange(&requests[answers.len()..], &mut answers)
                .map_err(|error| self.explain(&error))?;
        }
        Ok(answers)
    }

    /// Asks as many of the requests as fit in one batch.
    fn exchange(&mut self, requests: &[Request<'_>], answers: &mut Vec<Answer>) -> io::Result<()> {
        const USUAL_BATCH: usize = 1 << 20;
        let mut count = 0;
        self.send(|out| {
            while count < requests.len() && out.len() < USUAL_BATCH {
                wire::put_request(out, &requests[count]);
                count += 1;
            }
        })?;
        for _ in 0..count {
            answers.push(wire::read_answer(&mut self.answers)?);
        }
        Ok(())
    }

    fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.outgoing.clear();
        wire::put_words(&mut self.outgoing, &[0]);
        write(&mut self.outgoing);
        let length = self.outgoing.len() - 4;
        if length > wire::MAX_BATCH {
            return Err(io::Error::other("the request is over 512 MiB"));
        }
        self.outgoing[..4].copy_from_slice(&(length as u32).to_ne_bytes());
        self.requests.write_all(&self.outgoing)
    }

    fn explain(&mut self, error: &io::Error) -> Error {
        let mut said = String::new();
        let _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut said));
        Error::Worker(if said.is_empty() { error.to_string() } else { said.trim().into() })
    }
}
