//! Values that must never be stored or shown.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

const FEW_VALUES: usize = 8;

/// Cheap to clone. Masking takes one pass over the text, however many values there are.
#[derive(Clone, Default)]
pub struct Secrets {
    /// With those that may turn out to be public.
    all: Arc<Values>,
    /// Without them, worked out when it first matters.
    confirmed: Option<Arc<LazyValues>>,
}

type LazyValues = LazyLock<Values, Box<dyn FnOnce() -> Values + Send>>;

impl Secrets {
    pub const MASK: &str = "[key withheld]";
    /// Local servers take placeholder keys such as `none`; masking those would garble ordinary text.
    pub const LEAST_BYTES: usize = 12;

    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        Self { all: Arc::new(Values::new(values)), confirmed: None }
    }

    /// Adds those of the `candidates` that `confirm` gives back. It may be slow, so it is called at most once: when a
    /// text first holds a value, or the list of values is first needed.
    pub fn with_candidates(
        &self,
        candidates: Vec<String>,
        confirm: impl FnOnce(Vec<String>) -> Vec<String> + Send + 'static,
    ) -> Self {
        let known = self.values().to_vec();
        let all = Arc::new(Values::new(known.iter().chain(&candidates).cloned()));
        let confirmed = move || Values::new(known.into_iter().chain(confirm(candidates)));
        Self { all, confirmed: Some(Arc::new(LazyLock::new(Box::new(confirmed)))) }
    }

    /// Whether [`values`](Self::values) would have to wait for candidates to be confirmed.
    pub fn has_candidates(&self) -> bool {
        self.confirmed.as_deref().is_some_and(|confirmed| LazyLock::get(confirmed).is_none())
    }

    pub fn values(&self) -> &[String] {
        &self.confirmed().sorted
    }

    pub fn masked(&self, text: &str) -> String {
        self.masked_if_needed(text).into_owned()
    }

    pub fn mask(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.masked_if_needed(text) {
            *text = masked;
        }
    }

    pub fn masked_if_needed<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut masked = String::new();
        let mut rest = text;
        while let Some(found) = self.find(rest.as_bytes()) {
            masked.push_str(&rest[..found.start]);
            masked.push_str(Self::MASK);
            rest = &rest[found.end..];
        }
        if masked.is_empty() { text.into() } else { (masked + rest).into() }
    }

    /// Where the first value lies. Of two that start together, it is the longer.
    pub fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let first = self.all.find(bytes)?;
        if self.confirmed.is_none() { Some(first) } else { self.confirmed().find(bytes) }
    }

    /// How many of the last bytes could be the start of a value that goes on.
    pub fn unfinished_bytes(&self, bytes: &[u8]) -> usize {
        let Values { sorted, longest_bytes, .. } = self.confirmed();
        let starts_a_value = |length: &usize| {
            let end = &bytes[bytes.len() - length..];
            let next = sorted.partition_point(|value| value.as_bytes() <= end);
            sorted.get(next).is_some_and(|value| value.as_bytes().starts_with(end))
        };
        (1..=bytes.len().min(*longest_bytes)).rev().find(starts_a_value).unwrap_or(0)
    }

    fn confirmed(&self) -> &Values {
        match &self.confirmed {
            Some(confirmed) => confirmed,
            None => &self.all,
        }
    }
}

#[derive(Default)]
struct Values {
    sorted: Vec<String>,
    longest_bytes: usize,
    searcher: OnceLock<AhoCorasick>,
}

impl Values {
    fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut sorted: Vec<_> = values.into_iter().filter(|value| value.len() >= Secrets::LEAST_BYTES).collect();
        sorted.sort();
        sorted.dedup();
        let longest_bytes = sorted.iter().map(String::len).max().unwrap_or(0);
        Self { sorted, longest_bytes, searcher: OnceLock::new() }
    }

    fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        // Each command's keeper would build its own searcher, which takes longer than looking for a few values does.
        let holds = |value: &String| memchr::memmem::find(bytes, value.as_bytes()).is_some();
        if self.searcher.get().is_none() && self.sorted.len() <= FEW_VALUES && !self.sorted.iter().any(holds) {
            return None;
        }
        let searcher = self.searcher.get_or_init(|| {
            // The kind that is quickest to build.
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest);
            builder.build(&self.sorted).expect("secrets are far smaller than the searcher's limit of 2 GB")
        });
        searcher.find(bytes).map(|found| found.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_and_placeholders_are_not() {
        let mut text = "none of sk-0123456789abcdef".to_string();
        Secrets::new(["sk-0123456789abcdef".into(), "none".into()]).mask(&mut text);
        assert_eq!(text, "none of [key withheld]");
    }

    #[test]
    fn a_value_that_holds_another_is_masked_whole() {
        let secrets = Secrets::new(["0123456789ab".into(), "0123456789abcdef".into()]);
        assert_eq!(secrets.masked("灯0123456789abcdef 0123456789ab!"), "灯[key withheld] [key withheld]!");
    }

    #[test]
    fn many_values_are_all_masked() {
        let values: Vec<_> = (0..1000).map(|number| format!("key-{number:012}")).collect();
        assert_eq!(Secrets::new(values.clone()).masked(&values.join("")), Secrets::MASK.repeat(1000));
    }

    #[test]
    fn candidates_are_confirmed_only_when_it_matters() {
        let candidates = vec!["public-0123456789".into(), "private-0123456789".into()];
        let secrets = Secrets::new(["key-0123456789".into()]).with_candidates(candidates, |mut all| all.split_off(1));
        assert_eq!(secrets.masked("nothing of interest here"), "nothing of interest here");
        assert!(secrets.has_candidates());
        let masked = secrets.masked("public-0123456789 private-0123456789 key-0123456789");
        assert_eq!(masked, "public-0123456789 [key withheld] [key withheld]");
        assert!(!secrets.has_candidates());
    }
}
