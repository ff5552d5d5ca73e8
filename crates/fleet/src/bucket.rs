//! The object store. Creating an object that does not exist yet is the one conditional write that all four kinds have.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use baton_runtime::Error;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

/// A store that gives no answer for this long is out of reach.
const PATIENCE: Duration = Duration::from_secs(15);
pub const FLEET_KEY: &str = "fleet";
pub const REQUESTS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    pub url: Url,
}

impl Bucket {
    /// Reads the store's settings from the environment, and asks nothing of it yet.
    pub fn open(address: &str) -> Result<Self> {
        let wrong = |why: String| Error::Usage(format!("BATON_STORE={address}: {why}"));
        let kinds = || wrong("it must start with s3://, gs://, az:// or file://".into());
        let url = Url::parse(address).map_err(|_| kinds())?;
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(1), ..BackoffConfig::default() };
        let retry = RetryConfig { backoff, max_retries: 50, retry_timeout: PATIENCE - Duration::from_secs(3) };
        let prefix = Path::from_url_path(url.path()).map_err(|error| wrong(error.to_string()))?;
        let store = match url.scheme() {
            "s3" => AmazonS3Builder::from_env().with_url(address).with_retry(retry).build().map(under(prefix)),
            "gs" => {
                GoogleCloudStorageBuilder::from_env().with_url(address).with_retry(retry).build().map(under(prefix))
            }
            "az" => MicrosoftAzureBuilder::from_env().with_url(address).with_retry(retry).build().map(under(prefix)),
            "file" => {
                let folder = url.to_file_path().ok().filter(|folder| folder.is_dir());
                let folder = folder.ok_or_else(|| wrong("there is no such folder; give its whole path".into()))?;
                LocalFileSystem::new_with_prefix(folder).map(|it| it.with_fsync(true)).map(under(Path::default()))
            }
            _ => return Err(kinds().into()),
        };
        Ok(Self { store: store.map_err(|error| wrong(error.to_string()))?, url })
    }

    /// The name that this store's fleet has in Temporal, so that a worker never gets the tasks of another store.
    pub async fn fleet_name(&self) -> Result<String> {
        if let Some(name) = self.read(FLEET_KEY).await? {
            return Ok(name);
        }
        // A missing bucket looks like a missing object, but cannot be listed.
        self.names("orders").await?;
        let name = || serde_json::to_vec(&format!("baton-{:012x}", fastrand::u64(..1 << 48)));
        self.create(FLEET_KEY, name()?.into()).await?;
        if self.create(FLEET_KEY, name()?.into()).await? {
            self.delete(FLEET_KEY).await?;
            bail!("the store {} ignores conditional writes, without which two workers could run one task", self.url);
        }
        self.read(FLEET_KEY).await?.ok_or_else(|| anyhow!("the store {} has lost what was just written", self.url))
    }

    async fn ask<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        match tokio::time::timeout(PATIENCE, request).await {
            Ok(answer) => answer.map_err(|error| anyhow!("the store {} cannot be used: {error}", self.url)),
            Err(_) => bail!("the store {} gave no answer in {} s", self.url, PATIENCE.as_secs()),
        }
    }

    /// False if the object exists. That may be this very call's, if the store's answer was lost and it asked again.
    pub async fn create(&self, key: &str, content: Bytes) -> Result<bool> {
        self.ask(async {
            match self.store.put_opts(&key.into(), content.into(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                put => put.map(|_| true),
            }
        })
        .await
    }

    pub async fn write(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.ask(self.store.put(&key.into(), serde_json::to_vec(value)?.into())).await.map(drop)
    }

    pub async fn delete(&self, key: &str) -> Result<()> {
        self.ask(async { if_found(self.store.delete(&key.into()).await) }).await.map(drop)
    }

    pub async fn has(&self, key: &str) -> Result<bool> {
        Ok(self.ask(async { if_found(self.store.head(&key.into()).await) }).await?.is_some())
    }

    pub async fn bytes(&self, key: &str) -> Result<Bytes> {
        self.ask(async { self.store.get(&key.into()).await?.bytes().await }).await
    }

    /// The JSON on an object's first line. What follows is not downloaded.
    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let first_line = async {
            let (mut chunks, mut line) = (self.store.get(&key.into()).await?.into_stream(), Vec::new());
            while let Some(chunk) = chunks.next().await.transpose()? {
                line.extend(chunk.iter().take_while(|byte| **byte != b'\n'));
                if chunk.contains(&b'\n') {
                    break;
                }
            }
            Ok(line)
        };
        let line = self.ask(async { if_found(first_line.await) }).await?;
        line.map(|line| serde_json::from_slice(&line).map_err(|error| anyhow!("{key} is damaged: {error}"))).transpose()
    }

    /// The names of the objects in a folder, in order.
    pub async fn names(&self, folder: &str) -> Result<Vec<String>> {
        let (mut objects, mut names) = (self.store.list(Some(&folder.into())), Vec::new());
        while let Some(object) = self.ask(objects.try_next()).await? {
            names.extend(object.location.filename().map(String::from));
        }
        names.sort();
        Ok(names)
    }

    /// How many objects a folder has, if they are [`numbered`] from 1 without a gap and `known` exist.
    pub async fn count(&self, folder: &str, mut known: u64) -> Result<u64> {
        let mut step = 1;
        while self.has(&numbered(folder, known + step)).await? {
            known += step;
            step *= 2;
        }
        while step > 1 {
            step /= 2;
            if self.has(&numbered(folder, known + step)).await? {
                known += step;
            }
        }
        Ok(known)
    }
}

pub fn numbered(folder: &str, number: u64) -> String {
    format!("{folder}/{number:010}")
}

fn under<S: ObjectStore>(prefix: Path) -> impl FnOnce(S) -> Arc<dyn ObjectStore> {
    |store| Arc::new(PrefixStore::new(store, prefix))
}

fn if_found<T>(answer: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match answer {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

#[cfg(test)]
impl Bucket {
    pub fn in_memory() -> Self {
        Self { store: Arc::new(object_store::memory::InMemory::new()), url: Url::parse("memory:///").unwrap() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn counting_finds_the_end_from_anywhere_before_it() {
        let bucket = Bucket::in_memory();
        for count in 0..40 {
            for known in 0..=count {
                assert_eq!(bucket.count("log", known).await.unwrap(), count);
            }
            assert!(bucket.create(&numbered("log", count + 1), Bytes::new()).await.unwrap());
        }
    }
}
