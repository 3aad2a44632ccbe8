//! Adds routes to a router and to an OpenAPI document at once, so the two cannot differ.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::middleware::{from_fn, map_response};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Json, Router};
use roomd_http::{ApiError, Failure, Policy, Role};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::context::Admin;
use crate::orders::{self, BodyRule};

/// Who may use a route. A route that no rule names needs an operator, unless it only reads.
pub(crate) fn policy(method: &Method, path: &str) -> Policy {
    let least_role = match method.is_safe() {
        true => Role::Viewer,
        false if is_for_backend(method, path) => Role::Backend,
        false => Role::Operator,
    };
    Policy { least_role, is_order: !method.is_safe() }
}

fn is_for_backend(method: &Method, path: &str) -> bool {
    match path.split('/').skip(2).collect::<Vec<_>>()[..] {
        ["players", _, ..] | ["calls"] | ["rooms", _, "calls"] => true,
        ["rooms", _] => method == Method::PUT,
        _ => false,
    }
}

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
described!(A, B, C, D);

/// A route that has been described, and is not in a router yet.
struct Route {
    path: &'static str,
    /// In lower case, as OpenAPI has it.
    method: &'static str,
    handler: MethodRouter<Arc<Admin>>,
    body: BodyRule,
}

pub(super) struct Api {
    routes: Vec<Route>,
    paths: Value,
    schemas: SchemaGenerator,
}

impl Default for Api {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .for_serialize()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { routes: Vec::new(), paths: json!({}), schemas: settings.into_generator() }
    }
}

/// Each method has one status of success: a `post` starts something that ends later.
macro_rules! methods {
    ($($name:ident => $method:literal, $filter:ident, $status:ident;)+) => {$(
        pub(super) fn $name<H: Handler<T, Arc<Admin>> + Described<A>, T: 'static, A>(&mut self, path: &'static str, summary: &str, handler: H) -> &mut Self {
            let succeed = async |mut response: Response| {
                if response.status().is_success() {
                    *response.status_mut() = StatusCode::$status;
                }
                response
            };
            let handler = on(MethodFilter::$filter, handler).route_layer(map_response(succeed));
            let body = BodyRule { keys: Vec::new(), bytes_max: wire::limits::REQUEST_BODY_BYTES };
            self.routes.push(Route { path, method: $method, handler, body });
            self.describe::<H::Answer>(summary, StatusCode::$status)
        }
    )+};
}

impl Api {
    methods! {
        get => "get", GET, OK;
        post => "post", POST, ACCEPTED;
        post_and_wait => "post", POST, OK;
        put => "put", PUT, OK;
        delete => "delete", DELETE, OK;
    }

    fn last_route(&mut self) -> &mut Route {
        self.routes.last_mut().expect("a route comes before its details")
    }

    /// The last route's part of the document.
    fn operation(&mut self) -> &mut Value {
        let Route { path, method, .. } = *self.last_route();
        &mut self.paths[path][method]
    }

    fn content<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    fn describe<T: JsonSchema>(&mut self, summary: &str, status: StatusCode) -> &mut Self {
        let Route { path, method, .. } = *self.last_route();
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters = names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        let method = method.to_uppercase().parse().expect("the macro names a method");
        let operation = json!({
            "summary": summary,
            "x-role": policy(&method, path).least_role,
            "parameters": parameters.collect::<Value>(),
            "responses": {
                status.as_str(): {"description": "Success.", "content": self.content::<T>()},
                "default": {"description": "Failure.", "content": self.content::<Failure>()},
            },
        });
        *self.operation() = operation;
        self
    }

    pub(super) fn body<T: JsonSchema>(&mut self) -> &mut Self {
        let content = self.content::<T>();
        self.operation()["requestBody"] = json!({"required": true, "content": content});
        let schema = &self.schemas.definitions()[&*T::schema_name()];
        let keys = schema["properties"].as_object().expect("a body is an object").keys();
        self.last_route().body.keys = keys.cloned().collect();
        self
    }

    pub(super) fn optional_body<T: JsonSchema>(&mut self) {
        self.body::<T>().operation()["requestBody"]["required"] = false.into();
    }

    pub(super) fn body_bytes_max(&mut self, bytes_max: usize) {
        self.last_route().body.bytes_max = bytes_max;
    }

    pub(super) fn query(&mut self, name: &str, description: &str) -> &mut Self {
        self.parameter("query", name, description)
    }

    pub(super) fn header(&mut self, name: &str, description: &str) -> &mut Self {
        self.parameter("header", name, description)
    }

    fn parameter(&mut self, place: &str, name: &str, description: &str) -> &mut Self {
        let schema = if name == "limit" {
            json!({"type": "integer", "minimum": 1})
        } else {
            json!({"type": "string"})
        };
        if let Some(parameters) = self.operation()["parameters"].as_array_mut() {
            parameters.push(
                json!({"name": name, "in": place, "description": description, "schema": schema}),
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
        let mut router = Router::new();
        for Route { path, method, mut handler, body } in self.routes {
            if method != "get" {
                let check = move |request, next| orders::check(body.clone(), request, next);
                handler = handler.route_layer(from_fn(check));
            }
            router = router.route(path, handler);
        }
        router.route(
            "/v1/openapi.json",
            get(async || ([(axum::http::header::CONTENT_TYPE, "application/json")], text)),
        )
    }
}
