//! Opens a trace, in its array or object form or with one event a line, whole or cut off.

use std::io::{self, BufRead};

use granum_tools::format::trace::Header;
use granum_tools::format::tuning::{Trials, TuningFile};
use granum_tools::format::{Process, Profile, Rank};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::list::{self, Ending, Faults};
use super::mend::mend;
use super::text::{Error, Text, end_of_text, first_value};
use super::{Event, Preamble};

/// How much of a file is searched for a line that is an event.
const OPENING_BYTES: usize = 1 << 18;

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
    pub(crate) preamble: Preamble,
}

/// What PyTorch says of a job.
#[derive(Deserialize)]
struct DistributedInfo {
    rank: u32,
    world_size: Option<u32>,
}

/// Reads as much of `source` as tells a trace from a profile.
pub(crate) fn open<R: BufRead>(source: R) -> Result<Opened<R>, Error> {
    let mut text = Text::new(source);
    let has_lines = text.peek()? == Some(b'{') && has_event_lines(text.ahead(OPENING_BYTES)?);
    let in_object = !has_lines && text.eat(b'{')?;
    let (mut preamble, mut job) = (Preamble::default(), None::<DistributedInfo>);
    let (mut is_profile, mut process) = (false, None);
    while in_object && !(is_profile && process.is_some()) {
        match next_key(&mut text)?.as_deref() {
            Some("traceEvents") => break,
            Some("otherData") => preamble = member(&mut text)?.unwrap_or_default(),
            Some("distributedInfo") => job = member(&mut text)?,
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
    if !has_lines && !text.eat(b'[')? {
        return Err(match text.peek()? {
            Some(_) => text.fault("expected a JSON array of events"),
            None => text.fault("expected events, but the file ends"),
        });
    }
    preamble.header.take_if(|it| it.format != Header::FORMAT);
    preamble.rank = job.map(|job| Rank {
        index: job.rank,
        size: job.world_size,
    });
    match &preamble.header {
        Some(header) if header.version != Header::VERSION => Err(Error::Version(header.version)),
        _ => Ok(Opened::Trace(Box::new(Stream {
            text,
            in_object,
            preamble,
        }))),
    }
}

/// Whether the `opening` of a file, which is an object, is an event and not a list's wrapping. The
/// first event may be a bad one, so a few are tried.
fn has_event_lines(opening: &str) -> bool {
    let later = opening.match_indices("\n{").map(|(at, _)| at + 1);
    let mut starts = [0].into_iter().chain(later).take(4);
    !opening.contains("\"traceEvents\"")
        && starts.any(|start| {
            let mended = mend(&opening[start..]).ok().and_then(|(mended, _)| mended);
            mended.is_some_and(|it| first_value(&it).is_ok_and(|(it, _)| Event::has_phase(&it)))
        })
}

impl<R: BufRead> Stream<R> {
    /// Hands each event to `visit`, with the event's text.
    pub(crate) fn events(
        mut self,
        mut visit: impl FnMut(&Event<'_>, &str) -> io::Result<()>,
    ) -> Result<Faults, Error> {
        let mut faults = list::read(&mut self.text, &mut visit)?;
        if faults.ending == Ending::Clean {
            faults.ending = match self.skip_last_members() {
                Err(Error::Malformed { at, .. }) => Ending::Surplus(at),
                Err(error) => return Err(error),
                Ok(()) if self.text.peek()?.is_some() => Ending::Surplus(self.text.position()),
                Ok(()) => Ending::Clean,
            };
        }
        Ok(faults)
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
    text.peek()?;
    let value = text.try_take(|rest| {
        let (IgnoredAny, length) = first_value(rest)?;
        if length == rest.len() && rest.ends_with(|last: char| last.is_ascii_digit()) {
            // More digits may follow.
            return Err(end_of_text());
        }
        Ok((serde_json::from_str(&rest[..length]).ok(), length))
    })?;
    value.map(Option::flatten).or_else(|fault| {
        let fault = text.locate(&fault);
        let mended = text.take(mend)?.flatten().ok_or(fault)?;
        Ok(serde_json::from_str(&mended).ok())
    })
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::super::list::DEEPEST;
    use super::super::text::Position;
    use super::*;

    const OBJECT: &str = r#"{"n": -12.5e3, "meta": {"traceEvents": 1}, "traceEvents": [
        {"name": "é\"😀", "ph": "X", "ts": 1.5, "dur": 2, "args": {"a": [true, null]}},
        {"name": "b", "ph": "i", "ts": "7"}], "after": 10}"#;

    fn names(source: impl BufRead) -> Result<(Vec<String>, Ending), Error> {
        read(source).map(|(names, faults)| (names, faults.ending))
    }

    fn read(source: impl BufRead) -> Result<(Vec<String>, Faults), Error> {
        let mut names = Vec::new();
        let Opened::Trace(stream) = open(source)? else {
            panic!("a profile");
        };
        let faults = stream.events(|event, _| {
            names.push(event.name().into_owned());
            Ok(())
        })?;
        Ok((names, faults))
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
            ("[\n {\"ph\" 1}]", "expected `:` at line 2, column 8"),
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
    fn bad_events_are_mended_or_counted_in_each_layout() {
        let event = |name: &str, more: &str| format!(r#"{{"name":"{name}","ph":"i"{more}}}"#);
        let items = [
            (event("a", r#","args":{"x":oops,"y":[{"z":1},{"z":2}]}"#), 1),
            (event("b", r#","args":{"loss":NaN}"#), 0),
            (event("c", r#","args":{"folder":"C:\work\"}"#), 0),
            (event("d", r#","args":{"file":"C:\work\x.py"}"#), 0),
            ("null".to_owned(), 1),
            ("{ }".to_owned(), 0),
            (event("e", r#","args":{"quote":"say "é""}"#), 1),
            (event("f", r#","name":"twice""#), 1),
            (event("g", ""), 0),
            (event("h", ",}"), 1),
        ];
        let skipped = items.iter().map(|(_, skipped)| skipped).sum::<u64>();
        let items = items.map(|(item, _)| item);
        let layouts = [
            format!("[{}]", items.join(",")),
            format!("{{\"n\":NaN,\"traceEvents\":[\n{}]}}", items.join(",\n")),
            items.join("\n"),
        ];
        for (text, size) in itertools::iproduct!(layouts, [1, 7, 1000]) {
            let (names, faults) = read(BufReader::with_capacity(size, text.as_bytes())).unwrap();
            assert_eq!((names.concat(), faults.skipped), ("bcdg".into(), skipped));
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
