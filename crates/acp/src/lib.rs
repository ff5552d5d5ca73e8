//! The Agent Client Protocol, for editors.

use baton_runtime::{Changes, Error, Home, Result};

/// Speaks the protocol on standard input and output. `changes` apply to every new conversation.
pub async fn serve(_home: Home, _changes: Changes) -> Result<()> {
    Err(Error::Failed("`baton acp` is not built yet".into()))
}
