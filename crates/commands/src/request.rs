//! All that a keeper is told.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::spec::Spec;

/// Travels over a socket only, so that secrets are in no file, argument or environment of a keeper.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub spec: Spec,
    pub state: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    pub secrets: Vec<String>,
}
