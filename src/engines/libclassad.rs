//! HTCondor's C++ library, in a worker process.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use classad_oracle::{
    self as oracle, FunctionNames, Installation, LineTable, Operation, Oracle, Status,
};

use super::answer::signal_name;
use super::worker_program::worker_program;
use super::{
    Abilities, Answer, Crash, DEADLINE, Engine, Identity, LIBCLASSAD, Names, Request, stop,
};
use crate::generate::FeatureSet;
use crate::model::canon::Value;
use crate::model::script::{Step, Verb, steps};
use crate::model::{Dialect, Form, Op, Outcome, Program};

pub struct Libclassad {
    spec: String,
    installation: Installation,
    worker: Oracle,
    abilities: Abilities,
    /// Read once for all the workers of one installation.
    table: Arc<OnceLock<Result<Arc<LineTable>, String>>>,
    traced: Option<Arc<LineTable>>,
    names: Arc<Mutex<FunctionNames>>,
}

/// AddressSanitizer's name for what poisoned memory shows in any build.
const USE_AFTER_FREE: &[u8] = b"heap-use-after-free";

/// The functions that a build has not got. A release that lacks one differs from a later release
/// in just that, so there nothing is left out.
fn missing_functions(installation: &Installation, worker: &Oracle) -> Vec<String> {
    let present: FeatureSet = worker.functions().map(FeatureSet::calling).collect();
    if installation.build_name().is_none() || present.is_empty() {
        return Vec::new();
    }
    let missing = (FeatureSet::each().collect::<FeatureSet>() - present).names();
    // That one stands for a call of a name that no engine has.
    missing
        .filter(|name| name.starts_with("call:") && *name != "call:unknown")
        .map(Into::into)
        .collect()
}

/// Calls `work` with the requests as the worker takes them.
fn translated<T>(requests: &[Request<'_>], work: impl FnOnce(&[oracle::Request<'_>]) -> T) -> T {
    let script = |Request { program, .. }: &Request<'_>| {
        (program.settings.op == Op::Edit).then(|| script_for_shim(&program.text))
    };
    let scripts: Vec<_> = requests.iter().map(script).collect();
    let requests = requests.iter().map(for_oracle).zip(&scripts);
    let requests = requests.map(|(request, script)| oracle::Request {
        ad: script.as_deref().unwrap_or(request.ad),
        ..request
    });
    work(&requests.collect::<Vec<_>>())
}

impl Libclassad {
    pub fn start(spec: String, installation: Installation) -> Result<Libclassad> {
        let worker = Oracle::start(&worker_program()?, &installation, &[], stop::is_asked)?;
        let names = Arc::new(Mutex::new(FunctionNames::new(installation.clone())));
        let abilities =
            Abilities { without: missing_functions(&installation, &worker), ..Abilities::all() };
        let table = Arc::default();
        Ok(Libclassad { spec, installation, worker, abilities, table, traced: None, names })
    }

