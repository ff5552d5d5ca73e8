//! Where ordinary work writes, and where people keep credentials.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Policy, git, own_cache};

const SHARED: &[&str] =
    &["/tmp", "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Variables that name a place, and where that is when they are not set.
const VARIABLES: &[(&str, Option<&str>)] = &[
    ("HOME", None),
    ("PATH", None),
    ("TMPDIR", None),
    ("CARGO_TARGET_DIR", None),
    ("VIRTUAL_ENV", None),
    ("CONDA_PREFIX", None),
    ("UV_PROJECT_ENVIRONMENT", None),
    ("POETRY_CACHE_DIR", None),
    ("PYTHONPATH", None),
    ("NODE_PATH", None),
    ("GIT_CONFIG_GLOBAL", None),
    ("XDG_CACHE_HOME", Some(if cfg!(target_os = "macos") { "$HOME/Library/Caches" } else { "$HOME/.cache" })),
    ("XDG_CONFIG_HOME", Some("$HOME/.config")),
    ("XDG_DATA_HOME", Some("$HOME/.local/share")),
    ("CARGO_HOME", Some("$HOME/.cargo")),
    ("npm_config_cache", Some("$HOME/.npm")),
    ("PNPM_HOME", Some(if cfg!(target_os = "macos") { "$HOME/Library/pnpm" } else { "$XDG_DATA_HOME/pnpm" })),
    ("PIP_CACHE_DIR", Some("$XDG_CACHE_HOME/pip")),
    ("UV_CACHE_DIR", Some("$HOME/.cache/uv")),
    ("GOPATH", Some("$HOME/go")),
    ("GOCACHE", Some("$XDG_CACHE_HOME/go-build")),
    ("GOMODCACHE", Some("$GOPATH/pkg/mod")),
    ("MAVEN_USER_HOME", Some("$HOME/.m2")),
    ("GRADLE_USER_HOME", Some("$HOME/.gradle")),
];

/// Each program's caches; folders end in a slash. They are named one by one, because their parents also hold
/// programs, settings and scripts that the user's shell runs.
const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["$CARGO_HOME/registry/", "$CARGO_HOME/git/", "$CARGO_TARGET_DIR/"]),
    ("cargo", &["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"]),
    ("npm", &["$npm_config_cache/", "$XDG_CACHE_HOME/node-gyp/"]),
    ("corepack", &["$HOME/.cache/node/corepack/"]),
    ("pnpm", &["$PNPM_HOME/store/", "$XDG_CACHE_HOME/pnpm/"]),
    ("yarn", &["$XDG_CACHE_HOME/yarn/", "$HOME/.yarn/berry/"]),
    ("bun", &["$HOME/.bun/install/cache/"]),
    ("deno", &["$XDG_CACHE_HOME/deno/"]),
    ("python3", &["$PIP_CACHE_DIR/"]),
    ("uv", &["$UV_CACHE_DIR/"]),
    ("poetry", &["$XDG_CACHE_HOME/pypoetry/"]),
    ("go", &["$GOCACHE/", "$GOMODCACHE/", "$GOPATH/pkg/sumdb/"]),
    ("mvn", &["$HOME/.m2/repository/"]),
    ("gradle", &["$GRADLE_USER_HOME/caches/", "$GRADLE_USER_HOME/wrapper/", "$GRADLE_USER_HOME/daemon/"]),
    ("gradle", &["$GRADLE_USER_HOME/native/", "$GRADLE_USER_HOME/.tmp/"]),
    ("dotnet", &["$HOME/.nuget/packages/"]),
    ("composer", &["$XDG_CACHE_HOME/composer/"]),
    ("ccache", &["$XDG_CACHE_HOME/ccache/"]),
    ("zig", &["$HOME/.cache/zig/"]),
];

