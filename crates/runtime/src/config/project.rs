//! What a project's files say of how it is installed.

use std::path::Path;

/// Each language's manifests, and its lockfiles with the command that installs one. The first that is present counts.
/// Tools that fetch as they build, such as cargo and go, need no entry.
const LANGUAGES: &[Language] = &[
    Language {
        manifests: &["package.json", "pnpm-workspace.yaml"],
        lockfiles: &[
            ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
            ("yarn.lock", "yarn install --frozen-lockfile"),
            ("bun.lock", "bun install --frozen-lockfile"),
            ("bun.lockb", "bun install --frozen-lockfile"),
            ("package-lock.json", "npm ci"),
            ("npm-shrinkwrap.json", "npm ci"),
        ],
    },
    PYTHON,
    Language {
        manifests: &["Gemfile"],
        // The sandbox keeps bundler out of the shared gems, which hold programs.
        lockfiles: &[(
            "Gemfile.lock",
            "(bundle check || (bundle config set --local path vendor/bundle && bundle install))",
        )],
    },
    Language { manifests: &["composer.json"], lockfiles: &[("composer.lock", "composer install --no-interaction")] },
    Language { manifests: &["mix.exs"], lockfiles: &[("mix.lock", "mix deps.get")] },
];

const PYTHON: Language = Language {
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"],
    lockfiles: &[
        ("uv.lock", "uv sync --locked --inexact"),
        ("poetry.lock", "poetry install"),
        ("pdm.lock", "pdm sync"),
        ("Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
    ],
};

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
];

struct Language {
    manifests: &'static [&'static str],
    lockfiles: &'static [(&'static str, &'static str)],
}

impl Language {
    fn install_command(&self, folder: &Path) -> Option<&'static str> {
        self.lockfiles.iter().find(|(lockfile, _)| folder.join(lockfile).is_file()).map(|(_, command)| *command)
    }
}

/// The command that installs what the lockfiles in `folder` name. It runs there, with or without an earlier install.
pub fn inferred_setup(folder: &Path) -> Option<String> {
    let locked = LANGUAGES.iter().filter_map(|language| language.install_command(folder)).map(String::from);
    locked.chain(requirements_command(folder)).reduce(|first, second| format!("{first} && {second}"))
}

/// Whether a change to this file may call for a new install.
pub fn is_dependency_file(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_listed = |language: &Language| {
        language.manifests.contains(&name) || language.lockfiles.iter().any(|(lockfile, _)| *lockfile == name)
    };
    // One requirements file can include another, of any name.
    let is_requirements = name.ends_with(".txt")
        && (name.contains("requirements") || path.parent().is_some_and(|folder| folder.ends_with("requirements")));
    is_requirements || LANGUAGES.iter().any(is_listed)
}

/// None without a virtual environment in the folder, since the checks would not look in a new one.
fn requirements_command(folder: &Path) -> Option<String> {
    let files = REQUIREMENTS.iter().filter(|file| folder.join(file).is_file());
    let options: String = files.map(|file| format!(" -r {file}")).collect();
    if options.is_empty() || PYTHON.install_command(folder).is_some() {
        return None;
    }
    let venv = virtual_environment(folder)?;
    // uv leaves pip out of the environments that it makes.
    Some(if folder.join(venv).join("bin/pip").exists() {
        format!("(test -d {venv} || python3 -m venv {venv}) && {venv}/bin/python -m pip install{options}")
    } else {
        format!("(test -d {venv} || uv venv {venv}) && uv pip install --python {venv}{options}")
    })
}

fn virtual_environment(folder: &Path) -> Option<&'static str> {
    [".venv", "venv", "env"].into_iter().find(|name| folder.join(name).join("pyvenv.cfg").is_file())
}
