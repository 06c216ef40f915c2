//! A sliding window of JSON text, from which `serde_json` parses one value at a time.

use std::fmt;
use std::io::{self, BufRead};

use serde::Deserialize;

/// The most text that one value may take, so that an unterminated one cannot fill the memory.
const LONGEST_VALUE: usize = 128 << 20;

/// A place in a file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(super) line: usize,
    pub(super) column: usize,
}

impl Position {
    fn after(self, text: &[u8]) -> Self {
        let lines = memchr::memchr_iter(b'\n', text).count();
        Self {
            line: self.line + lines,
            column: match memchr::memrchr(b'\n', text) {
                Some(newline) => text.len() - newline,
                None => self.column + text.len(),
            },
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// Why the text could not be read as a trace.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a Chrome trace: {cause} at {at}")]
    Malformed { cause: String, at: Position },
    #[error("the trace has format version {0}; use the Granum that wrote it")]
    Version(u32),
    #[error("this is the tuner's file, not a profile or a trace; see `granum tuning --help`")]
    Tuning,
    /// The visitor of the events could not pass them on.
    #[error("cannot write its events")]
    Output(#[source] io::Error),
}

/// The part of a stream that has been read and not yet parsed.
pub(super) struct Text<R> {
    source: R,
    decoder: encoding_rs::Decoder,
    window: String,
    cursor: usize,
    window_start: Position,
    ended: bool,
}

impl<R: BufRead> Text<R> {
    pub(super) fn new(source: R) -> Self {
        Self {
            source,
            decoder: encoding_rs::UTF_8.new_decoder(),
            window: String::new(),
            cursor: 0,
            window_start: Position { line: 1, column: 1 },
            ended: false,
        }
    }

    /// The position of the cursor. It costs a scan of the window.
    pub(super) fn position(&self) -> Position {
        (self.window_start).after(&self.window.as_bytes()[..self.cursor])
    }

    pub(super) fn fault(&self, cause: impl Into<String>) -> Error {
        Error::Malformed {
            cause: cause.into(),
            at: self.position(),
        }
    }

    /// Skips white space and commas, and gives the next byte without taking it.
    ///
    /// Writers put commas before, after and between their events, so none is required.
    pub(super) fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.window.as_bytes().get(self.cursor) {
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',') => self.cursor += 1,
                Some(&byte) => return Ok(Some(byte)),
                None if self.ended => return Ok(None),
                None => self.slide()?,
            }
        }
    }

    /// At least the next `bytes` of text, unless it ends before, and no more than a character over.
    pub(super) fn ahead(&mut self, bytes: usize) -> io::Result<&str> {
        while !self.ended && self.window.len() - self.cursor < bytes {
            self.slide()?;
        }
        let rest = &self.window[self.cursor..];
        Ok(&rest[..rest.ceil_char_boundary(bytes)])
    }

    /// Takes a character, and then all before the next `{` that follows a `}` or starts a line.
    /// Returns how often `"ph"` occurs in what it took.
    pub(super) fn skip_to_object(&mut self) -> io::Result<u64> {
        let (mut is_between, mut latest, mut phases) = (false, [0; 4], 0);
        loop {
            match self.window.as_bytes().get(self.cursor) {
                Some(b'{') if is_between => return Ok(phases),
                Some(&byte) => {
                    is_between = match byte {
                        b'}' | b'\n' => true,
                        b',' | b' ' | b'\t' | b'\r' => is_between,
                        _ => false,
                    };
                    latest = [latest[1], latest[2], latest[3], byte];
                    phases += u64::from(latest == *b"\"ph\"");
                    self.cursor += 1;
                }
                None if self.ended => return Ok(phases),
                None => self.slide()?,
            }
        }
    }

    /// Takes the next byte if it is this ASCII `mark`.
    pub(super) fn eat(&mut self, mark: u8) -> io::Result<bool> {
        let found = self.peek()? == Some(mark);
        self.cursor += usize::from(found);
        Ok(found)
    }

    /// Calls `attempt` on ever more text until it returns a value and the length of its text.
    /// Gives `None` if the stream ends inside the value.
    pub(super) fn take<T>(
        &mut self,
        attempt: impl FnMut(&str) -> serde_json::Result<(T, usize)>,
    ) -> Result<Option<T>, Error> {
        self.try_take(attempt)?.map_err(|error| self.locate(&error))
    }

    /// As [`take`](Self::take), but a fault in the value is left to the caller, with the cursor
    /// still before it.
    pub(super) fn try_take<T>(
        &mut self,
        mut attempt: impl FnMut(&str) -> serde_json::Result<(T, usize)>,
    ) -> Result<serde_json::Result<Option<T>>, Error> {
        loop {
            let rest = &self.window[self.cursor..];
            match attempt(rest) {
                Ok((value, length)) => {
                    self.cursor += length;
                    return Ok(Ok(Some(value)));
                }
                Err(error) if !needs_more(rest, &error) => return Ok(Err(error)),
                Err(_) if self.ended => {
                    self.cursor = self.window.len();
                    return Ok(Ok(None));
                }
                Err(_) if rest.len() > LONGEST_VALUE => {
                    let limit = LONGEST_VALUE >> 20;
                    return Err(self.fault(format!("a value longer than {limit} MiB")));
                }
                Err(_) => self.slide()?,
            }
        }
    }

    /// Restates an error, whose position counts from the cursor, for the whole file. That costs a
    /// scan of the window.
    pub(super) fn locate(&self, error: &serde_json::Error) -> Error {
        let mut at = self.position();
        if error.line() > 1 {
            at.line += error.line() - 1;
            at.column = 1;
        }
        at.column += error.column().saturating_sub(1);
        let message = error.to_string();
        let (cause, _) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
        let cause = cause.to_owned();
        Error::Malformed { cause, at }
    }

    /// Drops what was parsed and at least doubles the rest, so that retries take linear time.
    fn slide(&mut self) -> io::Result<()> {
        self.window_start = self.position();
        self.window.drain(..self.cursor);
        self.cursor = 0;
        let wanted = 2 * self.window.len();
        while !self.ended && self.window.len() <= wanted {
            let bytes = match self.source.fill_buf() {
                // A gzip stream that was cut off holds a trace that was cut off.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => &[],
                bytes => bytes?,
            };
            self.ended = bytes.is_empty();
            let room = self.decoder.max_utf8_buffer_length(bytes.len());
            self.window.reserve(room.unwrap_or(bytes.len()));
            let (_, read, _) = (self.decoder).decode_to_string(bytes, &mut self.window, self.ended);
            self.source.consume(read);
        }
        Ok(())
    }
}

/// Whether more text could mend `error`. `serde_json` calls a number invalid if the text ends at
/// its decimal point.
fn needs_more(text: &str, error: &serde_json::Error) -> bool {
    let end = || Position { line: 1, column: 1 }.after(text.as_bytes());
    let is_at_end = |end: Position| error.line() == end.line && error.column() + 1 >= end.column;
    error.is_eof() || (text.ends_with(['.', '-', '+', 'e', 'E']) && is_at_end(end()))
}

/// The error that asks [`Text::take`] for more text.
pub(super) fn end_of_text() -> serde_json::Error {
    serde_json::from_str::<()>("").expect_err("no text has no value")
}

/// The value with which `text` begins, and its length.
pub(super) fn first_value<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    // Blank text has no first value, and `from_str` says so with the right error.
    let value = values
        .next()
        .unwrap_or_else(|| serde_json::from_str(text))?;
    Ok((value, values.byte_offset()))
}
