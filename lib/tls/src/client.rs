//! The client's side of a handshake: whom it trusts, and how much it checks.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::certificate::Certificate;
use crate::{TlsError, provider, read_certificates};

/// The certificate authorities that a client trusts.
#[derive(Debug, Clone)]
pub struct Authorities {
    roots: Arc<RootCertStore>,
    /// Those that the operator has named. For them, the rules are OpenSSL's: a server may show one
    /// of these itself, and may have its name in its subject alone.
    own: Arc<[CertificateDer<'static>]>,
}

impl Authorities {
    /// The machine's own, or those in `SSL_CERT_FILE`. An image with no files gets Mozilla's list.
    pub fn system() -> Self {
        static SYSTEM: LazyLock<Authorities> = LazyLock::new(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if roots.is_empty() {
                roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            }
            Authorities { roots: roots.into(), own: Arc::default() }
        });
        SYSTEM.clone()
    }

    /// Only those in a PEM file.
    pub fn load(file: &Path) -> Result<Self, TlsError> {
        let mut roots = RootCertStore::empty();
        let own = read_certificates(file)?;
        for certificate in &own {
            roots.add(certificate.clone()).map_err(|error| {
                TlsError(format!("{} holds a bad certificate: {error}", file.display()))
            })?;
        }
        Ok(Self { roots: roots.into(), own: own.into() })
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

/// The configuration for a library that makes its own connections.
pub fn client_config(verify: Verify) -> ClientConfig {
    let provider = provider();
    let verifier = Verifier { verify, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()
}

/// Says what the operator must do, if a handshake failed over a certificate. Trying again cannot help then.
pub fn explain_refusal(error: &io::Error) -> Option<&'static str> {
    let rustls::Error::InvalidCertificate(problem) = error.get_ref()?.downcast_ref()? else {
        return None;
    };
    Some(match problem {
        CertificateError::UnknownIssuer => {
            "trust the authority that signed the server's certificate"
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "renew the server's certificate"
        }
        _ => {
            "sign the server's certificate again as version 3, with the extensions \
             `subjectAltName=DNS:HOST` and `basicConstraints=CA:FALSE` (openssl x509 -req -extfile FILE)"
        }
    })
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
        let (Verify::Issuer(trusted) | Verify::IssuerAndName(trusted)) = &self.verify else {
            return Ok(ServerCertVerified::assertion());
        };
        if trusted.own.contains(certificate) {
            Certificate::parse(certificate)?.check_dates(now)?;
        } else {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &trusted.roots,
                chain,
                now,
                algorithms,
            )?;
        }
        if let Verify::IssuerAndName(_) = self.verify {
            let is_named_in_subject = !trusted.own.is_empty()
                && Certificate::parse(certificate)?.is_named_only_in_subject(name);
            if !is_named_in_subject {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    // Both of these use the key alone: rustls would refuse a certificate of version 1 here, even
    // where no check of it is asked for.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = Certificate::parse(certificate)?.key_info()?;
        let key =
            webpki::RawPublicKeyEntity::try_from(&key).or(Err(CertificateError::BadEncoding))?;
        // In TLS 1.2 a scheme does not name its curve, so it stands for several algorithms.
        let schemes =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|one| key.verify_signature(*one, message, signature.signature()).is_ok())
        {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = Certificate::parse(certificate)?.key_info()?;
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