    fn translate(&self, answer: oracle::Answer) -> Answer {
        let crashed_with = |outcome, cause, report| {
            let functions =
                self.names.lock().unwrap_or_else(PoisonError::into_inner).of(&answer.stack);
            let (phase, stack) = (Some(answer.phase), answer.stack.clone());
            let history = answer.history.clone();
            let crash =
                Crash { cause, phase, stack, functions, report, history, ..Crash::default() };
            Answer { crash: Some(Box::new(crash)), ..Answer::from(outcome) }
        };
        let crashed = |outcome, cause| crashed_with(outcome, cause, None);
        let mut translated = match answer.status {
            Status::Value => Outcome::Value(answer.bytes).into(),
            Status::Rejected => Outcome::Rejected.into(),
            Status::TooLarge => Outcome::TooLarge.into(),
            Status::Timeout => crashed(Outcome::Timeout, "still running at the deadline".into()),
            Status::Threw => {
                let message = String::from_utf8_lossy(&answer.bytes);
                let cause = format!("exception: {message}");
                // The stack is gone by then, so the start of the message tells one from another.
                let functions = message.split(':').take(1).map(Into::into).collect();
                let crash = Crash {
                    cause,
                    functions,
                    phase: Some(answer.phase),
                    was_caught: true,
                    ..Crash::default()
                };
                Answer { crash: Some(Box::new(crash)), ..Outcome::Crashed.into() }
            }
            Status::Signalled(_) if !answer.bytes.is_empty() => {
                let report = crate::text::printable(&answer.bytes);
                let cause = format!("a sanitizer reports {report}");
                match answer.bytes == USE_AFTER_FREE {
                    true => crashed(Outcome::Unstable, cause),
                    false => crashed_with(Outcome::Crashed, cause, Some(report)),
                }
            }
            Status::Leaked => crashed(Outcome::Leaked, "never frees a block allocated in".into()),
            Status::Signalled(signal) => crashed(Outcome::Crashed, signal_name(signal)),
            Status::Exited(code) => crashed(Outcome::Crashed, format!("exit({code})")),
            Status::UsedFreedMemory => crashed(Outcome::Unstable, "SIGSEGV on freed memory".into()),
        };
        translated.may_leak = answer.may_leak;
        translated.failed_checks = answer.failed_checks;
        if let Some(table) = &self.traced {
            translated
                .reached
                .extend(answer.reached.iter().flat_map(|&breakpoint| table.lines_of(breakpoint)));
        }
        translated
    }
}

fn form(form: Form) -> oracle::Form {
    match form {
        Form::New => oracle::Form::New,
        Form::Long => oracle::Form::Long,
        Form::Json => oracle::Form::Json,
        Form::Xml => oracle::Form::Xml,
    }
}

fn for_oracle<'q>(
    &Request { program, deadline, memory, tracing }: &Request<'q>,
) -> oracle::Request<'q> {
    let (settings, (ad, partner)) = (&program.settings, program.ads());
    let operation = match settings.op.asked() {
        Op::Evaluate => Operation::Evaluate,
        Op::Match => Operation::Match,
        Op::PrintNew => Operation::PrintNew,
        Op::PrintLong => Operation::PrintLong,
        Op::PrintJson => Operation::PrintJson,
        Op::PrintXml => Operation::PrintXml,
        Op::Flatten => Operation::Flatten,
        Op::References => Operation::References,
        Op::Tree => Operation::Tree,
        Op::Negotiate => Operation::Negotiate,
        Op::Edit => Operation::Edit,
        Op::Accessors => Operation::Accessors,
        Op::Assign => Operation::Assign,
        Op::Stream => Operation::Stream,
        Op::Inline => Operation::Inline,
        Op::EvaluateCopy => Operation::Copy,
        Op::EvaluateFlattened => Operation::FlattenedValue,
        Op::EvaluateSignificant => Operation::Significant,
        Op::SameFlattened
        | Op::SameOptimised
        | Op::SameCopied
        | Op::SameRenamed
        | Op::SameReordered
        | Op::SameParenthesised => unreachable!("a relation is asked as another operation"),
    };
    let (strict, form) = (settings.dialect == Dialect::Strict, form(settings.form));
    let (now, zone) = (settings.now, &*settings.tz);
    oracle::Request {
        operation,
        strict,
        cache: settings.cache,
        memory,
        now,
        zone,
        deadline,
        tracing,
        form,
        ad,
        partner,
        partner_form: form,
    }
}

/// The fields that oracle/shim/edit.h reads. A malformed script becomes a malformed expression.
fn script_for_shim(text: &[u8]) -> Vec<u8> {
    let malformed = Step { verb: Verb::Evaluate, ad: 0, other: 0, name: b"", expression: b"(" };
    let mut fields = Vec::new();
    for step in steps(text).unwrap_or_else(|| vec![malformed]) {
        let Step { verb, ad, other, name, .. } = step;
        fields.extend(format!("{}\0{ad}\0{other}\0", <&str>::from(verb)).bytes());
        fields.extend([name, b"\0", &step.holder(), b"\0"].concat());
    }
    fields
}

