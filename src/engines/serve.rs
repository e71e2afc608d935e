//! The adapter's side of the protocol, for any engine of ours. It is the model to copy.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use super::answer::is_signal_name;
use super::protocol::{Bytes, Greeting, Introduction, Reply, RequestFrame, ResponseFrame, VERSION};
use super::{Abilities, Engine, Identity, Request, Tracer, Tracing, match_of};
use crate::model::{Op, Outcome, Program};

fn send(output: &mut impl Write, frame: &impl Serialize) -> Result<()> {
    output.write_all((serde_json::to_string(frame)? + "\n").as_bytes())?;
    Ok(output.flush()?)
}

/// Answers requests until the input ends. With a tracer it offers coverage.
pub fn serve(
    engine: &mut dyn Engine,
    mut tracer: Option<Tracer>,
    input: impl BufRead,
    mut output: impl Write,
) -> Result<()> {
    let mut lines = input.lines();
    let greeting = lines.next().context("no greeting on standard input")??;
    let Greeting { .. } = serde_json::from_str(&greeting).context("malformed greeting")?;
    let Identity { name, version, .. } = engine.identity();
    let abilities = Abilities { coverage: tracer.is_some(), ..engine.abilities().clone() };
    send(&mut output, &Introduction { protocol: VERSION, name, version, abilities })?;

    for line in lines {
        let RequestFrame { id, settings, ad, partner, trace, .. } =
            serde_json::from_str(&line?).context("malformed request")?;
        let alone = |text: Bytes| Program::new(&settings.with(Op::Evaluate, settings.form), text.0);
        let program = match partner {
            Some(partner) => {
                let both = match_of(&alone(ad), &alone(partner)).context("malformed request")?;
                Program::new(&settings, both.text)
            }
            None => Program::new(&settings, ad.0),
        };
        let answer = engine.ask(&[Request::new(&program)])?.remove(0);
        let reply = match answer.outcome {
            Outcome::Value(value) => Reply::Value { value: Bytes(value) },
            Outcome::Rejected => Reply::Rejected,
            Outcome::TooLarge => Reply::TooLarge,
            Outcome::Timeout => Reply::Timeout,
            Outcome::Unsupported => Reply::Unsupported,
            Outcome::Crashed
            | Outcome::Panicked
            | Outcome::Unstable
            | Outcome::Leaked
            | Outcome::Inconsistent(_) => {
                let crash = answer.crash.unwrap_or_default();
                // An exception is known by its message, which stands in for a stack.
                let stack = if crash.was_caught { crash.functions } else { Vec::new() };
                // A signal's name would make unrelated crashes look alike by their message.
                let is_own = !engine.is_adapter() && !is_signal_name(&crash.cause);
                let message = crash.message.or(is_own.then_some(crash.cause)).unwrap_or_default();
                Reply::Crashed { message, stack }
            }
        };
        let mut lines = Vec::new();
        if let Some(tracer) = tracer.as_mut().filter(|_| trace) {
            lines.extend(
                tracer.trace(&[&program], Tracing::EachLine)?[0]
                    .iter()
                    .map(|line| tracer.frame(*line)),
            );
        }
        send(
            &mut output,
            &ResponseFrame { id, reply, failed_checks: answer.failed_checks, lines },
        )?;
    }
    Ok(())
}
