//! The client's side of a handshake: whom it trusts, and how much it checks.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::{TlsError, provider, read_certificates};

/// The certificate authorities that a client trusts.
#[derive(Debug, Clone)]
pub struct Authorities(Arc<RootCertStore>);

impl Authorities {
    /// The machine's own, or those in `SSL_CERT_FILE`. An image with no files gets Mozilla's list.
    pub fn system() -> Self {
        static SYSTEM: LazyLock<Authorities> = LazyLock::new(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if roots.is_empty() {
                roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            }
            Authorities(roots.into())
        });
        SYSTEM.clone()
    }

    /// Only those in a PEM file.
    pub fn load(file: &Path) -> Result<Self, TlsError> {
        let mut roots = RootCertStore::empty();
        for certificate in read_certificates(file)? {
            roots.add(certificate).map_err(|error| {
                TlsError(format!("{} holds a bad certificate: {error}", file.display()))
            })?;
        }
        Ok(Self(roots.into()))
    }
}

/// What a client checks of a server's certificate.
#[derive(Debug, Clone)]
pub enum Verify {
    /// The connection is encrypted, but anyone may be at its other end.
    Nothing,
    Issuer(Authorities),
    IssuerAndName(Authorities),
}

/// For a library that makes its own connections.
pub fn client_config(verify: Verify) -> ClientConfig {
    let provider = provider();
    let verifier = Verifier { verify, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()
}

/// Whether a handshake failed over a certificate, which trying again will not mend.
pub fn is_refusal(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(_)))
}

/// Connects to servers whose certificate has the right issuer and name.
#[derive(Clone)]
pub struct Connector(TlsConnector);

impl Connector {
    pub fn new(authorities: Authorities) -> Self {
        Self(Arc::new(client_config(Verify::IssuerAndName(authorities))).into())
    }

    /// The caller bounds the wait.
    pub async fn connect(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        self.0.connect(name, stream).await
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Connector")
    }
}

#[derive(Debug)]
struct Verifier {
    verify: Verify,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Verify::Issuer(roots) | Verify::IssuerAndName(roots) = &self.verify {
            let (parsed, algorithms) =
                (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots.0, chain, now, algorithms)?;
            if let Verify::IssuerAndName(_) = self.verify {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
