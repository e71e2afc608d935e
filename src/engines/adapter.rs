//! Any implementation, behind a process that speaks JSON lines.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use super::answer::signal_name;
use super::protocol::{Bytes, Greeting, Introduction, Reply, RequestFrame, ResponseFrame, VERSION};
use super::{Abilities, Answer, Engine, Identity, Request};
use crate::model::{Op, Outcome};
use crate::text::{clipped, printable, printable_lines};

/// Time for an interpreter or a virtual machine to come up.
const START_DEADLINE: Duration = Duration::from_secs(20);
/// An adapter's deadline is by the wall clock, so it allows for a busy machine.
const SLACK: Duration = Duration::from_millis(400);
const MAX_LINE_BYTES: u64 = 256 << 20;
const KEPT_ERROR_BYTES: usize = 2000;

pub struct Adapter {
    command: String,
    introduction: Introduction,
    /// `None` after a crash or a hang, until the next request restarts it.
    process: Option<Process>,
    asked: u64,
}

/// Each pipe has a thread, so that an adapter which stops reading or writing cannot block us.
struct Process {
    child: Child,
    input: Sender<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    errors: Arc<Mutex<VecDeque<u8>>>,
    error_reader: JoinHandle<()>,
}

impl Process {
    fn spawn(command: &str) -> Result<Process> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env("TZ", "UTC").process_group(0);
        let mut child =
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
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
        Ok(Process { child, input, output, errors, error_reader })
    }

    fn exchange(
        &self,
        request: &impl Serialize,
        deadline: Duration,
    ) -> Result<Vec<u8>, RecvTimeoutError> {
        let mut line = serde_json::to_vec(request).expect("a request is plain data");
        line.push(b'\n');
        // A failed send needs no handling: if the adapter has exited, no response comes.
        let _ = self.input.send(line);
        self.output.recv_timeout(deadline)
    }

    fn kill(&mut self) -> String {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        match self.child.wait().map(|status| (status.signal(), status.code())) {
            // A shell reports its child's signal this way.
            Ok((_, Some(code @ 129..160))) => signal_name(code - 128),
            Ok((Some(signal), _)) => signal_name(signal),
            Ok((_, code)) => format!("exit({})", code.unwrap_or_default()),
            Err(error) => error.to_string(),
        }
    }

    /// Ends the process, and makes an error that quotes its standard error.
    fn failure(&mut self, command: &str, cause: &str) -> anyhow::Error {
        self.kill();
        for _ in (0..100).take_while(|_| !self.error_reader.is_finished()) {
            thread::sleep(Duration::from_millis(5));
        }
        let said: Vec<u8> =
            self.errors.lock().map(|tail| tail.iter().copied().collect()).unwrap_or_default();
        let said = if said.is_empty() {
            "(nothing)".into()
        } else {
            printable_lines(said.trim_ascii_end())
        };
        anyhow!("could not ask `exec:{}`: {cause}\nIts standard error:\n{said}", printable(command))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once it has been waited for, its id may belong to another process.
        if matches!(self.child.try_wait(), Ok(None)) {
            self.kill();
        }
    }
}

fn malformed(what: &str, line: &[u8], error: &dyn std::fmt::Display) -> String {
    format!(
        "malformed {what} ({}): {}",
        printable(error.to_string()),
        clipped(printable(line.trim_ascii_end()), 200)
    )
}

fn greet(command: &str) -> Result<(Process, Introduction)> {
    let mut process = Process::spawn(command)
        .with_context(|| format!("could not ask `exec:{}`", printable(command)))?;
    let introduction = match process.exchange(&Greeting { protocol: VERSION }, START_DEADLINE) {
        Ok(line) => match serde_json::from_slice::<Greeting>(&line) {
            Ok(Greeting { protocol }) if protocol != VERSION => {
                Err(format!("it speaks protocol {protocol}, not {VERSION}"))
            }
            _ => {
                serde_json::from_slice(&line).map_err(|error| malformed("handshake", &line, &error))
            }
        },
        Err(RecvTimeoutError::Timeout) => {
            Err(format!("no handshake within {} s", START_DEADLINE.as_secs()))
        }
        Err(RecvTimeoutError::Disconnected) => Err("it ended before the handshake".into()),
    };
    match introduction {
        Ok(introduction) => Ok((process, introduction)),
        Err(cause) => Err(process.failure(command, &cause)),
    }
}

impl Adapter {
    pub fn start(command: &str) -> Result<Adapter> {
        let (process, introduction) = greet(command)?;
        ensure!(
            !introduction.name.is_empty(),
            "could not ask `exec:{}`: its name is empty",
            printable(command)
        );
        Ok(Adapter { command: command.into(), introduction, process: Some(process), asked: 0 })
    }

    fn answer(&mut self, request: &Request<'_>) -> Result<Answer> {
        let (settings, (ad, partner)) = (request.program.settings.clone(), request.program.ads());
        if !self.introduction.abilities.allow(&settings) {
            return Ok(Outcome::Unsupported.into());
        }
        self.asked += 1;
        let partner = (settings.op == Op::Match).then(|| Bytes(partner.into()));
        let frame = RequestFrame { id: self.asked, settings, ad: Bytes(ad.into()), partner };
        let mut process = self
            .process
            .take()
            .map_or_else(|| greet(&self.command).map(|started| started.0), Ok)?;
        let line = match process.exchange(&frame, request.deadline + SLACK) {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => {
                return Ok(Answer::crashed(Outcome::Timeout, "no answer by the deadline"));
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Answer::crashed(Outcome::Crashed, process.kill()));
            }
        };
        let reply = match serde_json::from_slice(&line) {
            Ok(ResponseFrame { id, reply }) if id == frame.id => reply,
            Ok(_) => {
                return Err(process.failure(
                    &self.command,
                    &malformed("response", &line, &"not the request's id"),
                ));
            }
            Err(error) => {
                return Err(process.failure(&self.command, &malformed("response", &line, &error)));
            }
        };
        self.process = Some(process);
        Ok(match reply {
            Reply::Value { value } => Outcome::Value(value.0).into(),
            Reply::Rejected => Outcome::Rejected.into(),
            Reply::TooLarge => Outcome::TooLarge.into(),
            Reply::Timeout => Outcome::Timeout.into(),
            Reply::Unsupported => Outcome::Unsupported.into(),
            Reply::Crashed { message } => Answer::crashed(Outcome::Crashed, message),
        })
    }
}

impl Engine for Adapter {
    fn identity(&self) -> Identity {
        let Introduction { name, version, .. } = &self.introduction;
        Identity {
            name: name.clone(),
            version: version.clone(),
            spec: format!("exec:{}", self.command),
        }
    }

    fn abilities(&self) -> &Abilities {
        &self.introduction.abilities
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        requests.iter().map(|request| self.answer(request)).collect()
    }

    fn cost_of_failure(&self, answer: &Answer, deadline: Duration) -> Duration {
        const RESTART: Duration = Duration::from_millis(20);
        match answer.outcome {
            Outcome::Timeout => RESTART + deadline + SLACK,
            Outcome::Crashed => RESTART,
            _ => Duration::ZERO,
        }
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Adapter::start(&self.command)?))
    }
}
