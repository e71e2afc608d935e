//! An adapter's process: lines in and out, with deadlines. It never outlives us.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::ioctl_fionread;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use super::answer::signal_name;
use super::stop;
use crate::text::printable_lines;

const MAX_LINE_BYTES: usize = 256 << 20;
/// Go names a panic first, and then may print the stack of every goroutine.
const KEPT_ERROR_BYTES: usize = 256 << 10;
const QUOTED_ERROR_BYTES: usize = 2000;
/// What `/bin/sh` prints when a signal ends its child. They say no more than the signal's name.
const SHELL_REMARKS: [&str; 6] = [
    "Segmentation fault",
    "Aborted",
    "Killed",
    "Bus error",
    "Illegal instruction",
    "Floating point exception",
];
/// How often a wait looks at whether the thread is to stop.
const TICK: Duration = Duration::from_millis(50);
/// Kills its own process group when its standard input closes, as it does however we end. A stuck
/// adapter does not read its own input, and so would not notice.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -KILL 0";

/// Why no line came.
#[derive(Debug, PartialEq)]
pub enum Silence {
    Timeout,
    Closed,
}

/// A thread writes its input and another reads its errors, so that it cannot block us on either pipe.
pub struct Process {
    child: Child,
    /// It leads the adapter's process group, which keeps Ctrl-C from looking like a crash.
    watchdog: Child,
    input: Sender<Vec<u8>>,
    output: BufReader<ChildStdout>,
    errors: Arc<Errors>,
    error_reader: JoinHandle<()>,
}

/// The adapter's standard error.
struct Errors {
    pipe: PipeReader,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    /// How many bytes have been read in all.
    total: usize,
    /// How many the adapter had written when the latest request was sent.
    before_request: usize,
}

impl Tail {
    fn last(&self, count: usize) -> Vec<u8> {
        self.bytes.range(self.bytes.len().saturating_sub(count)..).copied().collect()
    }
}

impl Errors {
    fn tail(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unread(&self) -> usize {
        ioctl_fionread(&self.pipe).unwrap_or_default() as usize
    }

    /// Waits for one byte, and reads the rest under the lock. So `note_request` can miss one byte
    /// at most, and an earlier request's words are never taken for the cause of a death.
    fn read_more(&self) -> io::Result<()> {
        let mut more = vec![0];
        (&self.pipe).read_exact(&mut more)?;
        let mut tail = self.tail();
        more.resize(1 + self.unread(), 0);
        (&self.pipe).read_exact(&mut more[1..])?;
        tail.total += more.len();
        tail.bytes.extend(more);
        let excess = tail.bytes.len().saturating_sub(KEPT_ERROR_BYTES);
        tail.bytes.drain(..excess);
        Ok(())
    }

    fn note_request(&self) {
        let mut tail = self.tail();
        tail.before_request = tail.total + self.unread();
    }
}

fn shell(command: &str, group: i32) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).env("TZ", "UTC").process_group(group).stdin(Stdio::piped());
    shell
}

