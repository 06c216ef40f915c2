//! Finds the events in a trace, in its array or object form, whole or cut off.

use std::io::{self, BufRead};

use granum_tools::format::trace::Header;
use granum_tools::format::tuning::{Trials, TuningFile};
use granum_tools::format::{Process, Profile};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::event::Event;
use super::plain;
use super::text::{Error, Position, Text, first_value};

/// How deeply an event may nest arrays and objects: the limit of `serde_json`.
const DEEPEST: usize = 127;

/// How a trace ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// After an event. The format allows the closing bracket to be missing.
    Clean,
    /// Inside an event, which was dropped.
    Torn,
    /// With more text after the trace.
    Surplus(Position),
}

impl Ending {
    pub(crate) fn warning(self) -> Option<String> {
        match self {
            Self::Clean => None,
            Self::Torn => {
                Some("the trace was cut short, and its torn last event is left out".into())
            }
            Self::Surplus(at) => Some(format!("text after the trace, from {at}, is left out")),
        }
    }
}

/// What a file turned out to be, from its first few values.
pub(crate) enum Opened<R> {
    Trace(Box<Stream<R>>),
    /// A profile, with the process that wrote it.
    Profile(Process),
}

/// A trace, read as far as its first event.
pub(crate) struct Stream<R> {
    text: Text<R>,
    in_object: bool,
    /// The trace's header, if Granum wrote it.
    pub(crate) header: Option<Header>,
}

/// Reads as much of `source` as tells a trace from a profile.
pub(crate) fn open<R: BufRead>(source: R) -> Result<Opened<R>, Error> {
    let mut text = Text::new(source);
    let in_object = text.eat(b'{')?;
    let (mut header, mut is_profile, mut process) = (None, false, None);
    while in_object && !(is_profile && process.is_some()) {
        match next_key(&mut text)?.as_deref() {
            Some("traceEvents") => break,
            Some("otherData") => header = member::<Header>(&mut text)?,
            Some("process") => process = member::<Process>(&mut text)?,
            Some("format") => match member::<String>(&mut text)?.as_deref() {
                Some(TuningFile::FORMAT | Trials::FORMAT) => return Err(Error::Tuning),
                format => is_profile = format == Some(Profile::FORMAT),
            },
            Some(_) => _ = member::<IgnoredAny>(&mut text)?,
            None if is_profile => break,
            None => return Err(text.fault("no \"traceEvents\" before the object's end")),
        }
    }
    if is_profile {
        return Ok(Opened::Profile(process.unwrap_or_default()));
    }
    if !text.eat(b'[')? {
        return Err(match text.peek()? {
            Some(_) => text.fault("expected a JSON array of events"),
            None => text.fault("expected events, but the file ends"),
        });
    }
    match header.filter(|header| header.format == Header::FORMAT) {
        Some(header) if header.version != Header::VERSION => Err(Error::Version(header.version)),
        header => Ok(Opened::Trace(Box::new(Stream {
            text,
            in_object,
            header,
        }))),
    }
}

impl<R: BufRead> Stream<R> {
    /// Hands each event to `visit`, with the event's text.
    pub(crate) fn events(
        mut self,
        mut visit: impl FnMut(&Event<'_>, &str) -> io::Result<()>,
    ) -> Result<Ending, Error> {
        if array(&mut self.text, &mut visit)? == Ending::Torn {
            return Ok(Ending::Torn);
        }
        match self.skip_last_members() {
            Err(Error::Malformed { at, .. }) => Ok(Ending::Surplus(at)),
            Err(error) => Err(error),
            Ok(()) if self.text.peek()?.is_some() => Ok(Ending::Surplus(self.text.position())),
            Ok(()) => Ok(Ending::Clean),
        }
    }

    fn skip_last_members(&mut self) -> Result<(), Error> {
        while self.in_object && next_key(&mut self.text)?.is_some() {
            member::<IgnoredAny>(&mut self.text)?;
        }
        Ok(())
    }
}

/// Takes a key and its colon, or else the end of the object or the text.
fn next_key(text: &mut Text<impl BufRead>) -> Result<Option<String>, Error> {
    if text.eat(b'}')? {
        return Ok(None);
    }
    match text.take(|rest| first_value(rest))? {
        Some(key) if text.eat(b':')? => Ok(Some(key)),
        Some(_) if text.peek()?.is_some() => Err(text.fault("expected `:`")),
        _ => Ok(None),
    }
}

/// Takes a member's value, and gives it if it is a `T`.
fn member<T: DeserializeOwned>(text: &mut Text<impl BufRead>) -> Result<Option<T>, Error> {
    let value = text.take(|rest| {
        let (IgnoredAny, length) = first_value(rest)?;
        if length == rest.len() && rest.ends_with(|last: char| last.is_ascii_digit()) {
            // More digits may follow, so report the end of the text.
            first_value::<IgnoredAny>("")?;
        }
        Ok((serde_json::from_str(&rest[..length]).ok(), length))
    })?;
    Ok(value.flatten())
}

/// Reads events up to the closing bracket, or the end of the text.
fn array(
    text: &mut Text<impl BufRead>,
    visit: &mut impl FnMut(&Event<'_>, &str) -> io::Result<()>,
) -> Result<Ending, Error> {
    let no_phase = (text.peek()? == Some(b'{')).then(|| text.fault("no \"ph\" in the events"));
    let (mut any, mut any_phase) = (false, false);
    let ending = loop {
        match text.peek()? {
            Some(b'{') => {}
            None => break Ending::Clean,
            Some(_) if text.eat(b']')? => break Ending::Clean,
            Some(_) => return Err(text.fault("expected an event, which is an object")),
        }
        let visited = text.take(|rest| {
            let (event, length) = plain::event(rest).map_or_else(|| any_event(rest), Ok)?;
            any = true;
            any_phase |= event.has_phase();
            Ok((visit(&event, &rest[..length]), length))
        })?;
        if visited.transpose().map_err(Error::Output)?.is_none() {
            break Ending::Torn;
        }
    };
    no_phase
        .filter(|_| any && !any_phase)
        .map_or(Ok(ending), Err)
}

/// Reads any event that does not nest too deeply. Few have enough brackets to need that check.
fn any_event(text: &str) -> serde_json::Result<(Event<'_>, usize)> {
    let (event, length) = first_value(text)?;
    let mut brackets = memchr::memchr2_iter(b'[', b'{', &text.as_bytes()[..length]);
    if brackets.nth(DEEPEST).is_some() {
        serde_json::from_str::<serde_json::Value>(&text[..length])?;
    }
    Ok((event, length))
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    const OBJECT: &str = r#"{"n": -12.5e3, "meta": {"traceEvents": 1}, "traceEvents": [
        {"name": "é\"😀", "ph": "X", "ts": 1.5, "dur": 2, "args": {"a": [true, null]}},
        {"name": "b", "ph": "i", "ts": "7"}], "after": 10}"#;

