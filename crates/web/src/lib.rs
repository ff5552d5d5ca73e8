//! The web page and the HTTP API.

use baton_runtime::{Error, Home, Result};

/// Serves until the process is told to end. `announce` gets the page's URL, token included.
pub async fn serve(_home: Home, _port: Option<u16>, _announce: impl FnOnce(&str)) -> Result<()> {
    Err(Error::Failed("`baton serve` is not built yet".into()))
}
