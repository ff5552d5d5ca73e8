//! What is known of a request's size without a tokenizer.

use baton_transcript::Usage;

use crate::images::ImageLoad;

pub(crate) const BYTES_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 1600;
/// Ollama cuts a prompt to half of its window, which is 4,096 tokens at the least. A count far below is a placeholder.
const LEAST_CUT_TOKENS: u64 = 2040;

#[derive(Clone, Copy, Default)]
pub(crate) struct PromptSize {
    pub body_bytes: usize,
    pub images: ImageLoad,
    /// How much of the request before this one was in the cache.
    pub cached_tokens: u64,
    pub system: TextSize,
    /// All messages but the model's own, whose reasoning a chat template may leave out.
    pub told: TextSize,
    pub told_since_answer: TextSize,
}

impl PromptSize {
    pub fn add_told(&mut self, text: &str) {
        let size = TextSize::of(text);
        self.told.add(size);
        self.told_since_answer.add(size);
    }

    /// For a request whose input the service did not report.
    pub fn estimate(&self) -> Usage {
        let text_bytes = self.body_bytes.saturating_sub(self.images.bytes) as u64;
        let input_tokens = text_bytes.div_ceil(BYTES_PER_TOKEN) + self.images.count as u64 * IMAGE_TOKENS;
        Usage { input_tokens, cached_tokens: self.cached_tokens.min(input_tokens), ..Usage::default() }
    }

    /// Whether a server that reports this usage has read only a part of the prompt.
    pub fn was_cut(&self, reported: &Usage) -> bool {
        // Some servers count only what their cache lacked: the news, or all but the system prompt.
        let tokens = reported.input_tokens.saturating_add(reported.cached_tokens);
        let is_uncached_part = self.told_since_answer.could_be(tokens) || self.told.could_be(tokens);
        let is_too_few = tokens < self.system.least_tokens + self.told.least_tokens;
        reported.input_tokens >= LEAST_CUT_TOKENS && is_too_few && !is_uncached_part
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct TextSize {
    bytes: u64,
    /// Fewer than any tokenizer makes of it.
    least_tokens: u64,
}

impl TextSize {
    /// A word is at least one token, and a very long one is several. Spaces and ruled lines can cost next to nothing.
    pub fn of(text: &str) -> Self {
        const LONGEST_TOKEN_BYTES: usize = 16;
        const LONG_AVERAGE_TOKEN_BYTES: usize = 6;
        let words = text.split(|character: char| !character.is_alphanumeric());
        let tokens: usize = words.map(|word| word.len().div_ceil(LONGEST_TOKEN_BYTES)).sum();
        Self { bytes: text.len() as u64, least_tokens: tokens.min(text.len() / LONG_AVERAGE_TOKEN_BYTES) as u64 }
    }

    fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.least_tokens += other.least_tokens;
    }

    fn could_be(&self, tokens: u64) -> bool {
        (self.least_tokens..=self.bytes / 2).contains(&tokens)
    }
}
