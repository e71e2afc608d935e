//! Starts a worker and puts requests to it.

use std::ffi::OsString;
use std::io::{self, BufReader, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use crate::liveness::{TICKS_TO_ANSWER, TICKS_TO_START, Watched};
use crate::{Answer, Error, Installation, Phase, Request, Status, wire};

/// A sanitizer slows the library down, and takes this long to write a report.
const TIME_TO_REPORT: Duration = Duration::from_millis(25);
/// What a worker is given to end by itself.
const TIME_TO_END: Duration = Duration::from_millis(100);

/// A release that answers requests. Its worker is replaced if it is killed or gets stuck.
pub struct Oracle {
    recipe: Recipe,
    worker: Worker,
}

/// What it takes to start a worker.
struct Recipe {
    program: PathBuf,
    installation: Installation,
    breakpoints: Vec<u32>,
    is_given_up: fn() -> bool,
    wrapper: Vec<OsString>,
}

/// It ends when this is dropped or our own process ends.
struct Worker {
    // Two pipes take half the time of one socket for an exchange.
    requests: Watched<PipeWriter>,
    answers: BufReader<Watched<PipeReader>>,
    /// It is dropped after the pipes, whose closing is what ends it.
    _process: Process,
    complaints: std::fs::File,
    /// The library's version, and then its functions.
    description: String,
    /// Added to every deadline.
    allowance: Duration,
    outgoing: Vec<u8>,
    /// An exchange was cut short, so the pipes hold the rest of it.
    is_broken: bool,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let start = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) && start.elapsed() < TIME_TO_END {
            std::thread::sleep(Duration::from_micros(200));
        }
        // One that is stopped does not notice its pipes. Its child dies with it.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Oracle {
    /// `program` must call [`serve_if_asked`](crate::serve_if_asked). `breakpoints` are the
    /// sorted addresses of a [`LineTable`](crate::LineTable), or none. A wait for the worker ends
    /// in an error once `is_given_up` says so.
    pub fn start(
        program: &Path,
        installation: &Installation,
        breakpoints: &[u32],
        is_given_up: fn() -> bool,
    ) -> Result<Oracle, Error> {
        let (program, installation) = (program.into(), installation.clone());
        let (breakpoints, wrapper) = (breakpoints.into(), Vec::new());
        let recipe = Recipe { program, installation, breakpoints, is_given_up, wrapper };
        Ok(Oracle { worker: Worker::start(&recipe)?, recipe })
    }

    /// Answers one request in a worker that `wrapper` runs, and returns what that has written to
    /// standard error.
    pub(crate) fn ask_under(
        &self,
        wrapper: Vec<OsString>,
        request: Request<'_>,
    ) -> Result<String, Error> {
        let Recipe { program, installation, is_given_up, .. } = &self.recipe;
        // To the wrapper, `/proc/self/exe` would be itself.
        let program = program.canonicalize().map_err(Error::at(program))?;
        let (installation, is_given_up) = (installation.clone(), *is_given_up);
        let recipe =
            Recipe { program, installation, breakpoints: Vec::new(), is_given_up, wrapper };
        let mut worker = Worker::start(&recipe)?;
        worker.exchange(&[request], &mut Vec::new()).map_err(|error| worker.explain(&error))?;
        Ok(worker.complaints())
    }

    /// What the library calls itself. `-bare` marks one without libcondor_utils.
    pub fn version(&self) -> &str {
        self.worker.description.split(' ').next().unwrap_or_default()
    }

    /// The names of its ClassAd functions. Empty if it does not say.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.worker.description.split(' ').skip(1)
    }

    /// Answers each request, in order.
    pub fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>, Error> {
        let (mut answers, mut has_failed) = (Vec::with_capacity(requests.len()), false);
        while answers.len() < requests.len() {
            if self.worker.is_broken {
                self.worker = Worker::start(&self.recipe)?;
            }
            // After a failure they go one by one, to tell a bad request from a signal from outside.
            let end = if has_failed { answers.len() + 1 } else { requests.len() };
            let Err(error) = self.worker.exchange(&requests[answers.len()..end], &mut answers)
            else {
                continue;
            };
            self.worker.is_broken = true;
            match (has_failed, error.kind()) {
                _ if (self.recipe.is_given_up)() => return Err(Error::Worker(error.to_string())),
                (false, _) => has_failed = true,
                (true, io::ErrorKind::TimedOut) => answers.push(blocked()),
                (true, _) => return Err(self.worker.explain(&error)),
            }
        }
        Ok(answers)
    }
}

