//! The bytes of a file, however it was saved, with the line and column reached.

use std::io::{self, Cursor, Read};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::characters;
use crate::limits::MAX_AD_BYTES;

const CHUNK: usize = 64 << 10;

/// Compressions that are recognised only so that the message can name them.
const UNSUPPORTED: [(&[u8], &str); 4] =
    [(b"\x28\xB5\x2F\xFD", "zstd"), (b"\xFD7zX", "xz"), (b"BZh9", "bzip2"), (b"PK\x03\x04", "zip")];

type Stream<'r> = Box<dyn Read + 'r>;

pub(super) struct Source<'r> {
    stream: Stream<'r>,
    decoded: bool,
    /// Its lines end in a carriage return alone.
    bare_returns: bool,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    /// A failure to read. The bytes before it are still handed out.
    pub failure: Option<io::Error>,
    /// Whether the caller looked further ahead than one ad may reach.
    pub overrun: bool,
    pub line: u64,
    pub column: u64,
}

/// The first bytes of a stream, and the stream with them put back.
fn sniff(mut stream: Stream<'_>) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut first = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut first)?;
    Ok((first.clone(), Box::new(Cursor::new(first).chain(stream))))
}

/// Undoes gzip, and the UTF-8 or UTF-16 that a byte-order mark announces. Other bytes pass unchanged.
///
/// It is public only for `classad-diff`, whose files of programs are saved in the same ways.
pub fn decode(stream: Stream<'_>) -> io::Result<Stream<'_>> {
    let refuse = |cause: String| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    let (first, stream) = sniff(stream)?;
    let (first, stream) = match first[..] {
        #[cfg(feature = "gzip")]
        [0x1F, 0x8B, ..] => sniff(Box::new(flate2::read::MultiGzDecoder::new(stream)))?,
        #[cfg(not(feature = "gzip"))]
        [0x1F, 0x8B, ..] => {
            return refuse("gzip needs the feature `gzip` of the crate `classad`".into());
        }
        _ => (first, stream),
    };
    if let Some((_, name)) = UNSUPPORTED.iter().find(|(magic, _)| first == *magic) {
        return refuse(format!("this file is compressed with {name}; unpack it, or use gzip"));
    }
    match first[..] {
        [0xFF, 0xFE, 0, 0] | [0, 0, 0xFE, 0xFF] => {
            return refuse("this file is UTF-32; save it as UTF-8".into());
        }
        // A zero byte ends a text, so such a file could otherwise pass for an empty one.
        [_, 0, _, 0] | [0, _, 0, _] => {
            let cause = "this file has zero bytes, like UTF-16 without a byte-order mark";
            return refuse(format!("{cause}; save it as UTF-8"));
        }
        _ => {}
    }
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(builder.utf8_passthru(true).strip_bom(true).build(stream)))
}

impl<'r> Source<'r> {
    pub fn new(stream: impl Read + 'r) -> Self {
        Source {
            stream: Box::new(stream),
            decoded: false,
            bare_returns: false,
            buffer: Vec::new(),
            start: 0,
            ended: false,
            failure: None,
            overrun: false,
            line: 1,
            column: 1,
        }
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Reads more. False at the end, and past the size of one ad.
    fn fill(&mut self) -> bool {
        self.overrun = self.ahead().len() > MAX_AD_BYTES;
        if self.ended || self.overrun {
            return false;
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        let before = self.buffer.len();
        self.failure = self.read_chunk().err();
        self.ended = self.failure.is_some() || self.buffer.len() == before;
        self.buffer.len() > before
    }

    fn read_chunk(&mut self) -> io::Result<usize> {
        let (is_first, before) = (!std::mem::replace(&mut self.decoded, true), self.buffer.len());
        if is_first {
            self.stream = decode(std::mem::replace(&mut self.stream, Box::new(io::empty())))?;
        }
        let read = self.stream.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer);
        let chunk = &mut self.buffer[before..];
        self.bare_returns |= is_first && !chunk.contains(&b'\n') && chunk.contains(&b'\r');
        if self.bare_returns {
            chunk.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        read
    }

    #[inline]
    pub fn byte(&mut self, at: usize) -> Option<u8> {
        while at >= self.ahead().len() && self.fill() {}
        self.ahead().get(at).copied()
    }

    pub fn has(&mut self, at: usize, text: &[u8]) -> bool {
        text.iter().enumerate().all(|(index, &byte)| self.byte(at + index) == Some(byte))
    }

    /// The place just after the next `text` from `at`, or the end of what can be read.
    pub fn after(&mut self, mut at: usize, text: &[u8]) -> usize {
        loop {
            let ahead = self.ahead();
            if let Some(found) = ahead.get(at..).and_then(|rest| rest.find(text)) {
                return at + found + text.len();
            }
            at = at.max(ahead.len().saturating_sub(text.len()));
            if !self.fill() {
                return self.ahead().len();
            }
        }
    }

    pub fn consume(&mut self, count: usize) {
        let passed = &self.buffer[self.start..self.start + count];
        self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
        self.column = match passed.rfind_byte(b'\n') {
            Some(newline) => 1 + characters(&passed[newline + 1..]),
            None => self.column + characters(passed),
        };
        self.start += count;
    }
}
