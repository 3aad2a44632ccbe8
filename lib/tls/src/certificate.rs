//! Server certificates that OpenSSL takes and rustls does not, such as those of PostgreSQL's manual:
//! of version 1, marked as an authority, or with the host's name only in the subject.

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_CE_SUBJECT_ALT_NAME;
use x509_cert::der::{Decode, Encode};

/// A certificate that has been parsed, but not verified.
pub(crate) struct Certificate(x509_cert::TbsCertificate);

fn bad_encoding(_: x509_cert::der::Error) -> rustls::Error {
    CertificateError::BadEncoding.into()
}

impl Certificate {
    pub(crate) fn parse(der: &CertificateDer<'_>) -> Result<Self, rustls::Error> {
        Ok(Self(x509_cert::Certificate::from_der(der).map_err(bad_encoding)?.tbs_certificate))
    }

    /// The key with its algorithm.
    pub(crate) fn key_info(&self) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
        Ok(self.0.subject_public_key_info.to_der().map_err(bad_encoding)?.into())
    }

    pub(crate) fn check_dates(&self, now: UnixTime) -> Result<(), rustls::Error> {
        let validity = &self.0.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet.into())
        } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    /// Whether it has no list of names, and its subject's common name is `name`.
    pub(crate) fn is_named_only_in_subject(&self, name: &ServerName<'_>) -> bool {
        let mut extensions = self.0.extensions.iter().flatten();
        let has_list = extensions.any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME);
        let mut attributes = self.0.subject.0.iter().flat_map(|part| part.0.iter());
        let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
        let common_name = common_name.map(|attribute| attribute.value.value()).unwrap_or_default();
        !has_list && common_name.eq_ignore_ascii_case(name.to_str().as_bytes())
    }
}
