//! HTTP by hand, so that a test can send any path and any header.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{TIMEOUT, Value};

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    /// In lower case.
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Response {
    /// `name` and the value are in lower case.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// One listener.
#[derive(Debug, Clone)]
pub(crate) struct Http {
    pub(crate) url: String,
    headers: Vec<(String, String)>,
}

impl Http {
    pub(crate) fn new(url: &str) -> Self {
        let http = Self { url: url.into(), headers: Vec::new() };
        http.with("Host", http.address())
    }

    pub(crate) fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// The same listener, with one header set.
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(other, _)| other != name).cloned();
        Self {
            url: self.url.clone(),
            headers: others.chain([(name.into(), value.into())]).collect(),
        }
    }

    pub(crate) fn try_call(
        &self,
        method: &str,
        path: &str,
        body: &str,
    ) -> std::io::Result<Response> {
        let mut stream = TcpStream::connect(self.address())?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        // A server may answer, and close, before it has read a body that is too big.
        let (mut bytes, _) = (Vec::new(), stream.write_all(request.as_bytes()));
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
        Ok(Response {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        })
    }

    #[track_caller]
    pub(crate) fn call(&self, method: &str, path: &str, body: &str) -> Response {
        self.try_call(method, path, body).unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Response {
        self.call("GET", path, "")
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Response {
        self.call("POST", path, &body.to_string())
    }

    /// A `PUT` that must succeed. Gives its answer.
    #[track_caller]
    pub(crate) fn put(&self, path: &str, body: Value) -> Value {
        let response = self.call("PUT", path, &body.to_string());
        assert_eq!(response.status, 200, "{response:?}");
        response.json()
    }

    /// The same listener, with an admin token.
    pub(crate) fn holding(&self, token: &str) -> Self {
        self.with("Authorization", &format!("Bearer {token}"))
    }

    /// A `POST` that must succeed.
    #[track_caller]
    pub(crate) fn order(&self, path: &str, body: Value) {
        let response = self.post(path, body);
        assert!(matches!(response.status, 200 | 202), "{response:?}");
    }

    /// The sum of the series that start with `name`, which may include labels.
    pub(crate) fn metric(&self, name: &str) -> f64 {
        let is_wanted = |series: &str| {
            series.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('{'))
        };
        let page = self.get("/metrics").body;
        page.lines()
            .filter_map(|line| line.rsplit_once(' '))
            .filter(|(series, _)| is_wanted(series))
            .map(|(_, value)| value.parse::<f64>().unwrap())
            .sum()
    }
}
