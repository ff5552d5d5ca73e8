//! Writing a first `.baton/config.toml`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use toml::Value;

use super::project::{inferred_checks, inferred_setup};
use super::repository::{REPOSITORY_FILE, is_users_file};
use super::setup::real_folder;
use crate::{Error, Home, Result};

const OTHER_KEYS: &str = r#"# Files that a task must not change.
# protect = ["tests/fixtures/"]

# Limits count where they are lower than the user's own.
# [limits]
# cost_usd = 10

# [agents.reviewer]
# model = "PROVIDER/MODEL"
"#;

pub struct WrittenSettings {
    pub path: PathBuf,
    pub setup: Option<String>,
    pub checks: Vec<String>,
}

impl Home {
    /// Writes the settings that the project in `folder` calls for. It runs nothing, and replaces nothing.
    pub fn init_repository(&self, folder: &Path) -> Result<WrittenSettings> {
        let folder = real_folder(folder)?;
        let path = folder.join(REPOSITORY_FILE);
        if is_users_file(&folder, self.path()) {
            return Err(Error::Usage(format!("{} is your own configuration; run this in a project", path.display())));
        }
        let own_folder = folder.join(".baton");
        if own_folder.is_symlink() {
            return Err(Error::Usage(format!("{} is a link; write the file by hand", own_folder.display())));
        }
        let (setup, checks) = (inferred_setup(&folder), inferred_checks(&folder));
        let text = file_text(setup.as_deref(), &checks);
        let failed = |error| Error::Failed(format!("cannot write {}: {error}", path.display()));
        fs::create_dir_all(own_folder).map_err(failed)?;
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => Ok(WrittenSettings { path, setup, checks }),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(Error::Usage(format!("{} exists already; edit it, or remove it first", path.display())))
            }
            Err(error) => Err(failed(error)),
        }
    }
}

fn file_text(setup: Option<&str>, checks: &[String]) -> String {
    let setup =
        setup.map_or("# setup = \"make install\"".into(), |command| format!("setup = {}", Value::from(command)));
    let checks = Value::from(checks.to_vec());
    format!(
        "# Baton's settings for this repository. A task reads them once, when it is created.\n\n\
         # Prepares each checkout, in place of copied dependencies.\n{setup}\n\n\
         # Commands that must exit 0 for a goal to be achieved.\nchecks = {checks}\n\n{OTHER_KEYS}"
    )
}
