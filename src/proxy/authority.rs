//! The certificate authority that intercepted hosts are signed by.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints, PKCS_ECDSA_P256_SHA256,
};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::kx_group;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::NoServerSessionStorage;
use rustls::{RootCertStore, ServerConfig};
use time::{Duration, OffsetDateTime};

use super::BoxError;

/// A CA that can sign only for the domains that it was made for.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
    crypto: Arc<CryptoProvider>,
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// A new CA, whose key exists only in memory.
    pub fn generate<'a>(domains: impl IntoIterator<Item = &'a str>, days: u16) -> Self {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect("P-256 is built in");
        // A name of its own, so that two armtapes in a chain can share one bundle.
        let mut params = parameters(&format!("armtape CA {:08x}", fastrand::u32(..)), days);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        // Python verifies strictly, and refuses a CA without key usage.
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        params.name_constraints = Some(NameConstraints {
            permitted_subtrees: domains
                .into_iter()
                .map(|domain| GeneralSubtree::DnsName(domain.to_owned()))
                .collect(),
            excluded_subtrees: [CidrSubnet::V4([0; 4], [0; 4]), CidrSubnet::V6([0; 16], [0; 16])]
                .map(GeneralSubtree::IpAddress)
                .into(),
        });
        let certificate =
            params.self_signed(&key).expect("the parameters are fixed and valid").pem();
        Self::new(Issuer::new(params, key), certificate)
    }

    /// A saved CA, which must still be able to vouch for every one of `domains`.
    pub fn load<'a>(
        certificate: String,
        key: &str,
        domains: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, BoxError> {
        let authority = Self::new(
            Issuer::from_ca_cert_pem(&certificate, KeyPair::from_pem(key)?)?,
            certificate,
        );
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(authority.certificate.as_bytes())?)?;
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), authority.crypto.clone())
                .build()?;
        domains.into_iter().try_for_each(|domain| authority.verify(&*verifier, domain))?;
        Ok(authority)
    }

    fn new(issuer: Issuer<'static, KeyPair>, certificate: String) -> Self {
        // These handshakes stay on this machine. rustls would pick the strongest group on offer, and
        // P-384 or the post-quantum exchange doubles their cost.
        let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
        Self {
            issuer,
            certificate,
            crypto: CryptoProvider { kx_groups, ..super::crypto() }.into(),
            servers: Mutex::default(),
        }
    }

    /// The certificate that clients must trust, as PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// The private key, as PEM.
    pub fn key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// Whether the system's own store vouches for this CA's certificate for `host`.
    pub fn is_trusted_by_system(&self, host: &str) -> Result<(), BoxError> {
        self.verify(&rustls_platform_verifier::Verifier::new(self.crypto.clone())?, host)
    }

    fn verify(&self, verifier: &dyn ServerCertVerifier, host: &str) -> Result<(), BoxError> {
        let (leaf, _) = self.sign(host)?;
        verifier.verify_server_cert(
            &leaf,
            &[],
            &ServerName::try_from(host)?,
            &[],
            UnixTime::now(),
        )?;
        Ok(())
    }

    /// How to serve TLS as `host`.
    pub(super) fn server(&self, host: &str) -> Result<Arc<ServerConfig>, BoxError> {
        let mut servers = self.servers.lock();
        if let Some(server) = servers.get(host) {
            return Ok(server.clone());
        }
        let (leaf, key) = self.sign(host)?;
        let mut server = ServerConfig::builder_with_provider(self.crypto.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![leaf], key)?;
        // Over HTTP/1.1 a cut connection hits exactly one request.
        server.alpn_protocols = vec![b"http/1.1".to_vec()];
        // No provider resumes a session.
        server.session_storage = Arc::new(NoServerSessionStorage {});
        server.send_tls13_tickets = 0;
        if servers.len() >= HOSTS_KEPT {
            servers.clear();
        }
        Ok(servers.entry(host.to_owned()).or_insert(server.into()).clone())
    }

    fn sign(
        &self,
        host: &str,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), BoxError> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        // A host name can be longer than a common name may be.
        let mut params = parameters("armtape intercepted host", 30);
        params.subject_alt_names = vec![rcgen::SanType::DnsName(host.try_into()?)];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let leaf = params.signed_by(&key, &self.issuer)?;
        Ok((leaf.into(), PrivateKeyDer::Pkcs8(key.serialize_der().into())))
    }
}

fn parameters(name: &str, days: u16) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    let now = OffsetDateTime::now_utc();
    (params.not_before, params.not_after) =
        (now - Duration::DAY, now + Duration::days(days.into()));
    params
}

const HOSTS_KEPT: usize = 1024;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_authority_vouches_only_for_its_own_domains() {
        let saved = Authority::generate(["azure.example"], 1);
        let load = |domain| Authority::load(saved.certificate().to_owned(), &saved.key(), [domain]);
        assert!(load("management.azure.example").is_ok());
        assert!(load("bank.example").is_err());
    }
}
