//! What a project's files say of how it is installed and tested.

use std::fs::File;
use std::path::Path;

use crate::read_text;

const MANIFEST_BYTES: usize = 1_000_000;

/// Tools that fetch as they build, such as cargo and go, need no entry.
const LANGUAGES: [Language; 5] = [NODE, PYTHON, RUBY, PHP, ELIXIR];

const NODE: Language = Language {
    manifests: &["package.json", "pnpm-workspace.yaml"],
    lockfiles: &[
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm run"),
        ("yarn.lock", "yarn install --frozen-lockfile", "yarn run"),
        ("bun.lock", "bun install --frozen-lockfile", "bun run"),
        ("bun.lockb", "bun install --frozen-lockfile", "bun run"),
        ("package-lock.json", "npm ci", "npm run"),
        ("npm-shrinkwrap.json", "npm ci", "npm run"),
    ],
};

const PYTHON: Language = Language {
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"],
    lockfiles: &[
        ("uv.lock", "uv sync --locked --inexact", "uv run"),
        ("poetry.lock", "poetry install", "poetry run"),
        ("pdm.lock", "pdm sync", "pdm run"),
        ("Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev", "pipenv run"),
    ],
};

const RUBY: Language = Language {
    manifests: &["Gemfile"],
    // The sandbox keeps bundler out of the shared gems, which hold programs.
    lockfiles: &[(
        "Gemfile.lock",
        "(bundle check || (bundle config set --local path vendor/bundle && bundle install))",
        "bundle exec",
    )],
};

const PHP: Language = Language {
    manifests: &["composer.json"],
    lockfiles: &[("composer.lock", "composer install --no-interaction", "composer exec")],
};

const ELIXIR: Language = Language { manifests: &["mix.exs"], lockfiles: &[("mix.lock", "mix deps.get", "mix")] };

/// For each language, files that show it and the command that tests. The first that is present counts.
const TEST_COMMANDS: &[&[(&str, &str)]] = &[
    &[("Cargo.toml", "cargo test --workspace")],
    &[("go.mod", "go test ./...")],
    &[
        ("mvnw", "./mvnw -B test"),
        ("pom.xml", "mvn -B test"),
        ("gradlew", "./gradlew test"),
        ("build.gradle", "gradle test"),
        ("build.gradle.kts", "gradle test"),
    ],
    &[
        (".rspec", "bundle exec rspec"),
        ("bin/rails", "bin/rails test"),
        ("test/test_helper.rb", "bundle exec rake test"),
    ],
    &[("phpunit.xml", "vendor/bin/phpunit"), ("phpunit.xml.dist", "vendor/bin/phpunit")],
    &[("mix.exs", "mix test")],
    &[("deno.json", "deno test"), ("deno.jsonc", "deno test")],
    &[("Package.swift", "swift test")],
    &[("build.zig", "zig build test")],
];

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
];

/// Its name, the command that installs what it lists, and the words that then run a script or a program.
type Lockfile = (&'static str, &'static str, &'static str);

struct Language {
    manifests: &'static [&'static str],
    /// The first that is present counts.
    lockfiles: &'static [Lockfile],
}

impl Language {
    fn lockfile(&self, folder: &Path) -> Option<&Lockfile> {
        self.lockfiles.iter().find(|(name, ..)| folder.join(name).is_file())
    }

    fn install_command(&self, folder: &Path) -> Option<&'static str> {
        self.lockfile(folder).map(|(_, install, _)| *install)
    }

    fn runner(&self, folder: &Path) -> Option<&'static str> {
        self.lockfile(folder).map(|(.., runner)| *runner)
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
        language.manifests.contains(&name) || language.lockfiles.iter().any(|(lockfile, ..)| *lockfile == name)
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

/// The commands that test the project in `folder`.
pub fn inferred_checks(folder: &Path) -> Vec<String> {
    let usual = TEST_COMMANDS.iter().filter_map(|signs| signs.iter().find(|(file, _)| folder.join(file).is_file()));
    let mut checks: Vec<String> = usual.map(|(_, command)| (*command).into()).collect();
    checks.extend(node_checks(folder));
    checks.extend(python_check(folder));
    if checks.is_empty() {
        checks.extend(make_check(folder));
    }
    checks
}

