//! A real Prometheus in a site's folder.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Http, Process, Site, Value, eventually};

pub(crate) struct Prometheus {
    _process: Process,
    api: Http,
}

impl Prometheus {
    /// `config` is what `prometheus.yml` holds, whose paths start at the site's folder.
    #[track_caller]
    pub(crate) fn start(site: &Site, config: &Value) -> Self {
        site.write("prometheus.yml", config.to_string());
        let flags = "--config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:0";
        let process = Process::spawn(&mut site.command_of("prometheus", flags));
        let address = eventually("Prometheus", || {
            let log = process.stderr();
            let (_, rest) = log.split_once(r#"msg="Listening on" address="#)?;
            rest.split_whitespace().next().map(str::to_owned)
        });
        let api = Http::new(&format!("http://{address}"));
        super::until("Prometheus to be ready", || api.get("/-/ready").status == 200);
        Self { _process: process, api }
    }

    /// The labels of each series that a query gives now.
    #[track_caller]
    pub(crate) fn query(&self, query: &str) -> Vec<Value> {
        let path = format!("/api/v1/query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC));
        let answer = self.api.get(&path);
        let found = answer.json()["data"]["result"].take();
        let series = found.as_array().unwrap_or_else(|| panic!("{query}: {answer:?}"));
        series.iter().map(|one| one["metric"].clone()).collect()
    }
}