/// The answer to a request on which the library waits for ever.
fn blocked() -> Answer {
    let (bytes, failed_checks, stack, history, may_leak, reached) = Default::default();
    Answer {
        status: Status::Timeout,
        phase: Phase::Evaluate,
        bytes,
        failed_checks,
        stack,
        history,
        may_leak,
        reached,
    }
}

impl Worker {
    fn start(recipe: &Recipe) -> Result<Worker, Error> {
        let &Recipe { ref program, ref installation, is_given_up, .. } = recipe;
        let failed = |error: io::Error| {
            Error::Worker(format!("cannot start {}: {error}", program.display()))
        };
        let (its_input, requests) = io::pipe().map_err(failed)?;
        let (answers, its_output) = io::pipe().map_err(failed)?;
        // SAFETY: it installs no handler, and the descriptor is open. Rust's `main` ignores
        // SIGPIPE too, but libFuzzer's does not.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            libc::fcntl(requests.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK);
        }
        let complaints = tempfile::tempfile().map_err(failed)?;
        let mut command = installation.worker(program, &recipe.wrapper)?;
        command.stdin(its_input).stdout(its_output);
        command.stderr(complaints.try_clone().map_err(failed)?);
        let process = command.spawn().map_err(failed)?;
        drop(command);
        let group = process.id();
        let mut worker = Worker {
            _process: Process(process),
            requests: Watched { pipe: requests, group, is_given_up, most_ticks: TICKS_TO_ANSWER },
            answers: BufReader::with_capacity(
                1 << 16,
                Watched { pipe: answers, group, is_given_up, most_ticks: TICKS_TO_START },
            ),
            complaints,
            description: String::new(),
            allowance: if installation.is_sanitized { TIME_TO_REPORT } else { Duration::ZERO },
            outgoing: Vec::new(),
            is_broken: false,
        };
        worker.greet(&recipe.breakpoints).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => Error::Worker("the library hangs as it is loaded".into()),
            _ => worker.explain(&error),
        })?;
        worker.answers.get_mut().most_ticks = TICKS_TO_ANSWER;
        Ok(worker)
    }

    fn greet(&mut self, breakpoints: &[u32]) -> io::Result<()> {
        self.send(|out| wire::put_words(out, breakpoints))?;
        self.description =
            String::from_utf8_lossy(&wire::read_frame(&mut self.answers)?).into_owned();
        Ok(())
    }

    /// Asks as many of the requests as fit in one batch.
    fn exchange(&mut self, requests: &[Request<'_>], answers: &mut Vec<Answer>) -> io::Result<()> {
        const USUAL_BATCH: usize = 1 << 20;
        let (mut count, allowance) = (0, self.allowance);
        self.send(|out| {
            while count < requests.len() && out.len() < USUAL_BATCH {
                let request = requests[count];
                wire::put_request(
                    out,
                    &Request { deadline: request.deadline + allowance, ..request },
                );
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

    fn complaints(&mut self) -> String {
        let mut said = String::new();
        let _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut said));
        said
    }

    fn explain(&mut self, error: &io::Error) -> Error {
        let said = self.complaints();
        Error::Worker(if said.is_empty() { error.to_string() } else { said.trim().into() })
    }
}
