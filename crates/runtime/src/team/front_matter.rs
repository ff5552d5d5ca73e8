//! The YAML at the top of agent files and skills, as people write it.

use serde::de::DeserializeOwned;

use crate::config::text::line_at;

/// The Agent Skills format's limit. Files written for other programs overstep it, so the rest is dropped.
const DESCRIPTION_CHARS: usize = 1024;

/// The front matter's fields and its text, and the body. The error starts with the line at fault.
pub fn parse_front_matter<T: DeserializeOwned + Default>(text: &str) -> Result<(T, &str, &str), String> {
    let (head, body) = split_front_matter(text)?;
    let fields: Option<T> = serde_yaml_ng::from_str(head)
        .or_else(|_| serde_yaml_ng::from_str(&with_prose_quoted(head)))
        .map_err(|error| format!("line {}: {error}", error.location().map_or(1, |at| at.line())))?;
    Ok((fields.unwrap_or_default(), head, body))
}

/// The front matter, with all that stands before it so that its lines keep their numbers, and the body.
fn split_front_matter(text: &str) -> Result<(&str, &str), String> {
    let mut offset = 0;
    let mut fences = text.split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        (line.trim_end() == "---").then_some((offset - line.len(), offset))
    });
    let Some((opening, _)) = fences.next().filter(|(start, _)| text[..*start].trim().is_empty()) else {
        return Ok(("", text));
    };
    let unclosed = || format!("line {}: the front matter has no closing `---`", line_at(text, opening));
    fences.next().map(|(start, end)| (&text[..start], &text[end..])).ok_or_else(unclosed)
}

/// People write prose after a key, with colons and line breaks that YAML does not allow. Each line keeps its number.
fn with_prose_quoted(head: &str) -> String {
    let lines: Vec<&str> = head.split_inclusive('\n').collect();
    let entries = lines.chunk_by(|_, next| key_and_value(next).is_none()).map(<[&str]>::concat);
    let mend = |entry: String| match key_and_value(&entry) {
        Some((key, value)) if is_prose(&entry, value.trim()) => {
            format!("{key}: {}{}", serde_json::json!(in_one_line(value)), "\n".repeat(entry.lines().count()))
        }
        _ => entry,
    };
    entries.map(mend).collect()
}

fn key_and_value(text: &str) -> Option<(&str, &str)> {
    let is_key = |key: &str| {
        key.starts_with(|first: char| first.is_ascii_alphabetic())
            && key.chars().all(|char| char.is_ascii_alphanumeric() || "-_".contains(char))
    };
    text.split_once(':').filter(|(key, value)| is_key(key) && value.starts_with(char::is_whitespace))
}

/// A bracket or a quote that is never closed is a mistake.
fn is_prose(entry: &str, value: &str) -> bool {
    let is_unclosed = |(open, close)| value.strip_prefix(open).is_some_and(|rest: &str| !rest.contains(close));
    serde_yaml_ng::from_str::<serde::de::IgnoredAny>(entry).is_err()
        && ![('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')].into_iter().any(is_unclosed)
}

fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A description as it goes into every prompt: one bounded line.
pub fn required_description(description: Option<&str>) -> Result<String, String> {
    let line = in_one_line(description.unwrap_or_default());
    if line.is_empty() {
        return Err("it must start with front matter whose `description` says when to use it".into());
    }
    Ok(line.chars().take(DESCRIPTION_CHARS).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn fields(head: &str) -> Result<Value, String> {
        parse_front_matter(&format!("---\n{head}\n---\nBody")).map(|(fields, ..)| fields)
    }

    #[test]
    fn prose_needs_no_quotes() {
        let head =
            "description: Use when: \"forms\" come\n<example>\nsee http://a\nhint: [file] [page]\ntools:\n- a\n- b";
        let description = "Use when: \"forms\" come <example> see http://a";
        assert_eq!(fields(head), Ok(json!({"description": description, "hint": "[file] [page]", "tools": ["a", "b"]})));
    }

    #[test]
    fn a_mistake_after_prose_keeps_its_line() {
        let error = fields("description: a: b\nmore\ntools: [read").unwrap_err();
        assert!(error.contains("line 4"), "{error}");
    }

    #[test]
    fn a_description_is_one_bounded_line() {
        assert_eq!(required_description(Some("Fills\n forms.\n")).unwrap(), "Fills forms.");
        assert_eq!(required_description(Some(&"灯".repeat(2000))).unwrap().chars().count(), DESCRIPTION_CHARS);
        assert!(required_description(Some(" ")).is_err());
    }
}
