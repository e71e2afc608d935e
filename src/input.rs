//! The user's ads: from files, standard input or the command line, one at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use classad::{ReadError, Reader, Record};

use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{self, Kind};
use crate::text::{printable, printable_lines};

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
    fn name(&self) -> String {
        match self {
            Source::File(path) if path.as_os_str() == "-" => "(standard input)".into(),
            Source::File(path) => printable(path.as_os_str().as_encoded_bytes()),
            Source::Text(_) => "-e".into(),
        }
    }

    fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Source::File(path) if path.as_os_str() == "-" => Box::new(io::stdin()),
            Source::File(path) => Box::new(File::open(path)?),
            Source::Text(text) => Box::new(Cursor::new(text.clone())),
        })
    }

    /// Every ad, and then the whole text as one program, which is what a fuzzer's artifact is.
    pub fn programs(&self, reading: &Reading) -> Result<Vec<Program>> {
        let (mut bytes, mut programs, mut fault) = (Vec::new(), Vec::new(), None);
        self.open()
            .and_then(|mut stream| stream.read_to_end(&mut bytes))
            .with_context(|| self.name())?;
        self.read_stream(Ok(Box::new(&bytes[..])), reading, &mut |item| {
            item.map_or_else(|error| fault = Some(error), |item| programs.push(item.program));
            Ok(())
        })?;
        if let Some(fault) =
            fault.filter(|_| bytes.trim_ascii().is_empty() || Program::has_header(&bytes))
        {
            return Err(fault);
        }
        programs.push(Program::from_bytes(&bytes, &reading.settings)?);
        Ok(programs)
    }

    /// Only an error from `receive` ends this early.
    pub fn read(&self, reading: &Reading, receive: Receiver<'_>) -> Result<()> {
        self.read_stream(self.open(), reading, receive)
    }

    fn read_stream(
        &self,
        stream: io::Result<Box<dyn Read + '_>>,
        reading: &Reading,
        receive: Receiver<'_>,
    ) -> Result<()> {
        let (file, mut start) = (self.name(), Vec::new());
        let stream = stream
            .and_then(|mut stream| stream.by_ref().take(3).read_to_end(&mut start).map(|_| stream));
        let mut stream = match stream {
            Ok(stream) => Cursor::new(start.clone()).chain(stream),
            Err(error) => return receive(Err(anyhow!("{file}: {error}"))),
        };
        if Program::has_header(&start) {
            let mut bytes = Vec::new();
            let program = stream
                .read_to_end(&mut bytes)
                .map_err(Into::into)
                .and_then(|_| Program::from_bytes(&bytes, &reading.settings));
            let item =
                |program| Item { program, file: file.clone(), line: 1, bare: false, record: None };
            return receive(program.map(item).with_context(|| file.clone()));
        }
        match self {
            _ if reading.lines => read_lines(stream, &file, &reading.settings, receive),
            Source::Text(text) if reading.form.is_none() => read_text(text, reading, receive),
            _ => read_ads(stream, &file, reading, receive),
        }
    }
}

fn read_lines(
    stream: impl Read,
    file: &str,
    settings: &Settings,
    receive: Receiver<'_>,
) -> Result<()> {
    let mut any = false;
    for (line, text) in (1..).zip(BufReader::new(stream).split(b'\n')) {
        let Ok(text) = text else {
            return receive(Err(anyhow!("{file}:{line}: cannot read this line")));
        };
        if !text.trim_ascii().is_empty() {
            any = true;
            receive(Ok(Item {
                program: Program::new(settings, text),
                file: file.into(),
                line,
                bare: false,
                record: None,
            }))?;
        }
    }
    if any { Ok(()) } else { receive(Err(anyhow!("{file}: no programs found"))) }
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
    let mut reader = Reader::new(stream, &native);
    if let Some(form) = reading.form {
        reader = reader.with_form(form.native());
    }
    let mut first_of_match: Option<Item> = None;
    while let Some(record) = reader.next_record() {
        let record = match record {
            Ok(record) => record,
            Err(error @ (ReadError::TooLarge(_) | ReadError::Truncated(_))) => {
                return receive(Err(anyhow!("{file}:{error}")));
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
            (Op::Match, None) => first_of_match = Some(item),
            (_, Some(first)) => {
                let program = crate::engines::match_of(&first.program, &item.program)
                    .context("the two ads are in one form")?;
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
            "{}:1: a match is two ads in a row, and this one has no partner",
            odd.place()
        )))
    })
}
