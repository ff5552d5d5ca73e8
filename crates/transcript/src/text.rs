//! Keeping text small and free of secrets on its way into a transcript.

use std::borrow::Cow;

/// The most that one result or reply adds to a transcript.
pub const RESULT_BYTES: usize = 50_000;

/// At most `bytes` of `text`, keeping its head and its tail.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    const GAP_NOTICE_BYTES: usize = 48;
    if text.len() <= bytes {
        return text.into();
    }
    let half = bytes.saturating_sub(GAP_NOTICE_BYTES) / 2;
    let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}\n[... {} bytes left out ...]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The start of `text` on one short line, as a label.
pub fn headline(text: &str) -> String {
    const CHARS: usize = 100;
    let mut chars = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// Values that must never be stored or shown.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub const MASK: &str = "[key withheld]";

    /// Local servers take placeholder keys such as `none`; masking those would garble ordinary text.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        Self(values.into_iter().filter(|value| value.len() >= 12).collect())
    }

    pub fn values(&self) -> &[String] {
        &self.0
    }

    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_string();
        self.mask(&mut text);
        text
    }

    pub fn mask(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, Self::MASK);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_both_ends_within_the_limit() {
        let text = format!("head{}tail", "灯".repeat(1000));
        let clipped = clip(&text, 200);
        assert!(clipped.len() <= 200 && clipped.starts_with("head") && clipped.ends_with("tail"));
        assert_eq!(clip("short", 200), "short");
    }

    #[test]
    fn a_headline_is_one_short_line() {
        assert_eq!(headline("\n fix\r\n the  parser\n"), "fix the parser");
        assert_eq!(headline(&"x".repeat(500)), "x".repeat(100) + "…");
    }

    #[test]
    fn keys_are_masked_and_placeholders_are_not() {
        let mut text = "none of sk-0123456789abcdef".to_string();
        Secrets::new(["sk-0123456789abcdef".into(), "none".into()]).mask(&mut text);
        assert_eq!(text, "none of [key withheld]");
    }
}
