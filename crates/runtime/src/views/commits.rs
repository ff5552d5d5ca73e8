//! The commits that a receipt becomes.

use baton_kernel::{Receipt, show_score};
use baton_transcript::{clip, headline, title};
use baton_workspace::NewCommit;

use super::phrases::{plain, scores_line};

const LINE_CHARS: usize = 72;
const SUMMARY_BYTES: usize = 4000;

/// A commit for each gain but the last, and the one that has the receipt's own files.
pub fn commits_of(id: &str, receipt: &Receipt) -> (Vec<NewCommit>, NewCommit) {
    let commit = |tree: &str, paragraphs: &[&str]| {
        let trailer = format!("Baton-Task: {id}");
        let paragraphs: Vec<&str> = paragraphs.iter().copied().chain([&*trailer]).filter(|it| !it.is_empty()).collect();
        NewCommit { tree: tree.into(), message: plain(&paragraphs.join("\n\n")) }
    };
    let mut steps = Vec::new();
    let mut opening = [subject(&receipt.objective), wrapped(&clip(receipt.summary.trim(), SUMMARY_BYTES))];
    if let Some(scores) = &receipt.scores {
        for gain in scores.gains() {
            let [before, after] = [gain.against, gain.score].map(|score| show_score(score.unwrap_or_default()));
            opening = [subject(&gain.idea), format!("The score goes from {before} to {after}.")];
            steps.push(commit(&gain.tree, &[&opening[0], &opening[1]]));
        }
        steps.pop();
    }
    let caveats = receipt.caveats.iter().chain(&receipt.review_caveats).filter(|text| !text.trim().is_empty());
    let caveats: Vec<String> = caveats.map(|text| wrapped(&format!("Not proved: {}", clip(text, 1000)))).collect();
    (steps, commit(&receipt.workspace, &[&opening[0], &opening[1], &proofs(receipt), &caveats.join("\n\n")]))
}

/// The text's title, cut at a word.
pub fn subject(text: &str) -> String {
    let line = plain(title(text).trim_end_matches('.'));
    if line.chars().count() <= LINE_CHARS {
        return line;
    }
    let start: String = line.chars().take(LINE_CHARS - 1).collect();
    format!("{}…", start.rsplit_once(' ').map_or(&*start, |(words, _)| words))
}

fn proofs(receipt: &Receipt) -> String {
    let mut lines = vec!["Verified by Baton:".to_string()];
    for proof in &receipt.proofs {
        let kind = if proof.claim.is_some() { "evidence" } else { "check" };
        let failed_before = proof.before.as_ref().is_some_and(|run| matches!(run.exit, baton_kernel::Exit::Code(1..)));
        lines.push(format!(
            "- {kind}: {}{}",
            headline(&proof.command),
            if failed_before { " (failed before)" } else { "" }
        ));
    }
    lines.extend(receipt.scores.iter().map(|scores| format!("- score: {}", scores_line(scores))));
    lines.extend(receipt.protected.iter().map(|glob| format!("- unchanged: {}", headline(glob))));
    lines.push(if receipt.review.is_some() { "- review: approved" } else { "- review: none" }.into());
    lines.join("\n")
}

/// Breaks long lines between words. A line that is indented may be code, and stays as it is.
fn wrapped(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        let mut words = line.split(' ');
        let mut current = words.next().unwrap_or_default().to_string();
        for word in words {
            if line.starts_with(' ') || current.chars().count() + word.chars().count() < LINE_CHARS {
                current = format!("{current} {word}");
            } else {
                lines.push(std::mem::replace(&mut current, word.into()));
            }
        }
        lines.push(current);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_a_short_title() {
        assert_eq!(subject("# Fix the lamp.\nIt flickers."), "Fix the lamp");
        assert_eq!(subject(&"lamp ".repeat(30)), format!("{}…", "lamp ".repeat(14).trim_end()));
        assert_eq!(subject(&"灯".repeat(100)).chars().count(), LINE_CHARS);
    }

    #[test]
    fn a_message_has_short_lines_and_no_control_characters() {
        let summary = format!("{}\n    let kept = as_it_is;\0\u{1b}[2J", "word ".repeat(40));
        let (_, last) = commits_of("t", &Receipt { objective: "Fix it".into(), summary, ..Receipt::default() });
        assert!(last.message.lines().all(|line| line.len() <= LINE_CHARS), "{}", last.message);
        assert!(last.message.contains("\n    let kept") && !last.message.contains(['\0', '\u{1b}']));
    }
}
