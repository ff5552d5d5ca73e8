//! Errors on their way to the editor, and answers that do not reach it.

use agent_client_protocol::Error as ProtocolError;
use agent_client_protocol::v1::schema::{ErrorCode, SessionId};
use baton_runtime::Error;

/// Editors show an error's message, and often nothing else of it.
pub fn protocol_error(error: &Error) -> ProtocolError {
    let code = match error {
        Error::Usage(_) | Error::BadOption { .. } => ErrorCode::InvalidParams,
        Error::NoSuchTask(_) => ErrorCode::ResourceNotFound,
        _ => ErrorCode::InternalError,
    };
    ProtocolError::new(code, error.to_string())
}

pub fn not_open(id: &SessionId) -> ProtocolError {
    let message = format!("the conversation {id} is not open; load it or start a new one");
    ProtocolError::new(ErrorCode::ResourceNotFound, message)
}

/// Answering fails only once the editor has gone, and then every session is closed.
pub fn log_if_unsent(sent: agent_client_protocol::Result<()>) {
    if let Err(error) = sent {
        tracing::debug!(%error, "an answer did not reach the editor");
    }
}
