//! One entry gives both a route and its part of the OpenAPI document, from the types of its handler.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use baton_runtime::Result;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::{App, blocking};

const ABOUT: &str = "Every request needs the token in `$BATON_HOME/serve.token`, as `Authorization: Bearer TOKEN` or \
                     `?token=TOKEN`. A command returns once it is on disk. A body may have 2 MB, and an unknown field \
                     in it is an error. An id must be whole.";
const REFUSED: &str = "Refused: 400 for bad input, 401 for the token, 403 for a foreign site, 404 for no such task or \
                       group, 409 for a task that is malformed or that another process drives, 413 for too large a \
                       body, and 500 for a failure such as a full disk";

/// What a request names in its path, or gives in its query or body.
pub trait Given: DeserializeOwned + JsonSchema + Send + 'static {}
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Given for T {}

pub struct Table {
    router: Router<App>,
    paths: Value,
    schemas: SchemaGenerator,
}

impl Table {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: json!({}), schemas: settings.into_generator() }
    }

    /// `route` is a method and a path. The handler may block.
    pub fn json<P: Given, I: Given, O: Serialize + JsonSchema + 'static>(
        mut self,
        route: &str,
        summary: &str,
        handler: fn(&App, P, I) -> Result<O>,
    ) -> Self {
        let (method, path) = route.split_once(' ').expect("a route has a method and a path");
        let method: Method = method.parse().expect("a route's method is valid");
        self.describe::<P, I, O>(&method, path, summary, "application/json");
        let answer = async move |State(app): State<App>, mut request: Parts, body: Result<Bytes, BytesRejection>| {
            let body = body.map_err(|refusal| Failure::new(refusal.status(), "the body is over 2 MB, or was cut"))?;
            let (place, input) = read(&mut request, &body).await?;
            blocking(move || Ok::<_, Failure>(Json(handler(&app, place, input)?).into_response())).await
        };
        let filter = MethodFilter::try_from(method).expect("a route's method is a usual one");
        Self { router: self.router.route(path, on(filter, answer)), ..self }
    }

    /// Server-sent events, whose data is an `O`.
    pub fn stream<P: Given, I: Given, O: JsonSchema>(
        mut self,
        path: &str,
        summary: &str,
        handler: fn(App, P, I, &Parts) -> Result<Response>,
    ) -> Self {
        self.describe::<P, I, O>(&Method::GET, path, summary, "text/event-stream");
        let answer = async move |State(app): State<App>, mut request: Parts| {
            let (place, input) = read(&mut request, &[]).await?;
            blocking(move || Ok::<_, Failure>(handler(app, place, input, &request)?)).await
        };
        Self { router: self.router.route(path, get(answer)), ..self }
    }

    fn describe<P: Given, I: Given, O: JsonSchema>(&mut self, method: &Method, path: &str, summary: &str, kind: &str) {
        let mut parameters = self.parameters::<P>("path");
        let mut operation = json!({
            "summary": summary,
            "responses": {
                "200": {"description": "Done", "content": self.content::<O>(kind)},
                "default": {"description": REFUSED, "content": self.content::<Failure>("application/json")},
            },
        });
        if method == Method::GET {
            parameters.extend(self.parameters::<I>("query"));
        } else if !self.parameters::<I>("body").is_empty() {
            operation["requestBody"] = json!({"content": self.content::<I>("application/json")});
        }
        operation["parameters"] = parameters.into();
        self.paths[path][method.as_str().to_lowercase()] = operation;
    }

    fn content<T: JsonSchema>(&mut self, kind: &str) -> Value {
        json!({kind: {"schema": self.schemas.subschema_for::<T>()}})
    }

    fn parameters<T: JsonSchema>(&mut self, place: &str) -> Vec<Value> {
        let object = T::json_schema(&mut self.schemas).to_value();
        let is_required = |name: &String| object["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let fields = object["properties"].as_object().into_iter().flatten();
        let parameter =
            |(name, schema)| json!({"name": name, "in": place, "required": is_required(name), "schema": schema});
        fields.map(parameter).collect()
    }

    pub fn into_router(mut self) -> Router<App> {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "Baton", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": self.schemas.take_definitions(true),
            },
        });
        self.router.route("/api/openapi.json", get(async move || Json(document)))
    }
}

async fn read<P: Given, I: Given>(request: &mut Parts, body: &[u8]) -> Result<(P, I), Failure> {
    let Path(place) = Path::from_request_parts(request, &()).await.map_err(Failure::usage)?;
    if [Method::GET, Method::HEAD].contains(&request.method) {
        return Ok((place, Query::try_from_uri(&request.uri).map_err(Failure::usage)?.0));
    }
    let Json(input) = Json::from_bytes(if body.is_empty() { b"{}" } else { body }).map_err(Failure::usage)?;
    Ok((place, input))
}
