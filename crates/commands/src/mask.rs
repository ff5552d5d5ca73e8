//! Masking secrets in a stream, wherever its reads happen to split.

use baton_transcript::Secrets;

/// Ordinary output often ends as a key begins, in an `s` say. So little gives nothing away, and is not held back.
const HARMLESS_BYTES: usize = 3;

pub struct Masker {
    secrets: Secrets,
    /// The end of the stream, where it could be the start of a secret.
    window: Vec<u8>,
    /// How much of the window has been let through already.
    shown: usize,
}

impl Masker {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, window: Vec::new(), shown: 0 }
    }

    /// What can be stored, now that `bytes` have come.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.window.extend_from_slice(bytes);
        let mut safe = Vec::new();
        let mut searched = 0;
        while let Some(found) = self.secrets.find(&self.window[searched..]) {
            let start = searched + found.start;
            safe.extend_from_slice(&self.window[self.shown.min(start)..start]);
            safe.extend_from_slice(Secrets::MASK.as_bytes());
            searched += found.end;
            self.shown = self.shown.max(searched);
        }
        let suspect = self.secrets.unfinished_bytes(&self.window[searched..]);
        let decided = self.window.len() - suspect;
        let until = if suspect > HARMLESS_BYTES { decided.max(self.shown) } else { self.window.len() };
        safe.extend_from_slice(&self.window[self.shown..until]);
        self.window.drain(..decided);
        self.shown = until - decided;
        safe
    }

    /// What was held back and turned out to be no secret.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.window).split_off(std::mem::take(&mut self.shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-sk-0123456789";

    #[test]
    fn a_secret_is_masked_wherever_reads_split() {
        let text = format!("a sk-{KEY}{KEY} b sk-sk-01");
        for size in 1..=text.len() {
            let mut masker = Masker::new(Secrets::new([KEY.into()]));
            let mut stored: Vec<u8> = text.as_bytes().chunks(size).flat_map(|read| masker.push(read)).collect();
            stored.extend(masker.finish());
            let stored = String::from_utf8(stored).unwrap();
            let parts: Vec<_> = stored.split(Secrets::MASK).collect();
            assert!(parts[0].starts_with("a sk-") && "a sk-sk-".starts_with(parts[0]), "{stored}");
            assert!("sk-".starts_with(parts[1]) && parts[2..] == [" b sk-sk-01"], "{stored}");
        }
    }

    #[test]
    fn ordinary_output_is_not_held_back() {
        let mut masker = Masker::new(Secrets::new([KEY.into()]));
        for read in ["fetching packages", " to disk", "... done"] {
            assert_eq!(masker.push(read.as_bytes()), read.as_bytes());
        }
    }
}
