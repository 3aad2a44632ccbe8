//! TLS for the edge's player listener, for clients, and for PostgreSQL.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod certificate;
mod client;
mod server;

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub use client::{Authorities, Connector, Verify, client_config, explain_refusal};
pub use server::Acceptor;

/// A certificate or a key cannot be used. The text names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let problem = |cause: &dyn std::fmt::Display| {
        TlsError(format!("cannot read certificates from {}: {cause}", file.display()))
    };
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read {
        Ok(certificates) if certificates.is_empty() => Err(problem(&"it holds none in PEM form")),
        read => read.map_err(|error| problem(&error)),
    }
}
