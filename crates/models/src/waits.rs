//! How long a service asks to be left alone.

use std::time::SystemTime;

use reqwest::header::HeaderMap;

pub(crate) fn in_headers_ms(headers: &HeaderMap) -> Option<u64> {
    let exact = header(headers, "retry-after-ms").and_then(|value| milliseconds(value, 1.0));
    exact.or_else(|| retry_after_ms(header(headers, "retry-after")?))
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn milliseconds(number: &str, unit_ms: f64) -> Option<u64> {
    let number: f64 = number.parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| (number * unit_ms).round() as u64)
}

/// Seconds, or a date.
fn retry_after_ms(value: &str) -> Option<u64> {
    milliseconds(value, 1000.0).or_else(|| {
        let wait = httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default();
        wait.as_millis().try_into().ok()
    })
}

/// A wait that is given only in the message, as in "try again in 1m2.5s".
pub(crate) fn in_message_ms(words: &str) -> Option<u64> {
    let (_, mut rest) =
        ["try again in ", "retry in ", "retry after "].iter().find_map(|lead| words.split_once(lead))?;
    let mut total_ms = None;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let unit_ms = match unit {
            "ms" | "milliseconds" => 1.0,
            "s" | "second" | "seconds" => 1e3,
            "m" | "minute" | "minutes" => 60e3,
            "h" | "hour" | "hours" => 3600e3,
            _ => return total_ms,
        };
        let Some(part_ms) = milliseconds(number, unit_ms) else { return total_ms };
        total_ms = Some(part_ms.saturating_add(total_ms.unwrap_or(0)));
        rest = after;
    }
}
