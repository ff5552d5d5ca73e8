//! A policy as real paths, free of symbolic links.

use std::path::{Path, PathBuf};

use crate::resolve::Resolver;
use crate::{Policy, places};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// A grant covers all that is beneath it, except what is hidden there. A grant at or inside a hidden path opens it again.
#[derive(Debug)]
pub struct Rules {
    pub grants: Vec<(PathBuf, Access)>,
    pub hidden: Vec<PathBuf>,
}

impl Rules {
    pub fn new(policy: &Policy, resolver: &mut Resolver) -> Self {
        let mut resolve = |path: &Path| resolver.resolve(path);
        let readable = policy.settings().read.iter().map(|path| (policy.locate(path), Access::Read));
        let writable = places::writable(policy).into_iter().map(|path| (path, Access::Write));
        let wanted: Vec<_> =
            readable.chain(writable).filter_map(|(path, access)| Some((resolve(&path)?, access))).collect();
        // Otherwise a command could widen the next one's rights, by swapping a granted folder for a link.
        let could_be_planted = |link: &PathBuf| {
            wanted.iter().any(|(grant, access)| *access == Access::Write && is_inside(link, &grant.path))
        };
        let trusted = wanted.iter().filter(|(grant, _)| !grant.links.iter().any(could_be_planted));
        let mut grants: Vec<_> = trusted.map(|(grant, access)| (grant.path.clone(), *access)).collect();
        let lent = policy.lent().iter().filter(|path| resolve(path).is_some_and(|real| real.links.is_empty()));
        grants.extend(lent.map(|path| (path.clone(), Access::Read)));
        grants.push(("/".into(), Access::Read));
        let mut hidden = places::hidden(policy);
        hidden.extend_from_slice(policy.hidden());
        Self { grants, hidden: hidden.iter().filter_map(|path| Some(resolve(path)?.path)).collect() }
    }

    pub fn access(&self, real: &Path) -> Option<Access> {
        let veils: Vec<_> = self.hidden.iter().filter(|hidden| real.starts_with(hidden)).collect();
        let reaches = |grant: &Path| real.starts_with(grant) && veils.iter().all(|hidden| grant.starts_with(hidden));
        self.grants.iter().filter(|(grant, _)| reaches(grant)).map(|(_, access)| *access).max()
    }
}

pub fn is_inside(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder) && path != folder
}
