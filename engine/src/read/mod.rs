//! Files of ads, read one ad at a time.

mod source;
mod split;

use std::io::{self, Read};

use crate::ad::Ad;
use crate::error::ParseError;
use crate::parse::Form;
use crate::settings::Settings;
use source::Source;

/// Why a file, or one ad of it, could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// This ad is malformed. The ones after it can still be read.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// Reading or unpacking failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The ad that starts on this line is over 64 MiB. Reading stops.
    #[error("{0}:1: the ad is larger than the limit of 64 MiB")]
    TooLarge(u64),
    /// The file ends on this line, inside its list of ads.
    #[error("{0}:1: the file breaks off before its list of ads is closed")]
    Truncated(u64),
    /// The file holds no ad at all.
    #[error("no ads found")]
    NoAds,
}

/// The text of one ad, and where it stood in its file.
#[derive(Clone, Debug)]
pub struct Record {
    text: Vec<u8>,
    form: Form,
    line: u64,
    column: u64,
}

impl Record {
    /// The ad's text.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The form that it is written in.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Parses it. An error's line and column are those of the file.
    pub fn parse(&self, settings: &Settings) -> Result<Ad, ParseError> {
        Ad::parse(&self.text, self.form, settings)
            .map_err(|error| error.moved_to(self.line, self.column))
    }
}

/// Reads ads as HTCondor's tools print them and as people save them.
///
/// It takes the output of `condor_q` and `condor_status` with `-long`, `-long:new`, `-json`,
/// `-jsonl` or `-xml`, history files and DAGMan status files; plain or gzipped, in UTF-8 or
/// UTF-16. It holds one ad in memory at a time.
///
/// ```
/// use classad::{Reader, Settings};
///
/// let file = "-- Schedd: ap.example.org\nProcId = 0\n\nProcId = (\n\nProcId = 2\n";
/// let settings = Settings::new();
/// let ads: Vec<_> = Reader::new(file.as_bytes(), &settings).collect();
/// assert!(ads[0].is_ok() && ads[2].is_ok());
/// assert!(ads[1].as_ref().unwrap_err().to_string().starts_with("4:11: expected an operand"));
/// ```
pub struct Reader<'r> {
    source: Source<'r>,
    settings: &'r Settings,
    form: Option<Form>,
    wrapped: bool,
    any_ads: bool,
    finished: bool,
}

impl<'r> Reader<'r> {
    /// Reads from a stream, detecting its form.
    pub fn new(stream: impl Read + 'r, settings: &'r Settings) -> Self {
        let source = Source::new(stream);
        Reader { source, settings, form: None, wrapped: false, any_ads: false, finished: false }
    }

    /// Takes the stream to be in this form.
    #[must_use]
    pub fn with_form(self, form: Form) -> Self {
        Reader { form: Some(form), ..self }
    }

    /// The next ad's text, not yet parsed.
    pub fn next_record(&mut self) -> Option<Result<Record, ReadError>> {
        if self.finished {
            return None;
        }
        let form = *self.form.get_or_insert_with(|| split::detect(&mut self.source));
        split::skip_to_ad(&mut self.source, form, &mut self.wrapped);
        let Source { line, column, .. } = self.source;
        let length = split::ad_length(&mut self.source, form, self.settings);
        // An ad that runs up to a failure may be missing its end.
        let doubtful = self.source.failure.is_some() && length == self.source.ahead().len();
        if length > 0 && !doubtful && !self.source.overrun {
            let text = self.source.ahead()[..length].to_vec();
            self.source.consume(length);
            self.any_ads = true;
            return Some(Ok(Record { text, form, line, column }));
        }
        self.finished = true;
        Some(Err(match self.source.failure.take() {
            Some(failure) => failure.into(),
            None if self.source.overrun => ReadError::TooLarge(line),
            None if self.wrapped => ReadError::Truncated(line),
            None if self.any_ads => return None,
            None => ReadError::NoAds,
        }))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Ad, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_record()?.and_then(|record| Ok(record.parse(self.settings)?)))
    }
}
