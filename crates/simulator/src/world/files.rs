//! The workspace, its snapshots, and those who change it behind the team's back.

use std::collections::{BTreeMap, BTreeSet};

use baton_kernel::{Folder, How, Inspect, Inspection, ProtectedChange, Protection};

use crate::dice::Dice;

pub const CODE: &str = "code";
pub const REPORT: &str = "report";
/// A protecting glob is one of these paths.
pub const TESTS: [&str; 2] = ["tests/a", "tests/b"];
const PATHS: [&str; 8] = [CODE, CODE, CODE, "notes", "notes", REPORT, TESTS[0], TESTS[1]];

/// The files at one moment.
#[derive(Clone, Default)]
pub struct Files {
    /// A number stands for a content.
    pub contents: BTreeMap<&'static str, u64>,
    /// When each file was last written, even with the same content.
    pub stamps: BTreeMap<&'static str, u64>,
}

impl Files {
    pub fn tree(&self) -> String {
        format!("{:?}", self.contents)
    }

    /// Newer code is mostly better, and the other files make no difference.
    pub fn quality(&self) -> u64 {
        self.contents.get(CODE).filter(|content| *content % 6 != 0).map_or(0, |content| content * 10)
    }

    pub fn differing_from(&self, other: &Self) -> Vec<&'static str> {
        let paths: BTreeSet<_> = self.contents.keys().chain(other.contents.keys()).copied().collect();
        paths.into_iter().filter(|path| self.contents.get(path) != other.contents.get(path)).collect()
    }
}

#[derive(Default)]
pub struct Workspace {
    pub now: Files,
    pub trees: BTreeMap<String, Files>,
    /// The checkouts of commits, each with the tree that it was made of.
    pub commits: BTreeMap<String, (String, Files)>,
    writes: u64,
    first_look: Files,
    pub last_look: Files,
}

impl Workspace {
    pub fn new(dice: &mut Dice) -> Self {
        let mut workspace = Self::default();
        for path in PATHS.into_iter().filter(|_| dice.chance(60)) {
            workspace.write(path);
        }
        workspace
    }

    fn put(&mut self, path: &'static str, content: u64) {
        self.writes += 1;
        self.now.contents.insert(path, content);
        self.now.stamps.insert(path, self.writes);
    }

    /// Gives a file a content that it has never had. Odd ones count as formatted.
    pub fn write(&mut self, path: &'static str) {
        self.put(path, self.writes * 2);
    }

    pub fn write_any(&mut self, dice: &mut Dice) {
        self.write(if dice.fault(40) { dice.pick(&PATHS) } else { CODE });
    }

    pub fn format(&mut self) {
        if let Some(content) = self.now.contents.get(CODE).filter(|content| *content % 2 == 0) {
            self.put(CODE, content + 1);
        }
    }

    /// A person, a service or a stray process writes a file, deletes one, or swaps one and puts it back.
    pub fn meddle(&mut self, dice: &mut Dice) {
        let path = dice.pick(&PATHS);
        match dice.below(8) {
            0 => {
                self.now.contents.remove(path);
            }
            1..4 => self.swap_and_put_back(dice.pick(&TESTS)),
            _ => self.write(path),
        }
    }

    fn swap_and_put_back(&mut self, path: &'static str) {
        self.writes += 1;
        self.now.stamps.insert(path, self.writes);
    }

    pub fn restore(&mut self, dice: &mut Dice) {
        if let Some(files) = dice.any(self.trees.values()) {
            self.now.contents.clone_from(&files.contents);
        }
    }

    /// Gives the paths that moved.
    pub fn put_back(&mut self, tree: &str) -> Vec<String> {
        let wanted = self.trees[tree].clone();
        let moved = self.now.differing_from(&wanted);
        for path in &moved {
            match wanted.contents.get(path) {
                Some(content) => self.put(path, *content),
                None => drop(self.now.contents.remove(path)),
            }
        }
        moved.into_iter().map(String::from).collect()
    }

    /// Every file is checked out anew.
    pub fn renew_stamps(&mut self) {
        for (path, content) in self.now.contents.clone() {
            self.put(path, content);
        }
    }

    pub fn check_out(&mut self, name: String, tree: String) {
        let files = self.trees[&tree].clone();
        self.commits.insert(name, (tree, files));
    }

    /// None for a callee's checkout or a throwaway one, whose files are not followed.
    pub fn files_in(&self, folder: &Folder) -> Option<Files> {
        folder.as_ref().map_or(Some(&self.now), |name| self.commits.get(name).map(|(_, files)| files)).cloned()
    }

    /// Acts on the files of a commit's checkout or, with no folder, on those of the workspace.
    pub fn within<T>(&mut self, folder: &Folder, act: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |workspace: &mut Self| {
            if let Some((_, files)) = folder.as_ref().and_then(|name| workspace.commits.get_mut(name)) {
                std::mem::swap(files, &mut workspace.now);
            }
        };
        swap(self);
        let result = act(self);
        swap(self);
        result
    }

    pub fn snapshot(&mut self) -> String {
        let tree = self.now.tree();
        self.trees.insert(tree.clone(), self.now.clone());
        tree
    }

    pub fn inspect(&mut self, Inspect { since, protection, services, .. }: Inspect) -> Inspection {
        let tree = self.snapshot();
        let before = &self.trees[since.as_ref().unwrap_or(&tree)];
        let changed = self.now.differing_from(before).into_iter().map(String::from);
        let (altered, created) = changed.partition(|path| before.contents.contains_key(path.as_str()));
        let protected = protection.map(|protection| self.protected_changes(protection)).unwrap_or_default();
        let ports = services.into_iter().map(|job| (job, vec![80])).collect();
        Inspection { tree, created, altered, protected, ports, ..Inspection::default() }
    }

    fn protected_changes(&mut self, Protection { globs, tree, is_first_look }: Protection) -> Vec<ProtectedChange> {
        if is_first_look {
            self.first_look = self.now.clone();
        }
        let has_changed = |path: &String| {
            self.now.contents.get(path.as_str()) != self.trees[&tree].contents.get(path.as_str())
                || self.now.stamps.get(path.as_str()) != self.first_look.stamps.get(path.as_str())
        };
        let change = |path| ProtectedChange { path, how: How::Touched, original: None };
        globs.into_iter().filter(has_changed).map(change).collect()
    }
}
