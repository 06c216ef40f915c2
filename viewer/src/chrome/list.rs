//! Reads a list of events, past any that are not JSON.

use std::io::{self, BufRead};

use granum_tools::format::text::count;
use serde::de::IgnoredAny;

use super::event::Event;
use super::mend::mend;
use super::plain;
use super::text::{Error, Position, Text, end_of_text, first_value};

/// How deeply an event may nest arrays and objects: the limit of `serde_json`.
pub(super) const DEEPEST: usize = 127;

/// How a trace ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    /// After an event. The format allows the closing bracket to be missing.
    #[default]
    Clean,
    /// Inside an event, which was dropped.
    Torn,
    /// With more text after the trace.
    Surplus(Position),
}

/// What was wrong with a trace's text.
#[derive(Debug, Default)]
pub(crate) struct Faults {
    pub(super) ending: Ending,
    /// The events that could not be read, and why the first could not.
    pub(super) skipped: u64,
    first: Option<Error>,
}

impl Faults {
    /// What says that events were lost.
    pub(crate) fn losses(&self) -> impl Iterator<Item = String> + use<> {
        let skipped = match &self.first {
            Some(Error::Malformed { cause, at }) => Some(format!(
                "events skipped as they are not JSON objects: {} (the first: {cause} at {at})",
                count(self.skipped)
            )),
            _ => None,
        };
        let torn = (self.ending == Ending::Torn)
            .then(|| "the trace was cut short, and its torn last event is left out".to_owned());
        skipped.into_iter().chain(torn)
    }

    /// The warning about text after the trace, if there is any.
    pub(crate) fn surplus(&self) -> Option<String> {
        let Ending::Surplus(at) = self.ending else {
            return None;
        };
        Some(format!("text after the trace, from {at}, is left out"))
    }
}

/// Reads events up to the closing bracket, or the end of the text. A list with items, none of which
/// is an event, is an error.
pub(super) fn read(
    text: &mut Text<impl BufRead>,
    visit: &mut impl FnMut(&Event<'_>, &str) -> io::Result<()>,
) -> Result<Faults, Error> {
    text.peek()?;
    let no_phase = text.fault("no \"ph\" in the events");
    let (mut any, mut any_phase, mut faults) = (false, false, Faults::default());
    // After a fault, an object is taken for an event only if it has a phase. Until one is found,
    // this counts the phases in the text that is skipped.
    let mut lost = None::<u64>;
    while let Some(first) = text.peek()? {
        if lost.is_none() && text.eat(b']')? {
            break;
        }
        let mut offer = |event: &Event<'_>, json: &str| {
            (lost.is_none() || event.has_phase()).then(|| {
                any_phase |= event.has_phase();
                if event.is_empty() && json.trim_matches(['{', '}']).trim().is_empty() {
                    return Ok(());
                }
                any = true;
                visit(event, json)
            })
        };
        let fault = match first {
            b'{' => match next_event(text, &mut offer)? {
                Next::Read(Some(visited)) => {
                    visited.map_err(Error::Output)?;
                    faults.skipped += lost.take().map_or(0, |phases| phases.max(1));
                    continue;
                }
                Next::Read(None) => continue,
                Next::Torn => {
                    faults.ending = Ending::Torn;
                    break;
                }
                Next::Bad(fault) => Some(fault),
            },
            _ => None,
        };
        faults.first.get_or_insert_with(|| match fault {
            Some(fault) => text.locate(&fault),
            None => text.fault("expected an event, which is an object"),
        });
        // An item that is no object may be followed at once by one that is.
        if first != b'{' && lost.is_none() && skip_value(text)? {
            faults.skipped += 1;
        } else {
            *lost.get_or_insert(0) += text.skip_to_object()?;
        }
    }
    faults.skipped += lost.map_or(0, |phases| phases.max(1));
    match faults.first.take_if(|_| !any_phase) {
        Some(first) => Err(first),
        None if any && !any_phase => Err(no_phase),
        None => Ok(faults),
    }
}

/// What came of an attempt to read an event.
enum Next<T> {
    Read(T),
    /// The text ends inside it.
    Torn,
    /// It has not been taken.
    Bad(serde_json::Error),
}

/// Takes the object at the cursor, mending it if need be, and passes it to `offer`.
fn next_event<T>(
    text: &mut Text<impl BufRead>,
    offer: &mut impl FnMut(&Event<'_>, &str) -> T,
) -> Result<Next<T>, Error> {
    let whole = text.try_take(|rest| {
        let (event, length) = plain::event(rest).map_or_else(|| any_event(rest), Ok)?;
        Ok((offer(&event, &rest[..length]), length))
    })?;
    let fault = match whole {
        Ok(read) => return Ok(read.map_or(Next::Torn, Next::Read)),
        Err(fault) => fault,
    };
    let mended = text.take(|rest| {
        let (mended, length) = mend(rest)?;
        let read = mended.and_then(|json| Some(offer(&any_event(&json).ok()?.0, &json)));
        let length = if read.is_some() { length } else { 0 };
        Ok((read, length))
    })?;
    Ok(match mended {
        Some(Some(read)) => Next::Read(read),
        Some(None) => Next::Bad(fault),
        None => Next::Torn,
    })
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

/// Takes the JSON value at the cursor, if there is one.
fn skip_value(text: &mut Text<impl BufRead>) -> Result<bool, Error> {
    let taken = text.try_take(|rest| {
        let (IgnoredAny, length) = first_value(rest)?;
        // If this is a number, more digits may follow.
        let is_whole = length < rest.len();
        is_whole.then_some(((), length)).ok_or_else(end_of_text)
    })?;
    Ok(taken.is_ok())
}
