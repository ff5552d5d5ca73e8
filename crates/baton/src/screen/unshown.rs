//! Lines of progress that wait to be shown, which can be for hours while a question is on the screen.

use std::collections::VecDeque;

const MOST_LINES: usize = 2000;

#[derive(Default)]
pub struct Unshown {
    latest: VecDeque<String>,
    dropped: usize,
}

impl Unshown {
    pub fn push(&mut self, line: String) {
        if self.latest.len() == MOST_LINES {
            self.latest.pop_front();
            self.dropped += 1;
        }
        self.latest.push_back(line);
    }

    pub fn take(&mut self, task: &str) -> String {
        let Self { latest, dropped } = std::mem::take(self);
        let gap = (dropped > 0).then(|| format!("… `baton log {task}` has the {dropped} lines before these"));
        gap.into_iter().chain(latest).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_lines_wait() {
        let mut unshown = Unshown::default();
        for number in 0..MOST_LINES + 7 {
            unshown.push(number.to_string());
        }
        let text = unshown.take("t");
        assert!(text.starts_with("… `baton log t` has the 7 lines before these\n7\n8\n"));
        assert_eq!((text.lines().count(), unshown.take("t")), (MOST_LINES + 1, String::new()));
    }
}
