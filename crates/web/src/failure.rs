//! How a request is refused.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use baton_runtime::Error;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Failure {
    #[serde(skip)]
    status: StatusCode,
    /// What happened and what to try, for a person.
    error: String,
    /// The field of the body that is at fault, where there is one, such as `workspace` or `limits.time`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
}

impl Failure {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self { status, error: error.to_string(), field: None }
    }

    pub fn usage(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Usage(_) | Error::BadOption { .. } => StatusCode::BAD_REQUEST,
            Error::NoSuchTask(_) => StatusCode::NOT_FOUND,
            Error::Driven { .. } | Error::Malformed { .. } => StatusCode::CONFLICT,
            Error::Failed(_) => {
                tracing::warn!(%error, "a request to the API failed");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        let field = if let Error::BadOption { field, .. } = &error { Some(field.clone()) } else { None };
        Self { status, error: error.problem(), field }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
