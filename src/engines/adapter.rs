//! Any implementation, behind a process that speaks JSON lines.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::process::{Process, Silence};
use super::protocol::{Bytes, Greeting, Introduction, Reply, RequestFrame, ResponseFrame, VERSION};
use super::{Abilities, Answer, Crash, Engine, Frame, Identity, Request, Spec, Tracing};
use crate::generate::FeatureSet;
use crate::model::{Op, Outcome, script};
use crate::text::{clipped, printable};

/// Time for an interpreter or a virtual machine to come up.
const START_DEADLINE: Duration = Duration::from_secs(20);
/// An adapter's deadline is by the wall clock, so it allows for a busy machine.
const SLACK: Duration = Duration::from_millis(400);
/// The slack until the adapter has answered once, and its pace is known.
const FIRST_SLACK: Duration = Duration::from_secs(3);
/// More for a request that asks for a trace.
const TRACING: Duration = Duration::from_secs(3);
/// An answer may take this many times as long as the adapter usually does.
const SLOWNESS: u32 = 10;
/// Requests that are under way at once. More would save nothing measurable.
const WIDEST_WINDOW: usize = 256;
/// Of one trace. No program of a few hundred bytes runs as many different lines.
const MOST_LINES: usize = 100_000;
/// Enough to see which functions recur in an overflow.
const MOST_FRAMES: usize = 96;
/// Of one response. Each may become a finding, and the shim has fewer than this in all.
const MOST_FAILED_CHECKS: usize = 32;
/// Of a frame, a check's name or a line of standard error.
const MOST_CHARACTERS: usize = 200;

pub struct Adapter {
    command: String,
    introduction: Introduction,
    /// `None` after a crash or a hang, until the next request restarts it.
    process: Option<Process>,
    asked: u64,
    /// How many requests are sent before their answers are read. It doubles while all are answered.
    window: usize,
    is_stock: bool,
    /// Shared by all the processes of one command.
    pace: Arc<Mutex<Pace>>,
}

/// Totals over the requests that were answered. Without them a slow adapter would seem to hang.
#[derive(Default)]
struct Pace {
    time: Duration,
    answers: u64,
    bytes: u64,
}

impl Pace {
    fn slack(&self, bytes: usize) -> Duration {
        if self.answers == 0 {
            return FIRST_SLACK;
        }
        let share = f64::max(1.0 / self.answers as f64, bytes as f64 / self.bytes.max(1) as f64);
        // One short program says little about a very long one.
        SLACK + self.time.mul_f64(share.min(1.0)) * SLOWNESS
    }
}

/// Ends the process, and makes an error that quotes its standard error.
fn failure(process: &mut Process, command: &str, cause: &str) -> anyhow::Error {
    let (command, said) = (printable(command), process.last_words());
    anyhow!("could not ask `exec:{command}`: {cause}\nIts standard error:\n{said}")
}

fn malformed(what: &str, line: &[u8], error: &dyn std::fmt::Display) -> String {
    format!(
        "malformed {what} ({}): {}",
        printable(error.to_string()),
        one_line(line.trim_ascii_end())
    )
}

/// An adapter's text, fit for one line of a report.
fn one_line(text: impl AsRef<[u8]>) -> String {
    clipped(printable(text), MOST_CHARACTERS)
}

fn death(process: &mut Process) -> Answer {
    let ending = process.kill();
    let message = process.cause_of_death().map(one_line);
    let cause = message.as_ref().map_or(ending.clone(), |said| format!("{ending}: {said}"));
    let crash = Crash { cause, message, ..Crash::default() };
    Answer { crash: Some(Box::new(crash)), ..Outcome::Crashed.into() }
}

fn crash(message: String, stack: Vec<String>) -> Answer {
    let frames: Vec<_> = stack.into_iter().take(MOST_FRAMES).map(one_line).collect();
    // Lines move from one version to the next, so a crash is known by its functions alone.
    let function = |frame: &String| Frame::of(frame).function.unwrap_or(frame).into();
    let functions = frames.iter().map(function).collect();
    let message = (!message.trim().is_empty()).then(|| clipped(message, 1000));
    Answer {
        crash: Some(Box::new(Crash {
            cause: message.clone().unwrap_or_else(|| "it gives no message".into()),
            message,
            functions,
            frames,
            was_caught: true,
            ..Crash::default()
        })),
        ..Outcome::Crashed.into()
    }
}

