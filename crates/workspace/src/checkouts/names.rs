//! Paths as models and people are shown them.

use std::path::Path;

use baton_transcript::headline;

pub fn of(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// The first `most` names, and how many more there are.
pub fn list(names: &[String], most: usize) -> String {
    let shown = names.iter().take(most).map(|name| headline(name)).collect::<Vec<_>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}
