//! What libclassad is asked, and what comes back.

use std::time::Duration;

use strum::{Display, EnumString};

use crate::bindings as c;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Operation {
    Evaluate = c::SHIM_EVALUATE,
    Match = c::SHIM_MATCH,
    PrintNew = c::SHIM_PRINT_NEW,
    PrintLong = c::SHIM_PRINT_LONG,
    PrintJson = c::SHIM_PRINT_JSON,
    PrintXml = c::SHIM_PRINT_XML,
    Flatten = c::SHIM_FLATTEN,
    References = c::SHIM_REFERENCES,
    Tree = c::SHIM_TREE,
    MatchMany = c::SHIM_MATCH_MANY,
    Negotiate = c::SHIM_NEGOTIATE,
    Edit = c::SHIM_EDIT,
    Accessors = c::SHIM_ACCESSORS,
    Assign = c::SHIM_ASSIGN,
    Stream = c::SHIM_STREAM,
    Inline = c::SHIM_INLINE,
    Copy = c::SHIM_COPY,
    FlattenedValue = c::SHIM_FLATTENED_VALUE,
    Significant = c::SHIM_SIGNIFICANT,
    NegotiateMany = c::SHIM_NEGOTIATE_MANY,
    /// The "ad" names a knob or a template of configuration.
    BuiltIn = c::SHIM_BUILT_IN,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Form {
    New = c::SHIM_NEW,
    Long = c::SHIM_LONG,
    Json = c::SHIM_JSON,
    Xml = c::SHIM_XML,
}

/// What the library finds in memory that it has not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Memory {
    /// Whatever was there.
    Stock = c::SHIM_STOCK,
    /// A pattern, and a use of freed memory is caught. This is slow.
    Poisoned = c::SHIM_POISONED,
    Zeroed = c::SHIM_ZEROED,
    /// As `Stock`, but a leak takes the place of the answer. The request is made three times.
    Tracked = c::SHIM_TRACKED,
    /// As `Poisoned`, and a use of freed memory comes with the block's history.
    Recorded = c::SHIM_RECORDED,
}

/// The part of the work in which something happened. The shim never reports `ReadBack` or `Edit`:
/// those are for the code that compares engines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    Parse,
    Evaluate,
    Force,
    Nested,
    Print,
    ReadBack,
    Flatten,
    References,
    Match,
    Teardown,
    Edit,
}

impl Phase {
    pub(crate) fn from_shim(phase: u32) -> Phase {
        match phase {
            c::SHIM_PARSING => Phase::Parse,
            c::SHIM_EVALUATING => Phase::Evaluate,
            c::SHIM_FORCING => Phase::Force,
            c::SHIM_NESTING => Phase::Nested,
            c::SHIM_PRINTING => Phase::Print,
            c::SHIM_FLATTENING => Phase::Flatten,
            c::SHIM_REFERENCING => Phase::References,
            c::SHIM_MATCHING => Phase::Match,
            _ => Phase::Teardown,
        }
    }
}

/// Which of the lines that a request runs are reported, by a worker that has breakpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    /// Those that no earlier request has run. Their breakpoints are gone afterwards.
    NewLines,
    /// Each of them, once.
    EachLine,
    /// Each of them, again whenever another has run in between. After 20,000 steps, once more at most.
    Path,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub operation: Operation,
    pub strict: bool,
    /// The expression cache, which acts on the long form.
    pub cache: bool,
    pub memory: Memory,
    pub now: i64,
    pub zone: &'a str,
    /// Processor time, so that a busy machine causes no timeouts.
    pub deadline: Duration,
    pub tracing: Tracing,
    pub form: Form,
    pub ad: &'a [u8],
    /// The second ad of a match. For `MatchMany` and `NegotiateMany`, any number, each ended by a zero byte.
    /// Before those come two texts with a name on each line: what is withheld from `ad`, and from them.
    pub partner: &'a [u8],
    pub partner_form: Form,
}

impl<'a> Request<'a> {
    /// Evaluates an ad in the new syntax, at the epoch in UTC.
    pub fn new(ad: &'a [u8]) -> Self {
        Request {
            operation: Operation::Evaluate,
            strict: false,
            cache: false,
            memory: Memory::Stock,
            now: 0,
            zone: "UTC",
            deadline: Duration::from_secs(1),
            tracing: Tracing::NewLines,
            form: Form::New,
            ad,
            partner: b"",
            partner_form: Form::New,
        }
    }
}

pub(crate) fn text(bytes: &[u8]) -> c::shim_text {
    c::shim_text { bytes: bytes.as_ptr(), length: bytes.len() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Value,
    Rejected,
    TooLarge,
    Timeout,
    /// An exception left the library.
    Threw,
    Signalled(i32),
    Exited(i32),
    /// A poisoned request touched memory that had been freed.
    UsedFreedMemory,
    /// A tracked request lost a block. The stack is where that was allocated.
    Leaked,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: Status,
    pub phase: Phase,
    /// The canonical encoding, an exception's message, or what a sanitizer reported.
    pub bytes: Vec<u8>,
    /// The messages of the shim's self-checks that failed, each once and sorted. They change nothing
    /// else in the answer. A signal or a timeout loses them.
    pub failed_checks: Vec<String>,
    /// At a crash or a timeout, the addresses on the stack, innermost first.
    pub stack: Vec<u32>,
    /// Where the block that a crash touched was allocated, and where it was freed, if that is known.
    pub history: [Vec<u32>; 2],
    /// More blocks were allocated than freed, which a `Memory::Tracked` request would look into.
    pub may_leak: bool,
    /// The breakpoints that it reached, in order, as far as its `tracing` asks for them.
    pub reached: Vec<u32>,
}
