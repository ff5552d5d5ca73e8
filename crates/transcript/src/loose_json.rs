//! JSON with the slips that leave its meaning plain. JSON that is cut off stays an error.

use serde_json::Value;

pub fn parse_loosely(text: &str) -> Option<Value> {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    serde_json::from_str(&repaired(fenced.map_or(text, |inside| inside.trim_start_matches("json")))).ok()
}

/// The value that `text` starts with, whatever follows it.
pub fn parse_start_loosely(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(&repaired(text)).into_iter().next()?.ok()
}

/// Without trailing commas, and with proper strings.
fn repaired(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        if letter == ',' && rest.trim_start().starts_with(['}', ']']) {
            continue;
        }
        json.push(letter);
        if letter == '"' {
            let Some((inside, after)) = split_at_closing_quote(rest) else { break };
            json += &escaped(inside);
            json.push('"');
            rest = after;
        }
    }
    json
}

fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    for (index, letter) in text.char_indices() {
        if letter == '"' && !is_escaped {
            return Some((&text[..index], &text[index + 1..]));
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}

/// Escapes raw line breaks and tabs, and backslashes that are meant as they stand, as in `a\|b`.
fn escaped(inside: &str) -> String {
    // Beside `\|`, a `\b` or `\n` could be JSON's or the pattern's. A `\'` could be meant with its backslash or without.
    const IN_DOUBT: [char; 9] = ['\\', '/', 'b', 'f', 'n', 'r', 't', 'u', '\''];
    let keeps_backslashes = !inside.match_indices('\\').any(|(index, _)| inside[index + 1..].starts_with(IN_DOUBT));
    let mut json = String::with_capacity(inside.len());
    let mut is_escaped = false;
    for letter in inside.chars() {
        if is_escaped && keeps_backslashes && letter != '"' {
            json.push('\\');
        }
        if letter < ' ' && (!is_escaped || keeps_backslashes) {
            json += &format!("\\u{:04x}", u32::from(letter));
        } else {
            json.push(letter);
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    json
}