const CREDENTIALS: &[&str] = &[
    "$HOME/.baton",
    "$HOME/.ssh",
    "$HOME/.gnupg",
    "$HOME/.aws",
    "$HOME/.azure",
    "$HOME/.kube",
    "$HOME/.docker",
    "$HOME/.netrc",
    "$HOME/.pgpass",
    "$HOME/.pypirc",
    "$HOME/.git-credentials",
    "$HOME/.password-store",
    "$HOME/.vault-token",
    "$HOME/.gem/credentials",
    "$HOME/.terraform.d/credentials.tfrc.json",
    "$HOME/.cache/huggingface/token",
    "$HOME/.claude",
    "$HOME/.codex",
    "$HOME/.bash_history",
    "$HOME/.zsh_history",
    "$HOME/.mozilla",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$XDG_CONFIG_HOME/gcloud",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/chromium",
    "$XDG_DATA_HOME/keyrings",
];

const CREDENTIALS_ON_MACOS: &[&str] = &[
    "$HOME/Library/Keychains",
    "$HOME/Library/Cookies",
    "$HOME/Library/Application Support/Firefox",
    "$HOME/Library/Application Support/Google/Chrome",
    "$HOME/Library/Application Support/Chromium",
    "$HOME/.zsh_sessions",
    "$HOME/.bash_sessions",
];

pub fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.iter().map(|(name, _)| *name)
}

pub fn writable(policy: &Policy) -> Vec<PathBuf> {
    let mut paths = vec![policy.folder().to_owned()];
    paths.extend(git::directory(policy.folder(), policy.baton_home()));
    paths.extend(SHARED.iter().map(PathBuf::from));
    paths.extend(expand(policy, "$TMPDIR"));
    paths.extend(policy.settings().write.iter().map(|path| policy.locate(path)));
    let programs = program_folders(policy);
    let caches = caches(policy).chain([own_cache::folder(policy)]);
    paths.extend(caches.filter(|cache| !programs.iter().any(|folder| folder.starts_with(cache))));
    paths
}

pub fn caches(policy: &Policy) -> impl Iterator<Item = PathBuf> {
    CACHES.iter().flat_map(|(_, places)| *places).filter_map(|place| expand(policy, place))
}

pub fn hidden(policy: &Policy) -> Vec<PathBuf> {
    let of_system = if cfg!(target_os = "macos") { CREDENTIALS_ON_MACOS } else { &[] };
    let credentials = CREDENTIALS.iter().chain(of_system).filter_map(|place| expand(policy, place));
    // npm keeps its tokens among the settings that it needs.
    let holds_token = |path: &PathBuf| {
        fs::read_to_string(path).is_ok_and(|text| text.contains("_auth") || text.contains("_password"))
    };
    credentials.chain(expand(policy, "$HOME/.npmrc").filter(holds_token)).chain([policy.baton_home().into()]).collect()
}

/// Makes the caches of installed programs, which a confined command could not. One that fails stays unwritable.
pub fn create_missing(policy: &Policy) {
    let programs = program_folders(policy);
    // A project may bring its own, as `mvnw` and `gradlew` do.
    let is_installed = |program: &str| {
        programs.iter().any(|folder| folder.join(program).exists())
            || policy.folder().join(format!("{program}w")).exists()
    };
    for (program, places) in CACHES {
        let paths = places.iter().filter_map(|place| Some((expand(policy, place)?, place.ends_with('/'))));
        let mut missing = paths.filter(|(path, _)| path.symlink_metadata().is_err()).peekable();
        if missing.peek().is_some() && is_installed(program) {
            for (path, is_folder) in missing {
                let made = if is_folder { fs::create_dir_all(&path) } else { fs::File::create_new(&path).map(drop) };
                if let Err(error) = made {
                    tracing::debug!(path = %path.display(), %error, "could not make a cache");
                }
            }
        }
    }
}

fn program_folders(policy: &Policy) -> Vec<PathBuf> {
    policy.variable("PATH").into_iter().flat_map(std::env::split_paths).collect()
}

/// The path that `$NAME` or `$NAME/rest` stands for.
pub fn expand(policy: &Policy, place: &str) -> Option<PathBuf> {
    let (name, rest) = place[1..].split_once('/').unwrap_or((&place[1..], ""));
    let base = match policy.variable(name) {
        Some(value) => policy.locate(value),
        None => expand(policy, VARIABLES.iter().find(|(known, _)| *known == name)?.1?)?,
    };
    Some(base.components().chain(Path::new(rest).components()).collect())
}