impl Process {
    pub fn spawn(command: &str) -> Result<Process> {
        let watchdog = shell(WATCHDOG, 0).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut shell = shell(command, watchdog.id().cast_signed());
        let mut child = shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three are piped")
        };
        let ((input, requests), output) = (channel::<Vec<u8>>(), BufReader::new(stdout));
        thread::spawn(move || requests.iter().try_for_each(|line| stdin.write_all(&line)));
        let errors =
            Arc::new(Errors { pipe: OwnedFd::from(stderr).into(), tail: Mutex::default() });
        let shared = errors.clone();
        let error_reader = thread::spawn(move || while shared.read_more().is_ok() {});
        Ok(Process { child, watchdog, input, output, errors, error_reader })
    }

    pub fn send(&self, requests: &[impl Serialize]) {
        let mut lines = Vec::new();
        for request in requests {
            serde_json::to_writer(&mut lines, request).expect("a request is plain data");
            lines.push(b'\n');
        }
        self.errors.note_request();
        // A failed send needs no handling: if the adapter has exited, no response comes.
        let _ = self.input.send(lines);
    }

    /// Waits for one tick at the most.
    fn can_read(&self) -> bool {
        let mut pipe = [PollFd::new(self.output.get_ref(), PollFlags::IN)];
        let tick = TICK.try_into().expect("a tick is short");
        !self.output.buffer().is_empty() || poll(&mut pipe, Some(&tick)) == Ok(1)
    }

    /// The error says that the thread is to stop.
    pub fn receive(&mut self, deadline: Duration) -> Result<Result<Vec<u8>, Silence>> {
        let (mut line, mut waited) = (Vec::new(), Duration::ZERO);
        while waited < deadline {
            let start = Instant::now();
            let can_read = self.can_read();
            stop::check()?;
            if can_read {
                // A line that a crash cut short is not a frame.
                let Ok(mut more @ [_, ..]) = self.output.fill_buf() else {
                    return Ok(Err(Silence::Closed));
                };
                let taken = more.read_until(b'\n', &mut line)?;
                self.output.consume(taken);
                if line.ends_with(b"\n") || line.len() >= MAX_LINE_BYTES {
                    return Ok(Ok(line));
                }
            }
            // Anything longer is time for which a scheduler has suspended the whole job.
            waited += start.elapsed().min(TICK);
        }
        Ok(Err(Silence::Timeout))
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Returns how it ended.
    pub fn kill(&mut self) -> String {
        // The group's id stays ours until the watchdog has been waited for, which `drop` does.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        // It may have left the group.
        let _ = self.child.kill();
        match self.child.wait().map(|status| (status.signal(), status.code())) {
            // A shell reports its child's signal this way.
            Ok((_, Some(code @ 129..160))) => signal_name(code - 128),
            Ok((Some(signal), _)) => signal_name(signal),
            Ok((_, code)) => format!("exit({})", code.unwrap_or_default()),
            Err(error) => error.to_string(),
        }
    }

    /// Ends the process, and waits a little for the rest of its standard error.
    fn final_errors(&mut self) -> MutexGuard<'_, Tail> {
        self.kill();
        for _ in (0..500).take_while(|_| !self.error_reader.is_finished()) {
            thread::sleep(Duration::from_millis(1));
        }
        self.errors.tail()
    }

    /// Ends the process, and returns the end of its standard error.
    pub fn last_words(&mut self) -> String {
        let said = self.final_errors().last(QUOTED_ERROR_BYTES);
        if said.is_empty() { "(nothing)".into() } else { printable_lines(said.trim_ascii_end()) }
    }

    /// Ends the process, and returns the line that best names why it died, of those that it has
    /// written to standard error since the latest request.
    pub fn cause_of_death(&mut self) -> Option<String> {
        let tail = self.final_errors();
        let said = tail.last(tail.total.saturating_sub(tail.before_request));
        telling_line(&String::from_utf8_lossy(&said)).map(Into::into)
    }
}

/// Go and Rust name a panic before its stack. Python and most others end with the cause, and
/// indent their frames.
fn telling_line(said: &str) -> Option<&str> {
    let lines = || said.lines().filter(|line| !line.trim().is_empty());
    let of_go =
        lines().find(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
    let of_rust = || lines().skip_while(|line| !line.contains(" panicked at ")).nth(1);
    let is_of_shell = |line: &str| SHELL_REMARKS.contains(&line.trim_end_matches(" (core dumped)"));
    let last = || lines().rfind(|line| !line.starts_with([' ', '\t']) && !is_of_shell(line));
    of_go.or_else(of_rust).or_else(last).map(str::trim)
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.watchdog.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_names_the_cause_of_a_death() {
        let table = [
            ("", None),
            ("Segmentation fault (core dumped)\n", None),
            ("reading\nout of nodes\nAborted\n\n", Some("out of nodes")),
            ("panic: no ad\n\ngoroutine 1 [running]:\nmain.f()\n\tf.go:3\n", Some("panic: no ad")),
            (
                "runtime: sp=0x1\nfatal error: stack overflow\nmain.f()\n",
                Some("fatal error: stack overflow"),
            ),
            ("\nthread 'main' (7) panicked at f.rs:3:1:\nno ad\nnote: run with\n", Some("no ad")),
            (
                "Traceback (most recent call last):\n  File \"f\"\nKeyError: 1\n",
                Some("KeyError: 1"),
            ),
            ("java.lang.Error: no ad\n\tat F.main(F.java:3)\n", Some("java.lang.Error: no ad")),
        ];
        for (said, line) in table {
            assert_eq!(telling_line(said), line, "{said}");
        }
    }

    #[test]
    fn a_death_is_explained_only_by_what_was_said_during_its_request() {
        let long_panic = "echo 'panic: late' >&2; seq 10000 >&2";
        for (dying, cause) in [("true", None), (long_panic, Some("panic: late"))] {
            let script = format!("read -r _; echo 'panic: early' >&2; echo; read -r _; {dying}");
            let mut process = Process::spawn(&script).unwrap();
            let mut ask = || {
                process.send(&[0]);
                process.receive(Duration::from_secs(20)).unwrap()
            };
            assert_eq!([ask(), ask()], [Ok(b"\n".into()), Err(Silence::Closed)]);
            assert_eq!(process.cause_of_death().as_deref(), cause);
        }
    }
}
