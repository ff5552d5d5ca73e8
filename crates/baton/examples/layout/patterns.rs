//! Turns groups of functions into a linker script.
//!
//! A pattern is the beginning of a name, as short as it can be without taking in much else. Short patterns are few, and
//! go on matching as the code changes.

use std::collections::HashSet;

use crate::symbols::Function;

/// The other code that one pattern may take in. A keeper is small, so there a little counts for more.
const SLACK_BYTES: u64 = 3000;
const KEEPER_SLACK_BYTES: u64 = 1000;
const LINE_CHARS: usize = 118;

const HEADER: &str = "\
/* Written by examples/layout. Linux maps a program's code in large blocks, so code that runs together lies together.
   A function goes to the first group that matches it, and each group is put in front of the one before. */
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
    for (index, (name, addresses)) in groups.iter().enumerate() {
        let is_keeper = index == 0;
        let slack = if is_keeper { KEEPER_SLACK_BYTES } else { SLACK_BYTES };
        let prefixes = prefixes(&unplaced, &addresses.iter().copied().collect(), 1, slack);
        unplaced.retain(|(name, _)| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
        let mut lines = wrap(&prefixes);
        // The C runtime's start, and what the linker puts in no section of its own.
        lines.extend(is_keeper.then(|| "*crt*.o(.text)".into()));
        script += &group(name, &lines.join("\n"));
    }
    script.extend(LIBRARIES.map(|(name, lines)| group(name, &lines.join("\n"))));
    script
}

fn group(name: &str, body: &str) -> String {
    format!("SECTIONS {{ .text.{name} : {{\n{body}\n}} }} INSERT AFTER .text;\n")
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
    match name.split_once("Cs").and_then(|(before, rest)| Some((before, rest.split_once('_')?.1))) {
        Some((before, after)) => format!("{before}*{}", without_hashes(after)),
        None => name.into(),
    }
}

fn wrap(prefixes: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for pattern in prefixes.iter().map(|prefix| format!(".text*.{prefix}*")) {
        match lines.last_mut().filter(|line| line.len() + pattern.len() < LINE_CHARS) {
            Some(line) => *line += &format!(" {pattern}"),
            None => lines.push(pattern),
        }
    }
    lines.iter().map(|line| format!("*({line})")).collect()
}
