//! The worker process.
//!
//! It loads libclassad once and then only forks. The child answers questions. When the child
//! dies, the parent reports that as the answer and forks another, which goes on with the same
//! batch: both keep the batch and its answers in shared memory.

mod breakpoints;
mod shared;
mod signals;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Library, Memory, wire};
use shared::Shared;

pub(crate) const ARGUMENT: &str = "--libclassad-worker";

/// libclassad leaks a little, so a child retires after this many questions.
const QUESTIONS_PER_CHILD: u32 = 100_000;

/// Becomes the worker, never to return, if this process was started as one.
pub fn serve_if_asked() {
    let arguments: Vec<_> = std::env::args_os().skip(1).take(3).collect();
    if let [flag, shim, library] = &arguments[..]
        && flag == ARGUMENT
    {
        let result = supervise(Path::new(shim), Path::new(library));
        if let Err(error) = &result {
            eprintln!("{error}");
        }
        signals::exit(result.is_err().into());
    }
}

fn supervise(shim: &Path, library_file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: the client passes its socket as standard input, and nothing else here uses it.
    let socket = ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(0) });
    let addresses = wire::words(&wire::read_frame(&mut &*socket)?).collect();
    let shared = Shared::create()?;
    let mut library = Library::load(shim, &shared.phase)?;
    let image = signals::Image::of(library_file)?;
    breakpoints::set(image, addresses)?;
    signals::prepare(shared, image, library.shim.shim_was_freed)?;
    let mut greeting = Vec::new();
    wire::put_frame(&mut greeting, library.version.as_bytes());
    (&*socket).write_all(&greeting)?;

    while !signals::client_is_gone() {
        let ending = signals::in_child(|| answer_questions(shared, &mut library, &socket).is_ok())?;
        breakpoints::clear(shared.reached());
        if shared.asking.swap(false, Relaxed) {
            shared.answer(shared.death().unwrap_or(ending), b"");
        } else if ending != (wire::EXITED, 0) && !signals::client_is_gone() {
            return Err("it died between questions".into());
        }
    }
    Ok(())
}

fn answer_questions(
    shared: &Shared,
    library: &mut Library,
    mut socket: &UnixStream,
) -> io::Result<()> {
    for _ in 0..QUESTIONS_PER_CHILD {
        shared.flush_if_due(&mut socket)?;
        let (question, deadline) = shared.next_question(&mut socket)?;
        signals::start_clock(deadline);
        shared.wants_stack.store(question.memory == Memory::Poisoned as u32, Relaxed);
        shared.asking.store(true, Relaxed);
        // SAFETY: the question's texts lie in the shared batch, which stays put until the next one.
        let (status, bytes) = unsafe { library.ask_raw(&question) };
        shared.asking.store(false, Relaxed);
        shared.answer((status, 0), bytes);
    }
    Ok(())
}
