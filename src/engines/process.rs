//! An adapter's process: lines in and out, with deadlines. It never outlives us.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use super::answer::signal_name;
use super::stop;
use crate::text::printable_lines;

const MAX_LINE_BYTES: u64 = 256 << 20;
const KEPT_ERROR_BYTES: usize = 2000;
/// How often a wait looks at whether the thread is to stop.
const TICK: Duration = Duration::from_millis(50);
/// Kills its own process group when its standard input closes, as it does however we end. A stuck
/// adapter does not read its own input, and so would not notice.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -KILL 0";

/// Each pipe has a thread, so that an adapter which stops reading or writing cannot block us.
pub struct Process {
    child: Child,
    /// It leads the adapter's process group, which keeps Ctrl-C from looking like a crash.
    watchdog: Child,
    input: Sender<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    errors: Arc<Mutex<VecDeque<u8>>>,
    error_reader: JoinHandle<()>,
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
        let ((input, requests), (responses, output)) = (channel::<Vec<u8>>(), sync_channel(1));
        thread::spawn(move || requests.iter().try_for_each(|line| stdin.write_all(&line)));
        thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0)
                // A line that a crash cut short is not a frame.
                && (line.ends_with(b"\n") || line.len() as u64 == MAX_LINE_BYTES)
                && responses.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        let errors = Arc::new(Mutex::new(VecDeque::new()));
        let tail = errors.clone();
        let error_reader = thread::spawn(move || {
            for (byte, mut tail) in
                BufReader::new(stderr).bytes().map_while(|byte| byte.ok().zip(tail.lock().ok()))
            {
                tail.push_back(byte);
                if tail.len() > KEPT_ERROR_BYTES {
                    tail.pop_front();
                }
            }
        });
        Ok(Process { child, watchdog, input, output, errors, error_reader })
    }

    /// The outer error says that the thread is to stop, and the inner one why no line came.
    pub fn exchange(
        &self,
        request: &impl Serialize,
        deadline: Duration,
    ) -> Result<Result<Vec<u8>, RecvTimeoutError>> {
        let mut line = serde_json::to_vec(request).expect("a request is plain data");
        line.push(b'\n');
        // A failed send needs no handling: if the adapter has exited, no response comes.
        let _ = self.input.send(line);
        // Counting ticks leaves out the time for which a scheduler suspends the whole job.
        for _ in 0..deadline.as_millis().div_ceil(TICK.as_millis()) {
            let received = self.output.recv_timeout(TICK);
            stop::check()?;
            if received != Err(RecvTimeoutError::Timeout) {
                return Ok(received);
            }
        }
        Ok(Err(RecvTimeoutError::Timeout))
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

    /// Ends the process, and returns the end of its standard error.
    pub fn last_words(&mut self) -> String {
        self.kill();
        for _ in (0..100).take_while(|_| !self.error_reader.is_finished()) {
            thread::sleep(Duration::from_millis(5));
        }
        let said: Vec<u8> =
            self.errors.lock().map(|tail| tail.iter().copied().collect()).unwrap_or_default();
        if said.is_empty() { "(nothing)".into() } else { printable_lines(said.trim_ascii_end()) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.watchdog.wait();
    }
}
