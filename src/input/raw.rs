//! Programs that are passed on without being parsed: a `//!` file, and the lines of `--lines`.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, anyhow, ensure};
use bstr::ByteSlice;

use super::{Item, MAX_PROGRAM, Receiver, Stream, peek, warn};
use crate::model::{Op, Program, Settings, script};

const TOO_LARGE: &str = "the program is larger than the limit of 64 MiB";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// How much of a file shows how its lines end.
const SAMPLE: usize = 64 << 10;

/// Reads a stream that starts with `//!`, or a script.
pub fn read_program(stream: Stream<'_>, defaults: &Settings) -> Result<Program> {
    let mut bytes = Vec::new();
    stream.take(MAX_PROGRAM as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_PROGRAM, TOO_LARGE);
    // The header is written with LF. Any other ending shows that an editor changed them all;
    // otherwise a carriage return belongs to the program.
    match bytes.find_byteset("\r\n").map(|end| &bytes[end..]) {
        Some([b'\r', b'\n', ..]) => bytes = bytes.replace("\r\n", "\n"),
        Some([b'\r', ..]) => bytes = bytes.replace("\r", "\n"),
        _ => {}
    }
    let program = Program::from_bytes(&bytes, defaults)?;
    if program.settings.op == Op::Edit {
        let count = script::steps(&program.text).map_or(0, |steps| steps.len());
        ensure!(
            count > 0,
            "this is no script; write steps such as `insert(job, Cpus, 4); chain(job, cluster)`"
        );
    }
    Ok(program)
}

/// `is_saved` tells a file, which an editor may have changed, from text on the command line.
pub fn read_lines(
    stream: Stream<'_>,
    is_saved: bool,
    file: &str,
    settings: &Settings,
    receive: Receiver<'_>,
) -> Result<()> {
    let (sample, stream) = match peek(stream, SAMPLE) {
        Ok(peeked) => peeked,
        Err(error) => return receive(Err(anyhow!("{file}: {error}"))),
    };
    let bare_returns = is_saved && sample.contains(&b'\r') && !sample.contains(&b'\n');
    let (ending, mut stream) = (if bare_returns { b'\r' } else { b'\n' }, BufReader::new(stream));
    let (mut first_line, mut any_parses) = (None, false);
    for line in 1.. {
        let mut text = Vec::new();
        match stream.by_ref().take(MAX_PROGRAM as u64 + 1).read_until(ending, &mut text) {
            Ok(0) => break,
            Ok(_) => text.pop_if(|last| *last == ending),
            Err(error) => return receive(Err(anyhow!("{file}:{line}: {error}"))),
        };
        if text.len() > MAX_PROGRAM {
            return receive(Err(anyhow!("{file}:{line}: {TOO_LARGE}")));
        }
        // Files that were joined keep their byte-order marks.
        if is_saved && text.starts_with(BYTE_ORDER_MARK) {
            text.drain(..BYTE_ORDER_MARK.len());
        }
        if !text.trim_ascii().is_empty() {
            let program = Program::new(settings, text);
            first_line.get_or_insert(line);
            any_parses = any_parses || !is_saved || parses(&program);
            receive(Ok(Item::raw(program, file, line)))?;
        }
    }
    let Some(line) = first_line else { return receive(Err(anyhow!("{file}: no programs found"))) };
    if !any_parses {
        warn(
            file,
            format_args!("{line}: no line is a whole ad; for a file of ads, leave out --lines"),
        );
    }
    Ok(())
}

fn parses(program: &Program) -> bool {
    let settings = &program.settings;
    settings.op == Op::Edit
        || classad::Ad::parse(program.ads().0, settings.form.native(), &settings.native()).is_ok()
}