impl Engine for Libclassad {
    fn identity(&self) -> Identity {
        let build = self.installation.build_name().map(|name| format!("+{name}"));
        Identity {
            name: LIBCLASSAD.into(),
            version: format!("{}{}", self.worker.version(), build.unwrap_or_default()),
            spec: self.spec.clone(),
        }
    }

    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        let answers = translated(requests, |requests| self.worker.ask(requests))?;
        Ok(answers.into_iter().map(|answer| self.translate(answer)).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        let fresh = Libclassad::start(self.spec.clone(), self.installation.clone())?;
        Ok(Box::new(Libclassad { table: self.table.clone(), names: self.names.clone(), ..fresh }))
    }

    fn can_poison(&self) -> bool {
        true
    }

    fn is_sanitized(&self) -> bool {
        self.installation.is_sanitized()
    }

    fn origin_of_uninitialised(&self, program: &Program) -> Result<Vec<String>> {
        let request = [Request::new(program)];
        Ok(translated(&request, |asked| self.worker.origin_of_uninitialised(asked[0]))?)
    }

    fn can_trace(&self) -> bool {
        true
    }

    fn trace_lines(&mut self) -> Result<Option<Arc<LineTable>>> {
        let read =
            || self.installation.line_table().map(Arc::new).map_err(|error| error.to_string());
        let table = self.table.get_or_init(read).clone().map_err(anyhow::Error::msg)?;
        self.worker = Oracle::start(
            &worker_program()?,
            &self.installation,
            &table.addresses,
            stop::is_asked,
        )?;
        self.traced = Some(table);
        Ok(self.traced.clone())
    }

    fn describe_stack(&self, stack: &[u32]) -> Vec<String> {
        self.installation.describe_stack(stack)
    }

    fn built_in(&mut self, name: &str) -> Result<Option<String>> {
        let request = oracle::Request {
            operation: Operation::BuiltIn,
            ..oracle::Request::new(name.as_bytes())
        };
        let answer = self.worker.ask(&[request])?.remove(0);
        let value = self.translate(answer).outcome.value();
        Ok(value.with_context(|| format!("no answer about `{name}`"))?.as_str().map(Into::into))
    }

    fn match_many(&mut self, op: Op, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        let whole = self.match_slices(op, ad, partners, &Default::default(), DEADLINE)?;
        Ok(whole.expect("nothing was withheld"))
    }

    fn match_slices(
        &mut self,
        op: Op,
        ad: &Program,
        partners: &[Program],
        withheld: &[Names; 2],
        deadline: Duration,
    ) -> Result<Result<Outcome, [Names; 2]>> {
        let lists = withheld.each_ref().map(|names| bstr::join("\n", names));
        // A zero byte ends each partner, as it ends a text for the library's own parser.
        let texts =
            partners.iter().filter_map(|partner| partner.text.split(|&byte| byte == 0).next());
        let texts = lists.iter().map(Vec::as_slice).chain(texts);
        let joined: Vec<u8> = texts.flat_map(|text| [text, b"\0"]).collect::<Vec<_>>().concat();
        let request = oracle::Request {
            operation: if op == Op::Negotiate {
                Operation::NegotiateMany
            } else {
                Operation::MatchMany
            },
            partner: &joined,
            deadline,
            partner_form: form(partners.first().map_or(Form::New, |partner| partner.settings.form)),
            ..for_oracle(&Request::new(ad))
        };
        let answer = self.worker.ask(&[request])?.remove(0);
        let outcome = self.translate(answer).outcome;
        let is_string = matches!(&outcome, Outcome::Value(bytes) if bytes.starts_with(b"S"));
        let Some(Value::String(read)) = is_string.then(|| outcome.value()).flatten() else {
            return Ok(Ok(outcome));
        };
        let read = String::from_utf8_lossy(&read);
        let read: Vec<_> = read.lines().collect();
        let is_read = |party: usize, name: &String| read.contains(&&*format!("{party}{name}"));
        let needed: [Names; 2] = [0, 1].map(|party| {
            withheld[party].iter().filter(|name| is_read(party, name)).cloned().collect()
        });
        Ok(if needed.iter().all(Names::is_empty) { Ok(outcome) } else { Err(needed) })
    }
}
