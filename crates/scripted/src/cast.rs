//! A script with one part for each dialog.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Reply, Request};

type Part = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

/// Parts go by [`Request::speaker`]. A request past the end of its part is off script, which is how a wasted model
/// call shows.
#[derive(Default)]
pub struct Cast {
    parts: HashMap<String, Part>,
}

impl Cast {
    /// One line for each answer of a course, so a request that is sent again gets the same line.
    pub fn part(self, speaker: &str, lines: impl Into<Vec<Reply>>) -> Self {
        let lines = lines.into();
        self.improvised(speaker, move |request| line(&lines, request.answers()))
    }

    /// One line for each request, across retries, courses and dialogs.
    pub fn takes(self, speaker: &str, lines: impl Into<Vec<Reply>>) -> Self {
        let lines = lines.into();
        let taken = AtomicUsize::new(0);
        self.improvised(speaker, move |_| line(&lines, taken.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn improvised(mut self, speaker: &str, part: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        self.parts.insert(speaker.into(), Box::new(part));
        self
    }

    pub fn answer(&self, request: &Request) -> Reply {
        self.parts.get(request.speaker()).map_or_else(|| Reply::off_script("has no such part"), |part| part(request))
    }
}

fn line(lines: &[Reply], index: usize) -> Reply {
    lines.get(index).cloned().unwrap_or_else(|| Reply::off_script("has no more lines"))
}
