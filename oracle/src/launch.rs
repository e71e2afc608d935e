//! The command that starts a worker: its environment, and its limits.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Installation, worker};

/// The usual limit, so that what overflows a daemon's stack overflows the worker's.
const STACK_BYTES: u64 = 8 << 20;
/// Far above what an ad needs, and reached well within a deadline.
const MEMORY_BYTES: u64 = 2 << 30;

/// glibc keeps only seven freed blocks of a size at hand, and an ad frees hundreds at once. Unlike
/// another allocator, a longer list keeps glibc's checks for a double free.
pub const QUICK_MALLOC: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=1024");

/// Set for a worker whose library has a sanitizer.
pub(crate) const SANITIZED: &str = "UBSAN_OPTIONS";
/// A report ends the child with SIGABRT, whose stack the worker takes as it does any other.
const REPORTS: &str = "abort_on_error=1:halt_on_error=1:symbolize=0:print_summary=1:\
    handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_abort=0:use_sigaltstack=0";
/// The shim looks for leaks itself, after each request. A small quarantine keeps a fork cheap.
const HEAP: &str = "detect_leaks=0:max_allocation_size_mb=1024:malloc_context_size=12:\
    quarantine_size_mb=16:print_legend=0:detect_odr_violation=0";

fn prepare_process(limits_memory: bool) -> io::Result<()> {
    // A scheduler sends these to every process of a job, and they must not look like a crash.
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    for (resource, wanted) in [
        (libc::RLIMIT_STACK, STACK_BYTES),
        (libc::RLIMIT_DATA, if limits_memory { MEMORY_BYTES } else { libc::RLIM_INFINITY }),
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

fn joined(paths: impl IntoIterator<Item = PathBuf>) -> Result<OsString, Error> {
    env::join_paths(paths).map_err(|_| {
        Error::Install("the loader cannot take a library whose path has a `:` in it".into())
    })
}

impl Installation {
    /// `wrapper` is a program that runs the worker, such as valgrind, with its arguments.
    pub(crate) fn worker(&self, program: &Path, wrapper: &[OsString]) -> Result<Command, Error> {
        let (shim, mut words) = (self.shim()?, wrapper.to_vec());
        words.extend([program.into(), worker::ARGUMENT.into(), shim.clone().into()]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(&self.library).args(&self.utilities);
        // The caller's locale, configuration and sanitizers must not change an answer.
        command.env_clear().envs(env::vars_os().filter(|(name, _)| name == "TZDIR"));
        command.env("LD_LIBRARY_PATH", joined(self.search_path()?)?);
        command.envs([QUICK_MALLOC]);
        if self.is_sanitized {
            command.env(SANITIZED, format!("{REPORTS}:report_error_type=1"));
            command.env("ASAN_OPTIONS", format!("{REPORTS}:{HEAP}"));
            command.env("LSAN_OPTIONS", "detect_leaks=0");
        }
        if let Some(runtime) = &self.preload {
            command.env("LD_PRELOAD", joined([runtime.clone(), shim])?);
        }
        // Its own group keeps Ctrl-C from looking like a crash.
        command.process_group(0);
        // A sanitizer and valgrind reserve terabytes that they never touch.
        let limits_memory = self.preload.is_none() && wrapper.is_empty();
        // SAFETY: `prepare_process` makes only system calls.
        unsafe { command.pre_exec(move || prepare_process(limits_memory)) };
        Ok(command)
    }
}
