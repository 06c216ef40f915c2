//! Mends the faults that programs commonly make as they write JSON: Python's `NaN` and `Infinity`,
//! C's `nan` and `inf`, and backslashes or control characters that are not escaped.

use std::fmt::Write;

use super::text::end_of_text;

/// The array or object with which `text` begins, mended, and its length there. `None` if it has
/// some other fault. The result still has to be parsed.
pub(super) fn mend(text: &str) -> serde_json::Result<(Option<String>, usize)> {
    let (mut mended, mut open, mut at) = (String::new(), Vec::new(), 0);
    loop {
        let rest = &text[at..];
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        let first = rest.chars().next().ok_or_else(end_of_text)?;
        at += match first {
            '"' => string(rest, &mut mended)?,
            // The next event begins here, so this one lacks its end.
            '{' if !awaits_value(&mended, open.last()) => return Ok((None, 0)),
            '{' | '[' | '}' | ']' | ',' | ':' | ' ' | '\t' | '\r' | '\n' => {
                open.extend("{[".contains(first).then_some(first));
                open.pop_if(|_| "}]".contains(first));
                mended.push(first);
                1
            }
            _ => {
                let word = &rest[..rest.find(|c| !is_in_word(c)).ok_or_else(end_of_text)?];
                match word.parse::<f64>() {
                    Ok(number) if !number.is_finite() => _ = write!(mended, "\"{word}\""),
                    Ok(_) => mended += word,
                    Err(_) if ["true", "false", "null"].contains(&word) => mended += word,
                    Err(_) => return Ok((None, 0)),
                }
                word.len()
            }
        };
        if open.is_empty() {
            return Ok((Some(mended), at));
        }
    }
}

/// Whether a value can follow `json`, whose innermost bracket that is still open is `open`.
///
/// A line that ends where a value is due has lost it: what starts the next line is an event.
fn awaits_value(json: &str, open: Option<&char>) -> bool {
    match json.trim_end_matches([' ', '\t']).chars().next_back() {
        _ if json.ends_with('\n') => false,
        Some('\n') => awaits_value(json.trim_end(), open),
        Some(',') => open == Some(&'['),
        last => matches!(last, None | Some(':' | '[')),
    }
}

/// Adds the string with which `text` begins to `mended`, and returns its length in `text`.
fn string(text: &str, mended: &mut String) -> serde_json::Result<usize> {
    let mut is_escaped = false;
    let end = text[1..].find(|c| {
        let is_end = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    let whole = &text[..end.ok_or_else(end_of_text)? + 2];
    if serde_json::from_str::<String>(whole).is_ok() {
        mended.push_str(whole);
        return Ok(whole.len());
    }
    // Its writer escapes nothing, so the `\t` of a path is no tab, and a last `\` hides no quote.
    let is_followed = |&at: &usize| text[at + 1..].trim_start().starts_with([',', '}', ']']);
    let mut quotes = whole.match_indices('"').skip(1).map(|(at, _)| at);
    let end = quotes.find(is_followed).unwrap_or(whole.len() - 1);
    mended.push_str(&serde_json::to_string(&whole[1..end])?);
    Ok(end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_faults_become_text_and_the_rest_stays() {
        let faulty = "{\"a\":[NaN,-Infinity,inf,-1e3,null],\"b\":\"C:\\work\\t.py\",\"c\":\"\t\"}";
        let (mended, length) = mend(&format!("{faulty},{{")).unwrap();
        let expected = r#"{"a":["NaN","-Infinity","inf",-1e3,null],"b":"C:\\work\\t.py","c":"\t"}"#;
        assert_eq!((mended.as_deref(), length), (Some(expected), faulty.len()));
        assert_eq!(mend("{\"a\": oops}").unwrap().0, None);
        assert!(mend("{\"a\": Na").unwrap_err().is_eof());
    }

    #[test]
    fn a_path_may_end_in_a_backslash() {
        let (mended, _) = mend(r#"{"dir":"C:\data\"},{"a":1}"#).unwrap();
        assert_eq!(mended.as_deref(), Some(r#"{"dir":"C:\\data\\"}"#));
    }
}