fn node_checks(folder: &Path) -> Vec<String> {
    let package: serde_json::Value = serde_json::from_str(&text_of(folder, "package.json")).unwrap_or_default();
    // `npm init` writes a test that only fails, and a check must not rewrite files.
    let is_check = |script: &str| !["no test specified", "--fix", "--write"].iter().any(|sign| script.contains(sign));
    let names = ["lint", "typecheck", "type-check", "test"].into_iter();
    let runner = NODE.runner(folder).unwrap_or("npm run");
    let present = names.filter(|name| package["scripts"][name].as_str().is_some_and(is_check));
    present.map(|name| format!("{runner} {name}")).collect()
}

fn python_check(folder: &Path) -> Option<String> {
    let has = |file: &&str| folder.join(file).is_file();
    let mut settings = PYTHON.manifests.iter().chain(&REQUIREMENTS).chain(&["tox.ini"]);
    let uses_pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(has)
        || settings.any(|file| text_of(folder, file).contains("pytest"));
    let arguments = if uses_pytest {
        "-m pytest".into()
    } else if has(&"manage.py") {
        "manage.py test".into()
    } else {
        let with_texts =
            |tests| Some((tests, python_tests(&folder.join(tests)))).filter(|(_, texts)| !texts.is_empty());
        let (tests, texts) = ["tests", "test", "."].into_iter().find_map(with_texts)?;
        let uses_unittest = texts.iter().all(|text| text.contains("unittest"));
        // unittest would find nothing in files of plain functions.
        if uses_unittest { format!("-m unittest discover -s {tests}") } else { "-m pytest".into() }
    };
    let python = match (PYTHON.runner(folder), virtual_environment(folder)) {
        (Some(runner), _) => format!("{runner} python"),
        (None, Some(venv)) => format!("{venv}/bin/python"),
        (None, None) => "python3".into(),
    };
    Some(format!("{python} {arguments}"))
}

fn python_tests(folder: &Path) -> Vec<String> {
    let names =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_test = |name: &String| name.strip_suffix(".py").is_some_and(|stem| stem.starts_with("test_"));
    names.filter(is_test).map(|name| text_of(folder, &name)).collect()
}

fn make_check(folder: &Path) -> Option<String> {
    let makefile = text_of(folder, "Makefile");
    let has_target = |name: &&str| makefile.lines().any(|line| line.starts_with(&format!("{name}:")));
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}

/// Empty unless it is a text file.
fn text_of(folder: &Path, name: &str) -> String {
    let file = Some(folder.join(name)).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    file.and_then(|file| read_text(file, MANIFEST_BYTES).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(files: &[(&str, &str)]) -> (String, String) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        (inferred_setup(folder.path()).unwrap_or_default(), inferred_checks(folder.path()).join("; "))
    }

    #[test]
    fn commands_follow_the_projects_files() {
        let scripts = ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint --fix", "typecheck": "tsc"}}"#);
        let untested = ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
        let makefile = ("Makefile", "all:\ncheck: all\n");
        let cases: [(&[_], _, _); 7] = [
            (&[("Cargo.toml", ""), makefile], "", "cargo test --workspace"),
            (&[makefile], "", "make check"),
            (&[scripts, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm run typecheck; pnpm run test"),
            (&[untested, ("package-lock.json", ""), ("poetry.lock", "")], "npm ci && poetry install", ""),
            (&[("uv.lock", ""), ("pytest.ini", "")], "uv sync --locked --inexact", "uv run python -m pytest"),
            (&[("requirements.txt", ""), ("test_a.py", "def test_a(): pass")], "", "python3 -m pytest"),
            (&[("tests/test_a.py", "import unittest")], "", "python3 -m unittest discover -s tests"),
        ];
        for (files, setup, checks) in cases {
            assert_eq!(inferred(files), (setup.into(), checks.into()));
        }
    }

    #[test]
    fn requirements_go_into_the_projects_own_environment() {
        let (setup, check) = inferred(&[("requirements.txt", "pytest"), ("venv/pyvenv.cfg", ""), ("venv/bin/pip", "")]);
        assert!(setup.ends_with("venv/bin/python -m pip install -r requirements.txt"), "{setup}");
        assert_eq!(check, "venv/bin/python -m pytest");
    }

    #[test]
    fn manifests_and_lockfiles_are_dependency_files_at_any_depth() {
        let is_one = |path: &&str| is_dependency_file(Path::new(path));
        assert!(["web/package.json", "uv.lock", "requirements/dev.txt", "test-requirements.txt"].iter().all(is_one));
        assert!(!["Cargo.lock", "notes.txt", "docs/requirements.md"].iter().any(is_one));
    }
}