fn greet(command: &str) -> Result<(Process, Introduction)> {
    let mut process = Process::spawn(command)
        .with_context(|| format!("could not ask `exec:{}`", printable(command)))?;
    process.send(&[Greeting { protocol: VERSION }]);
    let introduction = match process.receive(START_DEADLINE)? {
        Ok(line) => match serde_json::from_slice::<Greeting>(&line) {
            Ok(Greeting { protocol }) if protocol != VERSION => {
                Err(format!("it speaks protocol {protocol}, not {VERSION}"))
            }
            _ => {
                serde_json::from_slice(&line).map_err(|error| malformed("handshake", &line, &error))
            }
        },
        Err(Silence::Timeout) => Err(format!("no handshake within {} s", START_DEADLINE.as_secs())),
        Err(Silence::Closed) => Err("it ended before the handshake".into()),
    };
    match introduction {
        Ok(introduction) => Ok((process, introduction)),
        Err(cause) => Err(failure(&mut process, command, &cause)),
    }
}

impl Adapter {
    pub fn start(command: &str) -> Result<Adapter> {
        let adapter = Adapter::with_pace(command, Arc::default())?;
        let (name, command) = (&adapter.introduction.name, printable(command));
        ensure!(!name.is_empty(), "could not ask `exec:{command}`: its name is empty");
        // A later version may know more features, so an unknown one is no error.
        for word in &adapter.abilities().without {
            if let Err(error) = word.parse::<FeatureSet>() {
                eprintln!("warning: in the handshake of `exec:{command}`: {error}");
            }
        }
        Ok(adapter)
    }

    /// Makes it stand for the release of libclassad whose version it gives, and for no command of the user's.
    pub fn of_a_stock_release(mut self) -> Adapter {
        self.is_stock = true;
        self
    }

