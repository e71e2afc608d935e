//! The user's ads: from files, standard input or the command line, one at a time.

mod clock;
mod raw;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use classad::{ReadError, Reader, Record};
pub use clock::own_time;

use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{self, Kind};
use crate::text::{printable, printable_lines};

/// The most bytes of one program. It is the engine's limit for one ad.
const MAX_PROGRAM: usize = 64 << 20;
/// Enough of a file to find a `//!` line after a few blank ones.
const HEAD: usize = 64;
const INDENTED_HEADER: &str =
    "this `//!` line is only a comment; to give settings, it must be the very start of the file";

type Stream<'s> = Box<dyn Read + 's>;

/// A fault that also rules out taking the whole input as a fuzzer's artifact.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

#[derive(Clone, Debug)]
pub enum Source {
    /// `-` is standard input.
    File(PathBuf),
    /// An ad, or a bare expression.
    Text(Vec<u8>),
}

/// How to take a source apart.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub settings: Settings,
    /// `None` detects it.
    pub form: Option<Form>,
    /// Each line is one program.
    pub lines: bool,
}

/// A source that may be a file of ads, or a fuzzer's artifact.
pub struct Contents {
    pub ads: Vec<Program>,
    pub whole: Option<Program>,
    /// Some of it could not be read as ads.
    pub is_damaged: bool,
}

pub struct Item {
    pub program: Program,
    pub file: String,
    pub line: u64,
    /// It was a bare expression, and is now the attribute `a`.
    pub bare: bool,
    /// Present for an ad that is expected to parse.
    record: Option<Record>,
}

impl Item {
    fn raw(program: Program, file: &str, line: u64) -> Item {
        Item { program, file: file.into(), line, bare: false, record: None }
    }

    /// The cache acts only on the long form, so another form would pass without trying it.
    fn for_the_cache(self) -> Item {
        let (settings, form) = (&self.program.settings, self.program.settings.plainest_form());
        let is_needed = settings.cache && form == Form::Long && settings.form != form;
        let long = is_needed.then(|| self.program.in_form(form)).flatten();
        Item { program: long.unwrap_or(self.program), ..self }
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// The parse error to show when an engine rejects this ad. `None` for a raw program, such as
    /// one from `--lines`, which is not expected to parse.
    pub fn complaint(&self) -> Option<String> {
        Some(match self.record.as_ref()?.parse(&self.program.settings.native()) {
            Err(error) => format!("{}:{error}", self.file),
            Ok(_) => format!("{}:1: the ad is rejected", self.place()),
        })
    }
}

/// What is called with each ad, or with what is wrong with a source.
pub type Receiver<'r> = &'r mut dyn FnMut(Result<Item>) -> Result<()>;

impl Source {
    pub fn name(&self) -> String {
        match self {
            Source::File(path) if path.as_os_str() == "-" => "(standard input)".into(),
            Source::File(path) => printable(path.as_os_str().as_encoded_bytes()),
            Source::Text(_) => "-e".into(),
        }
    }

    fn open(&self) -> io::Result<Stream<'static>> {
        Ok(match self {
            Source::File(path) if path.as_os_str() == "-" => Box::new(io::stdin()),
            Source::File(path) => Box::new(File::open(path)?),
            Source::Text(text) => Box::new(Cursor::new(text.clone())),
        })
    }

    /// Every ad, and then the whole text as one program, which is what a fuzzer's artifact is.
    pub fn programs(&self, reading: &Reading) -> Result<Vec<Program>> {
        let Contents { ads, whole, .. } = self.contents(reading)?;
        Ok(ads.into_iter().chain(whole).collect())
    }

    pub fn contents(&self, reading: &Reading) -> Result<Contents> {
        let (bytes, stream) = self
            .open()
            .and_then(|stream| peek(stream, MAX_PROGRAM + 1))
            .with_context(|| self.name())?;
        let (mut programs, mut fault) = (Vec::new(), None);
        self.read_stream(Ok(stream), reading, &mut |item| {
            item.map_or_else(|error| fault = Some(error), |item| programs.push(item.program));
            Ok(())
        })?;
        let may_be_artifact = bytes.len() <= MAX_PROGRAM && !bytes.trim_ascii().is_empty();
        let is_damaged = fault.is_some();
        if let Some(fault) = fault.filter(|fault| !may_be_artifact || fault.is::<Refusal>()) {
            return Err(fault);
        }
        // A `//!` line that only decoding makes readable has given its program above.
        let whole = Program::from_bytes(&bytes, &reading.settings).ok().filter(|_| may_be_artifact);
        Ok(Contents { ads: programs, whole, is_damaged })
    }

    /// Only an error from `receive` ends this early. Warnings go to standard error.
    pub fn read(&self, reading: &Reading, receive: Receiver<'_>) -> Result<()> {
        self.read_stream(self.open(), reading, receive)
    }

