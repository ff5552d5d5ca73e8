//! Finds what an `edit` that matched nothing was probably aimed at.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::excerpt;

const SHOWN_LINES: usize = 60;

pub fn describe(text: &[u8], old: &[u8]) -> String {
    let wanted: Vec<&[u8]> = lines(old).map(<[u8]>::trim_ascii).collect();
    let Some(first) = by_equal_lines(text, &wanted).or_else(|| by_similar_line(text, &wanted)) else {
        return "Nothing in the file is like it; read the file again.".into();
    };
    let shown: Vec<_> = lines(text).skip(first).take(wanted.len().min(SHOWN_LINES)).map(|l| excerpt(l, 0)).collect();
    format!("The nearest match is at line {}:\n{}", first + 1, shown.join("\n"))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// Each line that is wanted, indentation aside, votes with its length for where the passage starts.
fn by_equal_lines(text: &[u8], wanted: &[&[u8]]) -> Option<usize> {
    // Lines such as `}` are everywhere and say nothing.
    let places: HashMap<&[u8], usize> = wanted.iter().copied().zip(0..).filter(|(line, _)| line.len() > 3).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in lines(text).map(<[u8]>::trim_ascii).enumerate() {
        if let Some(place) = places.get(line) {
            *votes.entry(index.saturating_sub(*place)).or_default() += line.len();
        }
    }
    votes.into_iter().max_by_key(|&(start, votes)| (votes, Reverse(start))).map(|(start, _)| start)
}

/// Looks for the line that shares most pairs of adjacent bytes with the longest wanted line.
fn by_similar_line(text: &[u8], wanted: &[&[u8]]) -> Option<usize> {
    const LEAST_PERCENT: usize = 30;
    let (place, anchor) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let key = |pair: &[u8]| usize::from(pair[0]) << 8 | usize::from(pair[1]);
    let mut in_anchor = vec![false; 1 << 16];
    for pair in anchor.windows(2) {
        in_anchor[key(pair)] = true;
    }
    let percent = |line: &[u8]| {
        let shared = line.windows(2).filter(|pair| in_anchor[key(pair)]).count().min(anchor.len());
        200 * shared / (line.len() + anchor.len()).max(1)
    };
    let scores = lines(text).map(|line| percent(line.trim_ascii())).enumerate();
    let (index, best) = scores.min_by_key(|&(_, percent)| Reverse(percent))?;
    (best >= LEAST_PERCENT).then_some(index.saturating_sub(place))
}