    fn with_pace(command: &str, pace: Arc<Mutex<Pace>>) -> Result<Adapter> {
        let (process, introduction) = greet(command)?;
        Ok(Adapter {
            command: command.into(),
            introduction,
            process: Some(process),
            asked: 0,
            window: 1,
            is_stock: false,
            pace,
        })
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One that has ended since its last answer was not killed by the next program.
    fn running_process(&mut self) -> Result<Process> {
        self.process.take_if(|process| process.has_ended());
        self.process.take().map_or_else(|| Ok(greet(&self.command)?.0), Ok)
    }

    /// `Err` has the outcome of a request that is not sent.
    fn frame(&mut self, request: &Request<'_>) -> Result<RequestFrame, Outcome> {
        let (given, (ad, partner)) = (&request.program.settings, request.program.ads());
        let (settings, abilities) =
            (given.with(given.op.asked(), given.form), &self.introduction.abilities);
        if !abilities.allow(&settings) {
            return Err(Outcome::Unsupported);
        }
        let steps = (settings.op == Op::Edit).then(|| script::steps(ad).ok_or(Outcome::Rejected));
        let steps = steps.transpose()?;
        if steps.iter().flatten().any(|step| !abilities.verbs.contains(&step.verb)) {
            return Err(Outcome::Unsupported);
        }
        self.asked += 1;
        Ok(RequestFrame {
            id: self.asked,
            ad: Bytes(ad.into()),
            partner: settings.op.has_two_ads().then(|| Bytes(partner.into())),
            steps: steps.map(|steps| steps.into_iter().map(Into::into).collect()),
            trace: request.tracing != Tracing::NewLines && abilities.coverage,
            settings,
        })
    }

    /// Sends all the frames, and then reads the answers. If the process dies or hangs, the last answer
    /// says so, and the later frames get none.
    fn exchange(&mut self, frames: &[RequestFrame], deadlines: &[Duration]) -> Result<Vec<Answer>> {
        let (mut process, mut answers) = (self.running_process()?, Vec::new());
        process.send(frames);
        for (frame, deadline) in frames.iter().zip(deadlines) {
            let bytes = frame.ad.0.len() + frame.partner.as_ref().map_or(0, |text| text.0.len());
            let (deadline, start) = (*deadline + self.pace().slack(bytes), Instant::now());
            let line = match process.receive(deadline)? {
                Ok(line) => line,
                Err(silence) => {
                    answers.push(match silence {
                        Silence::Timeout => {
                            Answer::crashed(Outcome::Timeout, "no answer by the deadline")
                        }
                        Silence::Closed => death(&mut process),
                    });
                    return Ok(answers);
                }
            };
            let response = response_to(frame, &line)
                .map_err(|cause| failure(&mut process, &self.command, &cause))?;
            // Giving up at a limit takes long, however quick the adapter is otherwise, and so does a trace.
            if !matches!(response.reply, Reply::Timeout | Reply::TooLarge) && !frame.trace {
                let pace = &mut *self.pace();
                pace.time += start.elapsed().min(deadline);
                (pace.answers, pace.bytes) = (pace.answers + 1, pace.bytes + bytes as u64);
            }
            answers.push(answer_in(response));
        }
        self.process = Some(process);
        Ok(answers)
    }

    /// An adapter answers in order, so the first frame that it leaves unanswered is the one that ended it.
    fn answer_all(
        &mut self,
        frames: &[RequestFrame],
        deadlines: &[Duration],
    ) -> Result<Vec<Answer>> {
        let mut all = Vec::with_capacity(frames.len());
        while all.len() < frames.len() {
            let (first, end) = (all.len(), frames.len().min(all.len() + self.window));
            all.extend(self.exchange(&frames[first..end], &deadlines[first..end])?);
            let (last, is_alive) = (all.len() - 1, self.process.is_some());
            self.window = if is_alive { WIDEST_WINDOW.min(2 * self.window) } else { 1 };
            // What it wrote as it died may be about an earlier frame, so that one is sent again alone.
            // A death that does not repeat still counts, unless the adapter had simply finished.
            if !is_alive && end - first > 1 && all[last].outcome == Outcome::Crashed {
                let has_finished =
                    all[last].crash.iter().any(|own| own.cause.starts_with("exit(0)"));
                let again = self.exchange(&frames[last..=last], &deadlines[last..=last])?.remove(0);
                if again.outcome == Outcome::Crashed || has_finished && last > first {
                    all[last] = again;
                }
            }
        }
        Ok(all)
    }
}

fn response_to(frame: &RequestFrame, line: &[u8]) -> Result<ResponseFrame, String> {
    match serde_json::from_slice::<ResponseFrame>(line) {
        Ok(response) if response.id == frame.id => Ok(response),
        Ok(_) => Err(malformed("response", line, &"not the request's id")),
        Err(error) => Err(malformed("response", line, &error)),
    }
}

fn answer_in(ResponseFrame { reply, failed_checks, lines, .. }: ResponseFrame) -> Answer {
    let mut answer = match reply {
        Reply::Value { value } => Outcome::Value(value.0).into(),
        Reply::Rejected => Outcome::Rejected.into(),
        Reply::TooLarge => Outcome::TooLarge.into(),
        Reply::Timeout => Outcome::Timeout.into(),
        Reply::Unsupported => Outcome::Unsupported.into(),
        Reply::Crashed { message, stack } => crash(message, stack),
    };
    let named = failed_checks.into_iter().filter(|check| !check.trim().is_empty());
    answer.add_failed_checks(named.map(one_line));
    answer.failed_checks.truncate(MOST_FAILED_CHECKS);
    answer.lines = lines.into_iter().take(MOST_LINES).map(one_line).collect();
    answer
}

impl Engine for Adapter {
    fn identity(&self) -> Identity {
        let Introduction { name, version, .. } = &self.introduction;
        let spec = match self.is_stock {
            true => Spec::Release(version.clone()),
            false => Spec::Command(self.command.clone()),
        };
        Identity { name: name.clone(), version: version.clone(), spec: spec.to_string() }
    }

    fn abilities(&self) -> &Abilities {
        &self.introduction.abilities
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        let (mut frames, mut deadlines, mut unsent) = (Vec::new(), Vec::new(), Vec::new());
        for request in requests {
            let sent = self.frame(request).map(|frame| {
                deadlines
                    .push(request.deadline + if frame.trace { TRACING } else { Duration::ZERO });
                frames.push(frame);
            });
            unsent.push(sent.err().map(Answer::from));
        }
        let mut answers = self.answer_all(&frames, &deadlines)?.into_iter();
        Ok(unsent.into_iter().filter_map(|answer| answer.or_else(|| answers.next())).collect())
    }

    fn is_adapter(&self) -> bool {
        true
    }

