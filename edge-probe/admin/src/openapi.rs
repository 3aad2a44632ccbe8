//! Adds routes to a router and to an OpenAPI document at once, so the two cannot differ.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use roomd_http::{ApiError, Failure};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::context::Admin;

/// A handler whose answer has a schema. `Args` only tells the implementations apart.
pub(super) trait Described<Args> {
    type Answer: JsonSchema;
}

macro_rules! described {
    ($($arg:ident),+) => {
        impl<H: Fn($($arg),+) -> F, F: Future<Output = Result<Json<T>, ApiError>>, T: JsonSchema, $($arg),+> Described<($($arg,)+)> for H {
            type Answer = T;
        }
    };
}
described!(A);
described!(A, B);
described!(A, B, C);

pub(super) struct Api {
    router: Router<Arc<Admin>>,
    paths: Value,
    schemas: SchemaGenerator,
    /// The path and method that were added last.
    last: (&'static str, &'static str),
}

impl Default for Api {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .for_serialize()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            router: Router::new(),
            paths: json!({}),
            schemas: settings.into_generator(),
            last: ("", ""),
        }
    }
}

/// Each method has one status of success: a `POST` starts something that ends later.
macro_rules! methods {
    ($($name:ident => $filter:ident, $status:ident;)+) => {$(
        pub(super) fn $name<H: Handler<T, Arc<Admin>> + Described<A>, T: 'static, A>(&mut self, path: &'static str, summary: &str, handler: H) -> &mut Self {
            let succeed = async |mut response: Response| {
                if response.status().is_success() {
                    *response.status_mut() = StatusCode::$status;
                }
                response
            };
            let route = on(MethodFilter::$filter, handler).route_layer(axum::middleware::map_response(succeed));
            self.router = std::mem::take(&mut self.router).route(path, route);
            self.describe::<H::Answer>(path, stringify!($name), summary, StatusCode::$status)
        }
    )+};
}

impl Api {
    methods! {
        get => GET, OK;
        post => POST, ACCEPTED;
        delete => DELETE, OK;
    }

    fn content<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    fn describe<T: JsonSchema>(
        &mut self,
        path: &'static str,
        method: &'static str,
        summary: &str,
        status: StatusCode,
    ) -> &mut Self {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters = names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        self.paths[path][method] = json!({
            "summary": summary,
            "parameters": parameters.collect::<Value>(),
            "responses": {
                status.as_str(): {"description": "Success.", "content": self.content::<T>()},
                "default": {"description": "Failure.", "content": self.content::<Failure>()},
            },
        });
        self.last = (path, method);
        self
    }

    pub(super) fn body<T: JsonSchema>(&mut self) {
        self.paths[self.last.0][self.last.1]["requestBody"] =
            json!({"required": true, "content": self.content::<T>()});
    }

    pub(super) fn optional_body<T: JsonSchema>(&mut self) {
        self.body::<T>();
        self.paths[self.last.0][self.last.1]["requestBody"]["required"] = false.into();
    }

    pub(super) fn query(&mut self, name: &str, description: &str) -> &mut Self {
        let schema = if name == "limit" {
            json!({"type": "integer", "minimum": 1})
        } else {
            json!({"type": "string"})
        };
        if let Some(parameters) = self.paths[self.last.0][self.last.1]["parameters"].as_array_mut()
        {
            parameters.push(
                json!({"name": name, "in": "query", "description": description, "schema": schema}),
            );
        }
        self
    }

    pub(super) fn paged(&mut self) -> &mut Self {
        self.query("limit", "At most this many items, up to 500.")
            .query("cursor", "The `next` of the page before.")
    }

    /// The OpenAPI document of the routes so far.
    pub(super) fn document(&mut self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": {"title": "roomd admin API", "version": telemetry::ENGINE_VERSION},
            "security": [{"adminToken": []}, {}],
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": {"adminToken": {"type": "http", "scheme": "bearer"}},
            },
        })
    }

    pub(super) fn into_router(mut self) -> Router<Arc<Admin>> {
        let text = bytes::Bytes::from(self.document().to_string());
        self.router.route(
            "/v1/openapi.json",
            get(async || ([(axum::http::header::CONTENT_TYPE, "application/json")], text)),
        )
    }
}
