//! Forking, deadlines, and the signal handler that records a child's crash or hang.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::shared::Shared;
use super::stack::Libraries;
use super::{breakpoints, stack};
use crate::library::Library;
use crate::{bindings as c, wire};

/// How often, in processor time, a child checks its deadline and its client.
const TICK_MICROSECONDS: i64 = 4000;
const HANDLER_STACK_BYTES: usize = 256 << 10;

/// What the handlers need.
struct Surroundings {
    shared: &'static Shared,
    libraries: Libraries,
    history: unsafe extern "C" fn(*const c_void, *mut c::shim_trail, *mut c::shim_trail),
    was_freed: unsafe extern "C" fn(*const c_void) -> bool,
}

static SURROUNDINGS: OnceLock<Surroundings> = OnceLock::new();
static DEADLINE_MILLISECONDS: AtomicU32 = AtomicU32::new(0);
/// The processor time at the current request's first tick, or zero before it.
static FIRST_TICK: AtomicU64 = AtomicU64::new(0);

pub fn exit(code: c_int) -> ! {
    // SAFETY: it ends the process without running libclassad's destructors.
    unsafe { libc::_exit(code) }
}

pub fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn client_is_gone() -> bool {
    let mut requests = libc::pollfd { fd: 0, events: libc::POLLHUP, revents: 0 };
    // SAFETY: it is given one valid `pollfd`.
    unsafe { libc::poll(&raw mut requests, 1, 0) > 0 }
}

pub fn start_clock(deadline_milliseconds: u32) {
    DEADLINE_MILLISECONDS.store(deadline_milliseconds, Relaxed);
    FIRST_TICK.store(0, Relaxed);
}

/// Installs the handlers, which children inherit.
pub fn prepare(shared: &'static Shared, libraries: Libraries, library: &Library) -> io::Result<()> {
    SURROUNDINGS.get_or_init(|| Surroundings {
        shared,
        libraries,
        history: library.shim.shim_history,
        was_freed: library.shim.shim_was_freed,
    });
    let room = vec![0_u8; HANDLER_STACK_BYTES].leak();
    let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
    // SAFETY: the stack is leaked, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        // The first call loads the unwinder, which a handler could not do.
        libc::backtrace([std::ptr::null_mut()].as_mut_ptr(), 1);
        check(libc::sigaltstack(&raw const stack, std::ptr::null_mut()))?;
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigfillset(&raw mut action.sa_mask);
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGTRAP};
        for signal in [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF] {
            check(libc::sigaction(signal, &raw const action, std::ptr::null_mut()))?;
        }
    }
    Ok(())
}

/// Runs `work` in a child whose standard error is `errors`, and returns how that ended as a status
/// and a code.
pub fn in_child(errors: BorrowedFd<'_>, work: impl FnOnce() -> bool) -> io::Result<(u32, u32)> {
    let tick = libc::timeval { tv_sec: 0, tv_usec: TICK_MICROSECONDS };
    let timer = libc::itimerval { it_interval: tick, it_value: tick };
    let mut status = 0;
    // SAFETY: the worker has one thread, so the child may do whatever its parent may.
    unsafe {
        let child = check(libc::fork())?;
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut());
            libc::dup2(errors.as_raw_fd(), libc::STDERR_FILENO);
            exit((!work()).into());
        }
        check(libc::waitpid(child, &raw mut status, 0))?;
    }
    Ok(if libc::WIFSIGNALED(status) {
        (wire::SIGNALLED, libc::WTERMSIG(status) as u32)
    } else {
        (wire::EXITED, libc::WEXITSTATUS(status) as u32)
    })
}

/// The processor time that the current request has used since its first tick.
fn milliseconds_used() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it is given a valid `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    let now = 1 + time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000;
    let started = FIRST_TICK.compare_exchange(0, now, Relaxed, Relaxed).err().unwrap_or(now);
    now - started
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(&Surroundings { shared, libraries, history, was_freed }) = SURROUNDINGS.get() else {
        exit(1)
    };
    // SAFETY: the kernel passes valid pointers, and every call here is async-signal-safe.
    unsafe {
        if signal == libc::SIGTRAP
            && let Some(index) = breakpoints::resume(&mut *context.cast())
        {
            shared.reach(index);
            // Time spent in breakpoints is not the library's.
            return FIRST_TICK.store(0, Relaxed);
        }
        if signal == libc::SIGPROF {
            if client_is_gone() {
                exit(0);
            }
            let (used, deadline) = match shared.asking.load(Relaxed) {
                true => (milliseconds_used(), u64::from(DEADLINE_MILLISECONDS.load(Relaxed))),
                false => return,
            };
            if used < deadline {
                // By half the deadline, a request that hangs is in its loop.
                if used * 2 >= deadline {
                    stack::sample();
                }
                return;
            }
            shared.verdict.store(wire::TIMEOUT, Relaxed);
        } else {
            stack::forget_samples();
        }
        let used_freed_memory = signal == libc::SIGSEGV && was_freed((*info).si_addr());
        if used_freed_memory {
            shared.verdict.store(wire::USED_FREED_MEMORY, Relaxed);
        }
        stack::sample();
        libraries.record_samples(shared);
        let mut trails: [c::shim_trail; 2] = std::mem::zeroed();
        history((*info).si_addr(), &raw mut trails[0], &raw mut trails[1]);
        for trail in &trails {
            shared.stack.push(wire::NEXT_STACK);
            libraries.record_trail(shared, trail);
        }
        // Delivered as soon as this handler returns.
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