    fn cost_of_failure(&self, answer: &Answer, deadline: Duration) -> Duration {
        const RESTART: Duration = Duration::from_millis(20);
        match answer.outcome {
            Outcome::Timeout => RESTART + deadline + SLACK,
            Outcome::Crashed if !answer.crash.as_ref().is_some_and(|crash| crash.was_caught) => {
                RESTART
            }
            _ => Duration::ZERO,
        }
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        let mut fresh = Adapter::with_pace(&self.command, Arc::clone(&self.pace))?;
        fresh.is_stock = self.is_stock;
        Ok(Box::new(fresh))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::serve;
    use crate::model::{Program, Settings};
    use crate::text::shell_word;

    /// One that runs this shell command on its first request.
    fn adapter(action: &str) -> Adapter {
        let hello = r#"{"protocol":1,"name":"a","version":"1","operations":["evaluate"]}"#;
        Adapter::start(&format!("read -r _; echo '{hello}'; read -r _; {action}")).unwrap()
    }

    fn responding(fields: &str) -> String {
        format!("printf '%s\\n' {}", shell_word(&format!(r#"{{"id":1,{fields}}}"#)))
    }

    fn answer_of(action: &str) -> Answer {
        let program = Program::new(&Settings::default(), b"[]".to_vec());
        adapter(action).ask(&[Request::new(&program)]).unwrap().remove(0)
    }

    #[test]
    fn failed_checks_come_with_the_outcome_and_are_bounded() {
        let with = |checks: serde_json::Value| {
            answer_of(&responding(&format!(r#""outcome":"rejected","failed_checks":{checks}"#)))
        };
        let answer = with(serde_json::json!(["b", "a\n", "", "b"]));
        assert_eq!(answer.outcome, Outcome::Rejected);
        assert_eq!(answer.failed_checks, [r"a\n", "b"]);
        let many = with((0..100).map(|check| format!("{check:<300}")).collect()).failed_checks;
        assert_eq!(many.len(), MOST_FAILED_CHECKS);
        assert_eq!(many[0].chars().count(), MOST_CHARACTERS + 1);
    }

    #[test]
    fn a_crash_has_the_adapters_own_words() {
        let table = [
            ("echo no ad >&2; exit 3".into(), "exit(3): no ad", Some("no ad")),
            ("exit 3".into(), "exit(3)", None),
            (responding(r#""outcome":"crashed","message":"no ad""#), "no ad", Some("no ad")),
            (responding(r#""outcome":"crashed","message":"""#), "it gives no message", None),
        ];
        for (action, cause, message) in table {
            let crash = answer_of(&action).crash.unwrap();
            assert_eq!((&*crash.cause, crash.message.as_deref()), (cause, message));
        }
    }

    #[test]
    fn a_death_among_many_requests_is_put_down_to_its_own_and_has_its_own_words() {
        let hello = r#"{"protocol":1,"name":"a","version":"1","operations":["evaluate"]}"#;
        // `W3hd` is `[x]`, on which it dies without a word.
        let script = r#"while read -r line; do case $line in *W3hd*) exit 3;; esac
            echo chatter >&2; echo "${line%%,*}"',"outcome":"rejected"}'; done"#;
        let mut adapter = Adapter::start(&format!("read -r _; echo '{hello}'; {script}")).unwrap();
        let text = |index| if index % 50 == 20 { "[x]" } else { "[]" };
        let programs =
            Vec::from_iter((0..150).map(|at| Program::new(&Settings::default(), text(at))));
        let answers = adapter.ask(&Vec::from_iter(programs.iter().map(Request::new))).unwrap();
        let causes = answers
            .iter()
            .enumerate()
            .filter_map(|(at, answer)| answer.crash.as_ref().map(|crash| (at, &*crash.cause)));
        assert_eq!(Vec::from_iter(causes), [20, 70, 120].map(|at| (at, "exit(3)")));
        assert_eq!(answers.len(), programs.len());
    }

    #[test]
    fn serve_passes_failed_checks_on() {
        let fields = r#""outcome":"rejected","failed_checks":["a"]"#;
        let request = r#"{"id":1,"op":"evaluate","form":"new","dialect":"compatible","now":0,"tz":"UTC","ad":""}"#;
        let (input, mut output) = (format!("{{\"protocol\":1}}\n{request}\n"), Vec::new());
        serve(&mut adapter(&responding(fields)), None, input.as_bytes(), &mut output).unwrap();
        assert!(String::from_utf8(output).unwrap().ends_with(&format!("{fields}}}\n")));
    }
}
