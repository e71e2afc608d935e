//! The bytes between a client and its worker. Both are the same build on the same machine.

use std::io::{self, Read};

use crate::bindings as c;
use crate::request::{Answer, Phase, Request, Status, text};

/// Bytes that a batch of requests may take.
pub const MAX_BATCH: usize = 512 << 20;

pub const TIMEOUT: u32 = 10;
pub const SIGNALLED: u32 = 11;
pub const EXITED: u32 = 12;
pub const USED_FREED_MEMORY: u32 = 13;

/// Set in a frame of a stack that lies in libcondor_utils, and not in libclassad.
pub const IN_UTILITIES: u32 = 1 << 31;

/// In place of a frame: the next part of the block's history follows.
pub const NEXT_STACK: u32 = u32::MAX;

/// What the worker, and not the shim, needs of a request.
pub struct Handling {
    pub deadline_milliseconds: u32,
    /// A `Tracing`.
    pub tracing: u32,
}

pub fn put_words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word))
}

pub fn put_frame(out: &mut Vec<u8>, bytes: &[u8]) {
    put_words(out, &[bytes.len() as u32]);
    out.extend_from_slice(bytes);
}

pub fn read_word(stream: &mut impl Read) -> io::Result<u32> {
    let mut word = [0; 4];
    stream.read_exact(&mut word)?;
    Ok(u32::from_ne_bytes(word))
}

pub fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = read_word(stream)? as usize;
    if length > MAX_BATCH {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn put_request(out: &mut Vec<u8>, request: &Request<'_>) {
    let Request { operation, strict, memory, now, deadline, form, partner_form, .. } = *request;
    let [early, late] = [now as u32, (now >> 32) as u32];
    put_words(out, &[operation as u32, strict.into(), memory as u32, early, late]);
    put_words(out, &[deadline.as_millis() as u32, form as u32, partner_form as u32]);
    put_words(out, &[request.tracing as u32, request.cache.into()]);
    for part in [request.zone.as_bytes(), request.ad, request.partner] {
        put_frame(out, part);
    }
}

/// Takes one request off the front.
pub fn take_request(bytes: &mut &[u8]) -> io::Result<(c::shim_request, Handling)> {
    let mut header = [0; 10];
    for word in &mut header {
        *word = read_word(bytes)?;
    }
    let [operation, strict, memory, early, late, deadline, form, partner_form, tracing, cache] =
        header;
    let mut part = || {
        let length = read_word(bytes)? as usize;
        bytes.split_off(..length).map(text).ok_or(io::Error::from(io::ErrorKind::InvalidData))
    };
    let request = c::shim_request {
        operation,
        strict: strict != 0,
        cache: cache != 0,
        memory,
        now: i64::from(late) << 32 | i64::from(early),
        zone: part()?,
        ad: c::shim_ad { form, text: part()? },
        partner: c::shim_ad { form: partner_form, text: part()? },
    };
    Ok((request, Handling { deadline_milliseconds: deadline, tracing }))
}

/// An answer is its status, a code, the phase, and then four frames. The code is a signal, an exit
/// status, or for a request that ended well, whether it kept memory.
pub fn read_answer(stream: &mut impl Read) -> io::Result<Answer> {
    let [status, code, phase] = [read_word(stream)?, read_word(stream)?, read_word(stream)?];
    let status = match status {
        c::SHIM_VALUE => Status::Value,
        c::SHIM_REJECTED => Status::Rejected,
        c::SHIM_TOO_LARGE => Status::TooLarge,
        c::SHIM_THREW => Status::Threw,
        c::SHIM_LEAKED => Status::Leaked,
        TIMEOUT => Status::Timeout,
        SIGNALLED => Status::Signalled(code as i32),
        EXITED => Status::Exited(code as i32),
        USED_FREED_MEMORY => Status::UsedFreedMemory,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    let bytes = read_frame(stream)?;
    let mut failed_checks: Vec<_> =
        String::from_utf8_lossy(&read_frame(stream)?).lines().map(String::from).collect();
    failed_checks.sort();
    let frames: Vec<_> = words(&read_frame(stream)?).collect();
    let mut stacks = frames.split(|&frame| frame == NEXT_STACK);
    let [stack, allocated, freed] = [(); 3].map(|()| stacks.next().unwrap_or_default().to_vec());
    Ok(Answer {
        status,
        phase: Phase::from_shim(phase),
        bytes,
        failed_checks,
        stack,
        history: [allocated, freed],
        may_leak: matches!(status, Status::Value | Status::Rejected) && code != 0,
        reached: words(&read_frame(stream)?).collect(),
    })
}