    fn read_stream(
        &self,
        stream: io::Result<Stream<'_>>,
        reading: &Reading,
        receive: Receiver<'_>,
    ) -> Result<()> {
        let receive = &mut |item: Result<Item>| receive(item.map(Item::for_the_cache));
        let (file, is_saved) = (self.name(), matches!(self, Source::File(_)));
        // Text on the command line may be a reproducer, so every byte of it counts.
        let stream = if is_saved { stream.and_then(classad::decode) } else { stream };
        let (head, stream) = match stream.and_then(|stream| peek(stream, HEAD)) {
            Ok(peeked) => peeked,
            Err(error) => return receive(Err(anyhow!("{file}: {error}"))),
        };
        if Program::has_header(&head) || reading.settings.op == Op::Edit && !reading.lines {
            let program = raw::read_program(stream, &reading.settings)
                .map_err(|error| Refusal(format!("{file}: {error:#}")).into());
            return receive(program.map(|program| Item::raw(program, &file, 1)));
        }
        if Program::has_header(head.trim_ascii_start()) {
            let line = head[..head.len() - head.trim_ascii_start().len()].split(|&b| b == b'\n');
            warn(&file, format_args!("{}: {INDENTED_HEADER}", line.count()));
        }
        match self {
            _ if reading.lines => {
                raw::read_lines(stream, is_saved, &file, &reading.settings, receive)
            }
            Source::Text(text) if reading.form.is_none() => read_text(text, reading, receive),
            _ => read_ads(stream, &file, reading, receive),
        }
    }
}

/// The first bytes of a stream, and the stream with them put back.
fn peek(mut stream: Stream<'_>, count: usize) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(count as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// `warning` starts with its line, and must not hold an attribute's value: ads hold secrets.
fn warn(file: &str, warning: impl Display) {
    // If standard error cannot be written, there is nowhere to report that.
    let _ = writeln!(io::stderr(), "warning: {file}:{warning}");
}

/// Text on the command line is an ad in any form, or else a bare expression.
fn read_text(text: &[u8], reading: &Reading, receive: Receiver<'_>) -> Result<()> {
    let native = reading.settings.native();
    let expression = syntax::parse_expression(text).ok();
    let several_ads = || {
        Reader::new(text, &native)
            .try_fold(0, |count, ad| ad.map(|_| count + 1))
            .is_ok_and(|count| count > 1)
    };
    let mut significant = crate::model::tokens(text)
        .filter(|token| token.kind != crate::model::TokenKind::Space)
        .map(|token| token.text);
    let form = match (
        expression.as_ref().map(|node| &node.kind),
        significant.next(),
        significant.next(),
        significant.next(),
    ) {
        (Some(Kind::Ad), ..) => Some(Form::New),
        (Some(_), Some(b"["), ..) if several_ads() => Some(Form::New),
        (None, Some(b"[" | b"<"), ..)
        | (None, Some(b"{"), _, Some(b":"))
        | (None, _, Some(b"="), _) => None,
        _ => {
            let wrapped =
                [&b"[a="[..], text, if text.contains(&b'/') { &b"\n]"[..] } else { b"]" }].concat();
            // Text such as `1;b=2` must not become two attributes.
            if let (None, Err(error)) = (&expression, classad::Expr::parse(text, &native)) {
                return receive(Err(anyhow!("-e:{error}")));
            }
            let reading = Reading { form: Some(Form::New), ..reading.clone() };
            return read_ads(&wrapped[..], "-e", &reading, &mut |item| {
                receive(item.map(|item| Item { bare: true, ..item }))
            });
        }
    };
    read_ads(text, "-e", &Reading { form, ..reading.clone() }, receive)
}

fn read_ads(stream: impl Read, file: &str, reading: &Reading, receive: Receiver<'_>) -> Result<()> {
    let native = reading.settings.native();
    let mut reader = Reader::new(stream, &native).checked();
    if let Some(form) = reading.form {
        reader = reader.with_form(form.native());
    }
    let result = pass_on_ads(&mut reader, file, reading, receive);
    reader.warnings().iter().for_each(|warning| warn(file, warning));
    result
}

fn pass_on_ads(
    reader: &mut Reader<'_>,
    file: &str,
    reading: &Reading,
    receive: Receiver<'_>,
) -> Result<()> {
    let native = reading.settings.native();
    let mut first_of_match: Option<Item> = None;
    while let Some(record) = reader.next_record() {
        let record = match record {
            Ok(record) => record,
            Err(error @ (ReadError::TooLarge(_) | ReadError::Truncated(_))) => {
                return receive(Err(anyhow!("{file}:{error}")));
            }
            Err(error @ ReadError::NotAds(kind)) => {
                let is_policy = kind.contains("configuration") || kind.contains("submit");
                let reader =
                    if is_policy { "`classad-diff upgrade --config` reads it; " } else { "" };
                let advice = "if it does hold ads, name their form with --form";
                return receive(Err(Refusal(format!("{file}: {error}; {reader}{advice}")).into()));
            }
            Err(error) => {
                return receive(Err(anyhow!("{file}: {}", printable_lines(error.to_string()))));
            }
        };
        let settings = reading.settings.with(reading.settings.op, Form::of(record.form()));
        let program = Program::new(&settings, record.text());
        let item = Item {
            program,
            file: file.into(),
            line: record.line(),
            bare: false,
            record: Some(record),
        };
        match (settings.op, first_of_match.take()) {
            (op, None) if op.has_two_ads() => first_of_match = Some(item),
            (_, Some(first)) => {
                let mut program = crate::engines::match_of(&first.program, &item.program)
                    .context("the two ads are in one form")?;
                program.settings.op = settings.op;
                let blamed =
                    if first.record.as_ref().is_some_and(|record| record.parse(&native).is_ok()) {
                        item.record
                    } else {
                        first.record.clone()
                    };
                receive(Ok(Item { program, record: blamed, ..first }))?;
            }
            _ => receive(Ok(item))?,
        }
    }
    first_of_match.map_or(Ok(()), |odd| {
        receive(Err(anyhow!(
            "{}:1: {} takes two ads in a row, and this one has no partner",
            odd.place(),
            reading.settings.op
        )))
    })
}
