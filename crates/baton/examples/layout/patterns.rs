//! Turns groups of functions into a linker script.
//!
//! A pattern is the beginning of a name, as short as it can be without taking in much else. Short patterns are few, and
//! go on matching as the code changes.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::symbols::Function;

/// The other code that a pattern of the first group may take in. It doubles with each group, since each matters less.
const SLACK_BYTES: u64 = 2000;
const IDLE_INSTANCES: usize = 640;
const SHORTEST_PREFIX: usize = 5;
const LINE_CHARS: usize = 118;

const HEADER: &str = "\
/* Written by examples/layout. Linux maps a program's code in large blocks, so code that runs together lies together.
   A function goes to the first group that matches it, and each goes next to .text, so the first ends up farthest. */
";

/// A run needs all of one of these or none of it.
const LIBRARIES: [(&str, &[&str]); 2] = [
    (
        "tls",
        &[
            "*(.text.*rustls* .text.*webpki* .text.*_ZN4ring* .text.*$ring..* .text.*_ZN2h2* .text.*$h2..*)",
            "*libring-*:*(.text .text.*)",
        ],
    ),
    ("search", &["*(.text.*regex_* .text.*aho_corasick* .text.*grep_* .text.*globset* .text.*_ZN6ignore*)"]),
];

/// Each group is a name and the addresses of its functions. The first is the keeper's, which ends up beside `.plt`.
pub fn script(functions: &[Function], groups: &[(&str, Vec<u64>)]) -> String {
    let mut unplaced: Vec<_> = functions.iter().map(|function| (without_hashes(&function.name), function)).collect();
    unplaced.sort_by(|(one, _), (other, _)| one.cmp(other));
    let mut script = String::from(HEADER);
    script += &group("idle", &wrap(idle_instances(&unplaced, groups)).join("\n"), "BEFORE");
    for (index, (name, addresses)) in groups.iter().enumerate() {
        let prefixes = prefixes(&unplaced, &addresses.iter().copied().collect(), SHORTEST_PREFIX, SLACK_BYTES << index);
        unplaced.retain(|(name, _)| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
        let mut lines = wrap(prefixes.iter().map(|prefix| section_pattern(prefix)));
        if index == 0 {
            // The C runtime's start, whose functions have no sections of their own.
            lines.push("*crt*.o(.text)".into());
        }
        script += &group(name, &lines.join("\n"), "AFTER");
    }
    script.extend(LIBRARIES.map(|(name, lines)| group(name, &lines.join("\n"), "AFTER")));
    script
}

fn group(name: &str, body: &str, side: &str) -> String {
    format!("SECTIONS {{ .text.{name} : {{\n{body}\n}} }} INSERT {side} .text;\n")
}

/// The instances of a generic function differ only in their hashes, so no prefix parts those that run from those that
/// do not. These patterns name the largest idle ones by hash. One whose hash changes merely rejoins its kind.
fn idle_instances(sorted: &[(String, &Function)], groups: &[(&str, Vec<u64>)]) -> Vec<String> {
    let called: HashSet<_> = groups.iter().flat_map(|(_, addresses)| addresses).collect();
    let is_called = |(_, function): &(String, &Function)| called.contains(&function.address);
    let kinds = sorted.chunk_by(|(one, _), (other, _)| one == other).filter(|kind| kind.iter().any(is_called));
    let mut idle: Vec<_> = kinds.flatten().filter(|entry| entry.0.ends_with("17h") && !is_called(entry)).collect();
    idle.sort_by_key(|(_, function)| Reverse(function.bytes));
    let by_hash = |(name, function): &(String, &Function)| format!(".text*7h{}*", &function.name[name.len()..][..6]);
    idle.into_iter().take(IDLE_INSTANCES).map(by_hash).collect()
}

/// Prefixes of at least `length` that cover what is `wanted` among `sorted`, whose names agree before that length.
fn prefixes(sorted: &[(String, &Function)], wanted: &HashSet<u64>, length: usize, slack: u64) -> Vec<String> {
    let cut = |name: &str| name[..length.min(name.len())].to_string();
    let mut found = Vec::new();
    for alike in sorted.chunk_by(|(one, _), (other, _)| cut(one) == cut(other)) {
        let (ours, others): (Vec<_>, Vec<_>) = alike.iter().partition(|(_, it)| wanted.contains(&it.address));
        let Some((name, _)) = ours.first() else { continue };
        if name.len() < length || others.iter().map(|(_, it)| it.bytes).sum::<u64>() <= slack {
            found.push(cut(name));
        } else {
            found.extend(prefixes(alike, wanted, length + 1, slack));
        }
    }
    found
}

/// Hashes change with the compiler and the dependencies. Rust's older names end in one, and its newer have one,
/// `Cs…_`, for each crate.
fn without_hashes(name: &str) -> String {
    if name.starts_with("_ZN") {
        return name.rsplit_once("17h").map_or(name.into(), |(path, _)| format!("{path}17h"));
    }
    // The compiler adds endings such as `.cold`.
    let name = name.split_once('.').map_or(name, |(name, _)| name);
    match name.split_once("Cs").and_then(|(before, rest)| Some((before, rest.split_once('_')?))) {
        Some((before, (hash, after))) => format!("{before}Cs{}_{}", "?".repeat(hash.len()), without_hashes(after)),
        None => name.into(),
    }
}

/// A Rust function may be in `.text.unlikely`. The star that allows for that would let a C name match inside a Rust one.
fn section_pattern(prefix: &str) -> String {
    let prefix = abbreviated(prefix);
    if prefix.starts_with('_') { format!(".text*.{prefix}*") } else { format!(".text.{prefix}*") }
}

/// The middle of a long name says little that its ends do not, since a mangled name begins with its length.
fn abbreviated(prefix: &str) -> String {
    const KEPT_CHARS: usize = 16;
    if prefix.len() <= 2 * KEPT_CHARS {
        return prefix.into();
    }
    format!("{}*{}", &prefix[..KEPT_CHARS], &prefix[prefix.len() - KEPT_CHARS..])
}

fn wrap(patterns: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for pattern in patterns {
        match lines.last_mut().filter(|line| line.len() + pattern.len() < LINE_CHARS) {
            Some(line) => *line += &format!(" {pattern}"),
            None => lines.push(pattern),
        }
    }
    lines.iter().map(|line| format!("*({line})")).collect()
}
