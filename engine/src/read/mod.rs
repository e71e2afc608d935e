//! Files of ads, read one ad at a time.

mod check;
mod source;
mod split;
mod warning;

use std::io::{self, Read};

use crate::ad::Ad;
use crate::error::ParseError;
use crate::parse::Form;
use crate::settings::Settings;
use check::Checker;
use source::Source;
pub use source::decode;
pub use warning::Warning;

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
    /// The file holds no ad at all. See [`Reader::allow_empty`].
    #[error("no ads found")]
    NoAds,
    /// A [checked](Reader::checked) reader found another kind of file, such as "a job event log".
    #[error("this is {0}, not a file of ads")]
    NotAds(&'static str),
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
/// `-jsonl` or `-xml`, history files, DAGMan status files and the output of cron jobs; plain or
/// gzipped, in UTF-8 or in UTF-16 with a byte-order mark. It holds one ad in memory at a time.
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
    /// Whether the end of the file is `NoAds`.
    needs_an_ad: bool,
    finished: bool,
    checker: Option<Checker>,
}

impl<'r> Reader<'r> {
    /// Reads from a stream, detecting its form.
    pub fn new(stream: impl Read + 'r, settings: &'r Settings) -> Self {
        Reader {
            source: Source::new(stream),
            settings,
            form: None,
            wrapped: false,
            needs_an_ad: true,
            finished: false,
            checker: None,
        }
    }

    /// Takes the stream to be in this form.
    #[must_use]
    pub fn with_form(self, form: Form) -> Self {
        Reader { form: Some(form), ..self }
    }

    /// Gives no ads for an empty file or `[]`, in place of [`ReadError::NoAds`]. An empty queue
    /// prints nothing.
    ///
    /// ```
    /// use classad::{Reader, Settings};
    ///
    /// assert_eq!(Reader::new(&b""[..], &Settings::new()).allow_empty().count(), 0);
    /// ```
    #[must_use]
    pub fn allow_empty(self) -> Self {
        Reader { needs_an_ad: false, ..self }
    }

    /// Also looks for text that was wrapped, quoted, re-saved or pasted, and collects
    /// [`warnings`](Reader::warnings). Each ad is then parsed a second time.
    ///
    /// An ad still means what it means to libclassad. But a shell prompt and a cron job's `- tag`
    /// line are skipped, and a log or configuration is [`ReadError::NotAds`] unless the form was
    /// given.
    ///
    /// ```
    /// use classad::{Reader, Settings};
    ///
    /// let settings = Settings::new();
    /// let mut reader = Reader::new(&b"Cpus = 4\nMemory = 2,048\n"[..], &settings).checked();
    /// assert!(reader.by_ref().all(|ad| ad.is_ok()));
    /// assert_eq!(
    ///     reader.warnings()[0].to_string(),
    ///     "2: the expression ends early, and the rest of the line is ignored"
    /// );
    /// ```
    #[must_use]
    pub fn checked(self) -> Self {
        Reader { checker: Some(Checker::default()), ..self }
    }

    /// What a [checked](Reader::checked) reader has found so far: one warning for each kind of
    /// problem, in the order of their first lines.
    pub fn warnings(&self) -> &[Warning] {
        self.checker.as_ref().map_or(&[], |checker| &checker.warnings.0)
    }

    /// The next ad's text, not yet parsed.
    pub fn next_record(&mut self) -> Option<Result<Record, ReadError>> {
        if self.finished {
            return None;
        }
        if self.checker.is_some()
            && self.form.is_none()
            && self.source.byte(0).is_some()
            && let Some(kind) = check::foreign::kind(self.source.ahead())
        {
            self.finished = true;
            return Some(Err(ReadError::NotAds(kind)));
        }
        let form =
            *self.form.get_or_insert_with(|| split::detect(&mut self.source, &mut self.checker));
        split::skip_to_ad(&mut self.source, form, &mut self.wrapped, &mut self.checker);
        let Source { line, column, .. } = self.source;
        let length =
            split::ad_length(&mut self.source, form, self.settings, self.checker.is_some());
        // An ad that runs up to a failure may be missing its end.
        let doubtful = self.source.failure.is_some() && length == self.source.ahead().len();
        if length > 0 && !doubtful && !self.source.overrun {
            let text = self.source.ahead()[..length].to_vec();
            self.source.consume(length);
            self.needs_an_ad = false;
            let record = Record { text, form, line, column };
            if let Some(checker) = &mut self.checker {
                checker.check(&record, self.settings);
                checker.check_gap(&record, self.source.ahead(), self.source.line);
            }
            return Some(Ok(record));
        }
        self.finished = true;
        Some(Err(match self.source.failure.take() {
            Some(failure) => failure.into(),
            None if self.source.overrun => ReadError::TooLarge(line),
            None if self.wrapped => ReadError::Truncated(line),
            None if self.needs_an_ad => ReadError::NoAds,
            None => return None,
        }))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Ad, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_record()?.and_then(|record| Ok(record.parse(self.settings)?)))
    }
}
