use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its store is malformed, and was left untouched: {0}")]
    Malformed(String),
    #[error("its format is version {0}, and this Baton reads up to {max}; upgrade Baton", max = crate::FORMAT_VERSION)]
    Newer(i64),
    #[error("the disk is full; nothing acknowledged is lost, so free some space and run the command again")]
    DiskFull,
    #[error("its folder is read-only; make it writable, or copy it to another home")]
    ReadOnly,
    #[error("its store cannot be used ({0}); check the disk's space and the folder's permissions")]
    Unavailable(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let cannot_grow_index = error.sqlite_error().is_some_and(|error| error.extended_code == SQLITE_IOERR_SHMSIZE);
        match error.sqlite_error_code() {
            _ if cannot_grow_index => Self::DiskFull,
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            // Our statements are fixed, so one that does not fit means that the schema or a value is damaged.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
                Self::Malformed(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        match error.kind() {
            StorageFull | QuotaExceeded => Self::DiskFull,
            ReadOnlyFilesystem | PermissionDenied => Self::ReadOnly,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
