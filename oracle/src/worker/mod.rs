//! The worker process.
//!
//! It loads libclassad once and then only forks. The child answers requests. When the child crashes
//! or times out, the parent reports that as the answer and forks another, which goes on with the
//! same batch: both keep the batch and its answers in shared memory.

mod breakpoints;
mod image;
mod report;
mod shared;
mod signals;
mod stack;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use image::Image;
use report::Reports;
use shared::Shared;
use stack::Libraries;

use crate::library::Library;
use crate::{bindings as c, wire};

pub(crate) const ARGUMENT: &str = "--libclassad-worker";

/// libclassad leaks a little, so a child retires after this many requests.
const REQUESTS_PER_CHILD: u32 = 100_000;

/// Becomes the worker, never to return, if this process was started as one.
pub fn serve_if_asked() {
    let arguments: Vec<_> = std::env::args_os().skip(1).take(4).collect();
    if let [flag, shim, library, utilities @ ..] = &arguments[..]
        && flag == ARGUMENT
    {
        let utilities = utilities.first().map(Path::new);
        let result = supervise(Path::new(shim), Path::new(library), utilities);
        if let Err(error) = &result {
            eprintln!("{error}");
        }
        signals::exit(result.is_err().into());
    }
}

/// Standard input and output, unbuffered, since a buffer would be lost when a child crashes.
struct Pipes {
    requests: File,
    answers: File,
}

impl Pipes {
    /// Redirects standard output to `/dev/null`, so that the library cannot print into an answer.
    fn take() -> io::Result<Pipes> {
        let requests = io::stdin().as_fd().try_clone_to_owned()?.into();
        let answers = io::stdout().as_fd().try_clone_to_owned()?.into();
        let nowhere = File::options().write(true).open("/dev/null")?;
        // SAFETY: both descriptors are open.
        signals::check(unsafe { libc::dup2(nowhere.as_raw_fd(), libc::STDOUT_FILENO) })?;
        Ok(Pipes { requests, answers })
    }
}

fn supervise(
    shim: &Path,
    library_file: &Path,
    utilities: Option<&Path>,
) -> Result<(), Box<dyn std::error::Error>> {
    let mut pipes = Pipes::take()?;
    let addresses = wire::words(&wire::read_frame(&mut pipes.requests)?).collect();
    let shared = Shared::create()?;
    let mut library = Library::load(shim)?;
    let libraries = Libraries {
        classad: Image::of(library_file)?,
        utilities: utilities.map(Image::of).transpose()?,
    };
    breakpoints::set(libraries.classad, addresses)?;
    signals::prepare(shared, libraries, &library)?;
    let mut reports = Reports::open()?;
    let mut greeting = Vec::new();
    wire::put_frame(&mut greeting, library.start(&shared.phase));
    pipes.answers.write_all(&greeting)?;

    while !signals::client_is_gone() {
        let answer = || answer_requests(shared, libraries, &mut library, &mut pipes).is_ok();
        let ending = signals::in_child(reports.as_fd(), answer)?;
        breakpoints::clear(shared.reached());
        let report = reports.take()?;
        if shared.asking.swap(false, Relaxed) {
            shared.answer(shared.crash().unwrap_or(ending), report.as_bytes(), b"");
        } else if ending != (wire::EXITED, 0) && !signals::client_is_gone() {
            return Err("it crashed between requests".into());
        }
    }
    Ok(())
}

fn answer_requests(
    shared: &Shared,
    libraries: Libraries,
    library: &mut Library,
    pipes: &mut Pipes,
) -> io::Result<()> {
    for _ in 0..REQUESTS_PER_CHILD {
        shared.flush_if_due(&mut pipes.answers)?;
        let (request, handling) = shared.next_request(&mut pipes.requests)?;
        signals::start_clock(handling.deadline_milliseconds);
        stack::forget_samples();
        shared.start_tracing(handling.tracing);
        shared.asking.store(true, Relaxed);
        let (kept_memory, leak) = (library.shim.shim_kept_memory, library.shim.shim_leak);
        // SAFETY: the request's texts lie in the shared batch, which stays put until the next one.
        let (status, bytes, failed_checks) = unsafe { library.ask_raw(&request) };
        shared.asking.store(false, Relaxed);
        // SAFETY: both only read the shim's statics.
        let (may_leak, leak) = unsafe { (kept_memory(), &*leak()) };
        if status == c::SHIM_LEAKED {
            libraries.record_trail(shared, leak);
        }
        shared.answer((status, may_leak.into()), bytes, failed_checks);
    }
    Ok(())
}
