//! Well-known folders that tools fill, and that nobody writes by hand.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderKind {
    /// Installed packages, which a project needs in order to run.
    Dependencies,
    /// What a build makes from the sources.
    Build,
    /// What a tool keeps only to be quicker next time.
    Cache,
}

const DEPENDENCIES: &[&str] =
    &["node_modules", ".venv", "venv", "vendor", "bower_components", "Pods", "__pypackages__", ".yarn", ".pixi"];
const BUILDS: &[&str] =
    &["target", "build", "_build", "dist", ".next", ".nuxt", ".svelte-kit", "zig-out", "coverage", "htmlcov"];
const CACHES: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".cache",
    ".gradle",
    ".turbo",
    ".parcel-cache",
    ".nyc_output",
    ".zig-cache",
    ".pnpm-store",
    ".vite",
    ".vite-temp",
];

/// What a folder holds, if it is a well-known one. This means something only for a folder that is ignored or new:
/// a project may well keep sources in `build` or `vendor`.
pub fn kind_of(folder: &Path) -> Option<FolderKind> {
    let name = folder.file_name()?.to_str()?;
    if DEPENDENCIES.contains(&name) || folder.join("pyvenv.cfg").is_file() {
        Some(FolderKind::Dependencies)
    } else if BUILDS.contains(&name) {
        Some(FolderKind::Build)
    } else {
        CACHES.contains(&name).then_some(FolderKind::Cache)
    }
}

/// Whether `folder` can only have been filled by an installer. `holds` says if it has an entry of a given name.
pub fn is_installed(folder: &Path, holds: impl Fn(&str) -> bool) -> bool {
    // The marker alone would let one stray file hide a folder of sources.
    let is_environment = holds("pyvenv.cfg") && folder.join("bin/python").symlink_metadata().is_ok();
    is_environment || folder.ends_with("node_modules") || folder.ends_with(".pnpm-store")
}
