//! Which branches of a backlog would conflict with each other.
//!
//! Only two that change the same path can, so only those are merged, in memory. Where many do, each is tried with a
//! few, so that the work and the page grow no faster than the backlog.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use baton_workspace::Origin;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;

/// How many earlier branches one is merged with.
pub const MOST_TRIED: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Conflict {
    pub branches: [String; 2],
    pub files: Vec<String>,
}

pub struct Delivered<'a> {
    pub branch: &'a str,
    pub commit: &'a str,
    pub paths: Vec<&'a Path>,
}

/// The conflicts, and whether every pair that could have one was tried. Blocks.
pub fn conflicts(workspace: &Path, scratch: &Path, all: &[Delivered<'_>]) -> Result<(Vec<Conflict>, bool)> {
    let (pairs, is_complete) = pairs_to_try(all);
    let commits: Vec<_> = pairs.iter().map(|(one, other)| (all[*one].commit, all[*other].commit)).collect();
    let found = Origin::new(workspace).conflicts(&commits, scratch)?;
    let conflict = |((one, other), files): ((usize, usize), Vec<String>)| {
        (!files.is_empty()).then(|| Conflict { branches: [one, other].map(|at| all[at].branch.into()), files })
    };
    Ok((pairs.into_iter().zip(found).filter_map(conflict).collect(), is_complete))
}

fn pairs_to_try(all: &[Delivered<'_>]) -> (Vec<(usize, usize)>, bool) {
    // By path, the branches that change it, and those that change something below it.
    let mut changing: HashMap<&Path, Vec<usize>> = HashMap::new();
    let mut changing_below: HashMap<&Path, Vec<usize>> = HashMap::new();
    let (mut pairs, mut is_complete) = (Vec::new(), true);
    for (at, delivered) in all.iter().enumerate() {
        let folders: BTreeSet<&Path> = delivered.paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let same = delivered.paths.iter().chain(&folders).filter_map(|path| changing.get(path));
        let below = delivered.paths.iter().filter_map(|path| changing_below.get(path));
        // The rarest paths first, so that a file which all change does not hide them.
        let mut lists: Vec<&Vec<usize>> = same.chain(below).collect();
        lists.sort_by_key(|list| list.len());
        let mut others = BTreeSet::new();
        for other in lists.into_iter().flat_map(|list| list.iter().rev()) {
            if others.len() == MOST_TRIED && !others.contains(other) {
                is_complete = false;
                break;
            }
            others.insert(*other);
        }
        pairs.extend(others.into_iter().map(|other| (other, at)));
        for path in &delivered.paths {
            changing.entry(path).or_default().push(at);
        }
        for folder in folders {
            changing_below.entry(folder).or_default().push(at);
        }
    }
    (pairs, is_complete)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(branches: &[&[&str]]) -> (Vec<(usize, usize)>, bool) {
        let all: Vec<_> = branches
            .iter()
            .map(|paths| Delivered { branch: "", commit: "", paths: paths.iter().map(Path::new).collect() })
            .collect();
        pairs_to_try(&all)
    }

    #[test]
    fn only_branches_that_meet_in_a_path_are_tried() {
        let found = pairs(&[&["src/a"], &["src/b", "doc"], &["src/a"], &["doc/page"], &["src"]]);
        assert_eq!(found, (vec![(0, 2), (1, 3), (0, 4), (1, 4), (2, 4)], true));
    }

    #[test]
    fn a_file_that_all_change_neither_squares_the_work_nor_hides_a_rare_one() {
        let mut all: Vec<&[&str]> = vec![&["CHANGELOG"]; 100];
        all[0] = &["CHANGELOG", "rare"];
        all[99] = &["CHANGELOG", "rare"];
        let (found, is_complete) = pairs(&all);
        assert!(found.len() <= 100 * MOST_TRIED && found.contains(&(0, 99)) && !is_complete);
    }
}