    fn names(source: impl BufRead) -> Result<(Vec<String>, Ending), Error> {
        let mut names = Vec::new();
        let Opened::Trace(stream) = open(source)? else {
            panic!("a profile");
        };
        let ending = stream.events(|event, _| {
            names.push(event.name().into_owned());
            Ok(())
        })?;
        Ok((names, ending))
    }

    fn message(text: &str) -> String {
        let whole = names(text.as_bytes()).unwrap_err().to_string();
        let in_pieces = names(BufReader::with_capacity(3, text.as_bytes()));
        assert_eq!(whole, in_pieces.unwrap_err().to_string());
        whole.replace("not a Chrome trace: ", "")
    }

    #[test]
    fn the_size_of_a_read_changes_nothing() {
        for size in 1..=OBJECT.len() {
            let (names, ending) = names(BufReader::with_capacity(size, OBJECT.as_bytes())).unwrap();
            assert_eq!(names, ["é\"😀", "b"], "{size}");
            assert_eq!(ending, Ending::Clean, "{size}");
        }
    }

    #[test]
    fn a_cut_at_any_byte_keeps_every_whole_event() {
        let after = |text: &str| OBJECT.find(text).unwrap() + text.len();
        let ends = [after("null]}}"), after("\"7\"}")];
        for cut in after(": [")..OBJECT.len() {
            let (names, ending) = names(&OBJECT.as_bytes()[..cut]).unwrap();
            assert_eq!(names.len(), ends.iter().filter(|&&end| end <= cut).count());
            assert!(!matches!(ending, Ending::Surplus(_)), "{cut}");
        }
        let torn = names(&OBJECT.as_bytes()[..ends[1] - 1]).unwrap();
        assert_eq!(torn.1, Ending::Torn);
    }

    #[test]
    fn other_text_is_refused_with_its_position() {
        let cases = [
            ("", "expected events, but the file ends at line 1, column 1"),
            (
                "\n<html>",
                "expected a JSON array of events at line 2, column 1",
            ),
            (
                "[1]",
                "expected an event, which is an object at line 1, column 2",
            ),
            (
                "[\n {\"a\":1}]",
                "no \"ph\" in the events at line 2, column 2",
            ),
            (
                "{\"a\":1}",
                "no \"traceEvents\" before the object's end at line 1, column 8",
            ),
            (
                "[{\"ph\":\"i\"},\n {\"ph\" 1}]",
                "expected `:` at line 2, column 8",
            ),
            (
                "[{\"ph\":\"i\",\n  ts:1}]",
                "key must be a string at line 2, column 3",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(message(text), expected);
        }
    }

    #[test]
    fn a_second_trace_in_the_file_is_pointed_out() {
        let (_, ending) = names("[]\n[]".as_bytes()).unwrap();
        assert_eq!(ending, Ending::Surplus(Position { line: 2, column: 1 }));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth: usize| {
            let (open, close) = ("[".repeat(depth - 1), "]".repeat(depth - 1));
            format!(r#"[{{"ph":"i","args":{open}{close}}}]"#)
        };
        assert!(names(nested(DEEPEST).as_bytes()).is_ok());
        assert!(message(&nested(DEEPEST + 1)).starts_with("recursion limit exceeded at line 1"));
        assert!(message(&nested(100_000)).starts_with("recursion limit exceeded at line 1"));
    }
}
