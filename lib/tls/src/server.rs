//! The server's side of a handshake.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::{self, PemObject};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::{TlsError, provider, read_certificates};

/// A certificate chain and its key.
#[derive(Clone)]
pub struct Acceptor(TlsAcceptor);

impl Acceptor {
    /// Reads two PEM files, and checks that the key belongs to the first certificate.
    pub fn load(cert_file: &Path, key_file: &Path) -> Result<Self, TlsError> {
        let chain = read_certificates(cert_file)?;
        let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| {
            // The parser's other errors quote the file.
            let cause = match error {
                pem::Error::Io(error) => error.to_string(),
                _ => "it holds no unencrypted key in PEM form".into(),
            };
            TlsError(format!("cannot read a private key from {}: {cause}", key_file.display()))
        })?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| {
                let (key, certificate) = (key_file.display(), cert_file.display());
                TlsError(format!(
                    "the key {key} does not fit the certificate {certificate}: {error}"
                ))
            })?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self(Arc::new(config).into()))
    }

    /// The caller bounds the wait.
    pub async fn accept(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        self.0.accept(stream).await
    }
}

impl fmt::Debug for Acceptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Acceptor(hidden)")
    }
}
