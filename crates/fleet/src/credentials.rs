//! Reading the fleet's own settings, and putting them out of reach of all that a worker starts.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use baton_runtime::Error;
use object_store::aws::AmazonS3ConfigKey;
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;
use temporalio_client::{ClientOptions, ConnectionOptions};
use temporalio_common::envconfig::{DataSource, load_client_config_profile};

use crate::bucket::Bucket;

const STORE: &str = "BATON_STORE";

pub struct Settings {
    pub bucket: Bucket,
    pub temporal: (ConnectionOptions, ClientOptions),
}

/// Call it before any thread starts.
#[allow(unsafe_code)]
pub fn take() -> Result<Settings> {
    let unset =
        || Error::Usage(format!("set {STORE} to the fleet's store, such as s3://bucket/path or file:///shared"));
    let bucket = Bucket::open(&env::var(STORE).ok().filter(|address| !address.is_empty()).ok_or_else(unset)?)?;
    let wrong = |error| Error::Usage(format!("Temporal's settings: {error}"));
    let temporal = ClientOptions::load_from_config(Default::default()).map_err(wrong)?;
    let mut files = temporal_files();
    files.extend(bucket.url.to_file_path().ok().filter(|_| bucket.url.scheme() == "file"));
    for (name, value) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_fleets)).collect::<Vec<_>>()
    {
        files.extend(
            std::path::absolute(value).ok().filter(|path| path.is_file() && !is_public(&name.to_string_lossy())),
        );
        // SAFETY: the process has one thread.
        unsafe { env::remove_var(name) };
    }
    baton_sandbox::hide_from_all(files);
    Ok(Settings { bucket, temporal })
}

/// A model's key, such as `GOOGLE_API_KEY`, may begin as a store's variables do.
fn is_the_fleets(name: &str) -> bool {
    let key = name.to_ascii_lowercase();
    match name.split_once('_') {
        Some(("TEMPORAL", _)) => true,
        Some(("AWS", _)) => key.parse::<AmazonS3ConfigKey>().is_ok(),
        Some(("AZURE", _)) => key.parse::<AzureConfigKey>().is_ok(),
        Some(("GOOGLE", _)) => key.parse::<GoogleConfigKey>().is_ok(),
        _ => [STORE, "SERVICE_ACCOUNT", "IDENTITY_ENDPOINT", "IDENTITY_HEADER"].contains(&name),
    }
}

/// It may name the machine's own list of authorities, which builds need.
fn is_public(name: &str) -> bool {
    name.contains("CA_CERT")
}

/// The file of profiles, and the private key that a profile names.
fn temporal_files() -> Vec<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let folders =
        env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).into_iter().chain(env::home_dir().map(|it| it.join(usual)));
    let mut files: Vec<PathBuf> = folders.map(|folder| folder.join("temporalio")).collect();
    let profile = load_client_config_profile(Default::default(), None).ok();
    if let Some(DataSource::Path(key)) = profile.and_then(|profile| profile.tls?.client_key) {
        files.extend(std::path::absolute(key));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_key_stays() {
        let taken = [
            "AWS_SECRET_ACCESS_KEY",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "AZURE_STORAGE_ACCOUNT_KEY",
            "TEMPORAL_API_KEY",
        ];
        assert!(taken.into_iter().all(is_the_fleets));
        assert!(
            !["GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "PATH"]
                .into_iter()
                .any(is_the_fleets)
        );
    }
}
