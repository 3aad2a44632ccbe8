//! An edge's secrets and its certificate, which a reload replaces while sockets stay open.

use std::sync::Arc;

use link::Secret;
use roomd_http::{AdminTokens, Client, Reloadable};
use telemetry::Log;
use telemetry::events::{SecretsReloadFailed, SecretsReloaded};

use crate::config::{Auth, Config};

/// Each holder of a secret has a clone of its part.
#[derive(Clone)]
pub(crate) struct Secrets {
    pub auth: Reloadable<Auth>,
    pub admin_tokens: Reloadable<AdminTokens>,
    /// What links present.
    pub cluster_secret: Reloadable<Option<Secret>>,
    /// For calls to instances.
    pub client: Client,
    /// An edge's own instances keep the secrets that it started with, so it goes on presenting those.
    pub has_pool: bool,
    pub load: Arc<dyn Fn() -> Result<Auth, String> + Send + Sync>,
    pub log: Log,
}

fn secret_for_instances(auth: &Auth) -> Option<Secret> {
    auth.cluster_secret.clone().or(auth.admin_tokens.of_an_operator())
}

impl Secrets {
    pub(crate) fn new(config: &Config) -> Self {
        let auth = &config.auth;
        Self {
            auth: Reloadable::new(auth.clone()),
            admin_tokens: Reloadable::new(auth.admin_tokens.clone()),
            cluster_secret: Reloadable::new(auth.cluster_secret.clone()),
            client: Client::new(secret_for_instances(auth)),
            has_pool: config.pool.is_some(),
            load: config.reload_auth.clone(),
            log: config.log.clone(),
        }
    }

    /// Replaces all of them, or else none.
    pub(crate) async fn reload(&self) -> Result<(), String> {
        let load = self.load.clone();
        let loaded = tokio::task::spawn_blocking(move || load()).await;
        let auth = match loaded.unwrap_or_else(|error| Err(error.to_string())) {
            Ok(auth) => auth,
            Err(reason) => {
                self.log.emit(SecretsReloadFailed { reason: reason.clone() });
                return Err(reason);
            }
        };
        if !self.has_pool {
            self.cluster_secret.set(auth.cluster_secret.clone());
            self.client.set_secret(secret_for_instances(&auth));
        }
        self.admin_tokens.set(auth.admin_tokens.clone());
        self.auth.set(auth);
        self.log.emit(SecretsReloaded {});
        Ok(())
    }
}
