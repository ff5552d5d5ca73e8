//! Notices a model that repeats one passage without end.
//!
//! Only an exact repeat counts, so the rows of a table, which differ somewhere, are no chant.

/// A chant is at least this long, and repeats its passage at least this often.
const CHANT_BYTES: usize = 16 * 1024;
const CHANT_REPEATS: usize = 8;
/// How far back a check looks. A passage with no letters may be data, such as a matrix of zeros, so it must fill this.
const WINDOW_BYTES: usize = 64 * 1024;
/// Checks come at fixed offsets, so their cost is linear and the verdict does not depend on how the stream was split.
const CHECK_EVERY_BYTES: usize = 4 * 1024;

/// Listens to one kind of output of one answer.
#[derive(Default)]
pub(crate) struct ChantDetector {
    recent: Vec<u8>,
    passage: Option<String>,
}

impl ChantDetector {
    pub fn push(&mut self, piece: &str) {
        let mut rest = piece.as_bytes();
        while !rest.is_empty() && self.passage.is_none() {
            let until_check = CHECK_EVERY_BYTES - self.recent.len() % CHECK_EVERY_BYTES;
            let (now, later) = rest.split_at(until_check.min(rest.len()));
            self.recent.extend_from_slice(now);
            rest = later;
            if now.len() == until_check && self.recent.len() >= CHANT_BYTES {
                self.recent.drain(..self.recent.len().saturating_sub(WINDOW_BYTES));
                self.passage = chanted_passage(&self.recent);
            }
        }
    }

    /// The passage, once it has become a chant.
    pub fn passage(&self) -> Option<&str> {
        self.passage.as_deref()
    }
}

/// The passage whose repeats `text` ends in, if they make a chant.
fn chanted_passage(text: &[u8]) -> Option<String> {
    let backwards: Vec<u8> = text.iter().rev().copied().collect();
    let periods = shortest_periods(&backwards);
    let length = (CHANT_BYTES..=text.len()).rev().find(|length| periods[length - 1] * CHANT_REPEATS <= *length)?;
    let passage = String::from_utf8_lossy(&text[text.len() - length..][..periods[length - 1]]);
    (length == WINDOW_BYTES || passage.contains(char::is_alphabetic)).then(|| passage.into_owned())
}

/// For each prefix of `text`, the shortest distance at which it repeats itself: Knuth, Morris and Pratt's table.
fn shortest_periods(text: &[u8]) -> Vec<usize> {
    let mut periods = vec![1; text.len()];
    let mut matched = 0;
    for (index, byte) in text.iter().enumerate().skip(1) {
        while matched > 0 && *byte != text[matched] {
            matched -= periods[matched - 1];
        }
        if *byte == text[matched] {
            matched += 1;
        }
        periods[index] = index + 1 - matched;
    }
    periods
}
