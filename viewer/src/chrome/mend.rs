//! Mends the faults that programs commonly make as they write JSON: Python's `NaN` and `Infinity`,
//! C's `nan` and `inf`, and backslashes or control characters that are not escaped.

use std::fmt::Write;

use super::text::end_of_text;

/// The array or object with which `text` begins, mended, and its length there. `None` if it has
/// some other fault. The result still has to be parsed.
pub(super) fn mend(text: &str) -> serde_json::Result<(Option<String>, usize)> {
    let (mut mended, mut depth, mut at) = (String::new(), 0_usize, 0);
    loop {
        let rest = &text[at..];
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        let first = rest.chars().next().ok_or_else(end_of_text)?;
        at += match first {
            '"' => string(rest, &mut mended)?,
            '{' | '[' | '}' | ']' | ',' | ':' | ' ' | '\t' | '\r' | '\n' => {
                depth += usize::from("{[".contains(first));
                depth = depth.saturating_sub(usize::from("}]".contains(first)));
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
        if depth == 0 {
            return Ok((Some(mended), at));
        }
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
    } else {
        // Its writer escapes nothing, so the `\t` of a path is no tab either.
        mended.push_str(&serde_json::to_string(&whole[1..whole.len() - 1])?);
    }
    Ok(whole.len())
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
}
