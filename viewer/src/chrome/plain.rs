//! A fast reader for the plain events that make up nearly all of a trace.
//!
//! It accepts a strict subset of JSON: no escapes, no exponents, little nesting. On anything else,
//! faults included, it gives up, and `serde_json` reads the event or explains what is wrong.

use super::Event;

/// How deeply a plain value nests.
const DEEPEST: u8 = 4;

/// The event with which `text` begins, and its length, if it is plain and whole.
pub(super) fn event(text: &str) -> Option<(Event<'_>, usize)> {
    let mut event = Event::default();
    let mut cursor = Cursor {
        bytes: text.as_bytes(),
        at: 0,
    };
    cursor.list(b'{', b'}', |cursor| {
        let key = cursor.key()?;
        let start = cursor.at;
        cursor.value(DEEPEST)?;
        event.set(key, &text[start..cursor.at])
    })?;
    Some((event, cursor.at))
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.bytes.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.bytes.get(self.at) {
            self.at += 1;
        }
    }

    /// Takes items between brackets, with commas between them.
    #[inline(always)]
    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.eat(open).then_some(())?;
        if self.eat(close) {
            return Some(());
        }
        loop {
            self.skip_space();
            item(self)?;
            if !self.eat(b',') {
                self.skip_space();
                return self.eat(close).then_some(());
            }
        }
    }

    #[inline(always)]
    fn key(&mut self) -> Option<&'a [u8]> {
        let key = self.string()?;
        self.eat(b':').then_some(())?;
        self.skip_space();
        Some(key)
    }

    #[inline(always)]
    fn value(&mut self, depth: u8) -> Option<()> {
        match self.bytes.get(self.at)? {
            b'"' => self.string().map(drop),
            b'-' | b'0'..=b'9' => self.number(),
            _ => self.other(depth.checked_sub(1)?),
        }
    }

    fn other(&mut self, depth: u8) -> Option<()> {
        match self.bytes[self.at..] {
            [b'{', ..] => self.list(b'{', b'}', |this| {
                this.key().and_then(|_| this.value(depth))
            }),
            [b'[', ..] => self.list(b'[', b']', |this| this.value(depth)),
            _ => {
                let mut words = [&b"true"[..], b"false"].into_iter();
                self.at += words
                    .find(|word| self.bytes[self.at..].starts_with(word))?
                    .len();
                Some(())
            }
        }
    }

    /// Looks at eight bytes at a time for the first quote, backslash or control character.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        const ONES: u64 = u64::MAX / 0xff;
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        self.eat(b'"').then_some(())?;
        let start = self.at;
        loop {
            let word = u64::from_le_bytes(*self.bytes.get(self.at..)?.first_chunk()?);
            let stops = (equal(word, b'"') | equal(word, b'\\') | below(word, b' ')) & (ONES << 7);
            self.at += stops.trailing_zeros() as usize / 8;
            if stops != 0 {
                let inside = &self.bytes[start..self.at];
                return self.eat(b'"').then_some(inside);
            }
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Option<()> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()
        } else {
            Some(())
        }
    }

    #[inline(always)]
    fn digits(&mut self) -> Option<()> {
        let start = self.at;
        while self.bytes.get(self.at).is_some_and(u8::is_ascii_digit) {
            self.at += 1;
        }
        (self.at > start).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::first_value;
    use super::*;

    #[test]
    fn whatever_it_accepts_serde_json_reads_alike() {
        let sample = r#"{"ph": "X","name":"é long name","ts":-10.5,"dur":0,"x":true,
            "args":{"a":[1, {}],"b":[] },"id":"7" },        "#;
        assert!(event(sample).is_some());
        let mut accepted = 0;
        for (at, old) in sample.char_indices() {
            let (before, after) = (&sample[..at], &sample[at + old.len_utf8()..]);
            for new in ["", "null", "\"ph\":1,"]
                .into_iter()
                .chain("\"\\\n ,:{}[]0.-e!".split(""))
            {
                for text in [
                    format!("{before}{new}{after}"),
                    format!("{before}{new}{old}{after}"),
                ] {
                    if let Some(fast) = event(&text) {
                        assert_eq!(Some(fast), first_value(&text).ok(), "{text}");
                        accepted += 1;
                    }
                }
            }
        }
        assert!(accepted > 500);
    }
}
